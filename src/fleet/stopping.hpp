#pragma once

#include <stop_token>

#include "os/wait/sleep.hpp"
#include "reel/error.hpp"

namespace reel::fleet {

/// Throws Error(stopped) if a stop is requested.
inline void heed(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error(Errc::stopped, "stopped by a signal; run it again to go on");
}

/// Sleeps, and throws the same as soon as a stop is requested.
inline void rest_until(os::Time time, const std::stop_token& stop) {
  os::sleep_until(time, stop);
  heed(stop);
}

}  // namespace reel::fleet
