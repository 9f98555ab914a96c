#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "msg/schema/schema.hpp"
#include "os/units.hpp"

namespace reel::msg {

/// All of dimos's types together take less than a tenth of one such file.
inline constexpr std::size_t type_file_bytes_max = 1 * os::mib;
inline constexpr std::size_t type_files_bytes_max = 8 * os::mib;
/// Files and folders of any kind in one folder of types, so that naming `/` is refused rather than searched.
inline constexpr std::size_t type_folder_entries_max = 100'000;

/// What the folders of `--types` hold.
struct TypeFiles {
  Schemas lcm;  ///< The built-in types, and those of the `.lcm` files, which replace built-in ones of the same name.
  std::set<std::string, std::less<>> lcm_names;  ///< Of the latter.
  std::vector<std::filesystem::path> ros2;       ///< `.msg`, `.srv`, `.action` and `.idl` files.
  /// Those in a folder that has `.lcm` files, which may have been made from them. They may well be ROS 1's.
  std::vector<std::filesystem::path> ros2_beside_lcm;
};

/// Searches in and below `folders`, each of which may also be a single file. LCM logs, which share the extension, are
/// passed over. Throws Error.
[[nodiscard]] TypeFiles find_type_files(std::span<const std::filesystem::path> folders);

/// Nothing for an LCM log. Throws Error, also for a file above the limit.
[[nodiscard]] std::optional<std::string> read_type_file(const std::filesystem::path& file);

}  // namespace reel::msg
