#pragma once

#include <cmath>
#include <ctime>
#include <optional>
#include <utility>

#include "os/clock.hpp"

namespace reel::record {

/// How far two clocks are ahead of the monotonic one, in seconds. Slewing moves all three alike.
struct ClockLeads {
  double wall_s = 0;  ///< Changes when the wall clock is set, and by the length of a suspend.
  double boot_s = 0;  ///< Changes only by the length of a suspend.

  /// Tries again if the thread was paused between its readings, which would pass for a step.
  [[nodiscard]] static ClockLeads read() {
    for (;;) {
      const os::Time before = os::Clock::now();
      const double wall = os::wall_now();
      timespec boot{};
      ::clock_gettime(CLOCK_BOOTTIME, &boot);
      const os::Duration since_boot = std::chrono::seconds(boot.tv_sec) + os::Duration(boot.tv_nsec);
      if (os::Clock::now() - before > std::chrono::milliseconds(20)) continue;
      return {wall - os::to_seconds(before.time_since_epoch()), os::to_seconds(since_boot - before.time_since_epoch())};
    }
  }
};

/// Finds where the wall clock jumped. No clock or I/O.
class ClockWatch {
 public:
  /// ntpd steps from 128 ms.
  static constexpr double jump_min_s = 0.1;

  struct Jump {
    double step_s = 0;     ///< Signed. 0 if the clock was not set.
    double suspend_s = 0;  ///< 0 if the host did not sleep.
    double wall_lead_s = 0;

    /// Whether a time that was taken when the wall clock led by `lead_s` was taken after this jump.
    [[nodiscard]] bool precedes(double lead_s) const {
      return std::abs(lead_s - wall_lead_s) <= std::abs(step_s + suspend_s) / 2;
    }
  };

  explicit ClockWatch(ClockLeads start) noexcept : last_(start) {}

  [[nodiscard]] std::optional<Jump> look(ClockLeads now) noexcept {
    const ClockLeads last = std::exchange(last_, now);
    const auto if_large = [](double seconds) { return std::abs(seconds) >= jump_min_s ? seconds : 0; };
    const double slept_s = now.boot_s - last.boot_s;
    const Jump jump{if_large(now.wall_s - last.wall_s - slept_s), if_large(slept_s), now.wall_s};
    return jump.step_s != 0 || jump.suspend_s != 0 ? std::optional(jump) : std::nullopt;
  }

 private:
  ClockLeads last_;
};

}  // namespace reel::record
