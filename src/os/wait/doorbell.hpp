#pragma once

#include <atomic>
#include <cstdint>

#include "os/wait/futex.hpp"

namespace reel::os {

/// Lets one sleeper wait for work from many ringers, in any processes, at no system call while it is awake.
/// All zero bytes are a valid doorbell.
///
///   sleeper:  token = arm();  if (has work) disarm();  else sleep(token);
///   ringer:   publish work;   ring();
///
/// A ringer killed inside ring() can leave the sleeper asleep, so sleepers wake on every tick.
template <class M>
class BasicDoorbell {
 public:
  [[nodiscard]] std::uint32_t arm() noexcept {
    const std::uint32_t token = word_.fetch_or(armed, std::memory_order_relaxed) | armed;
    // Pairs with the fence in ring(): either the ringer sees `armed`, or the sleeper's next look sees the work.
    M::fence(std::memory_order_seq_cst);
    return token;
  }

  /// Relaxed: a ringer that misses it only makes a needless system call.
  void disarm() noexcept { word_.fetch_and(~armed, std::memory_order_relaxed); }

  void sleep(std::uint32_t token, Time deadline) const noexcept { M::wait(word_, token, deadline); }

  void ring() noexcept {
    M::fence(std::memory_order_seq_cst);  // Pairs with the fence in arm().
    // Relaxed: the word carries no data. A sleeper that wakes and sees no work arms again, which fences.
    std::uint32_t seen = word_.load(std::memory_order_relaxed);
    if ((seen & armed) == 0) return;
    // Adding one clears `armed` and counts a ring. If the word changed, the sleeper is up or another ringer wakes it.
    if (word_.compare_exchange_strong(seen, seen + 1, std::memory_order_relaxed)) M::wake(word_);
  }

  /// Counts a ring and wakes whoever waits on the word, armed or not.
  void kick() noexcept {
    word_.fetch_add(2, std::memory_order_release);  // Pairs with the acquire of a thread that watches the word.
    M::wake(word_);
  }

  [[nodiscard]] const auto& word() const noexcept { return word_; }
  /// How often the bell had rung when its word had this value.
  [[nodiscard]] static std::uint32_t rings(std::uint32_t word) noexcept { return word >> 1U; }

 private:
  static constexpr std::uint32_t armed = 1;
  typename M::template Atomic<std::uint32_t> word_{0};
};

using Doorbell = BasicDoorbell<Machine>;

}  // namespace reel::os
