#pragma once

#include <atomic>
#include <cstdint>

#include "os/clock.hpp"

namespace reel::record {

/// How often and when a stream has been heard. Thread-safe.
class Pulse {
 public:
  struct Reading {
    std::uint64_t count = 0;
    os::Time first;  ///< Both only if there is a count.
    os::Time last;
    bool latched = false;
    std::uint64_t publisher = 0;  ///< Of the last, if known.
  };

  /// For `count` messages, which may also be lost ones.
  void beat(os::Time time, bool latched, std::uint64_t publisher = 0, std::uint64_t count = 1) noexcept {
    // Relaxed: the count orders them, and where two threads race, either's time will do.
    if (count_.load(std::memory_order_relaxed) == 0) first_.store(time, std::memory_order_relaxed);
    last_.store(time, std::memory_order_relaxed);
    latched_.store(latched, std::memory_order_relaxed);
    publisher_.store(publisher, std::memory_order_relaxed);
    count_.fetch_add(count, std::memory_order_release);  // Pairs with read().
  }

  [[nodiscard]] Reading read() const noexcept {
    return {count_.load(std::memory_order_acquire), first_.load(std::memory_order_relaxed),
            last_.load(std::memory_order_relaxed), latched_.load(std::memory_order_relaxed),
            publisher_.load(std::memory_order_relaxed)};
  }

 private:
  std::atomic<std::uint64_t> count_{0};
  std::atomic<os::Time> first_;
  std::atomic<os::Time> last_;
  std::atomic<bool> latched_{false};
  std::atomic<std::uint64_t> publisher_{0};
};

}  // namespace reel::record
