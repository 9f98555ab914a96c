#pragma once

#include <filesystem>
#include <memory>
#include <stop_token>

#include "formats/log.hpp"

namespace reel::formats {

/// Whether `path` is a regular file that starts or ends as MCAP does. It opens and closes the file.
[[nodiscard]] bool is_mcap(const std::filesystem::path& path);

/// Reads only the summary if that is sound, and else the whole file. Walks go by log time, but in the file's order if a
/// channel's own times go back or reel wrote the file. mcap/format.hpp has the limits. Throws Error.
[[nodiscard]] std::unique_ptr<Log> open_mcap(const std::filesystem::path& path, const std::stop_token& stop);

/// A spot's block is one more than the offset of the compressed chunk that it lies in. With 0 its offset is in the file
/// itself, so this also serves an LCM log. Throws Error.
[[nodiscard]] std::unique_ptr<Picker> pick_from_mcap(const std::filesystem::path& path);

}  // namespace reel::formats
