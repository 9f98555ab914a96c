#pragma once

// Which files make up a recording: those of a folder, or the numbered parts of a name. Failures throw Error.

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <vector>

namespace reel::store {

/// Whether a file of this name would count as a part of its folder.
[[nodiscard]] bool has_part_name(const std::filesystem::path& file);

/// The file of a part of the recording `name`: run_part00000001.db for run.db.
[[nodiscard]] std::filesystem::path part_file(const std::filesystem::path& name, std::uint64_t number);
/// The other way round; nothing if `file` is not named as a part is.
[[nodiscard]] std::optional<std::filesystem::path> name_of_part(const std::filesystem::path& file);
/// The number of such a file; 0 for any other.
[[nodiscard]] std::uint64_t number_in_name(const std::filesystem::path& file);
/// The parts of the recording `name` that have numbers, by those.
[[nodiscard]] std::map<std::uint64_t, std::filesystem::path> numbered_files(const std::filesystem::path& name);
/// Whether `path` is a folder, or the name of a recording that has numbered parts.
[[nodiscard]] bool stands_for_parts(const std::filesystem::path& path);

/// The resolved files of the recording at `path`: itself, or its parts by name, where numbers count by value. Never
/// empty.
[[nodiscard]] std::vector<std::filesystem::path> list_parts(const std::filesystem::path& path);
/// Adds to `parts`, an earlier listing of `path`, those that have appeared after its last.
void add_new_parts(const std::filesystem::path& path, std::vector<std::filesystem::path>& parts);

}  // namespace reel::store
