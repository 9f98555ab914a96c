#pragma once

#include <cstddef>
#include <functional>

#include "reel/recording.hpp"
#include "store/read/file_view.hpp"

namespace reel::store {

/// Further problems are only counted, in one last line.
inline constexpr std::size_t problems_max = 100;

/// Verifying a file of this size takes no time that anyone would notice.
inline constexpr std::size_t instant_verify_bytes_max = std::size_t{16} << 20;

/// What Recording::verify() does.
[[nodiscard]] Verification verify(const FileView& view, const std::function<void(double)>& progress);

}  // namespace reel::store
