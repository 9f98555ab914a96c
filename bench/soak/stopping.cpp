#include <algorithm>
#include <csignal>

#include <fmt/format.h>

#include "become.hpp"
#include "bench/experiment.hpp"
#include "cli/stop_signal.hpp"
#include "cli/table.hpp"
#include "os/units.hpp"
#include "trials.hpp"

namespace reel::bench {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

/// After this, dimos kills its child.
constexpr auto exit_time_max = 2s;

std::vector<std::string> record_command(const Soak& soak, const fs::path& file) {
  std::vector<std::string> command{REEL_PROGRAM, "record",    "-o",
                                   file,         "--storage", std::string(to_string(soak.storage))};
  for (const ProfileStream& stream : profile)
    command.push_back(fmt::format("--codec={}={}", stream.name, stream.codec));
  return command;
}

void await_ready(const fs::path& log) {
  for (const os::Time deadline = os::Clock::now() + 30s; text_of(log).find("ready") == std::string::npos;) {
    if (!cli::sleep_until(os::Clock::now() + 20ms)) throw_if_stopped();
    if (os::Clock::now() > deadline) throw Error(Errc::system, "reel record did not start: " + text_of(log));
  }
}

/// The robot goes on publishing until the recorder is gone.
cli::TableRow stop_after(const Soak& soak, os::Duration time, Complaints& complaints) {
  const TemporaryFolder folder(soak.folder);
  const TemporaryFolder log_folder(soak.folder);
  const fs::path file = folder.path() / "stopped.db";
  const fs::path log = log_folder.path() / "log";
  require_disk_space(file, soak.load, time);
  const PrivateDomain domain;
  Child recorder("recorder", [&](const Parent& /*parent*/) {
    domain.enter();
    become(record_command(soak, file), log);
  });
  await_ready(log);
  Robot robot(soak.load, time + 15s, domain);
  if (!cli::sleep_until(robot.start() + time)) throw_if_stopped();

  const os::Time signalled = os::Clock::now();
  ::kill(recorder.pid(), SIGTERM);
  recorder.join();
  const os::Duration took = os::Clock::now() - signalled;
  const std::vector<Published> manifest = robot.interrupt(signalled);

  if (took > exit_time_max) complaints.push_back("the exit after SIGTERM took " + os::format_duration(took));
  if (!recorder.succeeded()) complaints.push_back("reel record failed:\n" + text_of(log));
  if (std::distance(fs::directory_iterator(folder.path()), {}) != 1) {
    complaints.emplace_back("SIGTERM did not leave exactly one file");
  }
  const Comparison found = compare(manifest, file);
  std::ranges::move(judge(found), std::back_inserter(complaints));
  return {os::format_duration(time),
          fmt::format("{:.2f}", os::to_seconds(took)),
          std::string(to_string(found.report.state)),
          os::format_count(found.stored),
          os::format_count(found.missing),
          fmt::format("{:.2f}", found.report.sync_lag_max_s)};
}

}  // namespace

Complaints try_stopping(const Soak& soak) {
  Complaints complaints;
  std::vector<cli::TableRow> rows{{"SIGTERM after", "exit s", "state", "stored", "missing", "worst sync lag s"}};
  // Each meets the rhythm of commits and syncs at another point.
  for (std::uint64_t i = 0; i < soak.stops; ++i) rows.push_back(stop_after(soak, 5s + 170ms * i, complaints));
  fmt::print("{}", cli::format_table(std::move(rows), 1));
  return complaints;
}

}  // namespace reel::bench
