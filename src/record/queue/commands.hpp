#pragma once

#include "record/queue/run_state.hpp"

namespace reel::record {

/// The operator's orders and the recorder's own events, on their way through the queue's Sequencer to the writer.
/// Calls without a comment are the Sequencer's. Thread-safe.
class Commands {
 public:
  /// The references must outlive it.
  Commands(CommitQueue& queue, RunState& state, async::Signal& changed)
      : queue_(queue), state_(state), changed_(changed), pauses_(queue.sequencer_.pauses()) {}

  // For whoever operates the run. Both throw Error(stopped) if the time is after the stop, and Error(busy) if too many
  // orders wait for the writer.
  [[nodiscard]] bool give(RunEvent& event, os::Time given);
  [[nodiscard]] std::shared_ptr<PartOrder> give(PartOrder order);
  /// The closed file that meets `order`, once there is one.
  [[nodiscard]] std::optional<std::filesystem::path> result_of(const PartOrder& order) const;

  /// Has `event` stored, with this time, after the messages numbered so far. False if too many wait for the writer.
  [[nodiscard]] bool note(RunEvent event);
  [[nodiscard]] const Pauses& pauses() const noexcept { return pauses_; }

  // For ingest.
  /// Notified after each order, which silent sources must answer too.
  [[nodiscard]] async::Signal& ordered() noexcept { return ordered_; }
  void await_sources();
  void heard_until(os::Time time);
  [[nodiscard]] bool lets_pass(os::Time published);
  [[nodiscard]] os::Time next_order() const noexcept { return queue_.next_order_.load(); }

  // For the writer and the closer.
  [[nodiscard]] Orders take_due();
  [[nodiscard]] os::Time next_part() const;
  void fulfil(const PartOrders& orders, const std::filesystem::path& file);

 private:
  [[nodiscard]] os::Time moment_of(os::Time given) const REEL_REQUIRES(queue_.mutex_);

  CommitQueue& queue_;
  RunState& state_;
  async::Signal& changed_;
  const Pauses& pauses_;
  async::Signal ordered_;
};

}  // namespace reel::record
