#pragma once

#include <atomic>
#include <bit>
#include <cassert>
#include <cstdint>
#include <optional>

#include "os/wait/futex.hpp"

namespace reel::shm {

/// A view of a FIFO of 32-bit values in shared memory. A cell holds a value and, as its generation tag, the position it
/// was written for, so one store publishes it whole and neither side shares a cursor. Zeroed cells are an empty ring.
///
/// It has no notion of full. Rings come in pairs, and the writer of the first sends only while fewer than `capacity` of
/// its values have yet to come back through the second; that bounds both.
template <class M>
class BasicRing {
 public:
  using Cell = typename M::template Atomic<std::uint64_t>;

  BasicRing() = default;
  BasicRing(Cell* cells, std::uint32_t capacity) noexcept : cells_(cells), mask_(capacity - 1) {
    assert(std::has_single_bit(capacity));
  }

  void put(std::uint32_t position, std::uint32_t value) const noexcept {
    // Pairs with get(): hands over the slot that `value` names, after all that this side did with it.
    cells_[position & mask_].store(std::uint64_t{position + 1} << 32U | value, std::memory_order_release);
  }

  [[nodiscard]] std::optional<std::uint32_t> get(std::uint32_t position) const noexcept {
    const std::uint64_t cell = cells_[position & mask_].load(std::memory_order_acquire);  // Pairs with put().
    if (cell >> 32U != position + 1) return std::nullopt;
    return static_cast<std::uint32_t>(cell);
  }

 private:
  Cell* cells_ = nullptr;
  std::uint32_t mask_ = 0;
};

/// A view of one cell that holds only the newest value.
template <class M>
class BasicMailbox {
 public:
  using Cell = typename BasicRing<M>::Cell;

  BasicMailbox() = default;
  explicit BasicMailbox(Cell* cell) noexcept : cell_(cell) {}

  /// True if it replaced a value that the reader had not taken, and now never will.
  [[nodiscard]] bool put(std::uint32_t value) const noexcept {
    assert(value != 0);
    // Release pairs with take(), and hands over the slot. Acquire pairs with take() too: what the reader gave back
    // before it took the last value is then visible, so its queue does not look full.
    return cell_->exchange(value, std::memory_order_acq_rel) != 0;
  }

  /// Relaxed: only the reader empties the cell, so a value seen here is still there for take().
  [[nodiscard]] bool empty() const noexcept { return cell_->load(std::memory_order_relaxed) == 0; }

  [[nodiscard]] std::uint32_t take() const noexcept {
    return static_cast<std::uint32_t>(cell_->exchange(0, std::memory_order_acq_rel));  // Pairs with put(), both ways.
  }

 private:
  Cell* cell_ = nullptr;
};

using Ring = BasicRing<os::Machine>;
using Mailbox = BasicMailbox<os::Machine>;

}  // namespace reel::shm
