#include <algorithm>
#include <array>
#include <climits>
#include <optional>

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/json.hpp"
#include "cli/payload.hpp"
#include "cli/stop_signal.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "reel/subscriber.hpp"
#include "transport/shm/entry.hpp"

namespace reel::cli {
namespace {

constexpr std::size_t hex_bytes_max = 32;

struct Arguments {
  std::string topic;
  std::optional<std::uint64_t> count;
  os::Duration duration = os::Duration::max();
  bool json = false;
};

std::vector<std::string> with_and_without_slash(const std::string& topic) {
  if (topic == "/") return {topic};
  return {topic, topic.starts_with('/') ? topic.substr(1) : '/' + topic};
}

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

std::string describe(const Message& message, bool json) {
  const double published = os::wall_now() - os::to_seconds(os::Clock::now() - message.publish_time());
  const std::uint64_t size = message.data().size();
  const ShownPayload shown = show_payload(message.data(), hex_bytes_max);
  if (json) {
    return Json::line_of({{"ts", published},
                          {"topic", message.topic()},
                          {"type", message.type()},
                          {"publisher", fmt::format("{:016x}", message.publisher())},
                          {"sequence", message.sequence()},
                          {"size", size},
                          {shown.form, shown.content}});
  }
  const bool cut = std::string_view(shown.form) == "hex" && size > hex_bytes_max;
  return fmt::format("{}  {}  #{}  {}  {}: {}{}\n", time_of_day(published), os::printable(message.topic()),
                     message.sequence(), os::format_size(size), shown.form, shown.content, cut ? "..." : "");
}

std::string describe(const Loss& loss) {
  if (loss.count == 0) return fmt::format("messages may have been lost ({})", loss.cause);
  return fmt::format("lost {} of {} from #{} on ({})", os::format_count(loss.count, "message"), loss.topic,
                     loss.first_sequence, loss.cause);
}

Exit echo(const Arguments& arguments) {
  catch_stop_signals();
  Exit status = Exit::complete;
  const auto missed = [&](std::string_view what) {
    log(LogLevel::warning, what);
    status = Exit::lossy;
  };
  Subscriber subscriber(with_and_without_slash(arguments.topic),
                        {.delivery = Delivery::queued, .on_loss = [&](const Loss& loss) { missed(describe(loss)); }});
  log(LogLevel::info, fmt::format("ready: listening to {} in {}", arguments.topic, transport::describe_domain()));

  const os::Time deadline = os::deadline_after(arguments.duration);
  std::uint64_t printed = 0;
  while (printed != arguments.count && output_wanted(deadline)) {
    const os::Duration left = deadline - os::Clock::now();
    if (left <= os::Duration::zero()) break;
    std::optional<Message> message;
    try {
      message = subscriber.receive(std::min<os::Duration>(left, os::tick));
    } catch (const Error& unheard) {
      missed(unheard.what());
    }
    if (!message) continue;
    print_line(describe(*message, arguments.json), deadline);
    ++printed;
  }
  if (printed == 0) log(LogLevel::warning, "no message came; `reel topics` lists what is published");
  return status;
}

}  // namespace

Command echo_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "echo",
      .summary = "Print a line for each message of a topic in shared memory",
      .examples =
          "  reel echo /hello\n"
          "  reel echo 'camera/*' --count 10\n"
          "  reel echo imu --duration 5s --json | jq .ts",
      .options = {{"TOPIC", "", "The topic to print; * is a wildcard, and the leading slash is optional",
                   store(arguments->topic), Occurs::once},
                  {"--count", "N", "Stop after this many messages", store(arguments->count, parse_positive_count)},
                  {"--duration", "TIME", "Stop after this long", store(arguments->duration, parse_positive_duration)},
                  {"--json", "", "Print each message as a line of JSON", enable(arguments->json)}},
      .run = [arguments] { return echo(*arguments); },
  };
}

}  // namespace reel::cli
