#include "record/admit/resume.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "os/causes.hpp"
#include "os/text.hpp"

namespace reel::record {
namespace {

using transport::Event;
using transport::Gap;
using transport::Origin;
using transport::Sample;

class ResumedSource final : public transport::Source {
 public:
  ResumedSource(std::unique_ptr<Source> source, store::KnownPublishers known,
                std::function<void(const Sample&)> on_known)
      : source_(std::move(source)),
        known_(std::move(known)),
        on_known_(std::move(on_known)),
        strict_(source_->numbers_strictly()) {
    // A publisher that stays silent from now on has no message that would reveal its gap.
    for (const transport::Start& start : source_->starts())
      std::ignore = follow({start.topic, start.type}, nullptr, start.first, 0, false);
  }

  Event poll() override {
    while (waiting_.empty()) {
      Event event = source_->poll();
      if (!is_news(event)) continue;
      if (waiting_.empty()) return event;
      waiting_.push_back(std::move(event));  // Its views last, since the source is not polled before it is out.
    }
    Event event = std::move(waiting_.front());
    waiting_.pop_front();
    return event;
  }

  [[nodiscard]] os::Time unread_since() const noexcept override { return source_->unread_since(); }
  bool prepare_wait() override { return source_->prepare_wait(); }
  [[nodiscard]] int fd() const noexcept override { return source_->fd(); }
  [[nodiscard]] std::string_view blind_spot() const noexcept override { return source_->blind_spot(); }
  void close() override { source_->close(); }

 private:
  /// Cuts what the file accounts for out of `event`, and says whether anything is left.
  bool is_news(Event& event) {
    if (const auto* sample = std::get_if<Sample>(&event); sample != nullptr && sample->origin) {
      if (follow({sample->topic, sample->type}, sample->description, *sample->origin, 1, sample->latched) == 0)
        return true;
      if (on_known_) on_known_(*sample);
      return false;
    }
    auto* gap = std::get_if<Gap>(&event);
    if (gap == nullptr || gap->count == 0) return true;
    if (!gap->first) {
      // It may count numbers of any publisher of its topic, which must then not be counted again.
      for (auto& [id, publisher] : known_) publisher.owed = publisher.owed && publisher.topic != gap->topic;
      return true;
    }
    const std::uint64_t repeated =
        follow({gap->topic, gap->type}, gap->description.get(), *gap->first, gap->count, false);
    gap->first->sequence += repeated;
    gap->count -= repeated;
    return gap->count > 0;
  }

  /// Moves a publisher past `count` numbers from `first`, and queues a gap for those that it has skipped. Returns how
  /// many of the `count` the file accounts for already.
  [[nodiscard]] std::uint64_t follow(os::TopicName name, const msg::Description* description, Origin first,
                                     std::uint64_t count, bool latched) {
    const auto found = known_.find(first.publisher);
    if (found == known_.end()) return 0;
    store::KnownPublisher& publisher = found->second;
    const std::uint64_t end = publisher.end_sequence;
    if (first.sequence > end && publisher.owed && (strict_ || publisher.topic == name.topic)) {
      waiting_.emplace_back(
          Gap{.topic = std::string(name.topic),
              .type = std::string(name.type),
              .cause = cause::recorder_down,
              .count = first.sequence - end,
              .first = Origin{first.publisher, end},
              .description = description != nullptr ? std::make_shared<msg::Description>(*description) : nullptr});
    }
    if (!strict_) {
      // A lower number may be a new message, unless it is history that is handed to every new subscriber.
      if (latched && first.sequence < end && publisher.topic == name.topic) return count;
      publisher.owed = false;  // From here on its source judges the gaps.
      return 0;
    }
    publisher.end_sequence = std::max(end, first.sequence + count);
    return first.sequence < end ? std::min(count, end - first.sequence) : 0;
  }

  std::unique_ptr<Source> source_;
  store::KnownPublishers known_;
  std::function<void(const Sample&)> on_known_;
  bool strict_;
  std::deque<Event> waiting_;
};

}  // namespace

Sources resume(Sources sources, const store::KnownPublishers& known,
               const std::function<void(const Sample&)>& on_known) {
  if (known.empty()) return sources;
  for (auto& source : sources) source = std::make_unique<ResumedSource>(std::move(source), known, on_known);
  return sources;
}

}  // namespace reel::record
