#include "record/queue/run_state.hpp"

#include <utility>

#include <fmt/format.h>

namespace reel::record {

void RunState::stop() noexcept {
  if (stopping()) return;
  stopped_at_.store(os::Clock::now());
  gate_.close();
  changed_.notify();
}

void RunState::fail(const Error& error) {
  const os::Lock lock(mutex_);
  if (!failure_ && !finished_) failure_ = error;
}

std::optional<Error> RunState::failure() const {
  const os::Lock lock(mutex_);
  return failure_;
}

void RunState::finish(const std::optional<Report>& report, bool synced, const std::optional<Error>& cut_short) {
  os::Lock lock(mutex_);
  if (std::exchange(finished_, true)) return;
  // A deadline that passed while the file was being closed as complete has cost nothing.
  if (!failure_ || (synced && report.value().state == State::closed)) failure_ = cut_short;
  synced ? board_.end_synced(report.value()) : board_.end_failed(report, failure_.value());
  lock.unlock();
  changed_.notify();
}

bool RunState::finished() const {
  const os::Lock lock(mutex_);
  return finished_;
}

std::optional<Error> RunState::shortfall() const {
  if (std::optional<Error> first = failure()) return first;
  const Report report = board_.status().report;
  if (report.causes.empty()) return std::nullopt;
  std::string causes;
  for (const auto& [cause, count] : report.causes) {
    causes +=
        fmt::format("{}{} {}", causes.empty() ? "" : ", ", cause, count > 0 ? std::to_string(count) : "uncounted");
  }
  return Error(
      Errc::messages_lost,
      fmt::format("the recording is incomplete: {}{} messages lost and {} set aside ({}); `reel info` shows where",
                  report.loss_exact ? "" : "at least ", report.lost, report.set_aside, causes));
}

}  // namespace reel::record
