#pragma once

// A run can begin as one file, run.db, and be split later. Once closed, that file is renamed to run_part00000001.db, so
// that `run.db` comes to stand for all the parts. The rename happens once, some time after part 2 has been created, and
// can fall between any two steps of a reader. A crash can put it off until the next run that appends.

#include <filesystem>
#include <span>

namespace reel::store {

/// The first numbered part of the recording `name`.
[[nodiscard]] std::filesystem::path first_part_file(const std::filesystem::path& name);

/// Does the rename, durably, if the closed part `file` has the file name of the recording `name`. Returns where the
/// part is afterwards. Throws Error.
[[nodiscard]] std::filesystem::path rename_to_first_part(const std::filesystem::path& file,
                                                         const std::filesystem::path& name);

/// Whether the run `name` has been split, and the rename is still to come.
[[nodiscard]] bool awaits_rename(const std::filesystem::path& name);
/// Where `file` is now: under its new name if it has been renamed.
[[nodiscard]] std::filesystem::path name_now(const std::filesystem::path& file);
/// Brings a listing up to date with the rename, and says whether that changed the listing.
bool follow_rename(std::span<std::filesystem::path> files);

}  // namespace reel::store
