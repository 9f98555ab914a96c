#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>

#include "transport/lcm/frame.hpp"

namespace reel::transport::lcm {

/// The fragments of one message, in whatever order they come. Its memory follows what arrived, not what was claimed.
class Assembly {
 public:
  /// Takes its size and count from `model`, but not its data. `buffer` is memory to reuse.
  Assembly(const Fragment& model, Bytes buffer);

  /// False, with nothing changed, if the fragment is a repeat or disagrees about the size or the count.
  bool add(const Fragment& fragment);
  /// Frees the data, and from now on only notes which fragments came.
  void discard();

  /// Whether it claims the same size and count.
  [[nodiscard]] bool fits(const Fragment& fragment) const noexcept {
    return fragment.message_bytes == message_bytes_ && fragment.count == count_;
  }
  /// Whether a fragment of its index is here, with other data.
  [[nodiscard]] bool contradicts(const Fragment& fragment) const;
  [[nodiscard]] std::size_t missing() const noexcept { return count_ - pieces_.size(); }
  /// Whether all that is missing comes before, or after, all that is here.
  [[nodiscard]] bool lacks_only_head() const noexcept;
  [[nodiscard]] bool lacks_only_tail() const noexcept;
  [[nodiscard]] std::uint32_t message_bytes() const noexcept { return message_bytes_; }
  [[nodiscard]] std::size_t held_bytes() const noexcept;

  /// Call it once. Nothing if the fragments leave a hole, or overlap and differ.
  [[nodiscard]] std::optional<Bytes> finish();

 private:
  struct Piece {
    std::uint32_t offset = 0;  ///< In the message.
    std::size_t size = 0;
    std::size_t stored_at = 0;  ///< In `data_`.
  };

  std::uint32_t message_bytes_;
  std::uint16_t count_;
  std::map<std::uint16_t, Piece> pieces_;
  Bytes data_;  // In arrival order, which nearly always makes it the message itself.
  bool in_order_ = true;
  bool discarded_ = false;
};

}  // namespace reel::transport::lcm
