#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>

#include "codec/registry.hpp"
#include "os/clock.hpp"
#include "os/wait/mutex.hpp"
#include "reel/report.hpp"

namespace reel::record {

/// Decides how hard the encoders try, so that compression never costs a message. A slow disk is no reason to try less:
/// that would only give it more to write. Thread-safe. No clock or I/O: time comes in as an argument.
class Throttle {
 public:
  /// The effort falls to `quick` once a message has waited so long for an encoder, or so much of the memory budget
  /// does, and to `none` at twice that. Either leaves the writer time to keep its one second.
  static constexpr std::chrono::milliseconds wait_max{200};
  static constexpr std::size_t budget_parts = 8;
  /// A stretch of lesser effort ends after so long at the usual one. A recorder at its limit changes many times a
  /// second.
  static constexpr std::chrono::seconds calm{5};

  explicit Throttle(std::size_t memory_bytes) : bytes_max_(memory_bytes / budget_parts) {}

  /// For a message that is about to be encoded.
  [[nodiscard]] codec::Effort effort(os::Time now) const;
  /// A message begins to wait for an encoder.
  void enqueue(os::Time now, std::size_t bytes);
  /// The effort for the message that has waited longest, and no longer does.
  [[nodiscard]] codec::Effort dequeue(os::Time now);
  /// Whether the writer is behind for lack of a core, which the encoders should then leave to it.
  void set_writer_starved(bool starved);
  /// Counts a message that `codec` stores with `effort`. Gives the event for the file, if it begins or ends a stretch.
  [[nodiscard]] std::optional<RunEvent> count(os::Time now, const codec::Traits& codec, codec::Effort effort);

 private:
  struct Waiting {
    os::Time since;
    std::size_t bytes = 0;
  };

  [[nodiscard]] codec::Effort effort_after(os::Duration waited) const REEL_REQUIRES(mutex_);

  const std::size_t bytes_max_;
  mutable os::Mutex mutex_;
  std::deque<Waiting> waiting_ REEL_GUARDED_BY(mutex_);
  std::size_t bytes_ REEL_GUARDED_BY(mutex_) = 0;
  bool writer_starved_ REEL_GUARDED_BY(mutex_) = false;
  std::uint64_t lessened_ REEL_GUARDED_BY(mutex_) = 0;  ///< Messages in the present stretch.
  os::Time last_lessened_ REEL_GUARDED_BY(mutex_);
};

}  // namespace reel::record
