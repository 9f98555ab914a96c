#include <fmt/format.h>

#include "cli/console.hpp"
#include "files/file_work.hpp"
#include "files/summary.hpp"
#include "reel/recording.hpp"
#include "sqlite/sidecars.hpp"
#include "store/files/part_names.hpp"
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

Exit info(const SummaryFlags& flags) {
  const Recording recording(flags.file);
  const Report report = recording.report();
  print_result(flags.json ? summary_json(flags.file, report) : summary_text(flags.file, report));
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
      .summary = "Show what a recording holds and what it lacks",
      .examples =
          "  reel info run.db\n"
          "  reel info run.db --json | jq '.streams[] | {name, count, lost}'",
      .options = {recording_option(flags->file), json_option(flags->json)},
      .run = [flags] { return info(*flags); },
  };
}

}  // namespace reel::cli
