#pragma once

#include <algorithm>
#include <optional>

#include "os/clock.hpp"

namespace reel::record {

/// Says when a lag from arrival to the device is worth a warning. No clock or I/O.
class LagAlarm {
 public:
  /// Beyond the sync interval, a message has half a second to be encoded and written.
  explicit LagAlarm(os::Duration sync_interval) noexcept
      : bound_(std::min(std::max(sync_interval, allowance), os::Duration::max() - allowance) + allowance) {}

  [[nodiscard]] os::Duration bound() const noexcept { return bound_; }

  /// True for a lag beyond the bound: the first, then one a minute, or sooner for one twice as bad.
  [[nodiscard]] bool rings(os::Time now, os::Duration lag) noexcept {
    if (lag <= bound_ || (now < quiet_until_ && lag / 2 < told_)) return false;
    quiet_until_ = now + std::chrono::minutes(1);
    told_ = lag;
    return true;
  }

 private:
  static constexpr os::Duration allowance = std::chrono::milliseconds(500);

  os::Duration bound_;
  os::Time quiet_until_;
  os::Duration told_{0};
};

}  // namespace reel::record
