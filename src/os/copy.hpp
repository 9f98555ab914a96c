#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace reel::os {

/// Returns the end of the copy. For payloads, never std::ranges::copy, which GCC 12 makes a loop over single bytes.
inline std::byte* copy(std::span<const std::byte> bytes, std::byte* to) noexcept {
  if (!bytes.empty()) std::memcpy(to, bytes.data(), bytes.size());
  return to + bytes.size();
}

/// Writes the lowest `size` bytes of `value`, and returns their end.
inline std::byte* put_little_endian(std::byte* to, std::uint64_t value, std::size_t size) noexcept {
  for (; size > 0; --size, value >>= 8U) *to++ = static_cast<std::byte>(value);
  return to;
}

/// Of at most eight bytes.
inline std::uint64_t get_little_endian(std::span<const std::byte> bytes) noexcept {
  std::uint64_t value = 0;
  for (std::size_t at = bytes.size(); at-- > 0;) value = value << 8U | std::to_integer<unsigned>(bytes[at]);
  return value;
}

}  // namespace reel::os
