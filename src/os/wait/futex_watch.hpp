#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "os/wait/doorbell.hpp"

namespace reel::os {

enum class WaitPath { uring, threads };

[[nodiscard]] std::string_view to_string(WaitPath path) noexcept;

/// Why io_uring cannot wait on a futex here, as a clause; empty if it can.
[[nodiscard]] const std::string& uring_obstacle();

/// The path that REEL_IO forces, else io_uring if a probe finds that it can wait on a futex here.
/// Throws Error if REEL_IO is misspelt or forces what cannot work.
[[nodiscard]] WaitPath wait_path();

/// Turns a doorbell into a descriptor that an event loop can await. Use from one thread at a time; on the io_uring
/// path, always from the thread that awaits the descriptor, because the kernel delivers the wake through that thread.
class FutexWatch {
 public:
  static std::unique_ptr<FutexWatch> make(WaitPath path);
  virtual ~FutexWatch() = default;

  [[nodiscard]] virtual int fd() const noexcept = 0;

  /// Arms `bell`, and returns false if `has_work()` then shows that there is no need to wait. Otherwise fd() becomes
  /// readable when the bell rings, and within a tick in any case. Keeps `bell`, and whatever keeps it mapped.
  template <class HasWork>
  [[nodiscard]] bool prepare(const std::shared_ptr<Doorbell>& bell, HasWork has_work) {
    if (bell != bell_) aim(bell);
    reset();
    const std::uint32_t token = bell_->arm();
    if (has_work()) return false;  // It stays armed, because other threads may be asleep on it.
    watch(token);
    return true;
  }

 protected:
  std::shared_ptr<Doorbell> bell_;

 private:
  /// Replaces `bell_`.
  virtual void aim(const std::shared_ptr<Doorbell>& bell) = 0;
  /// Forgets earlier wakes.
  virtual void reset() = 0;
  virtual void watch(std::uint32_t token) = 0;
};

}  // namespace reel::os
