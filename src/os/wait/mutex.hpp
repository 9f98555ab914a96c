#pragma once

// std::mutex with Clang's thread-safety annotations, which libstdc++ lacks. tools/lint checks them.

#include <condition_variable>
#include <mutex>

#include "os/clock.hpp"

#ifdef __clang__
#define REEL_LOCKING(attribute) __attribute__((attribute))
#else
#define REEL_LOCKING(attribute)
#endif
/// After a member that may only be used under `mutex`.
#define REEL_GUARDED_BY(mutex) REEL_LOCKING(guarded_by(mutex))
/// After a function, or a lambda's parameters, whose caller holds `mutex`.
#define REEL_REQUIRES(mutex) REEL_LOCKING(requires_capability(mutex))

namespace reel::os {

class REEL_LOCKING(capability("mutex")) Mutex {
 public:
  void lock() REEL_LOCKING(acquire_capability()) { mutex_.lock(); }
  void unlock() REEL_LOCKING(release_capability()) { mutex_.unlock(); }
  [[nodiscard]] bool try_lock() REEL_LOCKING(try_acquire_capability(true)) { return mutex_.try_lock(); }

 private:
  friend class Lock;
  std::mutex mutex_;
};

class REEL_LOCKING(scoped_lockable) Lock {
 public:
  explicit Lock(Mutex& mutex) REEL_LOCKING(acquire_capability(mutex)) : lock_(mutex.mutex_) {}
  Lock(Mutex& mutex, std::adopt_lock_t held) REEL_REQUIRES(mutex) : lock_(mutex.mutex_, held) {}
  ~Lock() REEL_LOCKING(release_capability()) = default;

  void lock() REEL_LOCKING(acquire_capability()) { lock_.lock(); }
  void unlock() REEL_LOCKING(release_capability()) { lock_.unlock(); }
  /// Sleeps without the mutex until `condition` is notified. False once `deadline` has passed. Call it in a loop: the
  /// analysis cannot follow a predicate, and a wake may be spurious.
  bool wait(std::condition_variable& condition, Time deadline = Time::max()) {
    if (deadline != Time::max()) return condition.wait_until(lock_, deadline) == std::cv_status::no_timeout;
    condition.wait(lock_);
    return true;
  }

 private:
  std::unique_lock<std::mutex> lock_;
};

}  // namespace reel::os
