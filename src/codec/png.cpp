// A PNG reader on libdeflate, which spares the users of the library a dependency on libpng.

#include "codec/png.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <new>
#include <span>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <libdeflate.h>

#include "msg/sensors/pixels.hpp"
#include "os/copy.hpp"
#include "os/text.hpp"
#include "os/units.hpp"

namespace reel::codec {
namespace {

constexpr std::size_t signature_bytes = 8;
constexpr std::size_t chunk_frame_bytes = 12;  // The length, the name and the CRC.
constexpr std::size_t header_bytes = 13;
constexpr std::size_t deflate_ratio_max = 1032;

[[noreturn]] void refuse(std::string_view problem) { msg::refuse_picture(fmt::format("its PNG {}", problem)); }

std::size_t big_endian(ByteView bytes, std::size_t at, std::size_t size = 4) {
  std::size_t value = 0;
  for (const std::byte byte : bytes.subspan(at, size)) value = value << 8U | std::to_integer<std::size_t>(byte);
  return value;
}

struct Png {
  std::size_t width = 0;
  std::size_t height = 0;
  std::size_t bits = 0;      ///< Of a sample.
  std::size_t channels = 0;  ///< In the file, where an index into the palette is one.
  bool indexed = false;
  bool interlaced = false;
  ByteView palette;
  Bytes deflated;

  [[nodiscard]] std::size_t row_bytes(std::size_t pixels) const { return (pixels * channels * bits + 7) / 8; }
  [[nodiscard]] std::size_t expanded_pixel_bytes() const { return indexed ? 3 : row_bytes(1); }
};

void read_header(ByteView data, Png& png) {
  constexpr std::array<std::size_t, 7> channels_by_type{1, 0, 3, 1, 2, 0, 4};
  if (data.size() != header_bytes) refuse("has a wrong header");
  const std::size_t type = big_endian(data, 9, 1);
  png = {.width = big_endian(data, 0),
         .height = big_endian(data, 4),
         .bits = big_endian(data, 8, 1),
         .channels = type < channels_by_type.size() ? channels_by_type[type] : 0,
         .indexed = type == 3,
         .interlaced = data[12] != std::byte{0}};
  const bool is_packed = (png.bits == 1 || png.bits == 2 || png.bits == 4) && png.channels == 1;
  const bool has_depth = png.bits == 8 || (png.bits == 16 && !png.indexed) || is_packed;
  if (png.width == 0 || png.height == 0 || png.channels == 0 || !has_depth) refuse("has a wrong header");
  if (png.width * png.height > msg::picture_bytes_max / png.expanded_pixel_bytes()) {
    refuse(
        fmt::format("of {} by {} pixels exceeds {}", png.width, png.height, os::format_size(msg::picture_bytes_max)));
  }
}

Png read_chunks(ByteView file) {
  Png png;
  for (ByteView rest = file.subspan(std::min(signature_bytes, file.size()));;) {
    if (rest.size() < chunk_frame_bytes || big_endian(rest, 0) > rest.size() - chunk_frame_bytes)
      refuse("is cut short");
    const ByteView named = rest.subspan(4, 4 + big_endian(rest, 0));
    if (libdeflate_crc32(0, named.data(), named.size()) != big_endian(rest, 4 + named.size())) refuse("is damaged");
    const std::string_view name = os::text_of(named.first(4));
    const ByteView data = named.subspan(4);
    if ((name == "IHDR") != (png.width == 0)) refuse("has a wrong header");
    if (name == "IHDR") read_header(data, png);
    if (name == "PLTE") png.palette = data;
    if (name == "IDAT") png.deflated.insert(png.deflated.end(), data.begin(), data.end());
    if (name == "IEND") return png;
    rest = rest.subspan(chunk_frame_bytes + data.size());
  }
}

/// Every so manyth pixel of every so manyth row. An interlaced file has seven such pictures.
struct Pass {
  std::size_t left, top, x_stride, y_stride;

  [[nodiscard]] std::size_t width(const Png& png) const { return (png.width + x_stride - 1 - left) / x_stride; }
  [[nodiscard]] std::size_t height(const Png& png) const {
    return width(png) > 0 ? (png.height + y_stride - 1 - top) / y_stride : 0;
  }
};

std::span<const Pass> passes_of(const Png& png) {
  static constexpr std::array<Pass, 8> passes{
      {{0, 0, 1, 1}, {0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8}, {2, 0, 4, 4}, {0, 2, 2, 4}, {1, 0, 2, 2}, {0, 1, 1, 2}}};
  return png.interlaced ? std::span(passes).subspan(1) : std::span(passes).first(1);
}

/// The rows of all passes, each behind the number of its filter.
Bytes inflate(const Png& png) {
  std::size_t size = 0;
  for (const Pass& pass : passes_of(png)) size += pass.height(png) * (1 + png.row_bytes(pass.width(png)));
  if (size > png.deflated.size() * deflate_ratio_max) refuse("has too little data for its size");
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) throw std::bad_alloc();
  Bytes rows(size);
  if (libdeflate_zlib_decompress(inflater.get(), png.deflated.data(), png.deflated.size(), rows.data(), size,
                                 nullptr) != LIBDEFLATE_SUCCESS) {
    refuse("is damaged");
  }
  return rows;
}

int paeth(int left, int up, int corner) {
  const auto miss = [&](int value) { return std::abs(left + up - corner - value); };
  if (miss(left) <= miss(up) && miss(left) <= miss(corner)) return left;
  return miss(up) <= miss(corner) ? up : corner;
}

/// `above` is empty for a pass's first row.
void unfilter(int filter, std::span<std::byte> row, ByteView above, std::size_t pixel_bytes) {
  if (filter > 4) refuse("is damaged");
  for (std::size_t i = 0; filter != 0 && i < row.size(); ++i) {
    const int left = i >= pixel_bytes ? std::to_integer<int>(row[i - pixel_bytes]) : 0;
    const int up = !above.empty() ? std::to_integer<int>(above[i]) : 0;
    const int corner = i >= pixel_bytes && !above.empty() ? std::to_integer<int>(above[i - pixel_bytes]) : 0;
    const int guess = filter == 1 ? left : filter == 2 ? up : filter == 3 ? (left + up) / 2 : paeth(left, up, corner);
    row[i] = static_cast<std::byte>((std::to_integer<int>(row[i]) + guess) % 256);
  }
}

void put_pixel(const Png& png, ByteView row, std::size_t x, std::byte* to) {
  const std::size_t size = png.expanded_pixel_bytes();
  if (png.bits >= 8 && !png.indexed) {
    os::copy(row.subspan(x * size, size), to);
    return;
  }
  const std::size_t mask = (std::size_t{1} << png.bits) - 1;
  const std::size_t value =
      std::to_integer<std::size_t>(row[x * png.bits / 8]) >> (8 - png.bits - x * png.bits % 8) & mask;
  if (!png.indexed) {
    *to = static_cast<std::byte>(value * 255 / mask);
    return;
  }
  if (value >= png.palette.size() / size) refuse("lacks a colour in its palette");
  os::copy(png.palette.subspan(value * size, size), to);
}

}  // namespace

void expand_png(msg::Image& image, Bytes& pixels) {
  constexpr std::array<std::string_view, 8> encodings{"mono8",  "8UC2",  "rgb8",  "rgba8",
                                                      "mono16", "16UC2", "rgb16", "rgba16"};
  const Png png = read_chunks(image.data);
  Bytes rows = inflate(png);
  Bytes out(png.width * png.height * png.expanded_pixel_bytes());
  std::span<std::byte> rest = rows;
  for (const Pass& pass : passes_of(png)) {
    const std::size_t width = pass.width(png);
    ByteView above;
    for (std::size_t y = 0; y < pass.height(png); ++y) {
      const std::span<std::byte> row = rest.subspan(1, png.row_bytes(width));
      unfilter(std::to_integer<int>(rest[0]), row, above, png.row_bytes(1));
      const std::size_t first = (pass.top + y * pass.y_stride) * png.width + pass.left;
      for (std::size_t x = 0; x < width; ++x) {
        put_pixel(png, row, x, &out[(first + x * pass.x_stride) * png.expanded_pixel_bytes()]);
      }
      above = row;
      rest = rest.subspan(1 + row.size());
    }
  }
  pixels = std::move(out);
  image = image.with(encodings[(png.bits == 16 ? 4 : 0) + (png.indexed ? 3 : png.channels) - 1], 0, pixels);
  image.width = static_cast<int>(png.width);
  image.height = static_cast<int>(png.height);
  image.big_endian = true;
}

}  // namespace reel::codec
