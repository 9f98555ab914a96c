// Chooses a sequence's model by trying each on a sample, so that no sensor needs settings of its own.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "codec/delta/model.hpp"
#include "codec/delta/simd.hpp"

namespace reel::codec::delta {

/// The `index`th of places below `end` that are spread evenly, and in step with no pattern.
constexpr std::size_t spread_place(std::size_t index, std::size_t end) {
  return ((index + 1) * 0x9e37'79b9U & 0xffff'ffffU) * end >> 32U;
}

/// For numbers that come as one line. A spinning lidar fires its beams in turn, so a point is most like the one a whole
/// turn of beams before it, which these columns put above it.
template <typename Number>
std::size_t choose_columns(std::span<const Number> numbers) {
  constexpr std::size_t beams_max = 128;
  constexpr std::size_t without_beams = 1021;
  if (numbers.size() < 16 * beams_max) return numbers.size();
  std::array<std::size_t, beams_max + 1> bits{};
  for (std::size_t sample = 0; sample < std::min<std::size_t>(numbers.size() / 512, 96); ++sample) {
    const Number* const at = &numbers[beams_max + spread_place(sample, numbers.size() - beams_max)];
    for (std::size_t lag = 1; lag <= beams_max; ++lag)
      bits[lag] += std::bit_width(zigzag(static_cast<Number>(*at - *(at - lag))) | 1U);
  }
  const auto* const best = std::min_element(bits.begin() + 1, bits.end());
  return *best < bits[1] - bits[1] / 32 ? best - bits.begin() : without_beams;
}

/// Short runs of a sequence's numbers, with their neighbours.
template <typename Number>
class Sample {
 public:
  static constexpr std::size_t run_length = 32;

  struct Cost {
    float bits = INFINITY;  ///< For each number.
    Model model;
  };

  /// With `before`, of the differences to that. There must be a whole run below the first row.
  Sample(std::span<const Number> numbers, const Number* before, std::size_t columns)
      : model_{.columns = columns, .relative = before != nullptr},
        size_(std::clamp<std::size_t>(numbers.size() / 4096, 4, 64) * run_length),
        data_(parts * size_) {
    const std::array<std::size_t, codes> back{0, 1, columns, columns + 1};
    for (std::size_t run = 0; run * run_length < size_; ++run) {
      const std::size_t first = columns + 1 + spread_place(run, numbers.size() - columns - run_length);
      for (std::size_t which = 0; which < back.size(); ++which) {
        Number* __restrict to = part(which) + run * run_length;
        const std::size_t from = first - back[which];
        std::copy_n(&numbers[from], run_length, to);
        for (std::size_t i = 0; before != nullptr && i < run_length; ++i)
          to[i] = static_cast<Number>(to[i] - before[from + i] + middle<Number>);
      }
    }
  }

  /// The entropy of the codes that fit a byte, and the length of the others.
  [[nodiscard]] Cost cost(Predictor predictor) {
    vectorised([&] { find_codes(predictor); });
    std::array<std::uint16_t, 256> counts{};
    std::size_t long_bits = 0;
    for (const Number code : std::span(part(codes), size_)) {
      ++counts[lower<Number>(code, 255)];
      if constexpr (sizeof code > 1) long_bits += code >= 255 ? std::bit_width(code) + 1 : 0;
    }
    const auto total = static_cast<float>(size_);
    auto bits = static_cast<float>(long_bits);
    for (const float count : counts) bits -= count > 1 ? count * std::log2(count) : 0;
    Cost result{std::log2(total) + bits / total, model_};
    result.model.predictor = predictor;
    // The narrowest symbols that hold three codes in four.
    const auto holds_most = [&](int end) {
      return 4 * std::reduce(&counts[0], &counts[end], std::size_t{0}) >= 3 * size_;
    };
    result.model.bits = holds_most(3) ? 2 : holds_most(15) ? 4 : 8;
    return result;
  }

 private:
  enum Part : std::size_t { own, left, up, corner, codes, parts };

  Number* part(std::size_t which) { return &data_[which * size_]; }

  void find_codes(Predictor predictor) {
    with_constant<predictor_count>(predictor, [&]<Predictor Kind>() {
      const Number* __restrict from = data_.data();
      Number* __restrict to = part(codes);
      for (std::size_t i = 0, size = size_; i < size; ++i) {
        const Number guess = predict<Kind>(from[left * size + i], from[up * size + i], from[corner * size + i]);
        to[i] = zigzag(static_cast<Number>(from[i] - guess));
      }
    });
  }

  Model model_;
  std::size_t size_;
  std::vector<Number> data_;
};

/// `before` are the numbers of the previous plane, or null if they differ in number or size.
template <typename Number>
Model choose_model(std::span<const Number> numbers, const Number* before, std::size_t columns) {
  if (numbers.size() <= columns + Sample<Number>::run_length) return {.columns = columns};
  typename Sample<Number>::Cost best;
  const auto consider = [&](Sample<Number>& sample, Predictor predictor) {
    if (const auto cost = sample.cost(predictor); cost.bits < best.bits) best = cost;
  };
  Sample<Number> plain(numbers, nullptr, columns);
  for (unsigned kind = 0; kind < predictor_count; ++kind) consider(plain, static_cast<Predictor>(kind));
  if (before == nullptr) return best.model;
  Sample<Number> relative(numbers, before, columns);
  if (best.model.predictor != Predictor::median) consider(relative, best.model.predictor);
  consider(relative, Predictor::median);
  return best.model;
}

}  // namespace reel::codec::delta
