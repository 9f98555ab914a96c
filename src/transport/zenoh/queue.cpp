#include "transport/zenoh/queue.hpp"

#include <utility>

#include "os/causes.hpp"

namespace reel::transport {
namespace {

/// Beside its payload: a message's item, and those of the two gaps that may follow it.
constexpr std::size_t overhead_bytes = 320;
constexpr std::size_t publishers_max = 65536;

}  // namespace

void ZenohQueue::push(const ZenohTopic& name, Bytes payload, std::optional<Origin> numbering) {
  const os::Lock lock(mutex_);
  if (sealed_) return;
  if (std::exchange(reader_waits_, false)) readable_.set();
  if (topics_.size() == topics_max && !topics_.contains(name))
    return lose(unknown_, cause::stream_limit, 1, std::nullopt);
  Topic& topic = *topics_.try_emplace(name).first;

  const auto origin = numbering ? std::optional(follow(topic, *numbering)) : std::nullopt;
  const std::size_t charge = payload.size() + overhead_bytes;
  if (bytes_ > 0 && bytes_ + charge > bytes_max_) return lose(topic, cause::queue_overflow, 1, origin);
  items_.push_back({.topic = &topic, .payload = std::move(payload), .time = os::Clock::now(), .origin = origin});
  bytes_ += charge;
  topic.second.clear();
}

Origin ZenohQueue::follow(Topic& topic, Origin numbering) {
  if (publishers_.size() == publishers_max) publishers_.clear();
  Publisher& publisher =
      publishers_.try_emplace(numbering.publisher, Publisher{&topic, numbering.sequence}).first->second;
  if (publisher.topic != &topic) publisher.topic = nullptr;
  const auto step = static_cast<std::int32_t>(numbering.sequence - publisher.last);
  if (step <= 0) return numbering;  // The first, or one sent again.
  if (step > 1 && publisher.topic != nullptr) {
    lose(topic, cause::sequence_gap, step - 1, Origin{numbering.publisher, publisher.last + 1});
  }
  publisher.last += step;
  return {numbering.publisher, publisher.last};
}

void ZenohQueue::lose(Topic& topic, std::string_view cause, std::uint64_t count, std::optional<Origin> first) {
  Item*& gap = topic.second[cause];
  if (gap == nullptr) {
    gap = &items_.emplace_back(Item{.topic = &topic, .time = os::Clock::now(), .origin = first, .cause = cause});
  } else if (!first || !gap->origin || first->publisher != gap->origin->publisher ||
             first->sequence != gap->origin->sequence + gap->lost) {
    gap->origin.reset();  // No longer one range.
  }
  gap->lost += count;
}

void ZenohQueue::seal() {
  const os::Lock lock(mutex_);
  sealed_ = true;
}

Event ZenohQueue::poll() {
  current_ = {};
  {
    const os::Lock lock(mutex_);
    if (items_.empty()) return {};
    Item& item = items_.front();
    if (item.cause.empty()) bytes_ -= item.payload.size() + overhead_bytes;
    std::erase_if(item.topic->second, [&item](const auto& open) { return open.second == &item; });
    current_ = std::move(item);
    items_.pop_front();
  }
  const ZenohTopic& name = current_.topic->first;  // It never changes, so it needs no lock.
  if (current_.cause.empty()) return Sample{name.topic, name.type, current_.payload, current_.time, current_.origin};
  return Gap{name.topic, name.type, std::string(current_.cause), current_.lost, current_.origin, current_.time};
}

bool ZenohQueue::prepare_wait() {
  readable_.clear();
  const os::Lock lock(mutex_);
  reader_waits_ = items_.empty();
  return reader_waits_;
}

}  // namespace reel::transport
