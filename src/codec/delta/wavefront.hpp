#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "codec/delta/model.hpp"
#include "codec/delta/simd.hpp"

namespace reel::codec::delta {

/// So many bytes after the last row of errors, which counts as a whole one, are read and ignored.
inline constexpr std::size_t wavefront_slack = 32;

/// Turns errors back into numbers. Each number needs its left neighbour, so a row cannot be vectorised. Instead each
/// lane takes one row of a band, a column behind the lane above it.
template <typename Number>
class Wavefront {
 public:
  explicit Wavefront(const Model& model) : model_(model), pitch_(model.columns + 3 * lanes), band_(lanes * pitch_) {}

  /// In place.
  void run(std::span<Number> errors) {
    const std::size_t columns = model_.columns;
    const auto give = [&](std::size_t lane, std::size_t first) {
      std::copy_n(row(lane), std::min(columns, errors.size() - first), &errors[first]);
    };
    Number sum = 0;
    for (std::size_t x = 0; x < columns; ++x) row(lanes - 1)[x] = sum += errors[x];
    give(lanes - 1, 0);
    for (std::size_t first = columns; first < errors.size(); first += lanes * columns) {
      const std::size_t rows = std::min(lanes, (errors.size() - first + columns - 1) / columns);
      vectorised([&] { restore_band(&errors[first], rows); });
      for (std::size_t lane = 0; lane < rows; ++lane) give(lane, first + lane * columns);
    }
  }

 private:
  using Some = Lanes<Number>;
  using Vector = typename Some::Vector;
  static constexpr std::size_t lanes = Some::count;

  /// The last lane of one vector, and then all but the last of another.
  struct Down {
    static constexpr std::size_t of(std::size_t lane) { return lanes - 1 + lane; }
  };

  Number* row(std::size_t lane) { return &band_[lane * pitch_ + lane]; }

  void restore_band(const Number* errors, std::size_t rows) {
    const std::size_t columns = model_.columns;
    const std::size_t pitch = pitch_;
    const Predictor predictor = model_.predictor;
    Number* const band = band_.data();
    // The last row of the band before. This band's last row is written over it, but only behind what is read.
    const Number* const above = band + (lanes - 1) * pitch;
    Vector numbered{};
    for (std::size_t lane = 0; lane < lanes; ++lane) numbered[lane] = static_cast<Number>(lane);
    Vector left{};
    Vector corner{};
    for (std::size_t x = 0; x < columns + lanes - 1; x += lanes) {
      typename Some::Tile tile;
      // A lane without a row repeats the last one. What lanes make outside the rows reaches no number within.
      for (std::size_t lane = 0; lane < lanes; ++lane)
        tile.rows[lane] = load<Vector>(errors + std::min(lane, rows - 1) * (columns - 1) + x);
      Some::transpose(tile);
      with_constant<predictor_count>(predictor, [&]<Predictor Kind>() {
#pragma GCC unroll 2
        for (std::size_t i = 0; i < lanes; ++i) {
          const Vector up = Some::template shuffle<Down>(load<Vector>(above + x + i), left);
          Vector guess = predict<Kind>(left, up, corner);
          if (x == 0) guess = numbered == static_cast<Number>(i) ? up : guess;
          tile.rows[i] = left = tile.rows[i] + guess;
          corner = up;
        }
      });
      Some::transpose(tile);
      for (std::size_t lane = 0; lane < lanes; ++lane) store(band + lane * pitch + x, tile.rows[lane]);
    }
  }

  Model model_;
  std::size_t pitch_;
  std::vector<Number> band_;
};

}  // namespace reel::codec::delta
