#pragma once

#include <filesystem>
#include <string_view>

#include "config/settings.hpp"

namespace reel::config {

/// Reads a TOML file, as docs/config.md describes it. Throws Error: invalid_argument, with the line, for its content.
[[nodiscard]] RecordSettings read_config(const std::filesystem::path& file);

/// Lays a JSON object with the keys and tables of such a file over `settings`. A null counts as left out, and paths are
/// relative to the working directory. Throws Error(invalid_argument), and may have changed some settings by then.
void apply_settings(RecordSettings& settings, std::string_view json);

}  // namespace reel::config
