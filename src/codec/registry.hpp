#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "msg/sensors/image.hpp"
#include "reel/bytes.hpp"
#include "reel/codec.hpp"

namespace reel::codec {

/// The largest message that `lz4+lcm` and `jpeg` take or give back. LCM's lengths are 32-bit and signed.
inline constexpr std::size_t decoded_bytes_max = 0x7fff'ffff;

/// The bit-exact codec for a stream: `lz4+lcm` for images and `lcm` for other types. Without a type, `pickle` if
/// the first payload is framed as one, else `raw`.
[[nodiscard]] std::shared_ptr<const Codec> default_codec(std::string_view type, ByteView first_payload);

/// Whether `payload` starts and ends as a pickle of protocol 2 to 5 does. Nothing in it is evaluated.
[[nodiscard]] bool is_pickle(ByteView payload) noexcept;

/// Whether `codec` accepts every message and stores it as it came, so that calling it can be skipped.
[[nodiscard]] bool is_verbatim(const Codec& codec) noexcept;

/// The quality at which the `jpeg` codec made the payload `stored`. Nothing if it did not make it.
[[nodiscard]] std::optional<int> jpeg_quality_of(ByteView stored);
/// Whether `codec` is the built-in `pickle`, which stores as it came whatever is_pickle().
[[nodiscard]] bool is_pickle_codec(const Codec& codec) noexcept;

/// The `lz4+lcm` codec.
[[nodiscard]] std::shared_ptr<const Codec> make_lz4_codec();
[[nodiscard]] bool is_lz4_codec(const Codec& codec) noexcept;

/// The size of the LZ4 frame that holds so many bytes, at least one, uncompressed.
[[nodiscard]] std::size_t plain_lz4_frame_size(std::size_t message_bytes) noexcept;
/// Writes that frame, which is what the codec makes of noise, for the price of one copy. `out` has its size.
void write_plain_lz4_frame(ByteView message, std::span<std::byte> out) noexcept;

}  // namespace reel::codec
