#pragma once

#include <atomic>
#include <cstdint>

#include "os/clock.hpp"

namespace reel::os {

using FutexWord = std::atomic<std::uint32_t>;
static_assert(FutexWord::is_always_lock_free && std::atomic<std::uint64_t>::is_always_lock_free,
              "atomics with a hidden lock do not work across processes");

/// Sleeps while `word`, which may be in shared memory, is `expected`. Returns early on a wake, a signal or `deadline`.
void futex_wait(const FutexWord& word, std::uint32_t expected, Time deadline) noexcept;
/// Wakes all who sleep on `word`.
void futex_wake(const FutexWord& word) noexcept;

/// What the lock-free protocols are written against. The model checker supplies its own.
struct Machine {
  template <class T>
  using Atomic = std::atomic<T>;
  static void fence(std::memory_order order) noexcept { std::atomic_thread_fence(order); }
  static void wait(const FutexWord& word, std::uint32_t expected, Time deadline) noexcept {
    futex_wait(word, expected, deadline);
  }
  static void wake(const FutexWord& word) noexcept { futex_wake(word); }
};

/// Tells the core that this is a spin loop.
inline void relax() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace reel::os
