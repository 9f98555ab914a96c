#pragma once

#include <atomic>
#include <cstdint>

#include "bench/experiment.hpp"
#include "bench/workspace.hpp"
#include "record/health/latency.hpp"
#include "shared.hpp"

namespace reel::bench {

/// A pause that one process asks for, and another takes.
class Stall {
 public:
  void ask(os::Duration duration) { asked_ = duration.count(); }
  /// How long to pause now; mostly zero.
  [[nodiscard]] os::Duration take() {
    const os::Duration duration(asked_.exchange(0));
    if (duration.count() > 0) ++taken_;
    return duration;
  }
  [[nodiscard]] std::uint64_t taken() const { return taken_; }

 private:
  std::atomic<os::Duration::rep> asked_ = 0;
  std::atomic<std::uint64_t> taken_ = 0;
};

/// The recorder in a process of its own, which measures what cannot be seen from outside, and stalls on request.
/// Make it while this process is still small, since the recorder inherits its memory. Throws Error.
class WatchedRecorder {
 public:
  /// What the recorder measured of itself in one window of time.
  struct Gauges {
    record::LatencyHistogram commits;  ///< Of transactions, from BEGIN to the end of COMMIT.
    // The least that was seen, which leaves out the messages that were passing through.
    std::uint64_t heap_bytes = UINT64_MAX;
    std::uint64_t backlog_bytes = UINT64_MAX;  ///< Part of the heap. If it grows, the recorder is not keeping up.
  };
  struct Controls {
    Stall encoder;  ///< Of the next depth frame.
    Stall disk;     ///< Of the next sync.
    std::atomic<std::size_t> window = 0;
  };

  /// Returns once it is subscribed. It measures nothing while `controls().window` is `windows` or more.
  WatchedRecorder(const Experiment& experiment, const PrivateDomain& domain, std::size_t windows);

  [[nodiscard]] pid_t pid() const { return process_.pid(); }
  [[nodiscard]] Controls& controls() const { return controls_.front(); }
  /// Waits until the file is closed, and gives the gauges of each window.
  [[nodiscard]] std::span<const Gauges> stop();

 private:
  void record(const Experiment& experiment, const Parent& parent) const;
  [[nodiscard]] Gauges* current() const;

  Shared<Controls> controls_{1};
  Shared<Gauges> gauges_;
  Child process_;
};

}  // namespace reel::bench
