#include <cstdlib>

#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "files/summary.hpp"
#include "record/foreground_run.hpp"
#include "record/record_flags.hpp"
#include "reel/error.hpp"

namespace reel::cli {
namespace {

/// The recording is safe by the time its summary is printed, and a supervisor may allow only 2 s for the whole exit.
constexpr auto stdout_patience = std::chrono::milliseconds(500);

void print_summary(const config::RecordSettings& settings, const Report& report) {
  const std::filesystem::path& file = settings.recorder.output;
  try {
    print_result(settings.json ? summary_json(file, report) : summary_text(file, report), stdout_patience);
  } catch (const Error& error) {
    log(LogLevel::warning, fmt::format("{}; `reel info` prints the same summary", error.what()));
  }
}

}  // namespace

Command record_command() {
  const auto flags = std::make_shared<RecordFlags>();
  return {
      .name = "record",
      .summary = "Record topics into a file until stopped",
      .examples =
          "  reel record -o run.db                              everything, until Ctrl-C\n"
          "  reel record '/camera/*' /imu -o run.db --duration 5min\n"
          "  reel record -o run.db --codec rgb=jpeg:80 --json   one stream as JPEG, the result as JSON\n"
          "  reel record -o run.db --from lcm --pose lidar=latest:odom\n"
          "  reel record -o run.db --from zenoh --zenoh-connect tcp/192.0.2.1:7447\n"
          "  reel record -o run.db --split-size 1GiB --keep 50GiB --meta site=quarry\n"
          "  reel record -o incident.db --snapshot 30s          keep 30 s in memory, for `reel ctl snapshot` to save\n"
          "  reel record --config robot.toml",
      .options = flags->options(),
      .run =
          [flags] { return record(flags->settings(), {print_summary}, ServiceNotifier(std::getenv("NOTIFY_SOCKET"))); },
  };
}

}  // namespace reel::cli
