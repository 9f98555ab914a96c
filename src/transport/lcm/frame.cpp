#include "transport/lcm/frame.hpp"

#include <fmt/format.h>

#include "msg/lcm/wire.hpp"
#include "os/error.hpp"
#include "os/text.hpp"
#include "os/units.hpp"

namespace reel::transport::lcm {
namespace {

constexpr std::uint32_t whole_magic = 0x4c433032;
constexpr std::uint32_t fragment_magic = 0x4c433033;
constexpr std::size_t whole_header_bytes = 8;
constexpr std::size_t fragment_header_bytes = 20;

/// Moves the name that `fragment.data` starts with into `fragment.channel`.
bool take_channel(Fragment& fragment) {
  const std::string_view text = os::text_of(fragment.data);
  const std::size_t length = text.substr(0, received_channel_bytes_max + 1).find('\0');
  if (length == 0 || length == std::string_view::npos) return false;
  fragment.channel = text.substr(0, length);
  fragment.data = fragment.data.subspan(length + 1);
  return true;
}

}  // namespace

std::optional<Fragment> parse(ByteView datagram) noexcept {
  if (datagram.size() < whole_header_bytes || datagram.size() > datagram_bytes_max) return std::nullopt;
  const auto u32 = [&](std::size_t at) { return msg::load_big_endian<std::uint32_t>(&datagram[at]); };
  const auto u16 = [&](std::size_t at) { return msg::load_big_endian<std::uint16_t>(&datagram[at]); };
  if (u32(0) == whole_magic) {
    Fragment whole{.sequence = u32(4), .data = datagram.subspan(whole_header_bytes)};
    if (!take_channel(whole)) return std::nullopt;
    whole.message_bytes = static_cast<std::uint32_t>(whole.data.size());
    return whole;
  }
  if (u32(0) != fragment_magic || datagram.size() < fragment_header_bytes) return std::nullopt;
  Fragment part{.sequence = u32(4),
                .message_bytes = u32(8),
                .offset = u32(12),
                .index = u16(16),
                .count = u16(18),
                .data = datagram.subspan(fragment_header_bytes)};
  if (part.index >= part.count || (part.index == 0 && !take_channel(part))) return std::nullopt;
  if (std::uint64_t{part.offset} + part.data.size() > part.message_bytes) return std::nullopt;
  return part;
}

std::vector<Frame> frame(std::uint32_t sequence, std::string_view channel, ByteView payload,
                         std::size_t datagram_bytes) {
  if (channel.empty() || channel.size() > channel_bytes_max || channel.find('\0') != std::string_view::npos) {
    throw Error(Errc::invalid_argument,
                fmt::format("LCM cannot carry the channel '{}'; give it a name of 1 to {} bytes, its type included",
                            os::printable(channel), channel_bytes_max));
  }
  if (payload.size() > message_bytes_max) {
    throw Error(Errc::too_large, fmt::format("a message of {} passes LCM's limit of {}; use another transport",
                                             os::format_size(payload.size()), os::format_size(message_bytes_max)));
  }
  const ByteView name = os::bytes_of(channel);
  const std::size_t name_bytes = name.size() + 1;
  std::vector<Frame> frames;
  if (whole_header_bytes + name_bytes + payload.size() <= datagram_bytes) {
    msg::WireWriter head(whole_header_bytes + name_bytes);
    frames.push_back({head.u32(whole_magic).u32(sequence).raw(name).u8(0).take(), payload});
    return frames;
  }
  const std::size_t room = datagram_bytes - fragment_header_bytes;
  const std::size_t count = (name_bytes + payload.size() + room - 1) / room;
  for (std::size_t index = 0, offset = 0; index < count; ++index) {
    msg::WireWriter head(fragment_header_bytes + name_bytes);
    head.u32(fragment_magic).u32(sequence).u32(static_cast<std::uint32_t>(payload.size()));
    head.u32(static_cast<std::uint32_t>(offset)).u32(static_cast<std::uint32_t>(index << 16U | count));
    if (index == 0) head.raw(name).u8(0);
    const std::size_t size = std::min(index == 0 ? room - name_bytes : room, payload.size() - offset);
    frames.push_back({head.take(), payload.subspan(offset, size)});
    offset += size;
  }
  return frames;
}

}  // namespace reel::transport::lcm
