#pragma once

#include <cstddef>
#include <string_view>

#include "reel/pose.hpp"

namespace reel::msg {

inline constexpr std::size_t frame_bytes_max = 255;

/// Where `child` is in `parent` at one time.
struct Transform {
  std::string_view parent;
  std::string_view child;
  double ts = 0;
  Pose pose;
};

[[nodiscard]] bool is_finite(const Pose& pose) noexcept;

}  // namespace reel::msg
