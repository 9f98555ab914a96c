#include "record/queue/status_board.hpp"

#include <algorithm>
#include <utility>

namespace reel::record {

os::Time StatusBoard::committed(std::size_t entries, const Report& report) {
  const os::Time now = os::Clock::now();
  os::Time oldest = os::Time::max();
  Charge charge;  // Taken from the entries, since an encoder's task may yet hold on to one.
  os::Lock lock(mutex_);
  std::vector<std::shared_ptr<Entry>> done = queue_.pop(entries);
  for (const auto& entry : done) {
    charge += std::move(entry->charge);
    if (!entry->is_numbered()) continue;
    latency_.add(now - entry->published);
    oldest = std::min(oldest, entry->published);
  }
  oldest_unsynced_ = std::min(oldest_unsynced_, oldest);
  if (!ended_) shown_.report = report;
  lock.unlock();
  done.clear();
  charge = {};
  changed_.notify();
  return std::max(oldest, queue_.started());
}

os::Duration StatusBoard::synced() {
  os::Lock lock(mutex_);
  queue_.mark_durable();
  const os::Duration lag = lag_since(std::exchange(oldest_unsynced_, os::Time::max()));
  sync_lag_max_ = std::max(sync_lag_max_, lag);
  if (!ended_) shown_.report.sync_lag_max_s = std::max(shown_.report.sync_lag_max_s, os::to_seconds(lag));
  lock.unlock();
  changed_.notify();
  return lag;
}

std::vector<std::shared_ptr<Entry>> StatusBoard::hold_back(std::size_t entries) {
  os::Lock lock(mutex_);
  std::vector<std::shared_ptr<Entry>> taken = queue_.pop(entries);
  for (const auto& entry : taken) shown_.held_bytes += entry->charge.bytes();
  queue_.mark_durable();
  lock.unlock();
  changed_.notify();
  return taken;
}

void StatusBoard::let_go(Charge charge, os::Time oldest) {
  const std::size_t bytes = charge.bytes();
  os::Lock lock(mutex_);
  shown_.held_bytes -= bytes;
  oldest_held_back_ = oldest;
  charge = {};
  lock.unlock();
  if (bytes > 0) changed_.notify();
}

void StatusBoard::show(const Report& report) {
  const os::Lock lock(mutex_);
  if (!ended_) shown_.report = report;
}

void StatusBoard::show_file(const std::filesystem::path& file) {
  const os::Lock lock(mutex_);
  shown_.file = file;
}

void StatusBoard::show_disk(std::uint64_t free_bytes, std::optional<os::Duration> time_left) {
  const os::Lock lock(mutex_);
  shown_.disk_free_bytes = free_bytes;
  shown_.disk_time_left = time_left;
}

void StatusBoard::end_synced(const Report& report) {
  const os::Lock lock(mutex_);
  queue_.mark_durable();
  shown_.report = report;
  ended_ = true;
}

void StatusBoard::end_failed(const std::optional<Report>& report, const Error& failure) {
  const os::Lock lock(mutex_);
  Report& last = shown_.report;
  if (report) last = *report;
  if (last.state == State::recording) queue_.unrecorded().add_to(last);
  last.state = State::failed;
  last.sync_lag_max_s = std::max(last.sync_lag_max_s, worst_lag_s());
  last.error = failure.what();
  // What was never synced may or may not be there, and the write of a writer that gave no report may yet succeed.
  const CommitQueue::Progress progress = queue_.progress();
  last.loss_exact &= progress.durable == progress.committed && report.has_value();
  ended_ = true;
}

RecorderStatus StatusBoard::status() const {
  const os::Lock lock(mutex_);
  const CommitQueue::Progress progress = queue_.progress();
  RecorderStatus status = shown_;
  queue_.add_unwritten(status.report, !ended_);
  status.accepted = progress.accepted + progress.parked;
  status.backlog_bytes = queue_.budget().used() - status.held_bytes;
  status.commit_latency_p99 = latency_.quantile(0.99);
  status.held_time = lag_since(oldest_held_back_);
  if (ended_) return status;
  status.commit_lag = lag_since(progress.oldest);
  status.sync_lag = lag_since(std::min(oldest_unsynced_, progress.oldest));
  return status;
}

os::Duration StatusBoard::lag_since(os::Time published) const {
  const os::Time now = os::Clock::now();
  return now - std::clamp(published, queue_.started(), now);
}

double StatusBoard::worst_lag_s() const {
  return os::to_seconds(std::max(sync_lag_max_, lag_since(std::min(oldest_unsynced_, queue_.progress().oldest))));
}

double StatusBoard::sync_lag_max_s() const {
  const os::Lock lock(mutex_);
  return worst_lag_s();
}

std::size_t StatusBoard::held_back_bytes() const {
  const os::Lock lock(mutex_);
  return shown_.held_bytes;
}

std::uint64_t StatusBoard::stored_bytes() const {
  const os::Lock lock(mutex_);
  std::uint64_t bytes = 0;
  for (const StreamReport& stream : shown_.report.streams) bytes += stream.bytes;
  return bytes;
}

}  // namespace reel::record
