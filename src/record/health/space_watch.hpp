#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "os/clock.hpp"
#include "store/write/writer.hpp"

namespace reel::record {

/// Says how long the disk will last, and when to stop so that what is under way still fits. No clock or I/O.
class SpaceWatch {
 public:
  struct Reading {
    store::DiskUse disk;
    std::uint64_t stored_bytes = 0;   ///< About how much the run has added to the database.
    std::uint64_t backlog_bytes = 0;  ///< Accepted and not yet committed.
    std::size_t streams = 0;
  };
  struct Verdict {
    bool stop = false;                    ///< True once.
    std::optional<os::Duration> warning;  ///< The time left, when that is worth telling.
  };

  /// `duration` is how long the run is to last: space that outlasts it is no news.
  SpaceWatch(std::optional<std::uint64_t> min_free_bytes, Storage storage, os::Time started,
             std::optional<os::Duration> duration) noexcept;

  [[nodiscard]] Verdict look(os::Time now, const Reading& reading) noexcept;

  /// What is to be left free of `disk`. 0 if nothing, or if the disk does not tell its size.
  [[nodiscard]] std::uint64_t min_free(const store::DiskUse& disk) const noexcept;
  /// What must be free for a run to start.
  [[nodiscard]] std::uint64_t needed_to_start(const store::DiskUse& disk) const noexcept;
  /// As of the last look: how many bytes of messages the next commit may take. Unbounded until the stop.
  [[nodiscard]] std::uint64_t batch_bytes_allowed() const noexcept { return allowed_; }
  /// How many bytes of pages a new file with so many streams may get on `disk`, all at once.
  [[nodiscard]] std::uint64_t room_for_file(const store::DiskUse& disk, std::size_t streams) const noexcept;
  [[nodiscard]] double bytes_per_s() const noexcept;
  /// Until the stop, at that rate. Nothing before a rate is known.
  [[nodiscard]] std::optional<os::Duration> time_left() const noexcept;

 private:
  void measure(os::Time now, const Reading& reading) noexcept;
  [[nodiscard]] std::uint64_t cost(std::uint64_t bytes, bool held_by_reader) const noexcept;
  [[nodiscard]] std::optional<os::Duration> warning(os::Time now) noexcept;

  std::optional<std::uint64_t> min_free_;
  bool has_wal_;
  os::Time end_;

  Reading last_;
  os::Time last_look_;
  // Both fade with age.
  double used_bytes_ = 0;
  double used_s_ = 0;

  std::uint64_t spare_ = 0;             ///< What may be written before the stop.
  std::uint64_t reserved_ = 0;          ///< For the shutdown, at the last look.
  std::optional<std::uint64_t> floor_;  ///< Once stopped: what the shutdown leaves free.
  std::uint64_t allowed_ = UINT64_MAX;

  std::size_t warned_level_ = 0;
  os::Time remind_at_;
};

}  // namespace reel::record
