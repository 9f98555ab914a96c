#pragma once

// When to commit, when to sync and when to give up. No clock, thread or I/O: time comes in as an argument.

#include <algorithm>
#include <cstddef>
#include <optional>

#include "os/clock.hpp"
#include "os/units.hpp"
#include "reel/recorder_options.hpp"

namespace reel::record {

/// Bounds a transaction under Storage::shared, so that a backlog frees memory, and syncs, as it drains.
inline constexpr std::size_t batch_bytes_max = 8 * os::mib;

struct BatchLimits {
  std::size_t max = 0;
  std::size_t plenty = 0;  ///< So much is committed without waiting for more.

  [[nodiscard]] static BatchLimits of(Storage storage, std::size_t memory_bytes) noexcept {
    if (storage == Storage::shared) return {batch_bytes_max, std::min(batch_bytes_max, memory_bytes / 4)};
    // Each commit pays for its syncs, so it is large, but leaves memory for what arrives while it is written.
    const std::size_t third = std::min<std::size_t>(memory_bytes / 3, 256 * os::mib);
    return {third, third};
  }

  /// A commit rewrites a few pages of each stream in it. With hundreds of streams, a writer that has fallen behind only
  /// catches up if those are a small part of a batch.
  [[nodiscard]] std::size_t max_with(std::size_t streams) const noexcept {
    return std::max<std::size_t>(max, streams * 64 * os::kib);
  }
};

/// The writer's rhythm.
class Cadence {
 public:
  /// How soon to try again while another connection holds the write lock, which nothing signals the end of.
  static constexpr std::chrono::milliseconds lock_retry{5};

  struct Demand {
    bool rows_ready = false;
    bool pressing = false;              ///< A batch is full, memory is short, or somebody awaits these rows.
    bool sync_wanted = false;           ///< Somebody awaits rows that are committed but not synced.
    os::Time oldest = os::Time::max();  ///< When the first uncommitted message arrived.
  };
  enum class Action { commit, sync, sleep };
  struct Step {
    Action action;
    os::Time until{};          ///< For `sleep`.
    bool wake_on_row = false;  ///< For `sleep`: one ready row is enough to end it.
  };

  Cadence(os::Duration commit_interval, os::Duration sync_interval, Storage storage = Storage::shared) noexcept
      : commits_sync_(storage == Storage::exclusive),
        commit_interval_(commits_sync_ ? sync_interval : commit_interval),
        sync_interval_(sync_interval) {}

  [[nodiscard]] Step next(os::Time now, const Demand& demand) const noexcept {
    if (sync_due_ && (now >= *sync_due_ || demand.sync_wanted)) return {Action::sync};
    const os::Time commit_at = demand.pressing ? retry_at_ : std::max(retry_at_, commit_due(demand.oldest));
    if (demand.rows_ready && now >= commit_at) return {Action::commit};
    // Until the next commit is due, rows gather without waking anybody.
    const bool idle = now >= commit_at;
    return {Action::sleep, std::min(idle ? os::Time::max() : commit_at, sync_due_.value_or(os::Time::max())), idle};
  }

  /// `oldest` is when the first of its messages arrived.
  void committed(os::Time started, os::Time oldest = os::Time::max()) noexcept {
    commit_due_ = os::deadline_after(commit_interval_, started);
    if (commits_sync_) {
      sync_due_ = started;  // That only tells the waiters.
      rested_at_ = os::deadline_after(sync_interval_ / 5, started);
      return;
    }
    // The sync must end within the interval of the arrival, and may first have to wait for a commit.
    const os::Duration lead = std::min(sync_interval_ / 2, commit_interval_ + last_sync_ * 3 / 2);
    const os::Time due = std::max(rested_at_, os::deadline_after(sync_interval_ - lead, std::min(oldest, started)));
    sync_due_ = std::min(due, sync_due_.value_or(due));
  }
  void found_locked(os::Time now) noexcept { retry_at_ = now + lock_retry; }
  void synced(os::Time started, os::Time now) noexcept {
    sync_due_.reset();
    last_sync_ = now - started;
    if (commits_sync_) return;
    rested_at_ = os::deadline_after(std::clamp(last_sync_, sync_interval_ / 5, sync_interval_ / 2), now);
  }
  [[nodiscard]] bool unsynced() const noexcept { return sync_due_.has_value(); }

 private:
  [[nodiscard]] os::Time commit_due(os::Time oldest) const noexcept {
    if (!commits_sync_) return commit_due_;
    // What missed the last commit, being unencoded or too much, does not wait another whole interval.
    return std::min(commit_due_, std::max(rested_at_, os::deadline_after(sync_interval_, oldest)));
  }

  bool commits_sync_;
  os::Duration commit_interval_;
  os::Duration sync_interval_;
  os::Time commit_due_;
  os::Time retry_at_;
  /// Late messages hurry a sync no further than this, or a recorder that is behind would do little but sync.
  os::Time rested_at_;
  std::optional<os::Time> sync_due_;
  os::Duration last_sync_{0};
};

/// How long each step after a drain's deadline may take.
struct Graces {
  os::Duration rows = std::chrono::milliseconds(500);
  os::Duration sources = std::chrono::milliseconds(100);
  os::Duration close = std::chrono::milliseconds(900);
};

/// The steps of a shutdown that does not finish by itself.
class DrainPlan {
 public:
  DrainPlan(os::Time started, os::Duration timeout, Graces graces = {}) noexcept
      : deadline_(os::deadline_after(timeout, started)), timeout_(timeout), graces_(graces) {}

  /// When to stop waiting for one encoding that has held up `backlog_bytes` since `stuck_since`: at the deadline, or as
  /// much sooner as a slow disk needs to save that backlog, provided that it has been stuck for half the timeout.
  [[nodiscard]] os::Time abandon_encoders(os::Time stuck_since, std::size_t backlog_bytes) const noexcept {
    const auto to_write = std::chrono::milliseconds(backlog_bytes / (slow_disk_bytes_per_s / 1000));
    return std::min(deadline_, std::max(deadline_ - std::max<os::Duration>(to_write - graces_.rows, {}),
                                        os::deadline_after(timeout_ / 2, stuck_since)));
  }
  /// From here the run has failed.
  [[nodiscard]] os::Time deadline() const noexcept { return deadline_; }
  /// The writer stores no more rows, and enters the rest as lost.
  [[nodiscard]] os::Time abandon_rows() const noexcept { return os::deadline_after(graces_.rows, deadline_); }
  /// The sources have had time to count what is left in their queues.
  [[nodiscard]] os::Time abandon_sources() const noexcept {
    return os::deadline_after(graces_.sources, abandon_rows());
  }
  /// The writer has not answered, and the report is made without it.
  [[nodiscard]] os::Time abandon_writer() const noexcept {
    return os::deadline_after(graces_.close, abandon_sources());
  }

 private:
  static constexpr std::size_t slow_disk_bytes_per_s = 64 * os::mib;

  os::Time deadline_;
  os::Duration timeout_;
  Graces graces_;
};

}  // namespace reel::record
