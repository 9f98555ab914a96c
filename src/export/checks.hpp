#pragma once

// What all that makes a new file from a recording has in common.

#include <filesystem>
#include <optional>
#include <string>

#include "reel/export.hpp"
#include "reel/report.hpp"

namespace reel::replay {

enum class Extension { recording, lcm, mcap };
/// The format that a file's name stands for, if any.
[[nodiscard]] std::optional<Extension> extension_of(const std::filesystem::path& file);

/// Throws Error(damaged) for a file that is no database, with advice for an LCM log.
void require_recording(const std::filesystem::path& input);
/// Throws Error(cancelled) if a stop has been requested.
void require_unstopped(const ExportOptions& options, const std::filesystem::path& output);
/// Throws Error(invalid_argument) if there is one. `work` is what cannot have it.
void require_no_window(const ExportOptions& options, std::string_view work);

/// What is known to be missing from a recording, as a clause; nothing if nothing is.
[[nodiscard]] std::optional<std::string> describe_shortfall(const Report& report);
/// The same as a sentence, for what passes on the messages of `input` without their ledger.
[[nodiscard]] std::optional<std::string> shortfall_notice(const std::filesystem::path& input, const Report& report);

}  // namespace reel::replay
