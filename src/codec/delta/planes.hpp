// The `delta` codec's own method. docs/delta.md specifies its bytes. Thread-safe.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "msg/sensors/grids.hpp"
#include "reel/bytes.hpp"

namespace reel::codec::delta {

/// `prefix`, and then `message` as one plane for each of `grids`, which cover it. Nothing unless that is smaller than
/// the message.
[[nodiscard]] std::optional<Bytes> encode_planes(ByteView prefix, ByteView message, std::span<const msg::Grid> grids);

/// The message's size, by what follows the prefix. 0 if that is not believable.
[[nodiscard]] std::size_t planes_size(ByteView stored) noexcept;
/// Throws Error(damaged).
[[nodiscard]] Bytes decode_planes(ByteView stored);

[[noreturn]] void fail_damaged(std::string_view problem);

}  // namespace reel::codec::delta
