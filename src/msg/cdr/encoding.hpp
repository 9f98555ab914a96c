#pragma once

#include "msg/schema/encoding.hpp"

namespace reel::msg {

/// ROS 2's encoding: XCDR1 and plain XCDR2, in both byte orders.
[[nodiscard]] const Encoding& cdr_encoding() noexcept;

}  // namespace reel::msg
