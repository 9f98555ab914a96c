#include "export/report/thumbnail.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "codec/jpeg.hpp"
#include "msg/sensors/pixels.hpp"
#include "reel/error.hpp"

namespace reel::exports {
namespace {

using Colour = std::array<double, 3>;

constexpr int side_max = 240;
constexpr int quality = 80;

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

class Shrinker {
 public:
  explicit Shrinker(const msg::Pixels& pixels)
      : pixels_(pixels),
        stride_((std::max(pixels.width(), pixels.height()) - 1) / side_max + 1),
        width_((pixels.width() - 1) / stride_ + 1),
        height_((pixels.height() - 1) / stride_ + 1) {}

  [[nodiscard]] bool is_depth() const { return pixels_.channels() == 1 && pixels_.sample_bytes() > 1; }

  /// Of the readings, without the outermost fiftieths. Nothing if there is none.
  [[nodiscard]] std::optional<std::pair<double, double>> range() const {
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

  [[nodiscard]] Bytes jpeg(std::pair<double, double> range) const {
    Bytes rgb;
    for (int y = 0; y < height_; ++y) {
      for (int x = 0; x < width_; ++x) {
        for (const double part : colour_at(x * stride_, y * stride_, range)) {
          rgb.push_back(static_cast<std::byte>(part > 0 ? static_cast<int>(std::min(part, 255.0)) : 0));
        }
      }
    }
    return codec::to_jpeg({.height = height_, .width = width_, .encoding = "rgb8", .data = rgb}, quality);
  }

 private:
  static bool is_reading(double value) { return std::abs(value) < 1e30 && value != 0; }

  [[nodiscard]] Colour colour_at(int left, int top, std::pair<double, double> range) const {
    if (is_depth()) {  // A mean across an edge would be a distance at which nothing is.
      const double value = pixels_.at(left, top, 0);
      const double span = range.second - range.first;
      return is_reading(value) ? depth_colour(span > 0 ? (value - range.first) / span : 0.5) : Colour{};
    }
    const bool is_real = pixels_.sample() == msg::Pixels::Sample::real;
    const double full = is_real ? 1 : std::exp2(8 * pixels_.sample_bytes()) - 1;
    const int right = left + std::min(stride_, pixels_.width() - left);
    const int bottom = top + std::min(stride_, pixels_.height() - top);
    Colour sum{};
    for (int y = top; y < bottom; ++y) {
      for (int x = left; x < right; ++x) {
        for (int i = 0; i < 3; ++i) sum[i] += pixels_.at(x, y, pixels_.channels() >= 3 ? i : 0);
      }
    }
    for (double& part : sum) part *= 255 / full / (right - left) / (bottom - top);
    return sum;
  }

  const msg::Pixels& pixels_;
  int stride_;
  int width_;
  int height_;
};

}  // namespace

Thumbnail make_thumbnail(std::optional<msg::Image> image) {
  if (!image) return {.caption = "not a whole image"};
  const std::string encoding(image->encoding.substr(0, 32));
  Bytes expanded;
  if (encoding == msg::jpeg_encoding) {
    try {
      codec::expand_jpeg(*image, expanded);
    } catch (const Error&) {
      return {.caption = "a broken JPEG"};
    }
  }
  const std::optional<msg::Pixels> pixels = msg::Pixels::of(*image);
  if (!pixels) return {.caption = fmt::format("no preview for {} of this size", encoding)};

  const Shrinker shrinker(*pixels);
  std::string caption = fmt::format("{}×{} {}", image->width, image->height, encoding);
  const auto range = shrinker.is_depth() ? shrinker.range() : std::nullopt;
  if (shrinker.is_depth())
    caption += range ? fmt::format(", {:.5g} to {:.5g}", range->first, range->second) : ", no reading";
  return {.jpeg = shrinker.jpeg(range.value_or(std::pair(0.0, 0.0))), .caption = caption};
}

}  // namespace reel::exports
