#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shm/files/domain.hpp"

namespace reel::shm {

/// A publisher's file, checked and mapped. Its identity is copied once, so a later scribble cannot change a bound.
class TopicFile {
 public:
  static constexpr std::string_view prefix = "pub-";
  /// How the names of all files of `topic` start.
  static std::string prefix_of(std::string_view topic);
  /// A name that no file has had. If there is room it spells the channel out, for those who may not open the file.
  static std::string new_name(TopicName channel);
  /// The `topic#type` that `name` spells out, if it does.
  static std::optional<std::string> channel_in(std::string_view name);

  /// Nothing if the file is gone. Throws Error if it is damaged or of another version.
  static std::optional<TopicFile> open(const Folder& folder, const std::string& name);
  /// Removes the file if its publisher is gone and no living consumer that it served needs its name.
  static void reap(const Domain& domain, const std::string& name) noexcept;

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] const std::string& topic() const noexcept { return topic_; }
  [[nodiscard]] const std::string& type() const noexcept { return type_; }
  [[nodiscard]] std::uint64_t publisher() const noexcept { return identity_.publisher; }
  [[nodiscard]] std::uint64_t message_bytes_max() const noexcept { return identity_.message_bytes_max; }
  [[nodiscard]] bool latched() const noexcept { return identity_.latched != 0; }
  /// 0 if unknown. Relaxed: it is only ever a date.
  [[nodiscard]] std::int64_t created_ns() const noexcept { return header_->created_ns.load(std::memory_order_relaxed); }

  [[nodiscard]] TopicHeader& header() const noexcept { return *header_; }
  [[nodiscard]] os::Segment& segment() noexcept { return segment_; }
  /// The `size` bytes at `block`, or null if they are not in the file's pool.
  [[nodiscard]] std::byte* find(std::uint32_t block, std::uint64_t size) {
    return block * block_bytes < sizeof(TopicHeader) ? nullptr : segment_.find(block * block_bytes, size);
  }

  struct Slot {
    std::uint32_t block;
    SlotState* state;
  };
  /// Learns of the slots that the publisher has added since the last call. It stops at what makes no sense.
  void follow_shelves();
  /// The index of the slot at `block`, if there is one.
  [[nodiscard]] std::optional<std::uint32_t> slot_at(std::uint32_t block);
  [[nodiscard]] const std::vector<Slot>& slots() const noexcept { return slots_; }

  enum class Claim { granted, counted, being_counted };
  /// Marks the file as opened by a consumer, unless somebody has put its messages into that consumer's tally.
  [[nodiscard]] Claim claim(const Registration& consumer) const noexcept;

  /// Whether the publisher said that it has finished with this file. No system call.
  [[nodiscard]] Ending ending() const noexcept;
  /// Whether the publisher may yet write to it.
  [[nodiscard]] bool lives() const noexcept;

 private:
  TopicFile(const Folder& folder, std::string name, os::Fd fd);

  std::string name_;
  os::Segment segment_;
  TopicHeader* header_ = nullptr;
  TopicIdentity identity_;
  std::string topic_;
  std::string type_;
  std::vector<Slot> slots_;  ///< In the order of their blocks, which is that of their indexes.
};

}  // namespace reel::shm
