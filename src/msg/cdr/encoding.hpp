#pragma once

#include <cstddef>

#include "msg/schema/encoding.hpp"

namespace reel::msg {

/// DDS pads a payload to a multiple of 4 bytes. More than this after the last field means another type.
inline constexpr std::size_t cdr_padding_max = 3;

/// ROS 2's encoding: XCDR1 and plain XCDR2, in both byte orders.
[[nodiscard]] const Encoding& cdr_encoding() noexcept;

}  // namespace reel::msg
