#include "formats/mcap/format.hpp"

#include <bit>

#include <libdeflate.h>

namespace reel::formats::mcap {
namespace {

static_assert(std::endian::native == std::endian::little);

/// Of two polynomials modulo CRC-32's, whose highest bit stands for x^0.
std::uint32_t multiply(std::uint32_t a, std::uint32_t b) noexcept {
  std::uint32_t product = 0;
  for (; a != 0; a <<= 1U) {
    if ((a >> 31U) != 0) product ^= b;
    b = (b >> 1U) ^ ((b & 1U) != 0 ? 0xedb88320U : 0U);
  }
  return product;
}

}  // namespace

std::uint32_t crc32(ByteView bytes, std::uint32_t crc) noexcept {
  return bytes.empty() ? crc : libdeflate_crc32(crc, bytes.data(), bytes.size());  // It starts anew for a null pointer.
}

std::uint32_t join_crcs(std::uint32_t first, std::uint32_t second, std::uint64_t second_bytes) noexcept {
  // Each byte that follows multiplies the first by x^8.
  for (std::uint32_t power = 0x00800000; second_bytes != 0; second_bytes >>= 1U, power = multiply(power, power)) {
    if ((second_bytes & 1U) != 0) first = multiply(power, first);
  }
  return first ^ second;
}

}  // namespace reel::formats::mcap
