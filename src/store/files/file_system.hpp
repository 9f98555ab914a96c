#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace reel::store {

/// The size of the largest file that the file system of `folder` takes, if a recording can reach that.
[[nodiscard]] std::optional<std::uint64_t> file_bytes_max(const std::filesystem::path& folder);
/// Whether RUN.db and run.db are always one file there.
[[nodiscard]] bool ignores_case(const std::filesystem::path& folder);

/// What deleting the database and its sidecars gives back.
[[nodiscard]] std::uint64_t bytes_held_by(const std::filesystem::path& file);

}  // namespace reel::store
