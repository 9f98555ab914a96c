#pragma once

#include <optional>
#include <string_view>

#include "msg/schema/schema.hpp"
#include "reel/bytes.hpp"

namespace reel::msg {

/// When and where a message says that it was measured.
struct Stamp {
  std::optional<double> ts;   ///< Unix seconds, `sec + nsec / 1e9` as in dimos. Nothing if it is absent or zero.
  std::string_view frame_id;  ///< Points into the payload. Empty if there is none.
};

/// Reads `stamp` (or `timestamp`) and `frame_id` from the message's `header`, or else from the message itself.
/// A tf message has the stamp of its first transform. One with another type's fingerprint has none.
/// Does not allocate, and does not look at what follows those fields.
[[nodiscard]] Stamp read_stamp(const Type& type, ByteView payload) noexcept;

}  // namespace reel::msg
