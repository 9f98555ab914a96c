#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>

namespace reel::config {

/// The bytes of a file or a pipe. Throws Error, also if there are more than `bytes_max`.
[[nodiscard]] std::string read_file(const std::filesystem::path& file, std::size_t bytes_max = SIZE_MAX);

/// A file or a pipe that a person wrote, as UTF-8 with `\n` line ends. It may be UTF-16, have a byte-order mark, and
/// end its lines in any way. Throws Error.
[[nodiscard]] std::string read_text_file(const std::filesystem::path& file, std::size_t bytes_max);

}  // namespace reel::config
