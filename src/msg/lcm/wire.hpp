#pragma once

// LCM's encoding of single values: big-endian and unaligned. A string is an int32 length that counts the NUL, the
// bytes, and the NUL.
//
// This stays header-only: src/transport includes it, and must link neither this folder nor its codecs.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>
#include <utility>

#include "reel/bytes.hpp"

namespace reel::msg {

/// The channel on which LCM checks its own socket. It carries no data of the robot.
inline constexpr std::string_view lcm_self_test_channel = "LCM_SELF_TEST";

template <typename T>
concept Number = std::is_arithmetic_v<T>;

/// Reads sizeof(T) bytes, which the caller has checked are there.
template <Number T>
[[nodiscard]] T load_big_endian(const std::byte* from) noexcept {
  std::array<std::byte, sizeof(T)> raw{};
  std::memcpy(raw.data(), from, sizeof(T));
  if constexpr (std::endian::native == std::endian::little) std::ranges::reverse(raw);
  return std::bit_cast<T>(raw);
}

/// Builds a message, field by field.
class WireWriter {
 public:
  explicit WireWriter(std::size_t capacity = 0) { out_.reserve(capacity); }

  WireWriter& u8(std::uint8_t value) { return number(value); }
  WireWriter& i16(std::int16_t value) { return number(value); }
  WireWriter& i32(std::int32_t value) { return number(value); }
  WireWriter& u32(std::uint32_t value) { return number(value); }
  WireWriter& i64(std::int64_t value) { return number(value); }
  WireWriter& u64(std::uint64_t value) { return number(value); }
  WireWriter& f32(float value) { return number(value); }
  WireWriter& f64(double value) { return number(value); }

  WireWriter& string(std::string_view text) {
    return i32(static_cast<std::int32_t>(text.size() + 1)).raw(std::as_bytes(std::span(text))).u8(0);
  }

  /// A std_msgs.Header.
  WireWriter& header(std::int32_t seq, std::int32_t sec, std::int32_t nsec, std::string_view frame_id) {
    return i32(seq).i32(sec).i32(nsec).string(frame_id);
  }

  WireWriter& raw(ByteView bytes) {
    out_.insert(out_.end(), bytes.begin(), bytes.end());
    return *this;
  }

  /// The message so far. Leaves the writer empty.
  [[nodiscard]] Bytes take() { return std::exchange(out_, {}); }

 private:
  template <Number T>
  WireWriter& number(T value) {
    auto bytes = std::bit_cast<std::array<std::byte, sizeof(T)>>(value);
    if constexpr (std::endian::native == std::endian::little) std::ranges::reverse(bytes);
    // Byte by byte, because GCC 12 warns falsely of an overflow when a short range is inserted into a new vector.
    for (const std::byte byte : bytes) out_.push_back(byte);
    return *this;
  }

  Bytes out_;
};

}  // namespace reel::msg
