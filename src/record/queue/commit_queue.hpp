#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "async/signal.hpp"
#include "record/queue/policy.hpp"
#include "record/queue/sequencer.hpp"

namespace reel::record {

/// What the writer has to do for reasons of its own.
struct Agenda {
  bool has_events = false;             ///< They are worth a commit, also without rows.
  bool pressing = false;               ///< Somebody awaits the rows.
  os::Time look_at = os::Time::max();  ///< From then on, `look` is the job if there is no other.
  std::size_t streams = 0;             ///< In the file. Many need larger batches.
};

/// What the writer is to do next.
struct Job {
  enum class Kind { commit, sync, look, close, sleep };
  Kind kind = Kind::look;
  /// For `commit`: the writer's to read until it pops them, or asks again. No batch goes past an order for a part,
  /// which comes with an empty one.
  std::vector<const Entry*> batch;
  os::Time until = os::Time::max();  ///< For `sleep`, unless the writer is woken sooner.
};

/// The entries between admission and commit, in arrival order, within the memory budget. Thread-safe.
class CommitQueue {
 public:
  /// `changed` must outlive it.
  CommitQueue(std::size_t memory_bytes, Storage storage, async::Signal& changed)
      : changed_(changed), budget_(memory_bytes), limits_(BatchLimits::of(storage, memory_bytes)) {}

  [[nodiscard]] const async::ByteBudget& budget() const noexcept { return budget_; }
  /// Nothing arrives before this, although a latched message may have been published long before.
  [[nodiscard]] os::Time started() const noexcept { return started_; }

  // For producers and encoders.

  /// Takes `bytes` from the budget, or else hurries the writer.
  [[nodiscard]] Charge take_room(std::size_t bytes, Producer producer);
  /// Whether that, or a write-off, would succeed now. If not, it hurries the writer too: ask again after each change.
  [[nodiscard]] bool has_room(std::size_t bytes, Producer producer);
  /// False once sealed.
  [[nodiscard]] bool push(std::shared_ptr<Entry> entry, Producer producer);
  /// Once writing has been given up, counts `entry` as lost, at no charge, and returns true.
  [[nodiscard]] bool write_off(const Entry& entry);
  /// Keeps a loss of a provisional stream out of the file, where it would fix the stream's codec.
  void hold(Entry loss);
  /// Pushes the held losses of `provisional` as those of `stream`. A snapshot or the close takes the rest.
  void release_held(const Stream& provisional, const Stream& stream);
  /// Gives a pushed entry its encoding. False if shutdown has set it aside meanwhile.
  [[nodiscard]] bool finish_encoding(Entry& entry, Encoding encoding);
  /// Hurries all numbered messages to the device, and returns how many those are.
  [[nodiscard]] std::uint64_t want_durable();

  // For the writer.

  /// It never waits. After `sleep`, writer_wake() is notified, with writer_woken() set, if there is a job sooner.
  [[nodiscard]] Job next_job(const Cadence& cadence, const Agenda& agenda);
  [[nodiscard]] async::Signal& writer_wake() noexcept { return writer_wake_; }
  [[nodiscard]] bool writer_woken() const noexcept { return writer_woken_.load(std::memory_order_relaxed); }
  /// The largest charge that a producer has found no room for.
  [[nodiscard]] std::size_t room_wanted_max() const;
  /// The arrival number from which all messages in the backlog pass `test`.
  [[nodiscard]] std::uint64_t start_of_tail(const std::function<bool(const Entry&)>& test) const;
  /// All that was offered and is not in the file.
  [[nodiscard]] LossList unrecorded() const;

  // For the StatusBoard, which calls these under its own lock and notifies afterwards.

  /// Moves the first `count` entries to the caller, still charged. Producers that wait must then ask for room again.
  [[nodiscard]] std::vector<std::shared_ptr<Entry>> pop(std::size_t count);
  /// All that was popped is as durable as it is meant to be.
  void mark_durable();
  /// Adds what no file knows yet: the latest unmet wishes, and if `with_held`, the held losses.
  void add_unwritten(Report& report, bool with_held) const;

  // For shutdown.

  /// Enters in the ledger, at the close, that there is no telling how much was lost to `cause`.
  void note_unknown_loss(std::string_view cause);
  /// Nothing more will be pushed.
  void seal();
  /// Sets aside what is unencoded, now and from now on.
  void abandon_encoders();
  /// No more rows are written. What is left, and whatever is offered later, is lost to `cause`, a literal.
  void abandon_rows(std::string_view cause);

  struct Progress {
    // Counts of messages.
    std::uint64_t accepted = 0;  ///< And numbered.
    std::uint64_t committed = 0;
    std::uint64_t durable = 0;
    std::uint64_t parked = 0;  ///< Appends that wait behind an order.
    os::Time parked_since;     ///< As Sequencer's.
    os::Time oldest;           ///< As Backlog's.
    bool idle = false;         ///< Nothing accepted is waiting to be written.
    bool sealed = false;
    bool rows_abandoned = false;
    const Stream* encoding = nullptr;  ///< The stream whose encoder or pose function the writer is waiting for.
  };
  [[nodiscard]] Progress progress() const;

 private:
  /// An order takes its place among the entries, so both need the one lock.
  friend class Commands;

  [[nodiscard]] Cadence::Demand demand() const REEL_REQUIRES(mutex_);
  void wake_writer() REEL_REQUIRES(mutex_);
  void wake_writer_if_needed() REEL_REQUIRES(mutex_);
  [[nodiscard]] bool may_overdraw(Producer producer) const REEL_REQUIRES(mutex_);
  [[nodiscard]] bool may_wait(std::size_t bytes, Producer producer) const REEL_REQUIRES(mutex_);
  void want_room(std::size_t bytes) REEL_REQUIRES(mutex_);
  /// Call it after the sequencer's orders have changed.
  void follow_orders() REEL_REQUIRES(mutex_);
  void push_held(LossList held, const Stream* stream) REEL_REQUIRES(mutex_);
  void give_up_held() REEL_REQUIRES(mutex_);

  async::Signal& changed_;
  async::ByteBudget budget_;
  const BatchLimits limits_;
  const os::Time started_ = os::Clock::now();
  async::Signal writer_wake_;  ///< Notified under the mutex, so its listener takes none.
  /// Changed under the mutex. Relaxed: the signal orders it for the writer, which then takes the mutex.
  std::atomic<bool> writer_woken_{true};
  /// The sequencer's, for reading without the mutex. Sequentially consistent: whoever sees an order and then polls a
  /// source finds all that was published before it.
  std::atomic<os::Time> next_order_{os::Time::max()};

  mutable os::Mutex mutex_;
  Backlog backlog_ REEL_GUARDED_BY(mutex_);
  Sequencer sequencer_ REEL_GUARDED_BY(mutex_){backlog_};
  LossList written_off_ REEL_GUARDED_BY(mutex_);
  std::map<const Stream*, LossList> held_ REEL_GUARDED_BY(mutex_);
  bool writer_awaits_row_ REEL_GUARDED_BY(mutex_) = false;
  std::uint64_t durable_ REEL_GUARDED_BY(mutex_) = 0;
  std::uint64_t durable_wanted_ REEL_GUARDED_BY(mutex_) = 0;
  std::size_t room_wanted_max_ REEL_GUARDED_BY(mutex_) = 0;
  bool room_wanted_ REEL_GUARDED_BY(mutex_) = false;
  bool sealed_ REEL_GUARDED_BY(mutex_) = false;
  bool encoders_abandoned_ REEL_GUARDED_BY(mutex_) = false;
  std::string_view abandon_cause_ REEL_GUARDED_BY(mutex_);
};

}  // namespace reel::record
