#include <algorithm>
#include <array>
#include <chrono>
#include <climits>
#include <memory>
#include <optional>
#include <utility>
#include <variant>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <unistd.h>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/stop_signal.hpp"
#include "live/listener.hpp"
#include "live/message_lines.hpp"
#include "live/source_flags.hpp"
#include "live/sources_text.hpp"
#include "os/error.hpp"
#include "os/units.hpp"

namespace reel::cli {
namespace {

constexpr std::chrono::seconds silence_before_hint{5};

struct Arguments {
  SourceFlags sources;
  std::string topic;
  std::optional<std::uint64_t> count;
  os::Duration duration = os::Duration::max();
  LineStyle style;
};

/// Waits for room on stdout. False if its reader has gone, a stop is requested, or `deadline` passes first.
bool output_wanted(os::Time deadline) {
  std::array<pollfd, 2> requests{
      {{.fd = STDOUT_FILENO, .events = POLLOUT}, {.fd = stop_descriptor(), .events = POLLIN}}};
  if (stop_requested()) return false;
  if (poll_until(requests, deadline) < 0) throw os::system_error("cannot wait for stdout");
  return requests[0].revents == POLLOUT;
}

/// In pieces that cannot block, so that a reader who takes nothing cannot keep us from ending.
void print_line(std::string_view line, os::Time deadline) {
  print_result(line.substr(0, PIPE_BUF));
  // A line that has begun is finished, also after a stop, for as long as the reader keeps taking it.
  pollfd out{.fd = STDOUT_FILENO, .events = POLLOUT};
  const auto being_read = [&out] { return ::poll(&out, 1, os::tick.count()) > 0 && out.revents == POLLOUT; };
  for (std::size_t done = PIPE_BUF; done < line.size() && (output_wanted(deadline) || being_read()); done += PIPE_BUF)
    print_result(line.substr(done, PIPE_BUF));
}

std::string explain_silence(const Listener& listener, const RecorderOptions& options) {
  for (const Listener::Feed& feed : listener.feeds()) {
    const std::vector<transport::Offer> offers = feed.source->offers();
    if (offers.empty()) continue;
    return fmt::format("{} has {} on {}, so wait longer, or check that the node has something to send",
                       os::printable(offers.front().topic), os::format_count(offers.front().publishers, "publisher"),
                       feed.entry->name);
  }
  // Of several sources, one may still be out of reach.
  if (const auto others = listener.other_topics(); !others.empty() && options.from.size() == 1) {
    return fmt::format(
        "check the spelling, since other topics are there, such as {}; `reel topics` with the same "
        "source lists them all",
        os::printable(fmt::to_string(fmt::join(others, ", "))));
  }
  return "`reel topics` with the same sources lists what is published; " + silence_advice(options);
}

/// Logs any event but a sample. True if it means that messages were missed.
bool log_loss(const transport::Event& event) {
  const auto* gap = std::get_if<transport::Gap>(&event);
  if (gap == nullptr) return log_trouble(event);
  log(LogLevel::warning, describe(*gap));
  return true;
}

/// Some losses are counted only when a source closes. Those behind a message that is not printed do not matter.
bool log_last_losses(Listener& listener) {
  listener.close();
  for (bool any = false;;) {
    const Heard heard = listener.next(os::Time());
    if (heard.from == nullptr || std::holds_alternative<transport::Sample>(heard.event)) return any;
    any = log_loss(heard.event) || any;
  }
}

Exit echo(const Arguments& arguments) {
  const RecorderOptions options = arguments.sources.options();
  MessageLines lines(options.types, arguments.style);
  Listener listener(options, arguments.topic);
  log(LogLevel::info,
      fmt::format("ready: listening to {} from {}", os::printable(arguments.topic), describe_sources(options)));

  Exit status = Exit::complete;
  const os::Time deadline = os::deadline_after(arguments.duration);
  const os::Time hint_at = os::deadline_after(silence_before_hint);
  bool has_hinted = false;
  std::uint64_t printed = 0;
  while (printed != arguments.count && output_wanted(deadline) && os::Clock::now() < deadline) {
    // Only a tick at a time, to notice that the reader has gone.
    const Heard heard = listener.next(std::min(deadline, os::deadline_after(os::tick)));
    if (const auto* sample = std::get_if<transport::Sample>(&heard.event)) {
      print_line(lines.line(*sample, options.from.size() > 1 ? heard.from->name : ""), deadline);
      ++printed;
    } else if (log_loss(heard.event)) {
      status = Exit::lossy;
    }
    if (printed == 0 && os::Clock::now() >= hint_at && !std::exchange(has_hinted, true))
      log(LogLevel::warning, "no message yet; " + explain_silence(listener, options));
  }
  listener.log_idle_overrides();
  if (printed == 0)
    log(LogLevel::warning, has_hinted ? "no message came" : "no message came; " + explain_silence(listener, options));
  if (printed != arguments.count && log_last_losses(listener)) status = Exit::lossy;
  return status;
}

}  // namespace

Command echo_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "echo",
      .summary = "Print a line for each message of a topic, with its fields",
      .examples =
          "  reel echo /hello\n"
          "  reel echo 'camera/*' --count 10\n"
          "  reel echo /odom --from ros2\n"
          "  reel echo imu --from lcm --duration 5s --json | jq .message.angular_velocity",
      .options = arguments->sources.after(
          {{"TOPIC", "", "The topic to print; * is a wildcard, and the leading slash is optional",
            store(arguments->topic), Occurs::once},
           {"--count", "N", "Stop after this many messages", store(arguments->count, parse_positive_count)},
           {"--duration", "TIME", "Stop after this long", store(arguments->duration, parse_positive_duration)},
           {"--full", "", "Shorten no array and no payload", enable(arguments->style.full)},
           {"--json", "", "Print each message as a line of JSON", enable(arguments->style.json)}}),
      .run = [arguments] { return echo(*arguments); },
  };
}

}  // namespace reel::cli
