#pragma once

#include "reel/bytes.hpp"

namespace reel::msg {

class Struct;

/// As ROS 2 sends it: plain XCDR1, little-endian.
[[nodiscard]] Bytes encode_cdr(const Struct& whole);

}  // namespace reel::msg
