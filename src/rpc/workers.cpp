#include "rpc/workers.hpp"

#include <chrono>
#include <system_error>

#include "os/wait/thread.hpp"

namespace reel::rpc {

void Workers::finish(os::Duration patience) {
  // Destroyed outside the lock.
  std::jthread last;
  decltype(tasks_) without_a_thread;
  os::Lock lock(mutex_);
  closing_ = true;
  wake_.notify_all();
  for (const os::Time deadline = os::deadline_after(patience); !threads_.empty();) {
    if (!lock.wait(wake_, deadline) && !threads_.empty()) return;
  }
  last = std::move(retired_);
  without_a_thread.swap(tasks_);
}

void Workers::post(std::function<void()> task) {
  const os::Lock lock(mutex_);
  if (closing_) return;
  tasks_.push_back(std::move(task));
  provide_for_waiting_tasks();
}

// One thread at a time, each providing for the next: a burst of quick tasks is over before many have been started.
void Workers::provide_for_waiting_tasks() {
  if (tasks_.empty()) return;
  if (idle_ > 0) return wake_.notify_one();
  const auto self = threads_.emplace(threads_.end());
  try {
    *self = os::start_thread("reel-handler", [this, self] { work(self); });
    ++idle_;
  } catch (const std::system_error&) {
    threads_.erase(self);  // The task waits for a running thread, or for the next attempt.
  }
}

void Workers::work(Threads::iterator self) {
  std::jthread predecessor;  // Joined outside the lock.
  os::Lock lock(mutex_);
  for (;;) {
    const os::Time idle_until = os::Clock::now() + std::chrono::seconds(5);
    while (!closing_ && tasks_.empty() && lock.wait(wake_, idle_until)) {
    }
    if (tasks_.empty()) break;
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    --idle_;
    provide_for_waiting_tasks();
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
    ++idle_;
  }
  --idle_;
  predecessor = std::exchange(retired_, std::move(*self));
  threads_.erase(self);
  if (closing_) wake_.notify_all();
}

}  // namespace reel::rpc
