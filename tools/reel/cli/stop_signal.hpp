#pragma once

#include <span>
#include <stop_token>
#include <thread>

#include <poll.h>

#include "os/clock.hpp"

// Turns SIGINT, SIGTERM and SIGHUP into one lasting request to stop. It needs no thread, so the process can still fork.

namespace reel::cli {

/// The kernel discards a signal for which PID 1, a container's first process, has no handler. This makes them end it as
/// they end any other process, until catch_stop_signals().
void die_of_stop_signals_as_init();

/// From now on, SIGHUP is no request to stop if the process has lost its terminal, as when SSH drops.
void outlive_terminal();
/// Whether such a signal has come.
[[nodiscard]] bool terminal_has_gone() noexcept;

/// Installs the handlers. Call it before creating anything that needs cleaning up. Further signals change nothing.
void catch_stop_signals();

[[nodiscard]] bool stop_requested() noexcept;

/// A descriptor that becomes readable on the request, and stays so. Do not read it.
[[nodiscard]] int stop_descriptor();

/// As poll(), but until `deadline`, however many signals come.
int poll_until(std::span<pollfd> requests, os::Time deadline);

/// False, and at once, if a stop is requested before `time`.
[[nodiscard]] bool sleep_until(os::Time time);

/// Catches the signals, and passes them on to the library, on a thread of its own.
class StopRelay {
 public:
  StopRelay();

  [[nodiscard]] std::stop_token token() const { return stop_.get_token(); }
  void request_stop() { stop_.request_stop(); }

 private:
  std::stop_source stop_;
  std::jthread thread_;
};

}  // namespace reel::cli
