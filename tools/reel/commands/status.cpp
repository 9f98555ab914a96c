#include <algorithm>

#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/stop_signal.hpp"
#include "status/views.hpp"

namespace reel::cli {
namespace {

using namespace std::chrono_literals;

struct Arguments {
  std::string which;
  bool watch = false;
  os::Duration interval = 1s;
  os::Duration timeout = 2s;
  bool json = false;
  bool prometheus = false;
};

Exit verdict(const std::vector<FoundRecorder>& recorders) {
  const auto has_failed = [](const FoundRecorder& one) {
    return !one.answer || !one.answer->status.report.error.empty();
  };
  if (recorders.empty() || std::ranges::any_of(recorders, has_failed)) return Exit::failed;
  return std::ranges::all_of(recorders, [](const auto& one) { return is_healthy(one.answer->status); }) ? Exit::complete
                                                                                                        : Exit::lossy;
}

std::string render(const Arguments& arguments, const std::vector<FoundRecorder>& recorders) {
  if (arguments.prometheus) return status_metrics(recorders);
  if (!arguments.json) return status_text(recorders);
  return Json::line_of(
      {{"healthy", verdict(recorders) == Exit::complete}, {"recorders", Json::array(recorders, status_json)}});
}

/// Over the last one, without clearing the screen first, which flickers on a slow link. The top is what matters most.
std::string as_screen(std::string_view text) {
  winsize size{};
  int rows = ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 1 ? size.ws_row - 1 : INT32_MAX;
  std::string screen = "\x1b[H";
  for (; !text.empty() && rows > 0; --rows) {
    const std::size_t end = std::min(text.find('\n'), text.size() - 1);
    screen.append(text.substr(0, end)).append("\x1b[K\n");
    text.remove_prefix(end + 1);
  }
  return screen + "\x1b[J";
}

Exit status(const Arguments& arguments) {
  if (arguments.json && arguments.prometheus) reject("give --json or --prometheus, not both");
  const bool for_people = !arguments.json && !arguments.prometheus;
  if (arguments.watch) catch_stop_signals();
  for (os::Time next = os::Clock::now();;) {
    const std::vector<FoundRecorder> recorders = find_recorders(arguments.which, arguments.timeout);
    std::string text = render(arguments, recorders);
    if (recorders.empty() && !arguments.watch) log(LogLevel::error, no_recorder_text(arguments.which));
    if (arguments.watch && for_people) {
      if (recorders.empty()) text = no_recorder_text(arguments.which) + '\n';
      text = ::isatty(STDOUT_FILENO) != 0 ? as_screen(text) : text.append("\n");
    }
    next = std::max(os::deadline_after(arguments.interval, next), os::Clock::now());
    if (!print_result(text) || !arguments.watch || !sleep_until(next)) return verdict(recorders);
  }
}

}  // namespace

Command status_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "status",
      .summary = "Show whether the running recorders are healthy",
      .examples =
          "  reel status\n"
          "  reel status run.db --watch\n"
          "  reel status --prometheus > reel.prom.new; mv reel.prom.new reel.prom\n\n"
          "Exit status: 0 healthy, 1 a recorder has failed or does not answer, or none is running, 3 an alarm or a "
          "loss.",
      .options = {{"RECORDER", "", "A recorder's output file or process id (default: all recorders)",
                   store(arguments->which)},
                  {"-w,--watch", "", "Refresh the status until stopped", enable(arguments->watch)},
                  {"--interval", "TIME", "How often --watch refreshes (default 1s)",
                   store(arguments->interval, parse_positive_duration)},
                  {"--timeout", "TIME", "How long to wait for each recorder's answer (default 2s)",
                   store(arguments->timeout, parse_positive_duration)},
                  json_option(arguments->json),
                  {"--prometheus", "", "Print the status as Prometheus metrics", enable(arguments->prometheus)}},
      .run = [arguments] { return status(*arguments); },
  };
}

}  // namespace reel::cli
