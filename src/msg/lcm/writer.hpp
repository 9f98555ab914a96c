#pragma once

#include "reel/bytes.hpp"

namespace reel::msg {

class Struct;

/// Throws Error(invalid_argument) if arrays disagree on a length that they share.
[[nodiscard]] Bytes encode_lcm(const Struct& whole);

}  // namespace reel::msg
