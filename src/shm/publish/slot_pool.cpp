#include "shm/publish/slot_pool.hpp"

#include <algorithm>
#include <cassert>
#include <cstring>
#include <limits>
#include <numeric>
#include <utility>

namespace reel::shm {

std::uint64_t SlotPool::initial_bytes(std::uint64_t message_bytes_max, std::uint32_t slots) {
  return sizeof(TopicHeader) + Shelf::bytes(slots) + slots * slot_bytes(message_bytes_max);
}

SlotPool::SlotPool(TopicFile& file, std::uint32_t slots)
    : file_(file), slot_bytes_(slot_bytes(file.message_bytes_max())), free_(slots) {
  add_shelf(slots);
  std::iota(free_.rbegin(), free_.rend(), 0);
}

void SlotPool::add_shelf(std::uint32_t count) {
  std::byte* memory = file_.segment().find(end_, Shelf::bytes(count) + count * slot_bytes_);
  if (memory == nullptr) throw Error(Errc::damaged, file_.name() + " was cut short in use; restart its publisher");
  *reinterpret_cast<Shelf*>(memory) = {std::exchange(newest_shelf_, static_cast<std::uint32_t>(end_ / block_bytes)),
                                       count};
  end_ += Shelf::bytes(count);
  for (std::uint32_t i = 0; i < count; ++i, end_ += slot_bytes_) {
    slots_.push_back({reinterpret_cast<SlotHeader*>(memory + Shelf::bytes(count) + i * slot_bytes_),
                      Shelf::states(memory) + i, static_cast<std::uint32_t>(end_ / block_bytes)});
  }
  // So that moving a slot between them never allocates.
  for (auto* list : {&free_, &loose_, &taken_}) list->reserve(slots_.capacity());
  file_.header().newest_shelf.store(newest_shelf_, std::memory_order_release);  // Pairs with follow_shelves().
}

bool SlotPool::reserve_until(std::uint64_t end) {
  const int fd = file_.segment().fd();
  // Asking first keeps a hopeless request from taking all free memory from everybody else for a moment.
  return end / block_bytes <= std::numeric_limits<std::uint32_t>::max() && end - end_ <= os::free_space(fd) &&
         os::reserve(fd, end_, end - end_);
}

bool SlotPool::stock(std::uint32_t count) {
  if (count * slot_bytes_ > free_bytes()) return false;
  for (std::size_t i = taken_.size(); count > 0 && i-- > 0;) {
    const Slot& slot = slots_[taken_[i]];
    if (!slot.state->is_emptied()) continue;
    if (!os::reserve(file_.segment().fd(), slot.block * block_bytes, slot_bytes_)) return false;
    slot.state->restore();
    loose_.push_back(std::exchange(taken_[i], taken_.back()));
    taken_.pop_back();
    --count;
  }
  if (count == 0) return true;
  if (!reserve_until(end_ + Shelf::bytes(count) + count * slot_bytes_)) return false;
  add_shelf(count);
  for (std::uint32_t i = 1; i <= count; ++i) vacate(size() - i);
  return true;
}

bool SlotPool::promise_loose() noexcept {
  while (!loose_.empty()) {
    const bool kept = slots_[loose_.back()].state->keep();
    (kept ? free_ : taken_).push_back(loose_.back());
    loose_.pop_back();
    if (kept) return true;
  }
  return false;
}

bool SlotPool::promise(std::uint32_t count) {
  for (std::uint32_t done = 0; done < count;) {
    if (promise_loose()) {
      ++done;
    } else if (!stock(count - done)) {
      withdraw(done);
      return false;
    }
  }
  return true;
}

void SlotPool::withdraw(std::uint32_t count) noexcept {
  assert(count <= free_.size());
  for (; count > 0; --count) {
    vacate(free_.back());
    free_.pop_back();
  }
}

void SlotPool::vacate(std::uint32_t index) noexcept {
  slots_[index].state->vacate();
  loose_.push_back(index);
}

void SlotPool::release_for_recorder(std::uint32_t index) noexcept {
  Slot& slot = slots_[index];
  --slot.recorders;
  if (slot.holders > 0) {
    withdraw(1);
  } else if (slot.recorders == 0) {
    vacate(index);
  }
}

std::optional<std::uint32_t> SlotPool::take_cells(std::uint32_t depth) {
  const std::uint64_t bytes = LaneCells::bytes(depth);
  if (const auto spare = spare_cells_.extract(bytes)) {
    std::memset(file_.find(spare.mapped(), bytes), 0, bytes);
    return spare.mapped();
  }
  const std::uint64_t start = os::round_up(end_, apart);
  if (!reserve_until(start + bytes)) return std::nullopt;
  end_ = start + bytes;
  return static_cast<std::uint32_t>(start / block_bytes);
}

std::uint64_t SlotPool::depth_within(std::uint64_t bytes) const {
  // A lane has two rings, each less than twice as long as it is deep.
  return loose_.size() + bytes / (slot_bytes_ + 4 * sizeof(Ring::Cell));
}

void SlotPool::discard_free() noexcept {
  while (promise_loose()) {
  }
  std::ranges::sort(free_);
  // Neighbours go in one call, because only whole pages are freed.
  for (std::size_t i = 0; i < free_.size();) {
    const std::uint64_t start = slots_[free_[i]].block * block_bytes;
    std::uint64_t end = start;
    for (; i < free_.size() && slots_[free_[i]].block * block_bytes == end; ++i) end += slot_bytes_;
    os::discard(file_.segment().fd(), start, end - start);
  }
  for (const std::uint32_t index : free_) slots_[index].state->give_up();
}

}  // namespace reel::shm
