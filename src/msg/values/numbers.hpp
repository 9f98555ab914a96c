// The numbers of a field, packed in this machine's byte order.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "msg/schema/schema.hpp"
#include "reel/bytes.hpp"

namespace reel::msg {

/// Holds every int64 and uint64 exactly, on x86-64 and on 64-bit ARM.
using AnyNumber = long double;

/// Calls `use` with a zero of the C++ type that holds `kind`, which is that of a number.
decltype(auto) with_number_type(Kind kind, const auto& use) {
  switch (kind) {
    case Kind::int8:
      return use(std::int8_t{});
    case Kind::int16:
      return use(std::int16_t{});
    case Kind::int32:
      return use(std::int32_t{});
    case Kind::int64:
      return use(std::int64_t{});
    case Kind::uint16:
      return use(std::uint16_t{});
    case Kind::uint32:
      return use(std::uint32_t{});
    case Kind::uint64:
      return use(std::uint64_t{});
    case Kind::float32:
      return use(float{});
    case Kind::float64:
      return use(double{});
    default:
      return use(std::uint8_t{});
  }
}

/// Turns numbers of `size` bytes from `order` into this machine's, or back.
inline void reorder(std::span<std::byte> numbers, std::size_t size, std::endian order) {
  if (order == std::endian::native || size == 1) return;
  for (std::byte* number = numbers.data(); number != numbers.data() + numbers.size(); number += size) {
    if (std::uint64_t bits = 0; size == sizeof bits) {
      std::memcpy(&bits, number, sizeof bits);
      bits = __builtin_bswap64(bits);
      std::memcpy(number, &bits, sizeof bits);
    } else {
      std::reverse(number, number + size);
    }
  }
}

/// Appends `numbers`, reordered so.
inline void append_numbers(Bytes& out, ByteView numbers, std::size_t size, std::endian order) {
  out.insert(out.end(), numbers.begin(), numbers.end());
  reorder(std::span(out).last(numbers.size()), size, order);
}

}  // namespace reel::msg
