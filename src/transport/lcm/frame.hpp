#pragma once

// LCM's datagrams, all big-endian:
//   a whole message:  "LC02", u32 sequence, channel, NUL, payload
//   a fragment:       "LC03", u32 sequence, u32 payload size, u32 offset, u16 index, u16 count,
//                     channel and NUL if index is 0, data

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "reel/bytes.hpp"

namespace reel::transport::lcm {

/// What UDP over IPv4 can carry.
inline constexpr std::size_t datagram_bytes_max = 65507;
/// liblcm's limits.
inline constexpr std::size_t message_bytes_max = std::size_t{1} << 28;
inline constexpr std::size_t channel_bytes_max = 63;
/// Not every implementation keeps to that one, so we take longer names than we send.
inline constexpr std::size_t received_channel_bytes_max = 255;

/// Views into a datagram. A whole message reads as its own only fragment.
struct Fragment {
  std::uint32_t sequence = 0;
  std::uint32_t message_bytes = 0;  ///< A claim, but no less than `offset` and the data.
  std::uint32_t offset = 0;
  std::uint16_t index = 0;  ///< Less than `count`.
  std::uint16_t count = 1;
  std::string_view channel;  ///< Empty unless `index` is 0.
  ByteView data;

  [[nodiscard]] bool whole() const noexcept { return count == 1 && data.size() == message_bytes; }
};

/// Nothing if `datagram` is not LCM's, or contradicts itself.
[[nodiscard]] std::optional<Fragment> parse(ByteView datagram) noexcept;

/// A datagram to send: `head`, then `data`, which is a part of the payload.
struct Frame {
  Bytes head;
  ByteView data;
};

/// The datagrams of a message, as liblcm cuts them. Throws Error if the channel or the payload passes LCM's limits.
[[nodiscard]] std::vector<Frame> frame(std::uint32_t sequence, std::string_view channel, ByteView payload,
                                       std::size_t datagram_bytes = datagram_bytes_max);

}  // namespace reel::transport::lcm
