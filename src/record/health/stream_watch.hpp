#pragma once

// Rates, and what is wrong with them. No clock or I/O: time comes in as an argument.

#include <algorithm>
#include <cstdint>
#include <optional>

#include "record/health/pulse.hpp"

namespace reel::record {

/// How fast a counter has grown over the last one to two windows.
class RateMeter {
 public:
  RateMeter(os::Time time, std::uint64_t count) noexcept : older_{time, count}, newer_(older_) {}

  void update(os::Time now, std::uint64_t count, double window_s) noexcept {
    if (os::to_seconds(now - newer_.time) < window_s) return;
    older_ = newer_;
    newer_ = {now, count};
  }
  [[nodiscard]] double seconds_until(os::Time time) const noexcept { return os::to_seconds(time - older_.time); }
  [[nodiscard]] double rate(os::Time time, std::uint64_t count) const noexcept {
    const double seconds = seconds_until(time);
    return seconds > 0 && count > older_.count ? static_cast<double>(count - older_.count) / seconds : 0;
  }

 private:
  struct Point {
    os::Time time;
    std::uint64_t count;
  };
  Point older_;
  Point newer_;
};

/// Judges one stream by its pulse.
class StreamWatch {
 public:
  enum class Health { fine, silent, slow };

  /// Less is a hiccup of a driver or of the network.
  static constexpr double patience_s = 2;
  /// For a stream's first message, since drivers start one by one.
  static constexpr double start_patience_s = 5;

  /// Without an expected rate, one that is `sporadic` may fall silent whenever it likes.
  StreamWatch(std::optional<double> expected_hz, bool sporadic, os::Time started) noexcept
      : expected_hz_(expected_hz), sporadic_(sporadic), started_(started) {}

  /// `now` is the time up to which all messages have been heard.
  Health look(os::Time now, const Pulse::Reading& pulse) noexcept {
    if (pulse.count == 0) {
      const bool overdue =
          expected_hz_ && os::to_seconds(now - started_) > std::max(start_patience_s, 5 / *expected_hz_);
      return health_ = overdue ? Health::silent : Health::fine;
    }
    const double usual_s =
        pulse.count > 1 ? os::to_seconds(pulse.last - pulse.first) / static_cast<double>(pulse.count - 1) : 0;
    const double window_s = std::max(patience_s, 10 * (expected_hz_ ? 1 / *expected_hz_ : usual_s));
    const bool has_rhythm =
        !sporadic_ && !pulse.latched && pulse.count >= 10 && pulse.last - pulse.first > 2 * os::tick;
    // One that only ever sent a short burst is more likely a log or a plan than a sensor that died at once.
    const bool was_burst =
        pulse.last - pulse.first < std::chrono::seconds(10) && now - pulse.last > std::chrono::minutes(1);
    const double silence_max_s = expected_hz_ ? std::max(patience_s, window_s / 2) : window_s;
    const bool silent =
        (expected_hz_ || (has_rhythm && !was_burst)) && os::to_seconds(now - pulse.last) > silence_max_s;
    if (!meter_) meter_.emplace(pulse.first, 1);
    if (health_ == Health::silent && !silent) {
      meter_.emplace(pulse.last, pulse.count);  // The silence has been told, and is no low rate as well.
      health_ = Health::fine;
    }
    meter_->update(now, pulse.count, window_s);
    if (silent) return health_ = Health::silent;
    // Up to the last message, so that a stream that has just died is not called slow first.
    const double seconds = meter_->seconds_until(pulse.last);
    if (!expected_hz_ || seconds < window_s / 2) return health_;
    const double at_most_hz = meter_->rate(pulse.last, pulse.count + 1);
    return health_ = at_most_hz < (health_ == Health::slow ? 0.9 : 0.8) * *expected_hz_ ? Health::slow : Health::fine;
  }

  [[nodiscard]] Health health() const noexcept { return health_; }
  [[nodiscard]] double rate_hz(os::Time now, const Pulse::Reading& pulse) const noexcept {
    if (pulse.count == 0 || health_ == Health::silent) return 0;
    return meter_.value_or(RateMeter(pulse.first, 1)).rate(std::max(now, pulse.last), pulse.count);
  }

 private:
  std::optional<double> expected_hz_;
  bool sporadic_;
  os::Time started_;
  std::optional<RateMeter> meter_;
  Health health_ = Health::fine;
};

}  // namespace reel::record
