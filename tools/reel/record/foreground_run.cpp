#include "record/foreground_run.hpp"

#include <thread>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "cli/console.hpp"
#include "cli/stop_signal.hpp"
#include "files/summary.hpp"
#include "live/sources_text.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "os/wait/sleep.hpp"
#include "record/run_recorder.hpp"

namespace reel::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto silence_before_hint = 5s;

std::string subject(const RecorderOptions& options, const char* all = "every topic") {
  std::string topics = options.include.empty() ? all : fmt::to_string(fmt::join(options.include, " "));
  if (!options.exclude.empty()) topics += fmt::format(" but {}", fmt::join(options.exclude, " "));
  return fmt::format("{} from {}", os::printable(topics), describe_sources(options));
}

std::string destination(const RecorderOptions& options) {
  if (!options.snapshot)
    return (options.split_bytes || options.split_time ? "parts of " : "") + options.output.string();
  return fmt::format("memory, until `reel ctl snapshot` writes the last {} as a part of {}",
                     os::format_duration(*options.snapshot), options.output.string());
}

std::string status_line(const RecorderStatus& status, os::Duration elapsed, bool stopping) {
  const Totals stored = totals(status.report);
  return fmt::format("{} {} | {} | {} | {} lost | backlog {}",
                     stopping        ? "stopping"
                     : status.paused ? "paused"
                                     : "recording",
                     os::format_duration(elapsed), os::format_count(stored.messages, "message"),
                     os::format_size(stored.bytes), os::format_count(status.report.lost + status.report.set_aside),
                     os::format_size(status.backlog_bytes));
}

/// Starting can block, as on a Zenoh router that does not answer, and a signal must still end the program. Nothing has
/// been accepted by then, and the output survives an exit at any instant.
void watch_start(const std::stop_token& started, const RecorderOptions& options) {
  constexpr auto patience = 1s;
  const auto starts_within = [&](os::Duration time) { return !os::sleep_until(os::deadline_after(time), started); };
  if (starts_within(patience)) return;
  log(LogLevel::info, fmt::format("still starting to record {}", subject(options)));
  while (!stop_requested()) {
    if (starts_within(os::tick)) return;
  }
  if (starts_within(patience / 2)) return;
  log(LogLevel::error, "stopped before the recording began");
  flush_log();
  ::_exit(static_cast<int>(Exit::failed));
}

RunOutcome record_with_progress(const RecorderOptions& options, const Voice& voice, ServiceNotifier& service) {
  os::Time start;
  bool hinted = false;
  bool told_of_terminal = false;
  std::jthread starting(watch_start, std::cref(options));
  const auto on_ready = [&] {
    starting = {};
    start = os::Clock::now();
    // Scripts wait for the first word, so no other line may contain it.
    const auto others = other_sources(options);
    log(LogLevel::info,
        fmt::format("ready: recording {} to {}{}", subject(options), destination(options),
                    others.empty() ? "" : fmt::format("; not listening to {}", fmt::join(others, " or "))));
    service.ready();
  };
  const auto on_stop = [&] {
    service.stopping(options.drain_timeout);
    log(LogLevel::info,
        fmt::format("stopping: storing what is queued, for at most {}", os::format_duration(options.drain_timeout)));
  };
  const auto on_tick = [&](const RecorderStatus& status) {
    const os::Duration elapsed = os::Clock::now() - start;
    const std::string line = status_line(status, elapsed, stop_requested() || status.stopping);
    show_status(line);
    // `reel ctl stop`, --duration and a full disk begin the drain without a signal.
    if (status.stopping) service.stopping(options.drain_timeout);
    service.progress(status.alarms.empty() ? line : fmt::format("{} | {}", line, status.alarms.front()));
    if (terminal_has_gone() && !std::exchange(told_of_terminal, true)) {
      log(LogLevel::warning,
          fmt::format("the terminal has gone, and recording goes on; `kill {}` stops the recorder", ::getpid()));
    }
    if (!heard_anything(status) && elapsed >= silence_before_hint && !std::exchange(hinted, true)) {
      log(LogLevel::warning, fmt::format("nothing heard for {} on {}; {}", os::format_duration(silence_before_hint),
                                         subject(options, "any topic"),
                                         silence_advice(options, voice.source_prefix, voice.zenoh_connect)));
    }
  };
  return run_recorder(options, {stop_descriptor(), on_ready, on_stop, on_tick});
}

}  // namespace

Exit record(const config::RecordSettings& settings, const Voice& voice, ServiceNotifier service) {
  outlive_terminal();
  catch_stop_signals();
  RecorderOptions options = settings.options();
  options.on_log = log;
  if (options.output.extension() == ".mcap") {
    log(LogLevel::warning,
        fmt::format("{} will be an SQLite file despite its name; for MCAP, record to run.db, and then run `reel "
                    "convert run.db run.mcap`",
                    options.output.string()));
  }
  RunOutcome outcome = record_with_progress(options, voice, service);
  service.stopping(options.drain_timeout);  // A short drain ends between two ticks.
  Report& report = outcome.status.report;

  Exit status = Exit::complete;
  if (outcome.error) {
    status = outcome.error->code() == Errc::messages_lost ? Exit::lossy : Exit::failed;
    log(LogLevel::error, outcome.error->what());
  } else if (!heard_anything(outcome.status)) {
    status = Exit::failed;
    report.error =
        fmt::format("nothing {}was heard on {}; {}", options.on_existing == OnExisting::append ? "new " : "",
                    subject(options, "any topic"), silence_advice(options, voice.source_prefix, voice.zenoh_connect));
    log(LogLevel::error, report.error);
  }
  if (report.parts == 0 && report.error.empty())
    log(LogLevel::warning,
        "no snapshot was asked for, so no file was written; `reel ctl snapshot` saves one during a run");

  service.ended(status == Exit::complete ? "closed" : outcome.error ? outcome.error->what() : report.error);
  voice.show_summary(settings, report);
  if (outcome.abandoned) {
    flush_log();
    ::_exit(static_cast<int>(status));
  }
  return status;
}

}  // namespace reel::cli
