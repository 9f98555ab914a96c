#include "shm/files/shelves.hpp"

#include <algorithm>

namespace reel::shm {

void Shelves::follow(TopicFile& file) {
  const std::uint64_t slot_blocks = slot_bytes(file.message_bytes_max()) / block_bytes;
  const std::uint64_t known_until = slots_.empty() ? 1 : slots_.back().block + slot_blocks;
  std::vector<Slot> newest_first;
  std::uint64_t limit = std::uint64_t{1} << 32U;
  // Pairs with SlotPool::add_shelf(): the shelves are written, and the file has their size.
  for (std::uint32_t block = file.header().newest_shelf.load(std::memory_order_acquire); block >= known_until;) {
    std::byte* memory = file.find(block, sizeof(Shelf));
    if (memory == nullptr) return;
    const Shelf shelf = copy_once(*reinterpret_cast<const Shelf*>(memory));
    const std::uint64_t first = block + Shelf::bytes(shelf.count) / block_bytes;
    const std::uint64_t end = first + shelf.count * slot_blocks;
    memory = end <= limit ? file.find(block, (end - block) * block_bytes) : nullptr;
    if (memory == nullptr) return;
    for (std::uint32_t i = shelf.count; i-- > 0;)
      newest_first.push_back({static_cast<std::uint32_t>(first + i * slot_blocks), Shelf::states(memory) + i});
    limit = block;
    block = shelf.previous;
  }
  slots_.insert(slots_.end(), newest_first.rbegin(), newest_first.rend());
}

std::optional<std::uint32_t> Shelves::find(TopicFile& file, std::uint32_t block) {
  if (slots_.empty() || block > slots_.back().block) follow(file);
  const auto found = std::ranges::lower_bound(slots_, block, {}, &Slot::block);
  if (found == slots_.end() || found->block != block) return std::nullopt;
  return static_cast<std::uint32_t>(found - slots_.begin());
}

}  // namespace reel::shm
