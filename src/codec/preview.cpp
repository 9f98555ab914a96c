#include "codec/preview.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace reel::codec {
namespace {

using Colour = std::array<double, 3>;

Colour depth_colour(double share) {
  constexpr std::array<Colour, 5> stops{
      {{250, 230, 70}, {240, 130, 50}, {190, 60, 110}, {100, 50, 160}, {30, 50, 120}}};
  const double place = std::clamp(share, 0.0, 1.0) * (stops.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(place), stops.size() - 2);
  Colour colour{};
  for (std::size_t i = 0; i < colour.size(); ++i) {
    colour[i] = std::lerp(stops[below][i], stops[below + 1][i], place - static_cast<double>(below));
  }
  return colour;
}

bool is_reading(double value) { return std::abs(value) < 1e30 && value != 0; }

}  // namespace

Preview::Preview(const msg::Pixels& pixels, int side_max, double white_min)
    : pixels_(pixels),
      stride_((std::max(pixels.width(), pixels.height()) - 1) / side_max + 1),
      width_((pixels.width() - 1) / stride_ + 1),
      height_((pixels.height() - 1) / stride_ + 1),
      white_(pixels.sample_bytes() == 1 ? 255 : std::max(find_white(), white_min)) {}

std::optional<Preview::Range> Preview::range() const {
  if (!is_depth()) return std::nullopt;
  std::vector<double> values;
  for (int y = 0; y < height_; ++y) {
    for (int x = 0; x < width_; ++x) {
      if (const double value = pixels_.at(x * stride_, y * stride_, 0); is_reading(value)) values.push_back(value);
    }
  }
  if (values.empty()) return std::nullopt;
  std::ranges::sort(values);
  return std::pair(values[values.size() / 50], values[values.size() - 1 - values.size() / 50]);
}

Bytes Preview::rgb(Range depths) const {
  const bool is_plain = pixels_.sample() == msg::Pixels::Sample::unsigned_integer && pixels_.sample_bytes() == 1;
  if (is_plain && pixels_.channels() == 3 && stride_ == 1) return pixels_.packed();
  Bytes rgb;
  for (int y = 0; y < height_; ++y) {
    for (int x = 0; x < width_; ++x) {
      for (const double part : colour_at(x * stride_, y * stride_, depths)) {
        rgb.push_back(static_cast<std::byte>(part > 0 ? static_cast<int>(std::min(part, 255.0)) : 0));
      }
    }
  }
  return rgb;
}

/// Cameras put 10 to 14 bits into 16, and floats go up to 1 or to 255, so the samples tell how many bits are used.
double Preview::find_white() const {
  double brightest = 0;
  for (int y = 0; y < height_ && is_colour(); ++y) {
    for (int x = 0; x < width_; ++x) {
      for (int i = 0; i < 3; ++i) {
        if (const double value = pixels_.at(x * stride_, y * stride_, i); is_reading(value))
          brightest = std::max(brightest, value);
      }
    }
  }
  if (pixels_.sample() == msg::Pixels::Sample::real && brightest < 2) return 1;
  return std::max(255.0, std::exp2(2 * std::ceil(std::log2(brightest + 1) / 2)) - 1);
}

Colour Preview::colour_at(int left, int top, Range depths) const {
  if (is_depth()) {  // A mean across an edge would be a distance at which nothing is.
    const double value = pixels_.at(left, top, 0);
    const double span = depths.second - depths.first;
    return is_reading(value) ? depth_colour(span > 0 ? (value - depths.first) / span : 0.5) : Colour{};
  }
  const int right = left + std::min(stride_, pixels_.width() - left);
  const int bottom = top + std::min(stride_, pixels_.height() - top);
  Colour sum{};
  for (int y = top; y < bottom; ++y) {
    for (int x = left; x < right; ++x) {
      for (int i = 0; i < 3; ++i) sum[i] += pixels_.at(x, y, is_colour() ? i : 0);
    }
  }
  for (double& part : sum) part *= 255 / white_ / (right - left) / (bottom - top);
  return sum;
}

}  // namespace reel::codec
