// Single zstd frames that state their content's size. Each thread keeps its own contexts.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "reel/bytes.hpp"

namespace reel::codec {

/// No frame holds more for each of its own bytes: a block of four bytes repeats one 128 Ki times.
inline constexpr std::size_t zstd_ratio_max = 32768;

/// How zstd looks for bytes that it has seen before.
enum class Search {
  hasty,   ///< And it codes nothing else, which makes it about as quick as LZ4.
  narrow,  ///< Only for long runs. In noise, short matches cost time and save nothing.
  usual,   ///< Level 1.
};

/// The frame's size. Nothing if `room` is too small. Throws Error(codec_failed).
[[nodiscard]] std::optional<std::size_t> write_zstd(ByteView content, std::span<std::byte> room, Search search);
/// Fills `content`. Throws Error(damaged) unless `frame` holds exactly so much.
void read_zstd(ByteView frame, std::span<std::byte> content);

}  // namespace reel::codec
