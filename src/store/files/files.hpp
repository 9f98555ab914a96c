#pragma once

// A database and its sidecar files (`-wal`, `-shm`, `-journal`), handled as one. Paths are resolved. Failures throw
// Error.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "sqlite/sidecars.hpp"

namespace reel::store {

/// Puts the names in the folder of `file` on the device.
void sync_folder_of(const std::filesystem::path& file);
/// Puts the new name of `file`, which has just been renamed, on the device.
void sync_renamed(const std::filesystem::path& file);

/// The size of the largest file that the file system of `folder` takes, if a recording can reach that.
[[nodiscard]] std::optional<std::uint64_t> file_bytes_max(const std::filesystem::path& folder);
/// Whether it is one on which RUN.db and run.db are always one file.
[[nodiscard]] bool ignores_case(const std::filesystem::path& folder);

/// Refuses a path where something other than a regular file is, and makes any missing folder above it.
void prepare_output(const std::filesystem::path& file);

/// Renames the database to NAME.YYYYmmddHHMMSS.EXT, with the first second from now that is free, and returns that.
/// At every instant its sidecars are beside it. Sidecars without a database are kept the same way, with no result.
[[nodiscard]] std::optional<std::filesystem::path> back_up(const std::filesystem::path& file);

/// Moves `parts`, with their sidecars, into the new folder NAME.YYYYmmddHHMMSS.parts beside `file`, and returns that.
[[nodiscard]] std::filesystem::path back_up_parts(const std::filesystem::path& file,
                                                  std::span<const std::filesystem::path> parts);
/// The folders that this has made for `file`, the oldest first.
[[nodiscard]] std::vector<std::filesystem::path> backed_up_parts(const std::filesystem::path& file);

/// What deleting the database and its sidecars gives back.
[[nodiscard]] std::uint64_t bytes_held_by(const std::filesystem::path& file);

/// Deletes the oldest backups of `file`, by the time in their names, until `keep` are left. `newest` is among those,
/// whatever its name says, and so is any that a recorder is writing. Folders of parts neither count nor go.
void prune_backups(const std::filesystem::path& file, const std::filesystem::path& newest, std::size_t keep);

/// Deletes the sidecars alone, durably. They must hold nothing that a database of that name lacks.
void remove_sidecars(const std::filesystem::path& file);

/// Deletes whatever there is of the database, durably.
void remove_database(const std::filesystem::path& file);

/// Durably renames `from`, which has no sidecars, to `to` on the same disk. Never replaces a file.
void rename_database(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace reel::store
