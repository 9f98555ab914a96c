#pragma once

#include <atomic>
#include <cstdint>

namespace reel::shm {

/// Whether a slot's memory may be taken by a program that needs it. Zero is a slot that its publisher keeps.
///
///   kept ─loosen()─► loose ─take()─► taken ─set_emptied()─► emptied ─restore()─► loose ─keep()─► kept
///
/// A recorder pins a slot for as long as it looks at it. All changes are to this one word, so of a pin and a taking, or
/// a keeping and a taking, exactly one comes first. It lies outside the slot, so that it outlasts the slot's memory.
class SlotState {
 public:
  /// Which slots a taker will have.
  enum class Reach {
    spare,   ///< Loose ones that hold nothing unread.
    queued,  ///< All loose ones.
    all,     ///< Kept ones too, since the publisher is gone and only recorders read on.
  };

  // For the publisher.

  /// A kept slot is about to get a new message. Relaxed: published by the ring.
  void renew() noexcept { word_.store(0, std::memory_order_relaxed); }
  /// Only recorders hold it now. Pairs with take(): all that was done with the slot comes before its emptying.
  void loosen() noexcept { word_.fetch_or(loose, std::memory_order_release); }
  /// Nobody holds it now, so a pin is a dead recorder's. Pairs with take(), like loosen().
  void vacate() noexcept {
    std::uint32_t seen = word_.load(std::memory_order_relaxed);
    while (seen != vacant && (seen & taken) == 0 &&
           !word_.compare_exchange_weak(seen, vacant, std::memory_order_release, std::memory_order_relaxed)) {
    }
  }
  /// False if a vacant slot has been taken. Relaxed: whoever did not take it has not touched it.
  [[nodiscard]] bool keep() noexcept {
    std::uint32_t expected = vacant;
    return word_.compare_exchange_strong(expected, 0, std::memory_order_relaxed);
  }
  /// Pairs with set_emptied(): the taker will not free the memory that is reserved after this.
  [[nodiscard]] bool is_emptied() const noexcept { return (word_.load(std::memory_order_acquire) & emptied) != 0; }
  /// It has memory, and is vacant. Pairs with take(), which must not free the memory before it is reserved.
  void restore() noexcept { word_.store(vacant, std::memory_order_release); }
  /// It has freed a kept slot's memory itself, for good. Relaxed: this only spares a taker the attempt.
  void give_up() noexcept { word_.store(taken | emptied, std::memory_order_relaxed); }

  // For a recorder.

  /// False if the message is gone. Pairs with unpin(), to keep the reading between the two.
  [[nodiscard]] bool pin() noexcept { return (word_.fetch_add(1, std::memory_order_acquire) & taken) == 0; }
  /// After a pin() that succeeded. Pairs with take().
  void unpin() noexcept { word_.fetch_sub(1, std::memory_order_release); }
  /// The same, once the message has been used.
  void unpin_as_read() noexcept { word_.fetch_add(one_read - 1, std::memory_order_release); }

  // For a taker, of whom a file has one at a time.

  /// Relaxed: only a forecast.
  [[nodiscard]] bool within(Reach reach) const noexcept { return within(word_.load(std::memory_order_relaxed), reach); }
  /// If true, free the slot's memory and then call set_emptied(). Pairs with each release above.
  [[nodiscard]] bool take(Reach reach) noexcept {
    std::uint32_t seen = word_.load(std::memory_order_relaxed);
    while (within(seen, reach)) {
      if (word_.compare_exchange_weak(seen, seen | taken, std::memory_order_acquire, std::memory_order_relaxed))
        return true;
    }
    return false;
  }
  void set_emptied() noexcept { word_.fetch_or(emptied, std::memory_order_release); }  // Pairs with is_emptied().

 private:
  static constexpr std::uint32_t one_read = 1U << 12U;  ///< Below it the pins are counted, and from it the readings.
  static constexpr std::uint32_t loose = 1U << 29U;
  static constexpr std::uint32_t taken = 1U << 30U;
  static constexpr std::uint32_t emptied = 1U << 31U;
  static constexpr std::uint32_t vacant = loose | one_read;

  static bool within(std::uint32_t word, Reach reach) noexcept {
    if ((word & taken) != 0) return (word & emptied) == 0;  // Its taker died halfway.
    if (word % one_read != 0) return false;
    return reach == Reach::all || ((word & loose) != 0 && (reach == Reach::queued || word % loose != 0));
  }

  std::atomic<std::uint32_t> word_{0};
};

}  // namespace reel::shm
