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
    print_result(arguments.json ? Json::object({{"file", file}}).line() : os::printable(file) + '\n');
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
      .summary = "Pause, resume, mark, split or stop a running recorder, or have a black box write its snapshot",
      .examples =
          "  reel ctl mark 'slipped on the stairs'\n"
          "  reel ctl pause --recorder run.db\n"
          "  scp \"$(reel ctl split)\" base:     split and snapshot print the part, once it is closed\n"
          "  reel ctl stop                     waits for the close, and exits as the recorder does",
      .options = {{"ACTION", "", "pause, resume, mark, split, snapshot or stop", store(arguments->action, parse_action),
                   Occurs::once},
                  {"TEXT", "", "Of a mark", add_to(arguments->words), Occurs::any_number},
                  {"-r,--recorder", "WHICH", "Its output or its process id, if several are running",
                   store(arguments->which, parse_text)},
                  {"--timeout", "TIME", "How long to wait until it is done (default 60s)",
                   store(arguments->timeout, parse_positive_duration)},
                  json_option(arguments->json)},
      .run = [arguments] { return control(*arguments); },
  };
}

}  // namespace reel::cli
