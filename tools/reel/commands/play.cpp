#include "reel/play.hpp"

#include <algorithm>
#include <ranges>
#include <thread>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/console.hpp"
#include "cli/json.hpp"
#include "cli/stop_signal.hpp"
#include "config/settings.hpp"
#include "files/file_work.hpp"
#include "os/units.hpp"
#include "play/keys.hpp"
#include "transport/table.hpp"

namespace reel::cli {
namespace {

struct Arguments {
  std::filesystem::path file;
  PlayOptions options;
  SelectionFlags selection;
  std::string step_stream;
  bool paused = false;
  bool json = false;
};

std::string as_json(const std::filesystem::path& file, const PlayReport& report) {
  const auto topic_json = [](const SkippedTopic& topic) {
    return Json::object({{"topic", topic.topic}, {"reason", topic.reason}, {"messages", topic.messages}});
  };
  return Json::line_of({{"file", file.string()},
                        {"published", report.published},
                        {"bytes", report.bytes},
                        {"duration_s", report.duration},
                        {"stopped", report.stopped},
                        {"skipped", Json::array(report.skipped, topic_json)},
                        {"held_back", report.held_back},
                        {"input_damaged", report.input_damaged}});
}

Exit play_file(const Arguments& arguments) {
  PlayOptions options = arguments.options;
  options.select = arguments.selection.get(arguments.file);
  if (const std::string& stream = arguments.step_stream; !stream.empty())
    std::ignore = Recording(arguments.file).schema(stream);
  options.on_log = log;
  options.accept_damage = true;
  options.control = std::make_shared<PlayControl>();
  if (arguments.paused) options.control->pause();
  log(LogLevel::info,
      fmt::format("playing {} {}{}{}", arguments.file.string(), transport::entry_of(options.to).medium(),
                  options.to == PlayOptions().to ? " (ROS 2's nodes need --to ros2)" : "",
                  arguments.paused ? ", paused until a space or an s comes on stdin" : ""));
  StopRelay relay;
  options.stop = relay.token();
  Keys ending = Keys::unused;
  PlayReport report;
  {
    const std::jthread keys([&](const std::stop_token& done) {
      ending = obey_keys(*options.control,
                         {arguments.file, arguments.step_stream, arguments.paused, options.select.start}, done);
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
  return report.skipped.empty() && !report.input_damaged ? Exit::complete : Exit::lossy;
}

/// `A=B`, or `A:=B` as ROS has it.
void add_remap(PlayOptions& options, std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) reject(fmt::format("'{}' is not OLD=NEW, such as /scan=/scan_old", text));
  std::string_view from = text.substr(0, equals);
  if (from.ends_with(':')) from.remove_suffix(1);
  const std::string_view to = text.substr(equals + 1);
  if (options.remap.emplace(from, to).first->second != to) reject(fmt::format("{} is remapped twice; keep one", from));
}

/// As `record` reads it.
void add_qos_override(PlayOptions& options, std::string_view text) {
  config::RecordSettings settings;
  std::ranges::find(config::record_settings(), "ros2.qos", &config::Setting<config::RecordSettings>::key)
      ->set(settings, text);
  options.ros2.qos.push_back(settings.recorder.ros2.qos.back());
}

std::vector<Option> transport_options(PlayOptions& options) {
  ZenohOptions& zenoh = options.zenoh;
  return {
      {"--lcm-url", "URL", "The LCM bus (default: LCM_DEFAULT_URL, else udpm://239.255.76.67:7667)",
       store(options.lcm.url)},
      {"--zenoh-mode", "MODE", "peer (default), client or router",
       store(zenoh.mode, one_of<std::string>({{"peer", "peer"}, {"client", "client"}, {"router", "router"}}))},
      {"--zenoh-connect", "ENDPOINT", "A Zenoh peer or router; repeatable", add_to(zenoh.connect), Occurs::any_number},
      {"--zenoh-listen", "ENDPOINT", "Where Zenoh listens (default: loopback only); repeatable", add_to(zenoh.listen),
       Occurs::any_number},
      {"--zenoh-config", "FILE", "Zenoh's own configuration, in JSON5 or YAML", store(zenoh.config)},
      {"--ros2-qos", "PATTERN=QOS",
       "Offer ROS 2 topics with another QoS: best-effort or reliable, volatile or transient-local, or one of each with "
       "a comma; repeatable",
       [&options](std::string_view text) { add_qos_override(options, text); }, Occurs::any_number}};
}

}  // namespace

Command play_command() {
  const auto arguments = std::make_shared<Arguments>();
  PlayOptions& options = arguments->options;
  std::vector<std::pair<std::string_view, Transport>> transports;
  for (const transport::Entry& entry : transport::table()) transports.emplace_back(entry.name, entry.id);
  const auto names = std::views::keys(transports);
  return {
      .name = "play",
      .summary = "Publish the messages of a recording, a bag or an LCM log, with their original timing",
      .examples =
          "  reel play run.db                           start the subscribers first\n"
          "  reel play run.db --speed 0                 as fast as the subscribers can read, losing nothing\n"
          "  reel play run.db --to lcm --start 1min --duration 10s --loop\n"
          "  reel play run.db --around 'fell over' --loop --restamp\n"
          "  reel play run.db --to ros2 --clock --remap /scan=/scan_old\n\n"
          "Keys: space pauses and resumes. s sends one message, and n plays on to the next of one stream.\n"
          "Left and right seek by 5 s, and g goes to a mark or a time. + and - change the speed. j skips a silence.\n"
          "q quits.",
      .options =
          join({{{"FILE", "", "A recording, a folder of its parts, a bag or an LCM log", store(arguments->file),
                  Occurs::once},
                 {"--to", "TRANSPORT",
                  fmt::format("Where to publish: {} (default shm, shared memory)", fmt::join(names, ", ")),
                  store(options.to, one_of(transports))},
                 {"--speed", "X", "2 plays twice as fast; 0 plays as fast as the queued subscribers read (default 1)",
                  store(options.speed, parse_number)},
                 {"--loop", "", "Start over at the end, until stopped", enable(options.loop)},
                 {"--paused", "", "Wait for a key before the first message", enable(arguments->paused)},
                 {"--step", "STREAM", "The stream that the key n steps to (default: that of the last step)",
                  store(arguments->step_stream)},
                 {"--skip-silence", "TIME", "Shorten every silence that is longer to this",
                  store(options.silence_max, os::parse_duration)},
                 {"--restamp", "", "Shift the messages' stamps to the present", enable(options.restamp)},
                 {"--clock", "", "Publish the recording's time on /clock, for ROS 2 nodes that use simulated time",
                  enable(options.clock)},
                 {"--remap", "OLD=NEW", "Play a topic under another name; repeatable",
                  [&options](std::string_view text) { add_remap(options, text); }, Occurs::any_number}},
                arguments->selection.window_options(),
                arguments->selection.stream_options(),
                {{"--allow", "STREAM",
                  "Play this stream although it seems to carry commands that could move a robot; repeatable",
                  add_to(options.allow), Occurs::any_number},
                 types_option(options.types),
                 {"--decode-jpeg", "", "Send JPEG frames as rgb8", enable(options.decode_jpeg)}},
                transport_options(options),
                {json_option(arguments->json)}}),
      .run = [arguments] { return play_file(*arguments); },
  };
}

}  // namespace reel::cli
