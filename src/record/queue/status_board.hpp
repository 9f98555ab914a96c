#pragma once

#include "record/health/latency.hpp"
#include "record/queue/commit_queue.hpp"
#include "reel/recorder_status.hpp"

namespace reel::record {

/// The run's report and its lags, as the writer last told them, so that nobody has to ask the writer. Entries leave the
/// queue through it, in one step with the report that counts them. Thread-safe.
class StatusBoard {
 public:
  /// The references must outlive it.
  StatusBoard(CommitQueue& queue, async::Signal& changed) : queue_(queue), changed_(changed) {}

  /// Frees the first `entries`. Returns when the oldest of them arrived; Time::max() if none is a message.
  [[nodiscard]] os::Time committed(std::size_t entries, const Report& report);
  /// Returns the longest that one of the newly durable messages took since its arrival.
  [[nodiscard]] os::Duration synced();
  /// For a black box, instead of both: moves the entries to the caller, still charged.
  [[nodiscard]] std::vector<std::shared_ptr<Entry>> hold_back(std::size_t entries);
  /// Frees so much of what is held back. `oldest` is when the first of the rest arrived; Time::max() if there is none.
  void let_go(Charge charge, os::Time oldest);

  void show(const Report& report);
  void show_file(const std::filesystem::path& file);
  void show_disk(std::uint64_t free_bytes, std::optional<os::Duration> time_left);
  // Either fixes the report for good, and leaves the notifying to the RunState.
  /// All of `report` is on the device.
  void end_synced(const Report& report);
  /// `report`, or else the one that is shown, lacks what the queue still has if its state is `recording`.
  void end_failed(const std::optional<Report>& report, const Error& failure);

  /// Without what only the Monitor and the Session know.
  [[nodiscard]] RecorderStatus status() const;
  /// The worst lag so far, counting how long the messages that are not yet durable have waited.
  [[nodiscard]] double sync_lag_max_s() const;
  [[nodiscard]] std::size_t held_back_bytes() const;
  [[nodiscard]] std::uint64_t stored_bytes() const;

 private:
  [[nodiscard]] os::Duration lag_since(os::Time published) const;
  [[nodiscard]] double worst_lag_s() const REEL_REQUIRES(mutex_);

  CommitQueue& queue_;
  async::Signal& changed_;

  mutable os::Mutex mutex_;
  RecorderStatus shown_ REEL_GUARDED_BY(mutex_);  ///< The report, the file, the disk and the bytes held back.
  bool ended_ REEL_GUARDED_BY(mutex_) = false;
  LatencyHistogram latency_ REEL_GUARDED_BY(mutex_);
  os::Time oldest_unsynced_ REEL_GUARDED_BY(mutex_) = os::Time::max();  ///< Of the committed messages.
  os::Time oldest_held_back_ REEL_GUARDED_BY(mutex_) = os::Time::max();
  os::Duration sync_lag_max_ REEL_GUARDED_BY(mutex_){0};
};

}  // namespace reel::record
