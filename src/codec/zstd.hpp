// Single zstd frames that state their content's size. Each thread keeps its own contexts.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "reel/bytes.hpp"

namespace reel::codec {

/// How zstd looks for bytes that it has seen before.
enum class Search {
  hasty,   ///< And it codes nothing else, which makes it about as quick as LZ4.
  narrow,  ///< Only for long runs. In noise, short matches cost time and save nothing.
  usual,   ///< Level 1.
};

/// The frame's size. Nothing if `room` is too small. Throws Error(codec_failed).
[[nodiscard]] std::optional<std::size_t> write_zstd(ByteView content, std::span<std::byte> room, Search search);
/// The size of its content. Nothing unless `frame` states one that so few bytes can hold.
[[nodiscard]] std::optional<std::size_t> zstd_size(ByteView frame) noexcept;
/// Fills `content`. Throws Error(damaged) unless `frame` holds exactly so much.
void read_zstd(ByteView frame, std::span<std::byte> content);

}  // namespace reel::codec
