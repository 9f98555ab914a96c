#pragma once

#include "async/gate.hpp"
#include "record/queue/status_board.hpp"

namespace reel::record {

/// Whether the run is going, stopping or finished, and its first failure. Thread-safe.
class RunState {
 public:
  /// The references must outlive it.
  RunState(CommitQueue& queue, StatusBoard& board, async::Signal& changed)
      : board_(board), changed_(changed), gate_([&queue] { queue.seal(); }) {}

  /// For work that may push. Null once stopping; the queue is sealed when the last pass has gone.
  [[nodiscard]] async::Gate::Pass enter() { return gate_.enter(); }
  /// Asks the session to shut down. Idempotent.
  void stop() noexcept;
  [[nodiscard]] bool stopping() const noexcept { return gate_.closed(); }
  /// Since when; Time::max() if it is not.
  [[nodiscard]] os::Time stopped_at() const noexcept { return stopping() ? stopped_at_.load() : os::Time::max(); }

  /// Keeps the first failure only.
  void fail(const Error& error);
  [[nodiscard]] std::optional<Error> failure() const;

  /// The writer has ended. `report` covers what is unrecorded, unless its state is still `recording`.
  /// `cut_short` is why it stopped the run, if it did so in good order; it becomes the failure if there is no other.
  void finish(const std::optional<Report>& report, bool synced, const std::optional<Error>& cut_short);
  /// Ends a run that has failed, with the report as it stands.
  void finish_without_writer() { finish(std::nullopt, false, std::nullopt); }
  [[nodiscard]] bool finished() const;
  /// Once finished: why the recording is not complete, if it is not.
  [[nodiscard]] std::optional<Error> shortfall() const;

 private:
  StatusBoard& board_;
  async::Signal& changed_;
  async::Gate gate_;
  std::atomic<os::Time> stopped_at_;  ///< Stored before the gate closes, and read only after that.

  mutable os::Mutex mutex_;
  std::optional<Error> failure_ REEL_GUARDED_BY(mutex_);
  bool finished_ REEL_GUARDED_BY(mutex_) = false;
};

}  // namespace reel::record
