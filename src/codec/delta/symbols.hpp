// Symbols lie one to a byte while they are worked on, and packed in a row. Their buffers have `symbol_slack` more.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "codec/delta/simd.hpp"

namespace reel::codec::delta {

inline constexpr std::size_t symbol_slack = 128;

/// In place. The first symbol of each byte gets its lowest bits. The slack must be zero.
inline void pack(std::uint8_t* symbols, std::size_t count, unsigned bits) {
  using Pairs = Lanes<std::uint16_t>::Vector;
  using Some = Lanes<std::uint8_t>;
  struct Even {
    static constexpr std::size_t of(std::size_t lane) { return 2 * lane; }
  };
  for (; bits < 8; bits *= 2, count = (count + 1) / 2) {
    const auto join = [&](std::size_t at) {
      const auto pairs = load<Pairs>(symbols + at);
      const Pairs joined = pairs | pairs >> (8 - bits);
      return load<Some::Vector>(&joined);
    };
    // Past the end, which gives the next round its zero.
    for (std::size_t at = 0; at < count + 2; at += Some::count * 2)
      store(symbols + at / 2, Some::shuffle<Even>(join(at), join(at + Some::count)));
  }
}

inline void unpack(const std::uint8_t* __restrict packed, std::size_t bytes, unsigned bits,
                   std::uint8_t* __restrict symbols) {
  if (bits == 8) std::memcpy(symbols, packed, bytes);
  for (std::size_t i = 0; bits == 4 && i < bytes; ++i) {
    const std::uint16_t two = packed[i];
    store(symbols + 2 * i, static_cast<std::uint16_t>((two | two << 4U) & 0x0f0fU));
  }
  for (std::size_t i = 0; bits == 2 && i < bytes; ++i) {
    const std::uint32_t four = packed[i];
    store(symbols + 4 * i, (four | four << 6U | four << 12U | four << 18U) & 0x0303'0303U);
  }
}

/// The slack must hold none, here and below.
inline std::size_t count_escapes(const std::uint8_t* symbols, std::size_t count, std::uint8_t escape) {
  std::size_t total = 0;
  for (std::size_t first = 0; first < count; first += 128) {
    std::uint8_t found = 0;  // A byte, so that a vector has many.
    for (std::size_t i = first; i < first + 128; ++i)
      found = static_cast<std::uint8_t>(found + (symbols[i] == escape ? 1 : 0));
    total += found;
  }
  return total;
}

/// Calls `visit` with the index of each symbol that is `escape`, in order. It finds them 64 at a time,
/// since a branch for each symbol could not be predicted.
template <typename Visit>
void each_escape(const std::uint8_t* symbols, std::size_t count, std::uint8_t escape, const Visit& visit) {
  using Vector = Lanes<std::uint8_t>::Vector;
  constexpr Vector bit{1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
  constexpr std::uint64_t sum_into_top = 0x0101'0101'0101'0101;
  for (std::size_t first = 0; first < count; first += 64) {
    std::uint64_t found = 0;
#pragma GCC unroll 4
    for (unsigned at = 0; at < 64; at += sizeof(Vector)) {
      const Vector hits = load<Vector>(symbols + first + at) == escape ? bit : Vector{};
      const auto halves = load<Lanes<std::uint64_t>::Vector>(&hits);
      found |= (halves[0] * sum_into_top >> 56U | halves[1] * sum_into_top >> 56U << 8U) << at;
    }
    for (; found != 0; found &= found - 1) visit(first + std::countr_zero(found));
  }
}

}  // namespace reel::codec::delta
