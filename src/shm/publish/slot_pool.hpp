#pragma once

#include <cassert>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "shm/files/topic_file.hpp"

namespace reel::shm {

/// The publisher's private account of its file's memory. No count is shared, so no death can leak one.
/// It keeps exactly as many slots as were promised to the publisher's loans and to its lanes together. The others are
/// loose, as are those that only recorders hold: another program may take their memory (see SlotState).
class SlotPool {
 public:
  struct Slot {
    SlotHeader* header;
    SlotState* state;
    std::uint32_t block;
    std::uint32_t holders = 0;
    std::uint32_t recorders = 0;  ///< Holders that yield, which `holders` does not count.
  };

  /// The size of a file that starts with `slots` slots.
  static std::uint64_t initial_bytes(std::uint64_t message_bytes_max, std::uint32_t slots);
  /// `file` was created with initial_bytes(), and outlives the pool.
  SlotPool(TopicFile& file, std::uint32_t slots);

  /// Sets aside `count` slots for a lane. False if memory is short.
  [[nodiscard]] bool promise(std::uint32_t count);
  /// Sets aside one that is loose and still has its memory, if there is one. No system call.
  [[nodiscard]] bool promise_loose() noexcept;
  /// Gets memory for `count` more loose slots. False if it is short.
  [[nodiscard]] bool stock(std::uint32_t count);
  /// The block of zeroed cells for a lane of `depth`. Nothing if memory is short.
  [[nodiscard]] std::optional<std::uint32_t> take_cells(std::uint32_t depth);
  /// These undo a promise and take_cells(). The memory stays with the pool, for the next lane.
  void withdraw(std::uint32_t count) noexcept;
  void return_cells(std::uint32_t depth, std::uint32_t block) { spare_cells_.emplace(LaneCells::bytes(depth), block); }
  /// The memory that optional growth may still take. It makes a system call.
  [[nodiscard]] std::uint64_t spare_bytes() const { return os::spare_space(file_.segment().fd()); }
  [[nodiscard]] std::uint64_t free_bytes() const { return os::free_space(file_.segment().fd()); }
  [[nodiscard]] std::uint64_t bytes_per_slot() const noexcept { return slot_bytes_; }
  /// The deepest lane that would take at most `bytes` of new memory.
  [[nodiscard]] std::uint64_t depth_within(std::uint64_t bytes) const;
  /// Gives the free slots' memory back, after which the pool must lend no more.
  void discard_free() noexcept;

  /// A free slot, with one holder. The most recently freed comes first, because it is still in the cache.
  [[nodiscard]] std::uint32_t acquire() noexcept {
    assert(!free_.empty());
    const std::uint32_t index = free_.back();
    free_.pop_back();
    slots_[index].holders = 1;
    slots_[index].state->renew();
    return index;
  }
  void hold(std::uint32_t index) noexcept { ++slots_[index].holders; }
  void release(std::uint32_t index) noexcept {
    Slot& slot = slots_[index];
    assert(slot.holders > 0);
    if (--slot.holders > 0) return;
    if (slot.recorders == 0) return free_.push_back(index);
    slot.state->loosen();
    withdraw(slot.recorders - 1);  // The slot that was promised to the first takes this one's place.
  }
  /// Like hold(), and it uses up one promise, which ends by itself.
  void hold_for_recorder(std::uint32_t index) noexcept { ++slots_[index].recorders; }
  void release_for_recorder(std::uint32_t index) noexcept;

  [[nodiscard]] const Slot& operator[](std::uint32_t index) const noexcept { return slots_[index]; }
  [[nodiscard]] std::uint32_t size() const noexcept { return static_cast<std::uint32_t>(slots_.size()); }

 private:
  [[nodiscard]] bool reserve_until(std::uint64_t end);
  void add_shelf(std::uint32_t count);
  void vacate(std::uint32_t index) noexcept;

  TopicFile& file_;
  std::uint64_t slot_bytes_;
  std::uint64_t end_ = sizeof(TopicHeader);
  std::uint32_t newest_shelf_ = 0;
  std::vector<Slot> slots_;
  // Each slot that nobody holds is in one of these.
  std::vector<std::uint32_t> free_;  ///< Kept.
  std::vector<std::uint32_t> loose_;
  std::vector<std::uint32_t> taken_;                         ///< Found to have lost their memory.
  std::multimap<std::uint64_t, std::uint32_t> spare_cells_;  ///< Blocks, by size.
};

}  // namespace reel::shm
