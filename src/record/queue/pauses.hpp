#pragma once

#include <algorithm>
#include <atomic>
#include <cassert>
#include <deque>
#include <optional>

#include "os/clock.hpp"
#include "os/wait/mutex.hpp"

namespace reel::record {

/// When the recorder was paused. A message goes by when it was published, so a backlog changes nothing. Thread-safe.
class Pauses {
 public:
  void begin(os::Time time) {
    const os::Lock lock(mutex_);
    assert(spans_.empty() || spans_.back().end != os::Time::max());
    any_.store(true, std::memory_order_relaxed);  // It guards no data: it only spares covers() the lock.
    if (spans_.size() == kept_max) spans_.pop_front();
    spans_.push_back({time, os::Time::max()});
  }
  void end(os::Time time) {
    const os::Lock lock(mutex_);
    assert(!spans_.empty() && spans_.back().end == os::Time::max());
    spans_.back().end = time;
  }

  /// Of the pause that is under way, if any.
  [[nodiscard]] std::optional<os::Duration> length(os::Time now) const {
    const os::Lock lock(mutex_);
    if (spans_.empty() || spans_.back().end != os::Time::max()) return std::nullopt;
    return now - spans_.back().begin;
  }
  [[nodiscard]] bool covers(os::Time time) const { return covers(time, time); }
  /// Whether one pause lasted from `time` until `until`.
  [[nodiscard]] bool covers(os::Time time, os::Time until) const {
    if (!any_.load(std::memory_order_relaxed)) return false;
    const os::Lock lock(mutex_);
    const auto later = std::ranges::upper_bound(spans_, until, {}, &Span::end);
    return later != spans_.end() && later->begin <= time;
  }

 private:
  /// No more orders than this can wait for the sources.
  static constexpr std::size_t kept_max = 4096;
  struct Span {
    os::Time begin;
    os::Time end;
  };

  std::atomic<bool> any_{false};
  mutable os::Mutex mutex_;
  std::deque<Span> spans_ REEL_GUARDED_BY(mutex_);
};

}  // namespace reel::record
