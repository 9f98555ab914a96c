// Arithmetic on poses. As in dimos, no quaternion is normalised.
#pragma once

#include <optional>

#include "msg/tf/transform.hpp"

namespace reel::msg {

/// False for one that is not finite, that joins a frame to itself, or whose frame's name is too long.
[[nodiscard]] bool is_usable(const Transform& transform) noexcept;

[[nodiscard]] Pose compose(const Pose& outer, const Pose& inner);
/// Nothing for a rotation of all zeros.
[[nodiscard]] std::optional<Pose> invert(const Pose& pose);
/// `share` of the way along a straight line, and along the shorter arc.
[[nodiscard]] Pose interpolate(const Pose& from, const Pose& to, double share);

}  // namespace reel::msg
