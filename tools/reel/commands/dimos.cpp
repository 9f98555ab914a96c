#include <array>
#include <sstream>

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "config/dimos_launch.hpp"
#include "files/summary.hpp"
#include "os/error.hpp"
#include "os/text.hpp"
#include "os/units.hpp"
#include "record/foreground_run.hpp"

namespace reel::cli {
namespace {

using Words = std::vector<std::string>;

constexpr const char* name = "dimos";
constexpr std::size_t line_bytes_max = os::mib;

/// The arguments but for our name, if they are a launch. dimos can put that name only after its own pairs.
std::optional<Words> launch_arguments(Words words) {
  if (words.empty()) return std::nullopt;
  if (words.front() == name) {
    words.erase(words.begin());
    const bool asks_for_help = words == Words{"--help"} || words == Words{"-h"};
    return asks_for_help ? std::nullopt : std::optional(words);
  }
  if (words.back() != name || words.size() % 2 == 0) return std::nullopt;
  words.pop_back();
  for (std::size_t i = 0; i < words.size(); i += 2) {
    if (!words[i].starts_with("--")) return std::nullopt;
  }
  return words;
}

/// The first line of stdin. Empty if that is a terminal, or closes without one.
std::string read_line() {
  if (::isatty(STDIN_FILENO) != 0) return "";
  pollfd request{.fd = STDIN_FILENO, .events = POLLIN};
  if (::poll(&request, 1, 1000) == 0)
    log(LogLevel::info, "waiting for the launch, a line of JSON, on stdin; close stdin to use the arguments instead");
  std::string text;
  for (std::array<char, 4096> buffer{}; text.find('\n') == std::string::npos;) {
    if (text.size() > line_bytes_max) reject("the line on stdin is over 1 MiB; shorten it");
    ::poll(&request, 1, -1);  // Whoever shares the descriptor may have made it non-blocking.
    const ssize_t size = ::read(STDIN_FILENO, buffer.data(), buffer.size());
    if (size == 0) break;
    if (size > 0) text.append(buffer.data(), static_cast<std::size_t>(size));
    if (size < 0 && errno != EINTR && errno != EAGAIN) throw os::system_error("cannot read the launch from stdin");
  }
  return text.substr(0, text.find('\n'));
}

Transport usual_transport() {
  const std::string_view word = os::environment("DIMOS_TRANSPORT");
  if (word.empty() || word == "lcm") return Transport::lcm;
  if (word == "zenoh") return Transport::zenoh;
  reject(fmt::format("DIMOS_TRANSPORT is '{}'; set it to lcm or zenoh", word));
}

void log_summary(const config::RecordSettings& settings, const Report& report) {
  std::istringstream lines(summary_text(settings.recorder.output, report));
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty()) log(LogLevel::info, line);
  }
}

Exit run(const Words& arguments) {
  log_as_json();
  const std::string line = read_line();
  config::RecordSettings settings =
      config::read_launch(line.empty() ? config::launch_of_arguments(arguments) : line, usual_transport(),
                          [](std::string_view text) { log(LogLevel::warning, text); });
  // dimos runs us in the program's own folder, where nobody would look for the file.
  settings.recorder.output = std::filesystem::absolute(settings.recorder.output);
  // As a part of another program, reel must not speak for the service whose NOTIFY_SOCKET it has inherited.
  return record(settings, {log_summary, "`transports` with ", "the session's `connect`"}, ServiceNotifier());
}

}  // namespace

Command dimos_command() {
  const auto arguments = std::make_shared<Words>();
  return {
      .name = name,
      .summary = "Record as a native module of dimos, with JSON logs",
      .examples =
          "  reel dimos --imu '/imu#sensor_msgs.Imu' --db_path /data/run.db\n"
          "  reel --imu '/imu#sensor_msgs.Imu' --db_path /data/run.db dimos   as dimos runs it, with "
          "extra_args=[\"dimos\"]\n"
          "\n"
          "Give --PORT TOPIC for each port, then --FIELD VALUE. A line of JSON on stdin replaces these arguments.\n"
          "dimos's fields: db_path, on_existing, backup_keep_last, root_frame, default_frame_id, tf_tolerance,\n"
          "  record_tf, stream_remapping, stream_codecs, poseless_streams.\n"
          "reel's own fields: poses, python_classes, transports, settings.\n"
          "Colour images are stored as lossy JPEG, as in dimos, unless stream_codecs names another codec.\n"
          "Environment: DIMOS_TRANSPORT=lcm|zenoh says where to listen (default lcm).",
      .run = [arguments] { return run(*arguments); },
      .claims =
          [arguments](std::span<char*> given) {
            const std::optional<Words> words = launch_arguments({given.begin(), given.end()});
            if (words) *arguments = *words;
            return words.has_value();
          },
  };
}

}  // namespace reel::cli
