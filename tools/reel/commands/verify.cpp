#include <fmt/format.h>

#include "cli/console.hpp"
#include "files/file_work.hpp"
#include "files/summary.hpp"
#include "input/recording_input.hpp"
#include "os/causes.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "reel/recording.hpp"
#include "store/format/notes.hpp"
#include "store/read/between_parts.hpp"

namespace reel::cli {
namespace {

void show_progress(double done) { show_status(fmt::format("verifying {:.0f}%", done * 100)); }

void print(const SummaryFlags& flags, const Verification& result, Holder holder) {
  if (flags.json) {
    print_result(summary_json(flags.file, result.report,
                              {{"rows_checked", result.rows_checked}, {"problems", result.problems}}));
    return;
  }
  std::string text = summary_text(flags.file, result.report, holder);
  // Other formats have no checksum for each message, and most have none at all.
  text += holder == Holder::log ? "Read " + os::format_count(totals(result.report).rows, "message")
                                : "Compared " + os::format_count(result.rows_checked, "checksum");
  text += result.problems.empty() ? " and found no problem.\n" : " and found damage:\n";
  for (const std::string& problem : result.problems) text += fmt::format("  {}\n", os::printable(problem));
  if (holder == Holder::log) text += "A changed byte within a message shows only in an MCAP file that has CRCs.\n";
  print_result(text);
}

Exit verify_log(const SummaryFlags& flags) {
  const auto input = input::open(flags.file);
  const Verification result = input->verify(show_progress);
  print(flags, result, Holder::log);
  for (const std::string& notice : input->notices()) log(LogLevel::warning, notice);
  if (totals(result.report).rows == 0) {
    log(LogLevel::error, fmt::format("{} holds no whole message; use another copy if there is one", input->name()));
    return Exit::failed;
  }
  // The file may carry the ledger of a run that did not end well, and be sound all the same.
  return exit_status(result.report) == Exit::complete ? Exit::complete : Exit::lossy;
}

Exit verify(const SummaryFlags& flags) {
  if (!input::is_recording(flags.file)) return verify_log(flags);
  const Verification result = Recording(flags.file).verify(show_progress);
  print(flags, result, Holder::recording);
  warn_of_sidecars(flags.file, result.report);
  if (!result.problems.empty()) {
    log(LogLevel::error, fmt::format("{} is damaged; use another copy if there is one", flags.file.string()));
  }
  // Scripts archive what passes, and neither of these is a recording to keep.
  const bool live = result.report.state == State::recording;
  if (live)
    log(LogLevel::error, "the file is still being recorded, so a copy would lack rows; verify it after the run");
  // A later part may well be empty, as after a split just before the stop.
  const bool empty =
      totals(result.report).rows == 0 && result.report.causes.empty() && store::part_number(result.report.meta) <= 1;
  if (empty && !live) log(LogLevel::error, "the file holds no message; the recorder heard nothing");
  if (result.report.causes.contains(std::string(cause::parts_missing))) {
    log(LogLevel::warning, "parts of the run are missing; put them back beside the others, if they still exist");
  }
  return result.problems.empty() && !live && !empty ? exit_status(result.report) : Exit::failed;
}

}  // namespace

Command verify_command() {
  const auto flags = std::make_shared<SummaryFlags>();
  return {
      .name = "verify",
      .summary = "Read a whole recording, bag or log and check its checksums, order and message counts",
      .examples =
          "  reel verify run.db && cp run.db /mnt/archive/\n\n"
          "Exit status: 0 sound and complete, 1 damaged, empty or from a run that has not ended well, 3 sound but "
          "with messages lost or parts missing, or a bag or a log in which damage was skipped.",
      .options = {recording_option(flags->file), json_option(flags->json)},
      .run = [flags] { return verify(*flags); },
  };
}

}  // namespace reel::cli
