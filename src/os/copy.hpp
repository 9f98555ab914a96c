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

}  // namespace reel::os
