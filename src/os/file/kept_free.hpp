#pragma once

#include <algorithm>
#include <cstdint>

#include "os/units.hpp"

namespace reel::os {

/// The reserve that spare_space() leaves out, on a file system of `total` bytes.
constexpr std::uint64_t kept_free(std::uint64_t total) noexcept { return std::min(total / 4, 64 * mib); }

}  // namespace reel::os
