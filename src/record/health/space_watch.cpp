#include "record/health/space_watch.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "os/units.hpp"

namespace reel::record {
namespace {

using namespace std::chrono_literals;

constexpr std::array<std::chrono::seconds, 5> warning_levels{30min, 10min, 2min, 30s, 10s};
/// A burst can use up the levels, so a warning is repeated after this long.
constexpr auto reminder = 10min;
/// The write rate is an average over about this long.
constexpr double memory_s = 10;
/// What arrives in this time, from one look until the subscriptions have ended, must still fit.
constexpr double stopping_s = 0.5;
/// A recorder that is behind also has messages in its queues, which it takes when it stops.
constexpr std::uint64_t queued_bytes_guess = 64 * os::mib;
/// The most that the WAL holds between checkpoints.
constexpr std::uint64_t wal_bytes_usual = 32 * os::mib;

std::uint64_t less(std::uint64_t from, std::uint64_t amount) { return from - std::min(from, amount); }

/// For the pages that any commit rewrites, the tables of a new stream, and the close.
std::uint64_t slack(std::size_t streams) { return 384 * os::kib + streams * 64 * os::kib; }

}  // namespace

SpaceWatch::SpaceWatch(std::optional<std::uint64_t> min_free_bytes, Storage storage, os::Time started,
                       std::optional<os::Duration> duration) noexcept
    : min_free_(min_free_bytes),
      has_wal_(storage == Storage::shared),
      end_(os::deadline_after(duration.value_or(os::Duration::max()), started)),
      last_look_(started) {}

std::uint64_t SpaceWatch::min_free(const store::DiskUse& disk) const noexcept {
  return disk.total_bytes > 0 ? min_free_.value_or(std::min(disk.total_bytes / 50, 256 * os::mib)) : 0;
}

std::uint64_t SpaceWatch::needed_to_start(const store::DiskUse& disk) const noexcept {
  const std::uint64_t kept = min_free(disk);
  return kept > 0 ? std::max(kept, kept + 2 * slack(0)) : 0;  // The larger, in case the sum wraps.
}

std::uint64_t SpaceWatch::room_for_file(const store::DiskUse& disk, std::size_t streams) const noexcept {
  if (disk.total_bytes == 0) return UINT64_MAX;
  const std::uint64_t room = less(disk.free_bytes, 2 * slack(streams));
  // If another program has taken the margin, messages matter more, as in a shutdown.
  const std::uint64_t spare = room > min_free(disk) ? room - min_free(disk) : room / 2;
  // The WAL holds a second copy, until it is emptied after the commit that takes it past its usual size.
  const std::uint64_t pages = has_wal_ ? std::max(spare / 2, less(spare, wal_bytes_usual * 3 / 2)) : spare;
  return pages - pages / 16;
}

double SpaceWatch::bytes_per_s() const noexcept { return used_bytes_ / std::max(used_s_, 1.0); }

std::uint64_t SpaceWatch::cost(std::uint64_t bytes, bool held_by_reader) const noexcept {
  const std::uint64_t pages = bytes + bytes / 8;
  if (!has_wal_) return pages;
  return pages + (held_by_reader ? pages : std::min(pages, wal_bytes_usual));
}

void SpaceWatch::measure(os::Time now, const Reading& reading) noexcept {
  // Behind a reader, each page of the WAL takes room now, and again when it is copied.
  const std::uint64_t used = reading.disk.held_by_reader ? 2 * less(reading.disk.wal_bytes, last_.disk.wal_bytes)
                                                         : less(reading.stored_bytes, last_.stored_bytes);
  // The wait for the first message is no part of the rate.
  const double seconds = last_.stored_bytes > 0 ? os::to_seconds(now - last_look_) : 0;
  const double kept = std::exp(-seconds / memory_s);
  used_bytes_ = used_bytes_ * kept + static_cast<double>(used);
  used_s_ = used_s_ * kept + seconds;
  reserved_ = less(reserved_, cost(less(reading.stored_bytes, last_.stored_bytes), true));
  last_ = reading;
  last_look_ = now;
}

SpaceWatch::Verdict SpaceWatch::look(os::Time now, const Reading& reading) noexcept {
  const store::DiskUse& disk = reading.disk;
  if (disk.total_bytes == 0) return {};
  measure(now, reading);
  const std::uint64_t kept = min_free(disk);
  const std::uint64_t room = less(disk.free_bytes, disk.wal_bytes + slack(reading.streams));

  const bool was_running = !floor_;
  if (was_running) {
    const std::uint64_t coming = std::max(static_cast<std::uint64_t>(bytes_per_s() * stopping_s),
                                          std::min(reading.backlog_bytes, queued_bytes_guess));
    const std::uint64_t needed = cost(reading.backlog_bytes + coming, disk.held_by_reader);
    if (kept == 0 || less(room, needed) > kept) {
      reserved_ = needed;
      spare_ = less(room, kept > 0 ? kept + needed : 0);
      return {.warning = warning(now)};
    }
    spare_ = 0;
    // If another program has taken what was reserved for the shutdown, messages matter more than the margin.
    const std::uint64_t claim = room < kept ? needed : reserved_;
    floor_ = std::min(kept, room - std::min(claim, room / 2));
  }
  // The shutdown itself stays above its floor, so another program has gone on taking space.
  if (less(disk.free_bytes, disk.wal_bytes) < *floor_) floor_ = room / 2;
  constexpr std::uint64_t unit = 8;
  allowed_ = less(room, *floor_) / cost(unit, true) * unit;
  return {.stop = was_running};
}

std::optional<os::Duration> SpaceWatch::time_left() const noexcept {
  constexpr double years_s = 1e9;
  if (used_s_ < 1 || used_bytes_ < 1) return std::nullopt;
  const std::chrono::duration<double> left(std::min(static_cast<double>(spare_) / bytes_per_s(), years_s));
  return std::chrono::duration_cast<os::Duration>(left);
}

std::optional<os::Duration> SpaceWatch::warning(os::Time now) noexcept {
  const os::Duration left = time_left().value_or(os::Duration::max());
  const auto level =
      static_cast<std::size_t>(std::ranges::count_if(warning_levels, [&](auto limit) { return left <= limit; }));
  if (level == 0 || left > end_ - now || (level <= warned_level_ && now < remind_at_)) return std::nullopt;
  warned_level_ = level;
  remind_at_ = now + reminder;
  return left;
}

}  // namespace reel::record
