#include "reel/recover.hpp"

#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "files/summary.hpp"
#include "os/units.hpp"

namespace reel::cli {
namespace {

std::string as_text(const std::filesystem::path& file, const Recovery& result) {
  std::string text = summary_text(file, result.report);
  if (result.encoded > 0) text += fmt::format("Encoded {}.\n", os::format_count(result.encoded, "set-aside message"));
  if (result.report.parts > 1)
    return text + (result.changed ? "Each part is now one closed file.\n" : "No part needed recovery.\n");
  return text + (result.changed ? "It is now one closed file.\n" : "It is one closed file, and was left as it is.\n");
}

Exit recover_file(const SummaryFlags& flags) {
  const auto show = [](double done) {
    show_status(done < 1 ? fmt::format("verifying {:.0f}%", done * 100) : "writing");
  };
  const Recovery result = recover(flags.file, {.progress = show});
  for (const std::string& warning : result.warnings) log(LogLevel::warning, warning);
  print_result(flags.json
                   ? summary_json(flags.file, result.report, {{"changed", result.changed}, {"encoded", result.encoded}})
                   : as_text(flags.file, result));
  return exit_status(result.report);
}

}  // namespace

Command recover_command() {
  const auto flags = std::make_shared<SummaryFlags>();
  return {
      .name = "recover",
      .summary = "Turn a crashed recording into one closed file, in place",
      .examples =
          "  reel recover run.db    after a crash, a power cut or a drain timeout, or if run.db-wal remains\n"
          "  reel recover run.db --json | jq '{changed, encoded, set_aside}'\n\n"
          "Recovery also encodes the messages that a drain timeout set aside. You can safely interrupt and repeat it.\n"
          "Exit status: 0 closed and complete, 1 not recovered, 3 closed but with messages lost, as after any crash.",
      .options = {{"FILE", "", "A recording, with any -wal or -journal file beside it", store(flags->file),
                   Occurs::once},
                  json_option(flags->json)},
      .run = [flags] { return recover_file(*flags); },
  };
}

}  // namespace reel::cli
