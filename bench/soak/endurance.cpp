#include <algorithm>
#include <array>
#include <csignal>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/stop_signal.hpp"
#include "cli/table.hpp"
#include "os/units.hpp"
#include "support/footprint.hpp"
#include "trials.hpp"
#include "watched_recorder.hpp"

namespace reel::bench {
namespace {

using namespace std::chrono_literals;

/// The first is the warm-up, in which caches fill. The others are compared.
constexpr std::size_t windows = 10;

/// A run goes in steps, each of which takes a sample and restarts a publishing process. All windows have the same
/// steps.
struct Pace {
  explicit Pace(os::Duration duration)
      : window_steps(std::max<std::int64_t>(duration / std::int64_t{windows} / 250ms, 8)),
        step(duration / std::int64_t{windows} / window_steps),
        cycle_steps(window_steps / std::max<std::int64_t>(window_steps / 120, 1)),
        stall_steps(std::clamp<std::int64_t>(cycle_steps / 30, 1, 4)) {}

  std::int64_t window_steps;
  os::Duration step;         ///< A quarter of a second, or less in a short run.
  std::int64_t cycle_steps;  ///< Every kind of stall comes once in these: 30 s or more, or a window if that is less.
  std::int64_t stall_steps;  ///< A second, or less in a short run.
};

/// Stalls the recorder in each way in turn.
class Stalls {
 public:
  Stalls(const Experiment& experiment, const Pace& pace, const WatchedRecorder& recorder)
      : experiment_(experiment), pace_(pace), recorder_(recorder) {}

  /// `step` counts from the start of the window.
  void act(std::int64_t step) {
    const auto is_due = [&](std::int64_t quarter, std::int64_t later = 0) {
      return step % pace_.cycle_steps == pace_.cycle_steps * quarter / 4 + later &&
             step < pace_.window_steps / pace_.cycle_steps * pace_.cycle_steps;
    };
    if (is_due(0)) recorder_.controls().encoder.ask(length());
    if (is_due(1)) recorder_.controls().disk.ask(length());
    if (is_due(2) && ::kill(recorder_.pid(), SIGSTOP) == 0) ++freezes_;
    if (is_due(2, pace_.stall_steps)) ::kill(recorder_.pid(), SIGCONT);
    if (is_due(3) && experiment_.storage == Storage::shared) {
      await_lock_holder();
      lock_holder_.emplace("lock holder",
                           [&](const Parent& parent) { parent.send(hold_write_lock(experiment_.file, length())); });
    }
  }

  /// Says how many stalls took effect, and complains of a kind that never did.
  std::string finish(Complaints& complaints) {
    await_lock_holder();
    std::vector<std::pair<const char*, std::uint64_t>> counts{{"encoder", recorder_.controls().encoder.taken()},
                                                              {"disk", recorder_.controls().disk.taken()},
                                                              {"SIGSTOP", freezes_}};
    if (experiment_.storage == Storage::shared) counts.emplace_back("SQLite lock", locks_);
    std::vector<std::string> parts;
    for (const auto& [kind, count] : counts) {
      parts.push_back(fmt::format("{} {}", count, kind));
      if (count == 0) complaints.push_back(fmt::format("no {} stall took effect", kind));
    }
    return fmt::format("Stalls of {}: {}.", os::format_duration(length()), fmt::join(parts, ", "));
  }

 private:
  [[nodiscard]] os::Duration length() const { return pace_.step * pace_.stall_steps; }
  void await_lock_holder() {
    if (lock_holder_ && lock_holder_->receive<os::Duration>() >= length()) ++locks_;
    lock_holder_.reset();
  }

  const Experiment& experiment_;
  const Pace& pace_;
  const WatchedRecorder& recorder_;
  std::optional<Child> lock_holder_;
  std::uint64_t freezes_ = 0;
  std::uint64_t locks_ = 0;
};

struct Window {
  std::vector<Footprint> samples;
  WatchedRecorder::Gauges gauges;

  /// Which a stall, or a publisher that is just restarting, does not move.
  [[nodiscard]] double median(std::uint64_t Footprint::* member) const {
    std::vector<Footprint> sorted = samples;
    std::ranges::sort(sorted, {}, member);
    const Footprint& middle = sorted[sorted.size() / 2];
    return static_cast<double>(middle.*member);
  }
  [[nodiscard]] double backlog_mib() const { return static_cast<double>(gauges.backlog_bytes) / os::mib; }
  [[nodiscard]] double commit_ms(double quantile) const {
    return os::to_seconds(gauges.commits.quantile(quantile)) * 1e3;
  }
};

struct Column {
  const char* label;
  int decimals;
  double (*of)(const Window&);
  /// It has grown if the last window exceeds the first by this share of it, and by `slack` more. Without, it is only
  /// shown.
  std::optional<double> share;
  double slack = 0;
};

// The allocator may keep 32 MiB that it has no use for, so the heap is the finer measure. A descriptor or a mapping
// that each publisher left behind would add hundreds.
constexpr std::array<Column, 8> columns{{
    {"resident MiB", 1, [](const Window& w) { return w.median(&Footprint::private_bytes) / os::mib; }, 0.1, 32},
    {"heap MiB", 2,
     [](const Window& w) { return static_cast<double>(w.gauges.heap_bytes) / os::mib - w.backlog_mib(); }, 0.05, 2},
    {"backlog MiB", 1, [](const Window& w) { return w.backlog_mib(); }, 0, 32},
    {"shared MiB", 1, [](const Window& w) { return w.median(&Footprint::shared_bytes) / os::mib; }, 0.1, 32},
    {"descriptors", 0, [](const Window& w) { return w.median(&Footprint::descriptors); }, 0, 2},
    {"mappings", 0, [](const Window& w) { return w.median(&Footprint::mappings); }, 0.05, 16},
    {"commit p50 ms", 1, [](const Window& w) { return w.commit_ms(0.5); }},
    {"commit p99 ms", 1, [](const Window& w) { return w.commit_ms(0.99); }},
}};

std::string tabulate(const std::vector<Window>& all, os::Duration duration, Complaints& complaints) {
  std::vector<cli::TableRow> rows{{"until"}, {"warm-up"}};
  for (std::size_t i = 2; i <= windows; ++i) rows.push_back({os::format_duration(duration * i / windows)});
  rows.push_back({"last / first"});
  for (const Column& column : columns) {
    rows.front().emplace_back(column.label);
    for (std::size_t i = 0; i < windows; ++i) {
      rows[i + 1].push_back(fmt::format("{:.{}f}", column.of(all[i]), column.decimals));
    }
    const double first = column.of(all[1]);
    const double last = column.of(all.back());
    rows.back().push_back(first > 0 ? fmt::format("{:.2f}", last / first) : "-");
    if (column.share && last > first * (1 + *column.share) + column.slack) {
      complaints.push_back(fmt::format("{} grew from {:.1f} to {:.1f}", column.label, first, last));
    }
  }
  return cli::format_table(std::move(rows), 1);
}

std::vector<Window> run_windows(const Pace& pace, const WatchedRecorder& recorder, Robot& robot, Stalls& stalls) {
  std::vector<Window> all(windows);
  os::Time next = robot.start();
  for (std::size_t window = 0; window < windows; ++window) {
    recorder.controls().window = window;
    for (std::int64_t step = 0; step < pace.window_steps; ++step) {
      stalls.act(step);
      next += pace.step;
      if (!cli::sleep_until(next)) throw_if_stopped();
      if (all[window].samples.emplace_back(footprint_of(recorder.pid())).descriptors == 0) {
        throw Error(Errc::system, "the recorder ended early; see its output above");
      }
      robot.restart_one();
    }
    fmt::print(stderr, "{} of {} windows done\n", window + 1, windows);
  }
  recorder.controls().window = windows;
  return all;
}

}  // namespace

Complaints judge(const Comparison& file) {
  Complaints complaints = file.problems;
  if (file.unaccounted + file.duplicate + file.corrupt + file.reordered_within_streams > 0) {
    complaints.push_back(fmt::format("{} unaccounted for, {} duplicate, {} corrupt and {} reordered", file.unaccounted,
                                     file.duplicate, file.corrupt, file.reordered_within_streams));
  }
  if (!file.report.loss_exact) complaints.emplace_back("the ledger admits a loss of unknown size");
  for (const auto& [cause, count] : file.report.causes) {
    if (cause != "publisher_died") complaints.push_back(fmt::format("the ledger admits {} of {}", count, cause));
  }
  return complaints;
}

Complaints try_endurance(const Soak& soak) {
  const TemporaryFolder folder(soak.folder);
  const Experiment experiment{.file = folder.path() / "soak.db", .storage = soak.storage};
  require_disk_space(experiment.file, soak.load, soak.duration);
  const PrivateDomain domain;
  WatchedRecorder recorder(experiment, domain, windows);
  Robot robot(soak.load, soak.duration, domain);
  const Pace pace(soak.duration);
  Stalls stalls(experiment, pace, recorder);

  std::vector<Window> all = run_windows(pace, recorder, robot, stalls);
  const std::vector<Published> manifest = robot.finish();
  Complaints complaints;
  const std::string stalled = stalls.finish(complaints);
  const auto gauges = recorder.stop();
  for (std::size_t i = 0; i < windows; ++i) all[i].gauges = gauges[i];
  fmt::print("{}\n{}\nPublishing processes: {} exited and {} killed, each restarted. They were at most {} late.\n",
             tabulate(all, soak.duration, complaints), stalled, robot.exits(), robot.kills(),
             os::format_duration(punctuality(manifest).lateness_max));

  const Comparison file = compare(manifest, experiment.file);
  const auto cut_off = static_cast<std::uint64_t>(std::ranges::count(manifest, false, &Published::owed));
  fmt::print(
      "Messages: {} published and {} interrupted by a kill; {} stored, {} admitted as lost, {} unaccounted for.\n"
      "Worst sync lag, stalls included: {:.2f} s.\n",
      os::format_count(manifest.size() - cut_off), cut_off, os::format_count(file.stored), file.report.lost,
      file.unaccounted, file.report.sync_lag_max_s);
  std::ranges::move(judge(file), std::back_inserter(complaints));
  return complaints;
}

}  // namespace reel::bench
