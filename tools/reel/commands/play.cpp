#include "reel/play.hpp"

#include <algorithm>
#include <csignal>
#include <optional>
#include <ranges>
#include <thread>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include "cli/console.hpp"
#include "cli/json.hpp"
#include "cli/stop_signal.hpp"
#include "config/settings.hpp"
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

/// Single keys from stdin. While it lives, a terminal there gives them at once and without echo, whenever this process
/// is its foreground job. Use from one thread.
class Keyboard {
 public:
  /// Input that is no terminal is left alone, for a script's next command, unless `from_any_input`.
  explicit Keyboard(bool from_any_input)
      : is_terminal_(::isatty(STDIN_FILENO) != 0), is_open_(is_terminal_ || from_any_input) {
    // The job may be sent to the background between a check and a read, which must not suspend the play.
    if (is_terminal_) std::signal(SIGTTIN, SIG_IGN);
  }
  Keyboard(const Keyboard&) = delete;
  Keyboard& operator=(const Keyboard&) = delete;
  ~Keyboard() {
    if (saved_ && is_foreground()) ::tcsetattr(STDIN_FILENO, TCSANOW, &*saved_);
  }

  /// Whether a key can still come.
  [[nodiscard]] bool is_open() const { return is_open_; }

  /// The next key, or nothing after `timeout`.
  [[nodiscard]] std::optional<char> read(os::Duration timeout) {
    const bool listens = is_open_ && (!is_terminal_ || take_terminal());
    pollfd input{.fd = listens ? STDIN_FILENO : -1, .events = POLLIN};
    const timespec patience = os::to_timespec(timeout);
    if (::ppoll(&input, 1, &patience, nullptr) <= 0) return std::nullopt;
    char key = 0;
    const ssize_t count = ::read(STDIN_FILENO, &key, 1);
    if (count == 1) return key;
    is_open_ = count < 0 && (errno == EINTR || errno == EAGAIN || (is_terminal_ && ::tcgetpgrp(STDIN_FILENO) > 0));
    return std::nullopt;
  }

 private:
  static constexpr tcflag_t line_editing = ICANON | ECHO;

  static bool is_foreground() { return ::tcgetpgrp(STDIN_FILENO) == ::getpgrp(); }

  // Anew each time, because a shell sets its own modes when the job is suspended.
  bool take_terminal() {
    termios modes{};
    if (!is_foreground() || ::tcgetattr(STDIN_FILENO, &modes) != 0) return false;
    if ((modes.c_lflag & line_editing) == 0) return true;
    if (!saved_) saved_ = modes;
    modes.c_lflag &= ~line_editing;
    modes.c_cc[VMIN] = 1;
    modes.c_cc[VTIME] = 0;
    return ::tcsetattr(STDIN_FILENO, TCSANOW, &modes) == 0;
  }

  bool is_terminal_;
  bool is_open_;
  std::optional<termios> saved_;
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
  options.select = arguments.selection.get();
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
          "  reel play run.db --to ros2 --clock --remap /scan=/scan_old\n\n"
          "Keys: space pauses and resumes, s steps one message, q quits.",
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
