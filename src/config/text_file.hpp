#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

namespace reel::config {

/// A file or a pipe that a person wrote, as UTF-8 with `\n` line ends. It may be UTF-16, have a byte-order mark, and
/// end its lines in any way. Throws Error.
[[nodiscard]] std::string read_text_file(const std::filesystem::path& file, std::size_t bytes_max);

}  // namespace reel::config
