#pragma once

#include <filesystem>

#include <fmt/format.h>

#include "cli/console.hpp"
#include "reel/report.hpp"
#include "store/files/files.hpp"
#include "store/files/output_lock.hpp"

namespace reel::cli {

/// Warns if a recording that reads as closed is still more than one file, which nothing in its summary shows.
inline void warn_of_sidecars(const std::filesystem::path& file, const Report& report) {
  if (report.state != State::closed || !sqlite::has_pending_sidecar(store::resolve(file))) return;
  log(LogLevel::warning, fmt::format("part of {} is in the -wal or -journal file beside it; keep them together, or "
                                     "make them one with `reel recover`",
                                     file.string()));
}

}  // namespace reel::cli
