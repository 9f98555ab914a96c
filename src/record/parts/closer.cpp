#include "record/parts/closer.hpp"

#include <fmt/format.h>

#include "os/error.hpp"
#include "os/wait/thread.hpp"
#include "store/files/first_part.hpp"

namespace reel::record {

void warn_of_sidecars(const store::Writer& writer, const std::filesystem::path& file, const Log& log) {
  if (!writer.sidecars_remain()) return;
  log(LogLevel::warning,
      fmt::format("another program has {} open, or its long read has left too much to copy now, so the -wal and -shm "
                  "files remain; keep the three together, or make them one with `reel recover` once it has let go",
                  os::printable(file.string())));
}

Closer::Closer(const RecorderOptions& options, const Series& series, Handover& handover, Log& log,
               std::function<void(const std::exception&)> failed)
    : handover_(handover),
      log_(log),
      failed_(std::move(failed)),
      name_(series.name()),
      keeps_(options.keep_bytes.has_value()),
      retention_(options, series, handover, log) {}

Closer::~Closer() { std::ignore = finish(); }

bool Closer::wait_for_room() {
  std::unique_lock lock(mutex_);
  return changed_.wait_until(lock, moved_at_ + 3 * os::tick, [this] { return open_ < parts_max; });
}

void Closer::close(Part part) {
  {
    const std::lock_guard lock(mutex_);
    if (open_++ == 0) moved_at_ = os::Clock::now();
    waiting_.push_back(std::move(part));
  }
  changed_.notify_all();
  if (!thread_.joinable()) thread_ = os::start_thread("reel-closer", [this] { run(); });
}

store::PartNumbers Closer::plan_last(const store::Writer& writer) {
  if (keeps_) {
    // Only a closed part can be deleted, but one that is stuck must not hold up the last.
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, moved_at_ + 3 * os::tick, [this] { return open_ == 0; });
  }
  return retention_.plan(writer, true);
}

bool Closer::finish() {
  {
    const std::lock_guard lock(mutex_);
    finishing_ = true;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
  return all_closed_;
}

void Closer::run() {
  for (std::unique_lock lock(mutex_);;) {
    changed_.wait(lock, [this] { return finishing_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    Part part = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    const bool done = try_close(part);
    done ? part.writer.reset() : std::this_thread::sleep_for(Cadence::lock_retry);
    lock.lock();
    if (!done) {
      waiting_.push_back(std::move(part));  // Behind the others, which nothing may hold up.
      continue;
    }
    --open_;
    moved_at_ = os::Clock::now();
    changed_.notify_all();
  }
}

bool Closer::try_close(Part& part) {
  const std::string name = os::printable(part.file.native());
  try {
    const bool last_try = handover_.progress().rows_abandoned;
    if (!part.removed) part.removed = retention_.plan(*part.writer, false);
    const bool locked = part.writer->note_removed(*part.removed) == store::Commit::locked ||
                        part.writer->close({.events = part.last_events}, "") == store::Commit::locked;
    locked_out_.store(locked, std::memory_order_relaxed);
    if (locked && !last_try) return false;
    if (locked) {
      throw Error(Errc::in_use,
                  fmt::format("{} has all its rows, but another connection's write lock kept it from being "
                              "closed; close that program, and run `reel recover` on it",
                              name));
    }
    part.file = store::rename_to_first_part(part.writer->file(), name_);
  } catch (const std::exception& error) {
    all_closed_ = false;
    failed_(error);
    return true;
  }
  warn_of_sidecars(*part.writer, part.file, log_);
  log_(LogLevel::info, fmt::format("closed {}", os::printable(part.file.native())));
  retention_.closed(part.writer->file(), part.file, *part.removed);
  handover_.fulfil(part.orders, part.file);
  return true;
}

}  // namespace reel::record
