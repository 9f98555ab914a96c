#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "msg/message_type.hpp"

namespace reel::msg {

/// Of one topic. Each restart of a publisher makes another, and its message may be a whole map.
inline constexpr std::size_t latched_writers_max = 64;

/// The writer of a stored row of a latched stream, unless that row is not latched itself: a ROS 2 topic may have
/// volatile publishers too, whose rows have an envelope but no `writer`.
[[nodiscard]] inline std::optional<std::uint64_t> latched_writer(std::uint64_t writer, bool has_envelope) {
  return writer == 0 && has_envelope ? std::nullopt : std::optional(writer);
}

/// Keeps the messages that still hold: the last with each of a stream's context keys, and the last of each latched
/// writer. A message is copied for each, so it should be a handle. Use from one thread at a time.
template <typename Stream, typename Message>
class ContextBook {
 public:
  /// Call it in arrival order. `writer` is set if the message is latched, and `is_static` spares its keys the limit on
  /// those of moving transforms.
  void keep(const Stream& stream, std::span<const std::string> keys, std::optional<std::uint64_t> writer,
            bool is_static, const Message& message) {
    const Kept kept{next_order_++, message};
    Shelf& shelf = shelves_[stream];
    std::size_t& count = is_static ? static_keys_ : other_keys_;
    for (const std::string& key : keys) {
      if (const auto known = shelf.by_key.find(key); known != shelf.by_key.end()) {
        known->second = kept;
      } else if (count < context_keys_max) {
        shelf.by_key.emplace(key, kept);
        ++count;
      }
    }
    if (!writer) return;
    shelf.by_writer.insert_or_assign(*writer, kept);
    if (shelf.by_writer.size() <= latched_writers_max) return;
    shelf.by_writer.erase(
        std::ranges::min_element(shelf.by_writer, {}, [](const auto& entry) { return entry.second.order; }));
  }

  /// Each once, in arrival order.
  [[nodiscard]] std::vector<Message> messages() const {
    std::map<std::uint64_t, const Message*> in_order;
    for (const auto& [stream, shelf] : shelves_) {
      for (const auto& [key, kept] : shelf.by_key) in_order[kept.order] = &kept.message;
      for (const auto& [writer, kept] : shelf.by_writer) in_order[kept.order] = &kept.message;
    }
    std::vector<Message> all;
    all.reserve(in_order.size());
    for (const auto& [order, message] : in_order) all.push_back(*message);
    return all;
  }

 private:
  struct Kept {
    std::uint64_t order = 0;
    Message message;
  };
  struct Shelf {
    std::map<std::string, Kept> by_key;
    std::map<std::uint64_t, Kept> by_writer;
  };

  std::map<Stream, Shelf> shelves_;
  std::size_t static_keys_ = 0;
  std::size_t other_keys_ = 0;
  std::uint64_t next_order_ = 0;
};

}  // namespace reel::msg
