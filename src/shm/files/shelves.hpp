#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "shm/files/topic_file.hpp"

namespace reel::shm {

/// The slots of a publisher's file by index, as another process finds them.
class Shelves {
 public:
  struct Slot {
    std::uint32_t block;
    SlotState* state;
  };

  /// Learns of the slots that were added since the last call. It stops at what makes no sense.
  void follow(TopicFile& file);
  /// The index of the slot at `block`, if there is one.
  [[nodiscard]] std::optional<std::uint32_t> find(TopicFile& file, std::uint32_t block);
  [[nodiscard]] const std::vector<Slot>& slots() const noexcept { return slots_; }

 private:
  std::vector<Slot> slots_;  ///< In the order of their blocks, which is that of their indexes.
};

}  // namespace reel::shm
