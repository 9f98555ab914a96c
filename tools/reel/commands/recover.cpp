#include "reel/recover.hpp"

#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "files/summary.hpp"
#include "os/units.hpp"

namespace reel::cli {
namespace {

struct Arguments {
  std::filesystem::path file;
  bool json = false;
};

std::string as_json(const std::filesystem::path& file, const Recovery& result) {
  Json::Members members = summary_json(file, result.report);
  members.emplace_back("changed", result.changed);
  members.emplace_back("encoded", result.encoded);
  return Json::object(members).line();
}

std::string as_text(const std::filesystem::path& file, const Recovery& result) {
  std::string text = summary_text(file, result.report);
  if (result.encoded > 0) text += fmt::format("Encoded {}.\n", os::format_count(result.encoded, "set-aside message"));
  if (result.report.parts > 1)
    return text + (result.changed ? "Each part is now one closed file.\n" : "No part needed recovery.\n");
  return text + (result.changed ? "It is now one closed file.\n" : "It is one closed file, and was left as it is.\n");
}

Exit recover_file(const Arguments& arguments) {
  const auto show = [](double done) {
    show_status(done < 1 ? fmt::format("verifying {:.0f}%", done * 100) : "writing");
  };
  const Recovery result = recover(arguments.file, {.progress = show});
  for (const std::string& warning : result.warnings) log(LogLevel::warning, warning);
  print_result(arguments.json ? as_json(arguments.file, result) : as_text(arguments.file, result));
  return exit_status(result.report);
}

}  // namespace

Command recover_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "recover",
      .summary = "Turn a crashed recording into one closed file, in place",
      .examples =
          "  reel recover run.db    after a crash, a power cut or a drain timeout, or if run.db-wal remains\n"
          "  reel recover run.db --json | jq '{changed, encoded, set_aside}'\n\n"
          "Recovery also encodes the messages that a drain timeout set aside. You can safely interrupt and repeat it.\n"
          "Exit status: 0 closed and complete, 1 not recovered, 3 closed but with messages lost, as after any crash.",
      .options = {{"FILE", "", "A recording, with any -wal or -journal file beside it",
                   store(arguments->file, parse_text), Occurs::once},
                  json_option(arguments->json)},
      .run = [arguments] { return recover_file(*arguments); },
  };
}

}  // namespace reel::cli
