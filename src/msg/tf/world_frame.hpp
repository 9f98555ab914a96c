#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string_view>

#include "msg/tf/geometry.hpp"
#include "os/clock.hpp"

namespace reel::msg {

/// The setting that leaves the world frame to a WorldFrameChoice.
inline constexpr std::string_view auto_world_frame = "auto";

/// Picks the world frame among those that tf names. Times are those of arrival. Use from one thread at a time.
class WorldFrameChoice {
 public:
  /// The best first, which needs no wait.
  static constexpr std::array<std::string_view, 3> candidates{"world", "map", "odom"};
  /// From the first transform that names any of them. A localiser starts later than the odometry that it corrects.
  static constexpr std::chrono::seconds wait{2};

  /// One that comes after the wait changes nothing.
  void hear(const Transform& transform, os::Duration now) {
    if (!is_usable(transform) || is_due(now)) return;
    for (std::size_t i = 0; i < best_; ++i) {
      if (transform.parent != candidates[i] && transform.child != candidates[i]) continue;
      if (!best()) since_ = now;
      best_ = i;
    }
  }
  /// Whether best() is final.
  [[nodiscard]] bool is_due(os::Duration now) const { return best_ == 0 || (best() && now - since_ >= wait); }
  [[nodiscard]] std::optional<std::string_view> best() const {
    return best_ < candidates.size() ? std::optional(candidates[best_]) : std::nullopt;
  }
  /// Whether `frame` is a candidate, and best() a better one.
  [[nodiscard]] bool beats(std::string_view frame) const {
    const auto rank = static_cast<std::size_t>(std::ranges::find(candidates, frame) - candidates.begin());
    return best_ < rank && rank < candidates.size();
  }

 private:
  std::size_t best_ = candidates.size();
  os::Duration since_{0};
};

}  // namespace reel::msg
