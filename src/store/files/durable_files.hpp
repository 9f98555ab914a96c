#pragma once

// Making, renaming and deleting so that a power cut cannot undo it. A database and its sidecar files (`-wal`, `-shm`,
// `-journal`) are handled as one. Paths are resolved. Failures throw Error.

#include <cerrno>
#include <filesystem>
#include <string_view>

#include "sqlite/sidecars.hpp"

namespace reel::store {

[[noreturn]] void fail_to(std::string_view verb, const std::filesystem::path& path, int error = errno);

/// Puts a file, or the names in a folder, on the device. Not for an open database, whose locks that would drop.
void sync_path(const std::filesystem::path& path);
inline void sync_folder_of(const std::filesystem::path& file) { sync_path(file.parent_path()); }
/// Puts the new name of `file`, which has just been renamed, on the device.
void sync_renamed(const std::filesystem::path& file);

/// Makes `folder`, and any above it, unless it exists.
void make_folder(const std::filesystem::path& folder);
/// Refuses a path where something other than a regular file is, and makes any missing folder above it.
void prepare_output(const std::filesystem::path& file);

/// Deletes the sidecars alone, durably. They must hold nothing that a database of that name lacks.
void remove_sidecars(const std::filesystem::path& file);

/// Deletes whatever there is of the database, durably.
void remove_database(const std::filesystem::path& file);

/// Durably renames `from`, which has no sidecars, to `to` on the same disk. Never replaces a file.
void rename_database(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace reel::store
