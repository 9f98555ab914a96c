#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "cli/command.hpp"
#include "cli/json.hpp"
#include "reel/recorder_status.hpp"

// A Report as `record`, `info`, `verify` and `recover` show it.

namespace reel::cli {

/// The command line of a command that sums up one recording.
struct SummaryFlags {
  std::filesystem::path file;
  bool json = false;
};

struct Totals {
  std::uint64_t rows = 0;
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
};
[[nodiscard]] Totals totals(const Report& report);

/// A line with the members that the commands share, and then `more`.
[[nodiscard]] std::string summary_json(const std::filesystem::path& file, const Report& report,
                                       const Json::Members& more = {});
/// Whose report it is. reel can repair only a recording.
enum class Holder { recording, log };
/// A headline, a table of streams, the marks, and what is missing. With the arrival of the first message, each mark
/// also has its place on the time line.
[[nodiscard]] std::string summary_text(const std::filesystem::path& file, const Report& report,
                                       Holder holder = Holder::recording, std::optional<double> start_ts = {});
/// Warns if a recording that reads as closed is still more than one file, which nothing in its summary shows.
void warn_of_sidecars(const std::filesystem::path& file, const Report& report);
/// A run that has heard nothing fails.
[[nodiscard]] bool heard_anything(const RecorderStatus& status);
/// `failed` for a run that failed or vanished, else `lossy` if the ledger admits any loss.
[[nodiscard]] Exit exit_status(const Report& report);

}  // namespace reel::cli
