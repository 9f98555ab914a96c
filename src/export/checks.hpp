#pragma once

// The checks of an output's name and of the options that every export shares.

#include <filesystem>
#include <optional>
#include <string_view>

#include "reel/export.hpp"

namespace reel::exports {

enum class Extension { recording, lcm, mcap };
/// The format that a file's name stands for, if any.
[[nodiscard]] std::optional<Extension> extension_of(const std::filesystem::path& file);

/// Throws Error(cancelled) if a stop has been requested.
void require_unstopped(const ExportOptions& options, const std::filesystem::path& output);
/// Throws Error(invalid_argument) if there is one. `work` is what cannot have it.
void require_no_window(const ExportOptions& options, std::string_view work);

}  // namespace reel::exports
