#pragma once

#include <array>
#include <optional>
#include <utility>

#include "msg/sensors/pixels.hpp"

namespace reel::codec {

/// Any pixels as 8-bit colours, for people to look at. Depth goes from warm for near to cool for far, with black where
/// there is no reading. It borrows the pixels.
class Preview {
 public:
  using Range = std::pair<double, double>;

  /// It shrinks them by a whole factor, until neither side is longer than `side_max`. The sample that is shown
  /// as white is guessed from them, and is at least `white_min`.
  Preview(const msg::Pixels& pixels, int side_max, double white_min = 0);

  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int height() const { return height_; }
  [[nodiscard]] double white() const { return white_; }
  [[nodiscard]] bool is_depth() const { return !is_colour() && pixels_.sample_bytes() > 1; }
  /// Of a depth image's readings, without the outermost fiftieths. Nothing if there is none.
  [[nodiscard]] std::optional<Range> range() const;
  /// Row by row. `depths` is the range that the colours span.
  [[nodiscard]] Bytes rgb(Range depths) const;

 private:
  [[nodiscard]] bool is_colour() const { return pixels_.channels() == 3 || pixels_.channels() == 4; }
  [[nodiscard]] double find_white() const;
  [[nodiscard]] std::array<double, 3> colour_at(int left, int top, Range depths) const;

  const msg::Pixels& pixels_;
  int stride_;
  int width_;
  int height_;
  double white_;
};

}  // namespace reel::codec
