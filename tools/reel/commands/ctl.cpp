#include <algorithm>
#include <charconv>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "files/summary.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "rpc/server_file.hpp"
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

/// The recorder that is meant, if the servers' names leave no doubt. It need not answer first, so the order is there
/// before a recorder that is stopped goes on.
std::optional<FoundRecorder> choose_by_name(const std::string& which) {
  std::error_code ignored;
  const std::filesystem::path path =
      weakly_canonical(std::filesystem::absolute(config::expand_home(which), ignored), ignored);
  std::vector<FoundRecorder> exact;
  std::vector<FoundRecorder> alike;
  for (const std::string& name : rpc::ServerFile::names(shm::Folder::from_environment())) {
    if (!name.starts_with(record::remote_prefix)) continue;
    if (!record::is_timed(name)) return std::nullopt;
    FoundRecorder one{.name = name};
    std::from_chars(name.data() + record::remote_prefix.size(), name.data() + name.size(), one.pid);
    if (which.empty() || which == std::to_string(one.pid) || record::records_to(name, path)) exact.push_back(one);
    if (record::records_to(name, which)) alike.push_back(one);
  }
  const std::vector<FoundRecorder>& best = exact.empty() ? alike : exact;
  return best.size() == 1 ? std::optional(best[0]) : std::nullopt;
}

FoundRecorder choose(const Arguments& arguments) {
  if (std::optional<FoundRecorder> named = choose_by_name(arguments.which)) return *std::move(named);
  std::vector<FoundRecorder> found = find_recorders(arguments.which, std::min<os::Duration>(arguments.timeout, 5s));
  if (found.empty()) throw Error(Errc::not_found, no_recorder_text(arguments.which));
  if (found.size() == 1 && found[0].answer) return std::move(found[0]);
  if (found.size() == 1) throw Error(Errc::timeout, fmt::format("the recorder {}: {}", found[0].pid, found[0].problem));
  std::string list;
  for (const FoundRecorder& one : found) {
    list += fmt::format("{}{} ({})", list.empty() ? "" : ", ", one.pid,
                        one.answer ? one.answer->output.native() : "no answer");
  }
  throw Error(Errc::invalid_argument,
              fmt::format("several recorders are running: {}; name one with --recorder", os::printable(list)));
}

Bytes order(const Arguments& arguments, const FoundRecorder& recorder, const record::RemoteOrder& given) {
  try {
    if (!record::is_timed(recorder.name))
      return call_recorder(recorder.name, given.action, given.text, arguments.timeout);
    return call_recorder(recorder.name, given.action + std::string(record::timed_suffix), to_wire(given),
                         arguments.timeout);
  } catch (const Error& error) {
    if (error.code() == Errc::server_died) {
      throw Error(error.code(), "the recorder ended without answering; its log and `reel info` say how");
    }
    if (error.code() != Errc::timeout) throw;
    throw Error(error.code(), fmt::format("the {} is not done after {}, and may still be; see `reel status`. If the "
                                          "recorder is suspended, `kill -CONT {}` wakes it",
                                          arguments.action, os::format_duration(arguments.timeout), recorder.pid));
  }
}

Exit control(const Arguments& arguments) {
  const std::string& action = arguments.action;
  std::string text;
  for (const std::string& word : arguments.words) text += (text.empty() ? "" : " ") + word;
  if (action == "mark" && text.empty())
    throw Error(Errc::invalid_argument, "a mark needs a text: reel ctl mark 'it fell'");
  if (action != "mark" && !text.empty()) {
    throw Error(Errc::invalid_argument, fmt::format("{} takes no text; name a recorder with --recorder", action));
  }
  const record::RemoteOrder given{action, text, os::Clock::now()};
  FoundRecorder recorder = choose(arguments);
  const Bytes reply = order(arguments, recorder, given);
  if (action == "split" || action == "snapshot") {
    const std::string file(reinterpret_cast<const char*>(reply.data()), reply.size());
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
