#include "record/parts/closer.hpp"

#include <cassert>

#include <fmt/format.h>

#include "os/error.hpp"
#include "sqlite/sidecars.hpp"
#include "store/files/first_part.hpp"

namespace reel::record {

void warn_of_sidecars(const store::Writer& writer, const std::filesystem::path& file, const Log& log) {
  if (!writer.sidecars_remain()) return;
  log(LogLevel::warning,
      fmt::format("another program has {} open, or its long read has left too much to copy now, so the -wal and -shm "
                  "files remain; keep the three together, or make them one with `reel recover` once it has let go",
                  os::printable(file.string())));
}

Closer::Closer(const RecorderOptions& options, const RunFiles& files, Handover& handover, Log& log,
               std::function<void(const std::exception&)> failed)
    : handover_(handover),
      log_(log),
      failed_(std::move(failed)),
      name_(files.name()),
      retention_(options, files, handover, log) {}

bool Closer::wait_for_fewer_than(std::size_t parts) {
  os::Lock lock(mutex_);
  const os::Time deadline = moved_at_ + 3 * os::tick;
  for (bool in_time = true; in_time && open_.size() >= parts;) in_time = lock.wait(part_left_, deadline);
  return open_.size() < parts;
}

void Closer::close(Part part) {
  os::Lock lock(mutex_);
  if (open_.empty()) moved_at_ = os::Clock::now();
  open_.push_back(std::move(part));
  lock.unlock();
  handover_.changed.notify();
}

std::optional<bool> Closer::all_closed() const {
  const os::Lock lock(mutex_);
  return open_.empty() ? std::optional(!any_failed_) : std::nullopt;
}

bool Closer::close_next() {
  os::Lock lock(mutex_);
  assert(!open_.empty());
  Part& part = open_.front();  // Adding to the end of a deque moves no element.
  lock.unlock();
  const bool done = try_close(part);
  if (done) part.writer.reset();
  lock.lock();
  if (!done) open_.push_back(std::move(part));  // Behind the others, which nothing may hold up.
  open_.pop_front();
  if (!done) return false;
  moved_at_ = os::Clock::now();
  lock.unlock();
  part_left_.notify_all();
  handover_.changed.notify();
  return true;
}

bool Closer::try_close(Part& part) {
  try {
    const bool last_try = handover_.queue.progress().rows_abandoned;
    if (!part.removed) part.removed = retention_.plan(*part.writer, false);
    const bool locked = part.writer->note_removed(*part.removed) == store::Commit::locked ||
                        part.writer->close({.events = part.last_events}, "") == store::Commit::locked;
    locked_out_.store(locked, std::memory_order_relaxed);
    if (locked && !last_try) return false;
    if (locked) {
      throw Error(Errc::in_use,
                  fmt::format("{} has all its rows, but another connection's write lock kept it from being "
                              "closed; close that program, and run `reel recover` on it",
                              os::printable(part.file.native())));
    }
    part.file = part.writer->file();
    // Its claim has ended, so it may have been offloaded already.
    if (sqlite::is_present(part.file)) part.file = store::rename_to_first_part(part.file, name_);
  } catch (const std::exception& error) {
    failed_(error);
    const os::Lock lock(mutex_);
    any_failed_ = true;
    return true;
  }
  warn_of_sidecars(*part.writer, part.file, log_);
  log_(LogLevel::info, fmt::format("closed {}", os::printable(part.file.native())));
  retention_.closed(part.writer->file(), part.file, *part.removed);
  handover_.commands.fulfil(part.orders, part.file);
  return true;
}

}  // namespace reel::record
