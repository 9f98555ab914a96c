#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "msg/schema/schema.hpp"
#include "os/units.hpp"

namespace reel::msg {

/// All of dimos's types together take less than a tenth of one such file.
inline constexpr std::size_t type_file_bytes_max = 1 * os::mib;
inline constexpr std::size_t type_files_bytes_max = 8 * os::mib;
/// Files and folders of any kind in one folder of types, so that naming `/` is refused rather than searched.
inline constexpr std::size_t type_folder_entries_max = 100'000;

/// The built-in types, and those of the `.lcm` files in and below `folders`, which replace built-in ones of the same
/// name. A folder may also be a single file. LCM logs, which share the extension, are passed over. Throws Error.
[[nodiscard]] Schemas load_types(std::span<const std::filesystem::path> folders);

}  // namespace reel::msg
