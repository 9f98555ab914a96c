#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <thread>

#include "os/clock.hpp"
#include "os/wait/mutex.hpp"

namespace reel::rpc {

/// Threads for blocking handlers. A fixed pool would deadlock once all its threads waited for nested calls, so this one
/// grows while a task would otherwise wait, and shrinks when idle. Thread-safe.
class Workers {
 public:
  ~Workers() { finish(); }

  /// `task` must not throw. After finish() it is destroyed without having run.
  void post(std::function<void()> task);
  /// Waits for every task and thread, for at most `patience`.
  void finish(os::Duration patience = os::Duration::max());

 private:
  using Threads = std::list<std::jthread>;

  void provide_for_waiting_tasks() REEL_REQUIRES(mutex_);
  void work(Threads::iterator self);

  os::Mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> tasks_ REEL_GUARDED_BY(mutex_);
  Threads threads_ REEL_GUARDED_BY(mutex_);
  std::jthread retired_ REEL_GUARDED_BY(mutex_);  ///< The last thread to end, which the next one joins.
  std::size_t idle_ REEL_GUARDED_BY(mutex_) = 0;  ///< Threads that will look at `tasks_` before they do anything else.
  bool closing_ REEL_GUARDED_BY(mutex_) = false;
};

}  // namespace reel::rpc
