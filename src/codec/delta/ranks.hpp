// A depth camera that measures disparity, or a lidar's intensity, has few distinct values, far apart. Their ranks are
// much easier to predict.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "codec/delta/model.hpp"
#include "codec/delta/simd.hpp"

namespace reel::codec::delta {

/// The distinct values of a sequence, and the rank for each key that stands for one.
template <typename Number>
struct Ranking {
  std::vector<Number> table;  ///< In order. Empty if ranks would not pay.
  std::vector<std::uint16_t> ranks;
};

/// A table costs up to its numbers' whole size, so each must stand for several.
constexpr std::size_t distinct_max(std::size_t count) { return std::min<std::size_t>(count / 8, 16384); }

/// A number is its own key.
inline Ranking<std::uint16_t> rank(std::span<const std::uint16_t> numbers) {
  if (distinct_max(numbers.size()) < 256) return {};  // Not worth the passes over all keys.
  std::vector<std::uint8_t> seen(0x10000);
  for (std::uint8_t* const flags = seen.data(); const std::uint16_t number : numbers) flags[number] = 1;
  std::vector<std::uint16_t> table;
  for (std::size_t first = 0; first < seen.size(); first += sizeof(std::uint64_t)) {
    for (auto word = load<std::uint64_t>(&seen[first]); word != 0; word &= word - 1)
      table.push_back(static_cast<std::uint16_t>(first + std::countr_zero(word) / 8));
  }
  // Without the ends, which may be holes and outliers.
  const std::size_t span = table[table.size() * 7 / 8] - table[table.size() / 8];
  if (table.size() > distinct_max(numbers.size()) || span < table.size()) return {};
  std::vector<std::uint16_t> ranks(table.back() + 1);
  for (std::uint16_t place = 0; const std::uint16_t number : table) ranks[number] = place++;
  return {std::move(table), std::move(ranks)};
}

/// Gives each number a key in `keys`. It gives up as soon as there are too many.
template <typename Number>
Ranking<Number> rank(std::span<const Number> numbers, std::uint16_t* keys) {
  const std::size_t limit = distinct_max(numbers.size());
  if (limit < 2) return {};
  const auto bits = std::bit_width(limit) + 1;
  std::vector<std::uint16_t> slots(std::size_t{1} << bits);  // Keys count from 1.
  std::vector<Number> values(1);
  // Values that hash alike on purpose cost no more than this.
  std::size_t probes_left = 2 * numbers.size();
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const Number number = numbers[i];
    std::size_t slot = number * 0x9e37'79b9'7f4a'7c15U >> (64 - bits);
    for (; slots[slot] != 0 && values[slots[slot]] != number; slot = (slot + 1) & (slots.size() - 1)) {
      if (--probes_left == 0) return {};
    }
    if (slots[slot] == 0) {
      if (values.size() > limit) return {};
      slots[slot] = static_cast<std::uint16_t>(values.size());
      values.push_back(number);
    }
    keys[i] = slots[slot];
  }
  std::vector<std::pair<Number, std::size_t>> sorted;
  for (std::size_t key = 1; key < values.size(); ++key) sorted.emplace_back(values[key], key);
  std::ranges::sort(sorted, {}, &std::pair<Number, std::size_t>::first);
  Ranking<Number> ranking{.ranks = std::vector<std::uint16_t>(values.size())};
  for (const auto& [number, key] : sorted) {
    ranking.ranks[key] = static_cast<std::uint16_t>(ranking.table.size());
    ranking.table.push_back(number);
  }
  return ranking;
}

}  // namespace reel::codec::delta
