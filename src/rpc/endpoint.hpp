#pragma once

#include <algorithm>
#include <exception>
#include <memory>
#include <optional>

#include "os/wait/doorbell.hpp"

namespace reel::rpc {

/// A client or a server as its event loop sees it. None of this waits.
class Endpoint {
 public:
  struct Rest {
    std::shared_ptr<os::Doorbell> bell;
    os::Time deadline;  ///< The earliest of any call.
    bool busy;          ///< It has just posted something, such as a handler, that should run before the loop rests.
  };

  virtual ~Endpoint() = default;

  /// Does all that can be done now, and says what to wait for; nothing once the loop is no longer needed.
  /// The loop must come back within a tick.
  [[nodiscard]] virtual std::optional<Rest> pump() = 0;
  /// Whether pump() has something to do, deadlines and ticks aside.
  [[nodiscard]] virtual bool has_work() = 0;
  /// The loop has ended before pump() let it: with `error`, or with none because its context is being destroyed.
  virtual void deserted(const std::exception_ptr& error) = 0;
};

/// Whether `ready()` turned true within `duration` of spinning. It ends by `deadline`, and within a tick.
template <class Ready>
bool spin(os::Duration duration, os::Time deadline, Ready ready) {
  if (duration <= os::Duration::zero()) return false;
  const os::Time until = std::min(deadline, os::Clock::now() + std::min<os::Duration>(duration, os::tick));
  for (; os::Clock::now() < until; os::relax()) {
    if (ready()) return true;
  }
  return false;
}

/// One turn of the loop, for a thread that may sleep, which spares the wake through an event loop. It takes a tick at
/// most. False once the loop is no longer needed, or has failed.
inline bool turn(Endpoint& endpoint, os::Duration spin_time) try {
  const std::optional<Endpoint::Rest> rest = endpoint.pump();
  if (!rest) return false;
  const auto has_work = [&endpoint] { return endpoint.has_work(); };
  if (rest->busy || spin(spin_time, rest->deadline, has_work)) return true;
  const std::uint32_t token = rest->bell->arm();
  if (!has_work()) rest->bell->sleep(token, std::min(rest->deadline, os::Clock::now() + os::tick));
  return true;
} catch (...) {
  endpoint.deserted(std::current_exception());
  return false;
}

}  // namespace reel::rpc
