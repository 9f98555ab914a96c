#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "bench/child.hpp"
#include "bench/compare.hpp"
#include "bench/faults.hpp"
#include "bench/source.hpp"
#include "reel/recorder_options.hpp"

namespace reel::bench {

/// One run of the production profile.
struct Experiment {
  std::filesystem::path file;
  double scale = 1;  ///< Multiplies every rate.
  os::Duration duration = std::chrono::seconds(30);
  Fault fault = Fault::none;  ///< It strikes a third of the way in.
  os::Duration fault_duration = std::chrono::seconds(1);
  Route route;
  Storage storage = Storage::shared;  ///< Fault::sqlite_lock needs it shared.
  bool default_codecs = false;        ///< Instead of the profile's, which name all its streams.

  /// As the command line spells it.
  [[nodiscard]] std::string_view from() const;
};

/// As the command line spells it.
[[nodiscard]] std::string_view to_string(Storage storage);
/// The recorder's defaults with the profile's codecs, and its warnings passed on to the log.
[[nodiscard]] RecorderOptions recorder_options(const Experiment& experiment);

/// What a recorder says of its own run.
struct RecorderFigures {
  os::Duration commit_latency_p99{0};
  /// The longest that accepted messages waited with nothing committed, and the most memory they took. Both are sampled
  /// every os::tick, and show a fault from the recorder's side.
  os::Duration commit_gap_max{0};
  std::uint64_t backlog_peak_bytes = 0;
  os::Duration encoder_stalled{0};
};

/// Tells the parent that the sender is about to do its part.
struct Ready {
  bool ready = true;
};

/// The body of a recorder's process. It sends Ready once subscribed, records until asked to stop, closes the file and
/// sends RecorderFigures.
using RecorderMain = std::function<void(const Experiment&, const Parent&)>;

/// The RecorderMain of reel's recorder, with recorder_options().
void record_with_reel(const Experiment& experiment, const Parent& parent);

struct Result {
  Experiment experiment;
  std::uint64_t published = 0;
  std::uint64_t published_bytes = 0;
  /// The experiment's duration, or how long the source took if that was more. Rates are over this time.
  os::Duration elapsed{0};
  os::Duration closing{0};  ///< From the source's end until the file was closed.
  Punctuality source;
  Comparison file;
  std::uint64_t file_bytes = 0;
  std::optional<std::uint64_t> device_bytes;  ///< See DeviceMeter.
  RecorderFigures recorder;
  Usage recorder_usage;
  os::Duration fault_held{0};  ///< Measured by the party that caused the fault.

  /// Why the run proves less than it should; empty for a clean one.
  [[nodiscard]] std::vector<std::string> complaints() const;
};

/// Runs a source, a recorder and any fault as processes of their own, in a private shared-memory domain, and then
/// compares the file with the manifest. Call it while this process has no other thread.
/// Throws Error if a process fails or the disk is too small, and Error(stopped) on a stop signal.
[[nodiscard]] Result run(const Experiment& experiment, const RecorderMain& recorder_main = record_with_reel);

}  // namespace reel::bench
