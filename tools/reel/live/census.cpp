#include "live/census.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <set>
#include <tuple>
#include <utility>
#include <variant>

#include <fmt/format.h>

#include "cli/console.hpp"
#include "cli/stop_signal.hpp"
#include "live/listener.hpp"
#include "msg/schema/type_book.hpp"
#include "os/units.hpp"

namespace reel::cli {
namespace {

using namespace std::chrono_literals;

// No transport says when discovery is over. We take it to be once no new topic or publisher has appeared for a while.
constexpr os::Duration discovery_min = 1s;
constexpr os::Duration ros2_discovery_min = 2s;  // A Fast DDS node can take a second to announce its publishers.
constexpr os::Duration next_topic_patience = 500ms;
constexpr os::Duration discovery_max = 5s;

class Counter {
 public:
  Counter(const RecorderOptions& options, Census& census)
      : census_(census), book_(options.types), listener_(options, "*") {}

  void discover() {
    const os::Time begin = os::Clock::now();
    const bool has_ros2 = std::ranges::any_of(listener_.feeds(), [](const auto& feed) { return feed.entry->is_ros2; });
    os::Time until = begin + (has_ros2 ? ros2_discovery_min : discovery_min);
    for (std::size_t known = 0; os::Clock::now() < until && !stop_requested();) {
      listen_until(os::deadline_after(os::tick));
      const std::size_t publishers = note_offers();
      if (publishers + tallies_.size() <= known) continue;
      known = publishers + tallies_.size();
      until = std::clamp(os::deadline_after(next_topic_patience), until, begin + discovery_max);
    }
  }

  void measure(os::Duration window) {
    const bool is_stopped = stop_requested();
    start_ = os::Clock::now();
    wall_start_ = os::wall_now();
    end_ = os::deadline_after(window, start_);
    listen_until(end_);
    end_ = std::min(end_, os::Clock::now());
    note_offers();
    listener_.log_idle_overrides();
    // What came in time may still be queued.
    listener_.close();
    for (Heard heard; (heard = listener_.next(end_)).from != nullptr;) take(heard);

    if (unplaced_) log(LogLevel::warning, describe(*unplaced_) + ", so rates may be too low and topics missing");
    for (auto& [key, tally] : tallies_) {
      // The silence of a topic proves nothing if it may be the one that cannot be heard.
      const bool is_known = !is_stopped && end_ > start_ && (tally.messages > 0 || !is_deaf_);
      if (is_known) tally.figures.rate_hz = static_cast<double>(tally.messages) / os::to_seconds(end_ - start_);
      census_.topics.push_back(std::move(tally.figures));
    }
  }

 private:
  struct Tally {
    TopicFigures figures;
    std::uint64_t messages = 0;  ///< Heard or missed within the window.
  };

  void listen_until(os::Time deadline) {
    while (os::Clock::now() < deadline && !stop_requested()) take(listener_.next(deadline));
  }

  void take(const Heard& heard) {
    const auto is_inside = [&](os::Time time) { return time >= start_ && time <= end_; };
    if (const auto* sample = std::get_if<transport::Sample>(&heard.event)) {
      Tally* tally = tally_of(*heard.from, sample->topic, sample->type);
      if (tally == nullptr) return;
      if (tally->figures.type.empty()) tally->figures.type = book_.recognise(sample->payload);
      if (!is_history(*sample) && is_inside(sample->time)) ++tally->messages;
    } else if (const auto* gap = std::get_if<transport::Gap>(&heard.event)) {
      if (!is_inside(gap->time.value_or(std::min(os::Clock::now(), end_)))) return;
      if (gap->topic.empty() || gap->count == 0) {
        if (!unplaced_) unplaced_ = *gap;
      } else if (Tally* tally = tally_of(*heard.from, gap->topic, gap->type)) {
        tally->messages += gap->count;  // They were published all the same.
      }
    } else if (log_trouble(heard.event)) {
      is_deaf_ = true;
      census_.complete = false;
    }
  }

  /// What a latched publisher holds can arrive seconds after its discovery, and so within the window. Only its clock
  /// tells that from news, and that may be behind ours, so it is not asked once the publisher was heard beforehand.
  bool is_history(const transport::Sample& sample) {
    if (!sample.latched || !sample.origin || !sample.envelope) return false;
    if (sample.time < start_) caught_up_.insert(sample.origin->publisher);
    return !caught_up_.contains(sample.origin->publisher) &&
           os::to_seconds(os::Duration(sample.envelope->publish_ns)) < wall_start_;
  }

  /// Replaces the figures that announcements give. Returns the number of publishers.
  std::size_t note_offers() {
    for (auto& [key, tally] : tallies_) {
      if (tally.figures.publishers) tally.figures.publishers = 0;
      tally.figures.subscribers.reset();
    }
    std::size_t publishers = 0;
    for (const Listener::Feed& feed : listener_.feeds()) {
      for (const transport::Offer& offer : feed.source->offers()) {
        Tally* tally = tally_of(*feed.entry, offer.topic, offer.type);
        if (tally == nullptr) continue;
        // Each version of a type has an offer of its own, and all may count the same subscribers.
        TopicFigures& figures = tally->figures;
        figures.publishers = figures.publishers.value_or(0) + offer.publishers;
        figures.subscribers = std::max<std::uint64_t>(figures.subscribers.value_or(0), offer.subscribers);
        publishers += offer.publishers;
      }
    }
    return publishers;
  }

  /// Null beyond the limit.
  Tally* tally_of(const transport::Entry& from, std::string_view topic, std::string_view type) {
    if (const auto known = tallies_.find(std::tuple(from.id, topic, type)); known != tallies_.end())
      return &known->second;
    if (tallies_.size() < heard_topics_max) {
      Tally& tally = tallies_[{from.id, std::string(topic), std::string(type)}];
      tally.figures = {.topic = std::string(topic), .type = std::string(type), .from = from.name};
      return &tally;
    }
    if (!std::exchange(is_full_, true)) {
      census_.complete = false;
      log(LogLevel::error, fmt::format("only the first {} are listed; `reel echo PATTERN` shows any other",
                                       os::format_count(heard_topics_max, "topic")));
    }
    return nullptr;
  }

  Census& census_;
  msg::TypeBook book_;
  Listener listener_;
  std::map<std::tuple<Transport, std::string, std::string>, Tally, std::less<>> tallies_;
  os::Time start_ = os::Time::max();  // Of the window.
  os::Time end_ = os::Time::max();
  double wall_start_ = 0;
  std::set<std::uint64_t> caught_up_;       // The latched publishers that were heard before the window.
  std::optional<transport::Gap> unplaced_;  // The first loss that no rate includes.
  bool is_deaf_ = false;
  bool is_full_ = false;
};

}  // namespace

Census take_census(const RecorderOptions& options, os::Duration window) {
  Census census;
  const auto leave_out = [&](const Error& error) {
    log(LogLevel::error, error.what());
    census.complete = false;
  };
  RecorderOptions listened = options;
  for (const Transport id : options.from) {
    const transport::Entry& entry = transport::entry_of(id);
    if (entry.list == nullptr) continue;
    std::erase(listened.from, id);
    for (const TopicStatus& status : entry.list(window, leave_out)) {
      census.topics.push_back(
          {status.topic, status.type, entry.name, status.rate_hz, status.publishers, status.subscribers, status.drops});
    }
  }
  if (!listened.from.empty()) {
    Counter counter(listened, census);
    counter.discover();
    counter.measure(window);
  }
  std::ranges::sort(census.topics, {}, [](const TopicFigures& one) { return std::tie(one.topic, one.type, one.from); });
  return census;
}

}  // namespace reel::cli
