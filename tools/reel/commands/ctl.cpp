#include <string>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "files/summary.hpp"
#include "os/error.hpp"
#include "os/text.hpp"
#include "status/views.hpp"

namespace reel::cli {
namespace {

using namespace std::chrono_literals;

struct Arguments {
  std::string action;
  std::vector<std::string> words;
  std::string which;
  os::Duration timeout = 60s;
  bool json = false;
};

Exit control(const Arguments& arguments) {
  const std::string& action = arguments.action;
  const std::string text = fmt::to_string(fmt::join(arguments.words, " "));
  if (action == "mark" && text.empty()) reject("a mark needs a text: reel ctl mark 'it fell'");
  if (action != "mark" && !text.empty()) {
    reject(fmt::format("{} takes no text; name a recorder with --recorder", action));
  }
  const record::RemoteOrder given{action, text, os::Clock::now()};
  FoundRecorder recorder = choose_recorder(arguments.which, arguments.timeout);
  const Bytes reply = give_order(recorder, given, arguments.timeout);
  if (action == "split" || action == "snapshot") {
    const std::string file(os::text_of(reply));
    print_result(arguments.json ? Json::line_of({{"file", file}}) : os::printable(file) + '\n');
    return Exit::complete;
  }
  recorder.answer = record::status_from_wire(reply);
  const record::RemoteStatus& answer = *recorder.answer;
  const Report& report = answer.status.report;
  const char* done = action == "mark" ? "Marked" : action == "pause" ? "Paused" : "Resumed";
  print_result(arguments.json     ? status_json(recorder).line()
               : action == "stop" ? summary_text(answer.output, report)
                                  : fmt::format("{} {}.\n", done, os::printable(answer.output.native())));
  if (action != "stop") return Exit::complete;
  if (!heard_anything(answer.status))
    log(LogLevel::error, "the run heard nothing; the recorder's log says what to check");
  return report.error.empty() && heard_anything(answer.status) ? exit_status(report) : Exit::failed;
}

}  // namespace

Command ctl_command() {
  const auto arguments = std::make_shared<Arguments>();
  const auto parse_action = [](std::string_view text) {
    std::ignore = config::parse_choice(text, {"pause", "resume", "split", "snapshot", "mark", "stop"});
    return std::string(text);
  };
  return {
      .name = "ctl",
      .summary = "Control a running recorder: pause, resume, mark, split, snapshot or stop",
      .examples =
          "  reel ctl mark 'slipped on the stairs'    store a note at this moment\n"
          "  reel ctl pause --recorder run.db         leave messages out until `reel ctl resume`\n"
          "  scp \"$(reel ctl split)\" base:            start a new file, and print the name of the finished one\n"
          "  reel ctl snapshot                        save what `record --snapshot` holds, and print the file's name\n"
          "  reel ctl stop                            wait until the file is closed, and exit with the recorder's "
          "status",
      .options = {{"ACTION", "", "pause, resume, mark, split, snapshot or stop", store(arguments->action, parse_action),
                   Occurs::once},
                  {"TEXT", "", "The text of a mark", add_to(arguments->words), Occurs::any_number},
                  {"-r,--recorder", "WHICH", "The recorder's output file or process id, if several are running",
                   store(arguments->which)},
                  {"--timeout", "TIME", "How long to wait for the action to finish (default 60s)",
                   store(arguments->timeout, parse_positive_duration)},
                  json_option(arguments->json)},
      .run = [arguments] { return control(*arguments); },
  };
}

}  // namespace reel::cli
