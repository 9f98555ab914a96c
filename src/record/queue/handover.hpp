#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "async/byte_budget.hpp"
#include "async/signal.hpp"
#include "record/health/latency.hpp"
#include "record/queue/backlog.hpp"
#include "record/queue/orders.hpp"
#include "record/queue/policy.hpp"
#include "record/queue/sequencer.hpp"
#include "reel/error.hpp"
#include "reel/recorder_status.hpp"

namespace reel::record {

/// Where the producers, the encoders and the writer meet: the backlog, its memory budget and the run's progress, under
/// one mutex that is never held across I/O or a callback. Thread-safe.
class Handover {
 public:
  Handover(std::size_t memory_bytes, Storage storage)
      : budget_(memory_bytes), limits_(BatchLimits::of(storage, memory_bytes)) {}

  [[nodiscard]] async::ByteBudget& budget() noexcept { return budget_; }
  /// Notified when memory is freed, rows become durable, or the run moves on to a later stage.
  [[nodiscard]] async::Signal& changed() noexcept { return changed_; }

  // For producers and encoders.

  /// Takes `charge` bytes from the budget, or else hurries the writer.
  [[nodiscard]] bool take_room(std::size_t charge, Producer producer);
  /// Whether that, or a write-off, would succeed now. If not, it hurries the writer too: ask again after each change.
  [[nodiscard]] bool has_room(std::size_t charge, Producer producer);
  /// Takes an entry whose charge has been taken from the budget. False, with that charge given back, once sealed.
  [[nodiscard]] bool push(std::shared_ptr<Entry> entry, Producer producer);
  /// Once writing has been given up, counts `entry` as lost, at no charge, and returns true.
  [[nodiscard]] bool write_off(const Entry& entry);
  /// Keeps a loss of a provisional stream out of the file, where it would fix the stream's codec. status() counts it.
  void hold(Entry loss);
  /// Pushes the held losses of `provisional` as those of `stream`. A snapshot or the close takes the rest.
  void release_held(const Stream& provisional, const Stream& stream);
  /// Gives a pushed entry its encoding. False if shutdown has set it aside meanwhile.
  [[nodiscard]] bool finish_encoding(Entry& entry, Encoding encoding);
  /// Hurries all numbered messages to the device, and returns how many those are.
  [[nodiscard]] std::uint64_t want_durable();

  // For the ingest thread, as Sequencer's.

  void await_sources();
  void heard_until(os::Time time);
  [[nodiscard]] bool lets_pass(os::Time published);
  [[nodiscard]] os::Time next_order() const noexcept { return next_order_.load(); }

  // For whoever operates the run.

  /// Has `event` stored, with this time, after the messages numbered so far. False if too many wait for the writer.
  [[nodiscard]] bool note(RunEvent event);
  /// As Sequencer's. Both throw Error(stopped) once sealed, and Error(busy) if too many wait for the writer.
  [[nodiscard]] bool give(RunEvent& event, os::Time given);
  [[nodiscard]] std::shared_ptr<PartOrder> give(PartOrder order);
  [[nodiscard]] const Pauses& pauses() const noexcept { return sequencer_.pauses(); }
  [[nodiscard]] std::optional<std::filesystem::path> result_of(const PartOrder& order) const;

  // For the writer.

  enum class Job { commit, sync, look, close };
  /// What the writer has to do for reasons of its own.
  struct Agenda {
    bool has_events = false;             ///< They are worth a commit, also without rows.
    bool pressing = false;               ///< Somebody awaits the rows.
    os::Time look_at = os::Time::max();  ///< From then on, `look` is the job if there is no other.
  };
  /// Blocks until there is something to do. For `commit` it fills `batch`, which is the writer's to read until
  /// committed(), or until it asks again. No batch goes past an order for a part, which comes with an empty one.
  [[nodiscard]] Job next_job(const Cadence& cadence, const Agenda& agenda, std::vector<const Entry*>& batch);
  /// Returns when the oldest of them arrived; Time::max() if none is a message.
  [[nodiscard]] os::Time committed(std::size_t entries, const Report& report);
  /// For a black box, instead: moves the entries to the caller, still charged, and as durable as they are meant to be.
  [[nodiscard]] std::vector<std::shared_ptr<Entry>> hold_back(std::size_t entries);
  /// Frees `bytes` of what is held back. `oldest` is when the first of the rest arrived; Time::max() if there is none.
  void let_go(std::size_t bytes, os::Time oldest);
  [[nodiscard]] std::size_t held_back_bytes() const;
  /// The largest charge that a producer has found no room for.
  [[nodiscard]] std::size_t room_wanted_max() const;

  [[nodiscard]] Orders take_orders();
  /// As Sequencer's.
  [[nodiscard]] os::Time next_part() const;
  /// Any thread may call it.
  void fulfil(const PartOrders& orders, const std::filesystem::path& file);
  // What status() is to show.
  void show(const Report& report);
  void show_file(const std::filesystem::path& file);
  void show_disk(std::uint64_t free_bytes, std::optional<os::Duration> time_left);

  /// Returns the longest that one of the newly durable messages took since its arrival.
  [[nodiscard]] os::Duration synced();
  /// The worst such time so far, counting how long those that are not yet durable have waited.
  [[nodiscard]] double sync_lag_max_s() const;
  /// As Backlog's.
  [[nodiscard]] std::uint64_t start_of_tail(const std::function<bool(const Entry&)>& test) const;
  /// All that was offered and is not in the file.
  [[nodiscard]] LossList unrecorded() const;
  /// The writer has ended. `report` covers unrecorded(), unless its state is still `recording`.
  /// `cut_short` is why it stopped the run, if it did so in good order; it becomes the failure if there is no other.
  void finish(const Report& report, bool synced, const std::optional<Error>& cut_short);

  // For shutdown.

  /// Keeps the first failure only.
  void fail(const Error& error);
  /// Enters in the ledger, at the close, that there is no telling how much was lost to `cause`.
  void note_unknown_loss(std::string_view cause);
  /// Nothing more will be pushed.
  void seal();
  /// Sets aside what is unencoded, now and from now on.
  void abandon_encoders();
  /// No more rows are written. What is left, and whatever is offered later, is lost to `cause`, a literal.
  void abandon_rows(std::string_view cause);
  /// Ends the run without the writer.
  void abandon_writer();

  /// A view for shutdown's decisions and for waiters.
  struct Progress {
    std::uint64_t durable = 0;  ///< So many messages are on the device.
    bool idle = false;          ///< Nothing accepted is waiting to be written.
    bool sealed = false;
    bool rows_abandoned = false;
    bool finished = false;
    const Stream* encoding = nullptr;  ///< The stream whose encoder or pose function the writer is waiting for.
    std::uint64_t committed = 0;
    std::uint64_t accepted = 0;  ///< And numbered.
    os::Time parked_since;       ///< As Sequencer's.
  };
  [[nodiscard]] Progress progress() const;
  [[nodiscard]] std::optional<Error> failure() const;
  /// Without what only the Monitor and the Session know.
  [[nodiscard]] RecorderStatus status() const;
  [[nodiscard]] std::uint64_t stored_bytes() const;

 private:
  // These need `mutex_`.
  [[nodiscard]] Cadence::Demand demand() const;
  void wake_writer_if_needed();
  [[nodiscard]] bool may_overdraw(Producer producer) const;
  [[nodiscard]] bool may_wait(std::size_t charge, Producer producer) const;
  void want_room(std::size_t charge);
  [[nodiscard]] os::Time moment_of(os::Time given) const;
  void follow_orders();
  void push_held(const LossList& held, const Stream* stream);
  void give_up_held();
  [[nodiscard]] LossList unrecorded_locked() const;
  [[nodiscard]] os::Duration lag_since(os::Time published) const;
  void end_without_close();

  async::ByteBudget budget_;
  async::Signal changed_;
  BatchLimits limits_;
  /// Nothing arrives before this, although a latched message may have been published long before.
  os::Time started_ = os::Clock::now();

  mutable std::mutex mutex_;  // Guards all below.
  std::condition_variable writer_wake_;
  std::optional<Cadence::Step> writer_sleep_;
  Backlog backlog_;
  Sequencer sequencer_{backlog_};
  /// The sequencer's, also for reading without the mutex. Sequentially consistent: whoever sees an order and then polls
  /// a source finds all that was published before it.
  std::atomic<os::Time> next_order_{os::Time::max()};
  LossList written_off_;
  std::map<const Stream*, LossList> held_;
  LatencyHistogram latency_;
  Report report_;
  std::optional<Error> failure_;
  std::uint64_t durable_ = 0;
  std::uint64_t durable_wanted_ = 0;
  os::Time oldest_unsynced_ = os::Time::max();  ///< Of the committed messages.
  os::Duration sync_lag_max_{0};
  std::filesystem::path file_;
  std::uint64_t disk_free_bytes_ = 0;
  std::optional<os::Duration> disk_time_left_;
  std::size_t held_back_bytes_ = 0;
  os::Time oldest_held_back_ = os::Time::max();
  std::size_t room_wanted_max_ = 0;
  bool room_wanted_ = false;  ///< Whoever clears it notifies, so that those who still wait set it again.
  bool sealed_ = false;
  bool encoders_abandoned_ = false;
  std::string_view abandon_cause_;
  bool finished_ = false;
};

}  // namespace reel::record
