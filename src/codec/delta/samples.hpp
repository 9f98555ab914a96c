// Moves a grid's numbers out of a message, and back into one.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "codec/delta/model.hpp"
#include "codec/delta/simd.hpp"
#include "msg/sensors/grids.hpp"

namespace reel::codec::delta {

template <typename Number>
void swap_bytes(std::span<Number> numbers) {
  for (Number& number : numbers) {
    if constexpr (sizeof number == 2) number = __builtin_bswap16(number);
    if constexpr (sizeof number == 4) number = __builtin_bswap32(number);
    if constexpr (sizeof number == 8) number = __builtin_bswap64(number);
  }
}

/// Calls `work` with a stride of one to four numbers, which vectors can follow, or with 0 for any other.
template <typename Number, typename Work>
void with_stride(const msg::Grid& grid, const Work& work) {
  const bool is_short = grid.stride % sizeof(Number) == 0 && grid.stride <= 4 * sizeof(Number) && sizeof(Number) < 8;
  with_constant<sizeof(Number) < 8 ? 5 : 1>(is_short ? grid.stride / sizeof(Number) : 0, work);
}

/// As one line, if nothing lies between its lines.
inline msg::Grid joined(msg::Grid grid) {
  if (grid.step == grid.count * grid.stride) grid.count *= std::exchange(grid.lines, 1);
  return grid;
}

template <typename Number>
void gather(const std::byte* message, const msg::Grid& given, Number* numbers) {
  const msg::Grid grid = joined(given);
  with_stride<Number>(grid, [&]<std::size_t Stride>() {
    const std::size_t stride = Stride > 0 ? Stride * sizeof(Number) : grid.stride;
    const std::size_t count = grid.count;
    for (std::size_t line = 0; line < grid.lines; ++line) {
      const std::byte* __restrict from = message + grid.offset + line * grid.step;
      Number* __restrict to = numbers + line * count;
      for (std::size_t i = 0; i < count; ++i) to[i] = load<Number>(from + i * stride);
    }
  });
  if (grid.big_endian) swap_bytes(std::span(numbers, grid.samples()));
}

/// For the `Part`th of the vectors over which one vector of numbers spreads. The bytes between them stay.
template <std::size_t Count, std::size_t Stride, std::size_t Part>
struct Spread {
  static constexpr std::size_t of(std::size_t lane) {
    const std::size_t at = Part * Count + lane;
    return at % Stride == 0 ? Count + at / Stride : lane;
  }
};

template <std::size_t Stride, typename Number>
void scatter_line(const Number* from, std::size_t count, std::byte* to, std::size_t stride) {
  using Some = Lanes<Number>;
  using Vector = typename Some::Vector;
  if constexpr (Stride == 1) return void(std::memcpy(to, from, count * sizeof(Number)));
  std::size_t i = 0;
  if constexpr (Stride > 1) {
    // Never the last number, after which the message may end.
    for (; i + Some::count < count; i += Some::count) {
      const auto numbers = load<Vector>(from + i);
      const auto spread = [&]<std::size_t... Part>(std::byte* at, std::index_sequence<Part...> /*parts*/) {
        (store(at + Part * sizeof(Vector), Some::template shuffle<Spread<Some::count, Stride, Part>>(
                                               load<Vector>(at + Part * sizeof(Vector)), numbers)),
         ...);
      };
      spread(to + i * Stride * sizeof(Number), std::make_index_sequence<Stride>());
    }
  }
  for (; i < count; ++i) store(to + i * stride, from[i]);
}

/// `numbers` are in the message's byte order.
template <typename Number>
void scatter(const Number* numbers, const msg::Grid& given, std::byte* message) {
  const msg::Grid grid = joined(given);
  with_stride<Number>(grid, [&]<std::size_t Stride>() {
    for (std::size_t line = 0; line < grid.lines; ++line)
      scatter_line<Stride>(numbers + line * grid.count, grid.count, message + grid.offset + line * grid.step,
                           grid.stride);
  });
}

}  // namespace reel::codec::delta
