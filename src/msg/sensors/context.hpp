#pragma once

// Some messages hold until they are replaced, so a later stretch of a recording makes no sense without them.

#include <cstddef>
#include <string>
#include <string_view>

#include "reel/bytes.hpp"

namespace reel::msg {

/// More than a robot has edges and cameras. It bounds what a tracker that names a frame for each object costs.
inline constexpr std::size_t context_keys_max = 4096;

/// Whether messages of `type` are such context: tf and camera info.
[[nodiscard]] bool is_context_type(std::string_view type) noexcept;

/// What a message of such a type speaks of, so that it replaces an earlier one of its stream with the same key: a
/// single transform's edge, or a camera's frame.
[[nodiscard]] std::string context_key(std::string_view type, ByteView message);

/// The same from the names themselves. A camera has no child.
[[nodiscard]] std::string context_key_of(std::string_view frame, std::string_view child);

}  // namespace reel::msg
