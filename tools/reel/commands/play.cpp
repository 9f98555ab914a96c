#include "reel/play.hpp"

#include <thread>

#include <fmt/format.h>

#include "cli/console.hpp"
#include "cli/json.hpp"
#include "cli/keyboard.hpp"
#include "cli/stop_signal.hpp"
#include "files/file_work.hpp"
#include "os/units.hpp"
#include "transport/table.hpp"

namespace reel::cli {
namespace {

struct Arguments {
  std::filesystem::path file;
  PlayOptions options;
  SelectionFlags selection;
  bool paused = false;
  bool json = false;
};

enum class Keys { unused, quit, ended_while_paused };

/// Until `done`, or until the keys end the play.
Keys obey_keys(PlayControl& control, bool start_paused, const std::stop_token& done) {
  Keyboard keyboard(start_paused);
  while (!done.stop_requested()) {
    const char key = keyboard.read(os::tick / 2).value_or('\0');
    if (key == 'q') return Keys::quit;
    if (key == 's') control.step();
    if (key == ' ') control.paused() ? control.resume() : control.pause();
    if (!keyboard.is_open() && control.paused()) return Keys::ended_while_paused;
    show_status(fmt::format("{} {}{}", control.paused() ? "paused at" : "playing",
                            os::format_duration(control.position()),
                            keyboard.is_open() ? "   space: pause or resume   s: step   q: quit" : ""));
  }
  return Keys::unused;
}

std::string as_json(const std::filesystem::path& file, const PlayReport& report) {
  std::vector<Json> skipped;
  skipped.reserve(report.skipped.size());
  for (const SkippedTopic& topic : report.skipped) {
    skipped.push_back(Json::object({{"topic", topic.topic}, {"reason", topic.reason}, {"messages", topic.messages}}));
  }
  return Json::object({{"file", file.string()},
                       {"published", report.published},
                       {"bytes", report.bytes},
                       {"duration_s", os::to_seconds(report.duration)},
                       {"stopped", report.stopped},
                       {"skipped", Json::array(skipped)},
                       {"held_back", Json::array({report.held_back.begin(), report.held_back.end()})}})
      .line();
}

Exit play_file(const Arguments& arguments) {
  PlayOptions options = arguments.options;
  options.select = arguments.selection.get();
  options.on_log = log;
  options.control = std::make_shared<PlayControl>();
  if (arguments.paused) options.control->pause();
  log(LogLevel::info, fmt::format("playing {} {}{}", arguments.file.string(), transport::entry_of(options.to).medium(),
                                  arguments.paused ? ", paused until a space or an s comes on stdin" : ""));
  StopRelay relay;
  options.stop = relay.token();
  Keys ending = Keys::unused;
  PlayReport report;
  {
    const std::jthread keys([&](const std::stop_token& done) {
      ending = obey_keys(*options.control, arguments.paused, done);
      if (ending != Keys::unused) relay.request_stop();
    });
    report = play(arguments.file, options);
  }
  for (const SkippedTopic& topic : report.skipped) {
    log(LogLevel::error, fmt::format("skipped {} of {}", os::format_count(topic.messages, "message"), topic.topic));
  }
  if (ending == Keys::ended_while_paused) log(LogLevel::error, "stdin has ended, so no key could resume the play");
  const bool cut_short =
      report.stopped && (ending == Keys::ended_while_paused || (ending != Keys::quit && !options.loop));
  if (cut_short) log(LogLevel::error, "stopped before the end of the file");
  print_result(arguments.json ? as_json(arguments.file, report)
                              : fmt::format("Published {} ({}) in {}.\n", os::format_count(report.published, "message"),
                                            os::format_size(report.bytes), os::format_duration(report.duration)));
  if (cut_short) return Exit::failed;
  return report.skipped.empty() ? Exit::complete : Exit::lossy;
}

std::vector<Option> transport_options(PlayOptions& options) {
  ZenohOptions& zenoh = options.zenoh;
  return {
      {"--lcm-url", "URL", "The LCM bus (default LCM_DEFAULT_URL, else LCM's own)", store(options.lcm.url, parse_text)},
      {"--zenoh-mode", "MODE", "peer (default), client or router",
       store(zenoh.mode, one_of<std::string>({{"peer", "peer"}, {"client", "client"}, {"router", "router"}}))},
      {"--zenoh-connect", "ENDPOINT", "A Zenoh peer or router; repeatable", add_to(zenoh.connect), Occurs::any_number},
      {"--zenoh-listen", "ENDPOINT", "Where Zenoh listens (default: loopback only); repeatable", add_to(zenoh.listen),
       Occurs::any_number},
      {"--zenoh-config", "FILE", "Zenoh's own configuration, in JSON5 or YAML", store(zenoh.config, parse_text)}};
}

}  // namespace

Command play_command() {
  const auto arguments = std::make_shared<Arguments>();
  PlayOptions& options = arguments->options;
  std::vector<std::pair<std::string_view, Transport>> transports;
  for (const transport::Entry& entry : transport::table()) transports.emplace_back(entry.name, entry.id);
  return {
      .name = "play",
      .summary = "Publish the messages of a recording or an LCM log, with their original timing",
      .examples =
          "  reel play run.db                           start the subscribers first\n"
          "  reel play run.db --speed 0                 as fast as the subscribers can read, losing nothing\n"
          "  reel play run.db --to lcm --start 1min --duration 10s --loop\n\n"
          "Keys: space pauses and resumes, s steps one message, q quits.",
      .options =
          join({{{"FILE", "", "A recording, a folder of its parts, or an LCM log", store(arguments->file, parse_text),
                  Occurs::once},
                 {"--to", "TRANSPORT", "Where to publish: shm (default), lcm or zenoh",
                  store(options.to, one_of(transports))},
                 {"--speed", "X", "2 plays twice as fast; 0 plays as fast as the queued subscribers read (default 1)",
                  store(options.speed, parse_number)},
                 {"--loop", "", "Start over at the end, until stopped", enable(options.loop)},
                 {"--paused", "", "Wait for a key before the first message", enable(arguments->paused)}},
                arguments->selection.window_options(),
                arguments->selection.stream_options(),
                {{"--allow", "STREAM",
                  "Play this stream although it seems to carry commands that could move a robot; repeatable",
                  add_to(options.allow), Occurs::any_number},
                 {"--decode-jpeg", "", "Send JPEG frames as rgb8", enable(options.decode_jpeg)}},
                transport_options(options),
                {json_option(arguments->json)}}),
      .run = [arguments] { return play_file(*arguments); },
  };
}

}  // namespace reel::cli
