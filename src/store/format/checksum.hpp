#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "reel/bytes.hpp"
#include "reel/pose.hpp"

namespace reel::store {

/// A row's checksum: XXH3-64 of its stored payload, seeded with the bits of `ts`. Thread-safe.
[[nodiscard]] std::uint64_t checksum(double ts, ByteView payload) noexcept;

/// A row's seven pose columns. NaN stands for NULL, as which SQLite stores it.
using PoseColumns = std::array<double, 7>;
[[nodiscard]] PoseColumns columns_of(const std::optional<Pose>& pose) noexcept;

/// A row's second checksum: XXH3-64 of the bytes of its tags, seeded with XXH3-64 of its pose. Thread-safe.
[[nodiscard]] std::uint64_t pose_checksum(const PoseColumns& pose, std::string_view tags) noexcept;

}  // namespace reel::store
