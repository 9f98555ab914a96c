#include "transport/inbox.hpp"

#include <chrono>
#include <utility>

#include <fmt/format.h>

#include "os/causes.hpp"

namespace reel::transport {
namespace {

/// Beside its payload: a message's item, and those of the two gaps that may follow it.
constexpr std::size_t overhead_bytes = 512;
/// No publisher skips so many. Counted, a made-up number would overflow the ledger's sums.
constexpr std::int64_t gap_max = std::int64_t{1} << 32;

void stamp(Envelope& envelope) {
  envelope.reception_ns = os::Duration(std::chrono::system_clock::now().time_since_epoch()).count();
  if (envelope.publish_ns == 0) envelope.publish_ns = envelope.reception_ns;
}

}  // namespace

void Inbox::push(const Channel& channel, Arrival arrival) {
  const os::Lock lock(mutex_);
  Topic* topic = topic_of(channel, 1);
  if (topic == nullptr) return;
  if (arrival.numbering && !follow(*topic, arrival.description, *arrival.numbering, 1)) return;

  const std::size_t charge = arrival.payload.size() + overhead_bytes;
  const std::size_t spare = arrival.latched ? latched_bytes : 0;
  if (bytes_ > 0 && bytes_ + charge > spare && bytes_ + charge - spare > bytes_max_) {
    return add_gap(*topic, arrival.description, cause::queue_overflow, 1, arrival.numbering);
  }
  if (arrival.envelope) stamp(*arrival.envelope);
  items_.push_back({.topic = topic, .arrival = std::move(arrival), .time = os::Clock::now()});
  bytes_ += charge;
  topic->second.clear();
  wake_reader();
}

void Inbox::lose(const Channel& channel, const std::shared_ptr<const msg::Description>& description,
                 std::string_view cause, std::uint64_t count, std::optional<Origin> first) {
  const os::Lock lock(mutex_);
  Topic* topic = topic_of(channel, count);
  if (topic == nullptr || (first && count > 0 && !follow(*topic, description, *first, count))) return;
  add_gap(*topic, description, cause, count, first);
}

Inbox::Topic* Inbox::topic_of(const Channel& channel, std::uint64_t count) {
  if (sealed_) return nullptr;
  if (topics_.size() < topics_max || topics_.contains(channel)) return &*topics_.try_emplace(channel).first;
  add_gap(unknown_, nullptr, cause::stream_limit, count, std::nullopt);
  return nullptr;
}

bool Inbox::follow(Topic& topic, const Described& description, Origin& numbering, std::uint64_t count) {
  if (publishers_.size() > publishers_max) {
    const std::uint64_t recent = turns_ - publishers_max / 2;
    std::erase_if(publishers_, [recent](const auto& known) { return known.second.turn <= recent; });
  }
  Publisher& publisher =
      publishers_.try_emplace(numbering.publisher, Publisher{&topic, numbering.sequence - 1}).first->second;
  publisher.turn = ++turns_;
  if (publisher.topic != &topic) publisher.topic = nullptr;
  const std::uint64_t ahead = numbering.sequence - publisher.last;
  const auto step = numbers_ == Numbers::wrapping ? static_cast<std::int32_t>(ahead) : static_cast<std::int64_t>(ahead);
  if (step <= 0) return numbers_ != Numbers::rising;
  const bool excused = std::exchange(publisher.excused, false);
  if (step > 1 && !excused && publisher.topic != nullptr) {
    if (step > gap_max) {
      add_gap(topic, description, cause::sequence_gap, 0, std::nullopt);
    } else {
      add_gap(topic, description, cause::sequence_gap, step - 1, Origin{numbering.publisher, publisher.last + 1});
    }
  }
  numbering.sequence = publisher.last + step;
  publisher.last = numbering.sequence + count - 1;
  return true;
}

void Inbox::add_gap(Topic& topic, const Described& description, std::string_view cause, std::uint64_t count,
                    std::optional<Origin> first) {
  Item*& gap = topic.second[cause];
  if (gap == nullptr) {
    gap = &items_.emplace_back(
        Item{.topic = &topic, .arrival = {.numbering = first}, .time = os::Clock::now(), .cause = cause});
  } else if (std::optional<Origin>& range = gap->arrival.numbering; !first || !range ||
                                                                    first->publisher != range->publisher ||
                                                                    first->sequence != range->sequence + gap->lost) {
    range.reset();  // No longer one range.
  }
  gap->arrival.description = description;
  gap->lost += count;
  wake_reader();
}

void Inbox::tell(Notice notice) { add_told(std::move(notice), told_max); }

void Inbox::tell(Alarm alarm) {
  const std::size_t limit = alarm.over ? 2 * told_max : told_max;
  add_told(std::move(alarm), limit);
}

void Inbox::add_told(Event event, std::size_t limit) {
  const os::Lock lock(mutex_);
  if (told_.size() < limit) {
    told_.push_back(std::move(event));
  } else {
    ++untold_;
  }
  wake_reader();
}

void Inbox::excuse(std::uint64_t publisher) {
  const os::Lock lock(mutex_);
  if (const auto found = publishers_.find(publisher); found != publishers_.end()) found->second.excused = true;
}

void Inbox::forget(std::uint64_t publisher) {
  const os::Lock lock(mutex_);
  publishers_.erase(publisher);
}

void Inbox::seal() {
  const os::Lock lock(mutex_);
  sealed_ = true;
}

void Inbox::wake_reader() {
  if (std::exchange(reader_waits_, false)) readable_.set();
}

Event Inbox::poll() {
  current_ = {};
  {
    const os::Lock lock(mutex_);
    if (!told_.empty()) {
      Event event = std::move(told_.front());
      told_.pop_front();
      return event;
    }
    if (untold_ > 0) {
      return Notice{fmt::format("{} further warnings came too fast to keep; mend what the others say",
                                std::exchange(untold_, 0))};
    }
    if (items_.empty()) return {};
    Item& item = items_.front();
    if (item.cause.empty()) bytes_ -= item.arrival.payload.size() + overhead_bytes;
    std::erase_if(item.topic->second, [&item](const auto& open) { return open.second == &item; });
    current_ = std::move(item);
    items_.pop_front();
  }
  const Channel& name = current_.topic->first;  // It never changes, so it needs no lock.
  const Arrival& got = current_.arrival;
  if (!current_.cause.empty()) {
    return Gap{name.topic,    name.type,      std::string(current_.cause), current_.lost, got.numbering,
               current_.time, got.description};
  }
  return Sample{name.topic,    name.type,   got.payload,           current_.time,
                got.numbering, got.latched, got.description.get(), got.envelope};
}

bool Inbox::prepare_wait() {
  readable_.clear();
  const os::Lock lock(mutex_);
  reader_waits_ = items_.empty() && told_.empty() && untold_ == 0;
  return reader_waits_;
}

}  // namespace reel::transport
