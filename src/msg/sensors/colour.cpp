#include "msg/sensors/colour.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "msg/sensors/pixels.hpp"
#include "msg/sensors/yuv.hpp"
#include "os/copy.hpp"

namespace reel::msg {
namespace {

constexpr std::size_t colours = 3;

std::byte* put_bt601(int y, int u, int v, std::byte* to) {
  const int luma = 76'309 * std::max(y - 16, 0) + 32'768;  // All in 65,536ths.
  u -= 128;
  v -= 128;
  for (const int part : {luma + 104'597 * v, luma - 25'675 * u - 53'279 * v, luma + 132'201 * u}) {
    *to++ = static_cast<std::byte>(std::clamp(part / 65'536, 0, 255));
  }
  return to;
}

/// The colours of the top left four pixels, such as `rggb`. Empty for any other encoding.
std::string_view bayer_pattern(std::string_view encoding) {
  const std::string name = folded_encoding(encoding);
  for (const std::string_view pattern : {"rggb", "bggr", "gbrg", "grbg"}) {
    if (name == fmt::format("bayer_{}8", pattern) || name == fmt::format("bayer_{}16", pattern)) return pattern;
  }
  return {};
}

/// Gives little-endian samples.
template <typename Sample>
Bytes demosaic(const Pixels& pixels, std::string_view pattern) {
  std::array<std::size_t, 4> colour_of{};
  std::ranges::transform(pattern, colour_of.begin(), [](char c) { return std::string_view("rgb").find(c); });
  const Bytes mosaic = pixels.packed();
  const auto width = static_cast<std::size_t>(pixels.width());
  const auto height = static_cast<std::size_t>(pixels.height());
  Bytes rgb(mosaic.size() * colours);
  std::byte* to = rgb.data();
  for (std::size_t y = 0; y < height; ++y) {
    for (std::size_t x = 0; x < width; ++x) {
      const std::size_t own = colour_of[y % 2 * 2 + x % 2];
      std::array<unsigned, colours> sums{};
      std::array<unsigned, colours> counts{};
      for (std::size_t row = y > 0 ? y - 1 : 0; row < std::min(y + 2, height); ++row) {
        for (std::size_t column = x > 0 ? x - 1 : 0; column < std::min(x + 2, width); ++column) {
          const std::size_t colour = colour_of[row % 2 * 2 + column % 2];
          if (colour == own && (row != y || column != x)) continue;
          Sample sample = 0;
          std::memcpy(&sample, &mosaic[(row * width + column) * sizeof sample], sizeof sample);
          sums[colour] += sample;
          ++counts[colour];
        }
      }
      for (std::size_t i = 0; i < colours; ++i) {
        to = os::put_little_endian(to, (sums[i] + counts[i] / 2) / std::max(counts[i], 1U), sizeof(Sample));
      }
    }
  }
  return rgb;
}

}  // namespace

bool is_yuv(std::string_view encoding) { return find_yuv(encoding) != nullptr; }

void yuv_to_rgb(Image& image, Bytes& rgb) {
  assert(is_yuv(image.encoding));
  const YuvLayout& layout = *find_yuv(image.encoding);
  const YuvPlanes planes = find_planes(image, layout);
  const std::size_t spread = layout.planar ? 1 : 2;
  const auto at = [&](std::size_t offset) { return std::to_integer<int>(image.data[offset]); };
  Bytes out(image.pixels() * colours);
  std::byte* to = out.data();
  for (std::size_t y = 0; y < static_cast<std::size_t>(image.height); ++y) {
    const std::size_t chroma_row = planes.chroma_at + (y >> layout.y_shift) * planes.chroma_step;
    for (std::size_t x = 0; x < static_cast<std::size_t>(image.width); ++x) {
      const std::size_t group = chroma_row + (x >> layout.x_shift) * 2 * spread;
      to = put_bt601(at(y * planes.luma_step + x * spread + layout.y_at), at(group + layout.u_at),
                     at(group + layout.v_at), to);
    }
  }
  rgb = std::move(out);
  image = image.with("rgb8", 0, rgb);
}

bool is_bayer(std::string_view encoding) { return !bayer_pattern(encoding).empty(); }

void bayer_to_rgb(Image& image, Bytes& rgb) {
  assert(is_bayer(image.encoding));
  const Pixels pixels(image);
  const std::string_view pattern = bayer_pattern(image.encoding);
  const bool is_deep = pixels.sample_bytes() == 2;
  rgb = is_deep ? demosaic<std::uint16_t>(pixels, pattern) : demosaic<std::uint8_t>(pixels, pattern);
  image = image.with(is_deep ? "rgb16" : "rgb8", 0, rgb);
}

}  // namespace reel::msg
