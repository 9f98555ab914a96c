#pragma once

// The checks of an output's name and of the options that every export shares.

#include <filesystem>
#include <optional>
#include <string_view>

#include <fmt/format.h>

#include "os/error.hpp"
#include "reel/export.hpp"
#include "store/read/selection_filter.hpp"

namespace reel::exports {

enum class Extension { recording, lcm, mcap };

/// The format that a file's name stands for, if any.
[[nodiscard]] inline std::optional<Extension> extension_of(const std::filesystem::path& file) {
  const std::filesystem::path extension = file.extension();
  if (extension == ".db") return Extension::recording;
  if (extension == ".mcap") return Extension::mcap;
  if (extension == ".lcm" || extension == ".lcmlog" || extension == ".log") return Extension::lcm;
  return std::nullopt;
}

inline void require_unstopped(const ExportOptions& options, const std::filesystem::path& output) {
  if (!options.stop.stop_requested()) return;
  throw Error(Errc::cancelled,
              fmt::format("stopped before {} was whole, so it was not written", os::printable(output.native())));
}

/// `work` is what cannot have a window.
inline void require_no_window(const ExportOptions& options, std::string_view work) {
  if (!store::SelectionFilter(options.select).has_window()) return;
  throw Error(Errc::invalid_argument, fmt::format("{} takes no window; cut the recording first", work));
}

}  // namespace reel::exports
