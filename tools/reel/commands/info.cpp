#include <algorithm>

#include <fmt/format.h>

#include "cli/console.hpp"
#include "files/file_work.hpp"
#include "files/summary.hpp"
#include "formats/rosbag2/bag.hpp"
#include "input/recording_input.hpp"
#include "reel/recording.hpp"
#include "sqlite/sidecars.hpp"
#include "store/files/part_names.hpp"
#include "store/format/event_kinds.hpp"
#include "store/read/verify.hpp"

namespace reel::cli {
namespace {

bool is_small(const std::filesystem::path& file) {
  std::uint64_t bytes = 0;
  for (const std::filesystem::path& part : store::list_parts(file)) {
    bytes += sqlite::size_of(part) + sqlite::size_of(sqlite::sidecar(part, "-wal"));
  }
  return bytes <= store::instant_verify_bytes_max;
}

/// Reads a small bag or log through, since its index may tell neither sizes nor rates, and no damage among the
/// messages.
void skim(input::Input& input) {
  namespace fs = std::filesystem;
  constexpr std::uint64_t row_weight = 64;
  std::error_code error;
  const bool stands_for_folder = formats::is_bag_folder(input.path()) && !fs::is_directory(input.path(), error);
  const fs::path path = stands_for_folder ? fs::absolute(input.path()).parent_path() : input.path();
  std::uint64_t bytes = sqlite::size_of(path);
  for (fs::directory_iterator entry(path, error), end; !error && entry != end; entry.increment(error)) {
    bytes += sqlite::size_of(entry->path());
  }
  if (bytes > store::instant_verify_bytes_max) return;
  // It may be small only because it is compressed.
  bytes = 0;
  for (const auto reader = input.read({}, {}); bytes <= store::instant_verify_bytes_max && reader->next() != nullptr;) {
    bytes += reader->load().payload.size() + row_weight;
  }
}

std::optional<double> start_for_marks(const std::filesystem::path& file, const Report& report) {
  if (std::ranges::count(report.events, event_kind::mark, &RunEvent::kind) == 0) return std::nullopt;
  try {
    return input::open(file)->start_time({}, {});
  } catch (const Error&) {
    return std::nullopt;  // The ledger still speaks for damaged rows.
  }
}

Exit info_of_log(const SummaryFlags& flags) {
  const auto input = input::open(flags.file);
  skim(*input);
  const Report report = input->report();
  print_result(flags.json ? summary_json(flags.file, report)
                          : summary_text(flags.file, report, Holder::log, start_for_marks(flags.file, report)));
  for (const std::string& notice : input->notices()) log(LogLevel::warning, notice);
  return input->is_damaged() ? Exit::lossy : Exit::complete;
}

Exit info(const SummaryFlags& flags) {
  if (!input::is_recording(flags.file)) return info_of_log(flags);
  const Recording recording(flags.file);
  const Report report = recording.report();
  print_result(flags.json ? summary_json(flags.file, report)
                          : summary_text(flags.file, report, Holder::recording, start_for_marks(flags.file, report)));
  warn_of_sidecars(flags.file, report);
  if (report.state == State::recording || !is_small(flags.file)) return Exit::complete;
  const std::vector<std::string> problems = recording.verify().problems;
  if (problems.empty()) return Exit::complete;
  log(LogLevel::error, fmt::format("{} is damaged ({}); `reel verify` lists all the damage", flags.file.string(),
                                   problems.front().substr(0, 200)));
  return Exit::failed;
}

}  // namespace

Command info_command() {
  const auto flags = std::make_shared<SummaryFlags>();
  return {
      .name = "info",
      .summary = "Show what a recording, a bag or a log holds and what it lacks",
      .examples =
          "  reel info run.db\n"
          "  reel info rosbag2_2026_01_31-12_00_00\n"
          "  reel info run.db --json | jq '.streams[] | {name, count, lost}'",
      .options = {recording_option(flags->file), json_option(flags->json)},
      .run = [flags] { return info(*flags); },
  };
}

}  // namespace reel::cli
