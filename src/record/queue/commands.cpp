#include "record/queue/commands.hpp"

#include <algorithm>
#include <utility>

namespace reel::record {
namespace {

constexpr std::size_t orders_max = 4096;

}  // namespace

os::Time Commands::moment_of(os::Time given) const {
  if (queue_.sealed_ || (state_.stopping() && given >= state_.stopped_at())) {
    throw Error(Errc::stopped, "the recorder is stopping or has stopped; start another");
  }
  if (queue_.sequencer_.orders() >= orders_max) {
    throw Error(Errc::busy, "thousands of marks or orders are waiting for the disk; wait until it has caught up");
  }
  return queue_.sequencer_.moment_of(std::max(given, queue_.started()), os::Clock::now());
}

bool Commands::give(RunEvent& event, os::Time given) {
  os::Lock lock(queue_.mutex_);
  const os::Time moment = moment_of(given);
  event.ts = wall_time_of(moment, os::Clock::now());
  if (!queue_.sequencer_.give(event, moment)) return false;
  queue_.follow_orders();
  lock.unlock();
  ordered_.notify();
  return true;
}

std::shared_ptr<PartOrder> Commands::give(PartOrder order) {
  auto shared = std::make_shared<PartOrder>(std::move(order));
  os::Lock lock(queue_.mutex_);
  shared->time = moment_of(shared->time);
  queue_.sequencer_.give(shared);
  queue_.follow_orders();
  lock.unlock();
  ordered_.notify();
  return shared;
}

std::optional<std::filesystem::path> Commands::result_of(const PartOrder& order) const {
  const os::Lock lock(queue_.mutex_);
  return order.file;
}

bool Commands::note(RunEvent event) {
  event.ts = os::wall_now();
  const os::Lock lock(queue_.mutex_);
  if (queue_.sequencer_.orders() >= orders_max) return false;
  queue_.sequencer_.note(std::move(event));
  queue_.wake_writer();
  return true;
}

void Commands::await_sources() {
  const os::Lock lock(queue_.mutex_);
  queue_.sequencer_.await_sources();
}

void Commands::heard_until(os::Time time) {
  os::Lock lock(queue_.mutex_);
  if (!queue_.held_.empty() && !queue_.sealed_ && queue_.sequencer_.reaches_snapshot(time)) queue_.give_up_held();
  queue_.sequencer_.heard_until(time);
  queue_.follow_orders();
  lock.unlock();
  changed_.notify();
}

bool Commands::lets_pass(os::Time published) {
  const os::Lock lock(queue_.mutex_);
  return queue_.sequencer_.lets_pass(published);
}

Orders Commands::take_due() {
  const os::Lock lock(queue_.mutex_);
  return queue_.sequencer_.take_due();
}

os::Time Commands::next_part() const {
  const os::Lock lock(queue_.mutex_);
  return queue_.sequencer_.next_part();
}

void Commands::fulfil(const PartOrders& orders, const std::filesystem::path& file) {
  os::Lock lock(queue_.mutex_);
  for (const auto& order : orders) order->file = file;
  lock.unlock();
  changed_.notify();
}

}  // namespace reel::record
