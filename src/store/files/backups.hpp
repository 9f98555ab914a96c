#pragma once

// Moving a recording out of a new one's way. Paths are resolved. Failures throw Error.

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

namespace reel::store {

/// Renames the database to NAME.YYYYmmddHHMMSS.EXT, with the first second from now that is free, and returns that.
/// At every instant its sidecars are beside it. Sidecars without a database are kept the same way, with no result.
[[nodiscard]] std::optional<std::filesystem::path> back_up(const std::filesystem::path& file);

/// Moves `parts`, with their sidecars, into the new folder NAME.YYYYmmddHHMMSS.parts beside `file`, and returns that.
[[nodiscard]] std::filesystem::path back_up_parts(const std::filesystem::path& file,
                                                  std::span<const std::filesystem::path> parts);
/// The folders that this has made for `file`, the oldest first.
[[nodiscard]] std::vector<std::filesystem::path> backed_up_parts(const std::filesystem::path& file);

/// Deletes the oldest backups of `file`, by the time in their names, until `keep` are left. `newest` is among those,
/// whatever its name says, and so is any that a recorder is writing. Folders of parts neither count nor go.
void prune_backups(const std::filesystem::path& file, const std::filesystem::path& newest, std::size_t keep);

}  // namespace reel::store
