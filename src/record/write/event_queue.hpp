#pragma once

#include <algorithm>
#include <cassert>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reel/report.hpp"
#include "store/format/event_kinds.hpp"
#include "store/format/unmet.hpp"

namespace reel::record {

/// Events on their way to the file. Each waits for the messages before it, so that no crash leaves one that points past
/// the end. Not thread-safe.
class EventQueue {
 public:
  /// Of each kind in one part, so that a condition that flaps fills neither memory nor the file.
  static constexpr int kept_max = 100;

  void add(RunEvent event) {
    // What an operator has done is always kept.
    if (event.kind != event_kind::mark && event.kind != event_kind::pause && event.kind != event_kind::resume) {
      int& count = counts_[event.kind];
      if (count == kept_max) return;
      if (++count == kept_max) event.text += " (later events of this kind are only logged)";
    }
    // By arrival, so that none is kept from its part by one that belongs further on.
    const auto later = std::ranges::upper_bound(waiting_, event.arrival, {}, &RunEvent::arrival);
    waiting_.insert(later, std::move(event));
  }

  /// Those that may be written along with the messages before `end_arrival`. Valid until the next change.
  [[nodiscard]] std::span<const RunEvent> up_to(std::uint64_t end_arrival) const {
    const auto later = [&](const RunEvent& event) { return event.arrival > end_arrival; };
    return {waiting_.begin(), std::ranges::find_if(waiting_, later)};
  }
  /// All of them, for a file that will hold no message from `end_arrival` on.
  [[nodiscard]] std::span<const RunEvent> last(std::uint64_t end_arrival) {
    for (RunEvent& event : waiting_) event.arrival = std::min(event.arrival, end_arrival);
    return waiting_;
  }
  void written(std::size_t count) {
    assert(count <= waiting_.size());
    for (const RunEvent& event : std::span(waiting_).first(count)) follow(event);
    waiting_.erase(waiting_.begin(), waiting_.begin() + static_cast<std::ptrdiff_t>(count));
  }
  /// Forgets those that come before the message with the number `arrival` - 1.
  void drop_before(std::uint64_t arrival) {
    std::erase_if(waiting_, [&](const RunEvent& event) {
      if (event.arrival >= arrival) return false;
      if (counts_[event.kind] > 0) --counts_[event.kind];
      follow(event);
      return true;
    });
  }
  /// A part that begins during a pause, or while something is unmet, says so itself, and so it does of the world frame.
  void start_part(std::uint64_t arrival) {
    counts_.clear();
    if (paused_at_) waiting_.insert(waiting_.begin(), {event_kind::pause, "still paused", *paused_at_, arrival});
    if (world_frame_) {
      world_frame_->arrival = arrival;
      waiting_.insert(waiting_.begin(), *world_frame_);
    }
    for (RunEvent& event : unmet_) event.arrival = arrival;
    waiting_.insert(waiting_.begin(), unmet_.begin(), unmet_.end());
  }

 private:
  void follow(const RunEvent& event) {
    if (event.kind == event_kind::pause) paused_at_ = event.ts;
    if (event.kind == event_kind::resume) paused_at_.reset();
    if (event.kind == event_kind::world_frame) world_frame_ = event;
    store::follow_unmet(unmet_, event);
  }

  // These three are as of the events that have left.
  std::optional<double> paused_at_;
  std::optional<RunEvent> world_frame_;
  std::vector<RunEvent> unmet_;
  std::vector<RunEvent> waiting_;
  std::map<std::string, int> counts_;
};

}  // namespace reel::record
