#include "bench/experiment.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "bench/disk.hpp"
#include "bench/workspace.hpp"
#include "cli/console.hpp"
#include "cli/stop_signal.hpp"
#include "files/summary.hpp"
#include "os/units.hpp"
#include "record/run_recorder.hpp"
#include "transport/table.hpp"

namespace reel::bench {
namespace {

/// Runs the processes, fills in their part of `result`, and returns the manifest.
std::vector<Published> run_processes(const Experiment& experiment, const RecorderMain& recorder_main, Result& result) {
  const PrivateDomain domain;
  Child recorder("recorder", [&](const Parent& parent) {
    domain.enter();
    recorder_main(experiment, parent);
  });
  recorder.receive<Ready>();
  Child source("source", [&](const Parent& parent) {
    domain.enter();
    const auto on_ready = [&] { parent.send(Ready{}); };
    parent.send_all(Manifest(publish_profile(experiment.scale, experiment.duration, experiment.route, on_ready)));
  });
  source.receive<Ready>();
  if (experiment.fault == Fault::sqlite_lock) {
    Child locker("lock holder", [&](const Parent& parent) {
      if (cli::sleep_until(os::Clock::now() + experiment.duration / 3))
        parent.send(hold_write_lock(experiment.file, experiment.fault_duration));
    });
    result.fault_held = locker.receive<os::Duration>();
    locker.join();
  }
  std::vector<Published> manifest = source.receive_all<Published>();
  source.join();
  const os::Time stopped = os::Clock::now();
  recorder.ask_to_stop();
  result.recorder = recorder.receive<RecorderFigures>();
  result.closing = os::Clock::now() - stopped;
  result.recorder_usage = recorder.join();
  if (experiment.fault == Fault::encoder_stall) result.fault_held = result.recorder.encoder_stalled;
  return manifest;
}

}  // namespace

std::string_view Experiment::from() const { return transport::entry_of(route.transport).name; }

std::string_view to_string(Storage storage) { return storage == Storage::exclusive ? "exclusive" : "shared"; }

RecorderOptions recorder_options(const Experiment& experiment) {
  RecorderOptions options{
      .output = experiment.file, .lcm = {.url = experiment.route.lcm_url}, .storage = experiment.storage};
  options.from = {experiment.route.transport};
  // A small scale slows tf down as well.
  const std::chrono::duration<double> tf_period(1 / (profile[index_of(Sensor::tf)].rate_hz * experiment.scale));
  const std::chrono::duration<double> tolerance =
      std::min<std::chrono::duration<double>>(2 * tf_period, experiment.duration);
  options.tf.tolerance = std::max(options.tf.tolerance, std::chrono::duration_cast<os::Duration>(tolerance));
  for (const ProfileStream& stream : profile) {
    if (experiment.default_codecs) break;
    options.streams[std::string(stream.name)].codec = profile_codec(stream.sensor, experiment.route.transport);
  }
  options.on_log = [](LogLevel level, std::string_view message) {
    if (level != LogLevel::info) cli::log(level, fmt::format("recorder: {}", message));
  };
  return options;
}

void record_with_reel(const Experiment& experiment, const Parent& parent) {
  RecorderOptions options = recorder_options(experiment);
  // The parent stops it long before. Without an end, it would warn of a disk that has room for less than half an hour.
  options.duration = experiment.duration + experiment.fault_duration + std::chrono::minutes(3);
  std::shared_ptr<const StallingCodec> stalling;
  if (experiment.fault == Fault::encoder_stall) {
    std::shared_ptr<const Codec>& codec = options.streams.at("depth").codec;
    const std::uint64_t frame = message_count(Sensor::depth, experiment.scale, experiment.duration) / 3;
    codec = stalling =
        std::make_shared<StallingCodec>(codec, [frame, stall = experiment.fault_duration](std::uint64_t call) {
          return call == frame ? stall : os::Duration::zero();
        });
    // The stall may outlast the source.
    options.drain_timeout += experiment.fault_duration;
  }

  RecorderFigures figures;
  // Follows the recorder's status for the marks that a fault leaves.
  auto watch = [&figures, stored = std::uint64_t{0},
                progress = os::Clock::now()](const RecorderStatus& status) mutable {
    const std::uint64_t before = std::exchange(stored, cli::totals(status.report).messages);
    const os::Time now = os::Clock::now();
    if (stored != before || stored + status.report.set_aside >= status.accepted) progress = now;
    figures.commit_gap_max = std::max(figures.commit_gap_max, now - progress);
    figures.backlog_peak_bytes = std::max<std::uint64_t>(figures.backlog_peak_bytes, status.backlog_bytes);
  };
  const cli::RunOutcome outcome = cli::run_recorder(std::move(options), {.stop_descriptor = parent.stop_descriptor(),
                                                                         .on_ready = [&] { parent.send(Ready{}); },
                                                                         .on_tick = std::ref(watch)});
  // How the run ended is in the file, where the comparison finds it.
  figures.commit_latency_p99 = outcome.status.commit_latency_p99;
  if (stalling) figures.encoder_stalled = stalling->stalled();
  cli::flush_log();
  parent.send(figures);
}

std::vector<std::string> Result::complaints() const {
  std::vector<std::string> found = file.problems;
  if (file.report.lost + file.report.set_aside > 0) {
    found.push_back(fmt::format("the ledger admits {} lost and {} set aside", file.report.lost, file.report.set_aside));
  }
  if (file.missing + file.duplicate + file.corrupt + file.reordered > 0) {
    found.push_back(fmt::format("{} missing, {} duplicate, {} corrupt and {} reordered", file.missing, file.duplicate,
                                file.corrupt, file.reordered));
  }
  if (experiment.fault != Fault::none && fault_held < experiment.fault_duration) {
    found.push_back(fmt::format("the fault lasted only {} of {}", os::format_duration(fault_held),
                                os::format_duration(experiment.fault_duration)));
  }
  if (!source.valid) {
    found.push_back(
        fmt::format("the source fell up to {} behind its schedule; try a quieter machine or a lower --scale",
                    os::format_duration(source.lateness_max)));
  }
  return found;
}

Result run(const Experiment& experiment, const RecorderMain& recorder_main) {
  require_disk_space(experiment.file, experiment.scale, experiment.duration);
  Result result{.experiment = experiment, .elapsed = experiment.duration};
  const DeviceMeter meter(std::filesystem::absolute(experiment.file).parent_path());
  const std::vector<Published> manifest = run_processes(experiment, recorder_main, result);
  result.device_bytes = meter.written();
  result.published = manifest.size();
  for (const Published& message : manifest) {
    result.published_bytes += message.size;
    result.elapsed = std::max(result.elapsed, message.sample.stamp - manifest.front().sample.stamp + message.lateness);
  }
  result.source = punctuality(manifest);
  result.file_bytes = std::filesystem::file_size(experiment.file);
  result.file = compare(manifest, experiment.file, experiment.route.transport);
  return result;
}

}  // namespace reel::bench
