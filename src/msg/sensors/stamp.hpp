#pragma once

#include "msg/schema/value.hpp"

namespace reel::msg {

/// When and where a message says that it was measured.
struct Stamp {
  std::optional<double> ts;   ///< Unix seconds, `sec + nsec / 1e9` as in dimos. Nothing if it is absent or zero.
  std::string_view frame_id;  ///< Points into the payload. Empty if there is none.
};

/// Reads `stamp` (or `timestamp`) and `frame_id` from the struct's `header`, or else from the struct itself.
/// Does not allocate, and does not look at what follows those fields.
[[nodiscard]] Stamp read_stamp(Value holder) noexcept;

/// MessageType::context_key() from the names themselves. A camera has no child.
[[nodiscard]] std::string context_key_of(std::string_view frame, std::string_view child);

}  // namespace reel::msg
