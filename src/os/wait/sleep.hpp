#pragma once

#include <stop_token>

#include "os/wait/mutex.hpp"

namespace reel::os {

/// False, and at once, if a stop is requested before `time`.
inline bool sleep_until(Time time, const std::stop_token& stop) {
  Mutex mutex;
  Lock lock(mutex);
  std::condition_variable_any().wait_until(lock, stop, time, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace reel::os
