#pragma once

// What the stream and tf settings of ExportOptions mean for each kind of work.

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "input/input.hpp"
#include "reel/export.hpp"

namespace reel::exports {

/// As a recorder of `input` into `file` would have them. Throws Error(invalid_argument) if they can never work.
[[nodiscard]] RecorderOptions recorder_options(const ExportOptions& options, input::Input& input,
                                               const std::filesystem::path& file);

[[nodiscard]] bool has_tf_settings(const ExportOptions& options);

/// Null unless the settings give `stream` a codec.
[[nodiscard]] std::shared_ptr<const Codec> codec_for(const ExportOptions& options, const store::StreamLabel& stream);

enum class Work { import, copy, merge, translation };

/// A notice for each setting that `work` has no use for. `streams` are the selected ones, which only a copy needs.
[[nodiscard]] std::vector<std::string> idle_settings(const ExportOptions& options, Work work,
                                                     std::span<const store::StreamLabel> streams = {});

}  // namespace reel::exports
