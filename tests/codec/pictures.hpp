// Compressed pictures as ROS's image_transport plugins write them, made without the product's help.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>
#include <vector>

#include <png.h>

#include "support/cdr.hpp"

namespace reel::test {

inline void append(Bytes& out, ByteView more) {
  for (const std::byte byte : more) out.push_back(byte);
}

inline void append_u32(Bytes& out, std::size_t value) {
  for (unsigned shift = 0; shift < 32; shift += 8) out.push_back(static_cast<std::byte>(value >> shift));
}

struct PngLayout {
  int colour_type = PNG_COLOR_TYPE_GRAY;
  int bits = 16;
  bool interlaced = false;
  int filters = PNG_ALL_FILTERS;
  std::vector<png_color> palette;
};

/// `rows` have a byte for each sample of 8 bits or fewer, and else two, little-endian.
inline Bytes png_file(std::size_t width, std::size_t height, Bytes rows, const PngLayout& layout = {}) {
  Bytes file;
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  const auto write = [](png_structp self, png_bytep data, std::size_t size) {
    append(*static_cast<Bytes*>(png_get_io_ptr(self)), std::as_bytes(std::span(data, size)));
  };
  png_set_write_fn(png, &file, write, [](png_structp) {});
  png_set_IHDR(png, info, static_cast<png_uint_32>(width), static_cast<png_uint_32>(height), layout.bits,
               layout.colour_type, layout.interlaced ? PNG_INTERLACE_ADAM7 : PNG_INTERLACE_NONE, 0, 0);
  if (!layout.palette.empty()) png_set_PLTE(png, info, layout.palette.data(), static_cast<int>(layout.palette.size()));
  png_set_gAMA(png, info, 0.45);  // Which must change no sample.
  png_set_filter(png, 0, layout.filters);
  std::vector<png_bytep> starts(height);
  for (std::size_t y = 0; y < height; ++y) starts[y] = reinterpret_cast<png_bytep>(&rows[y * rows.size() / height]);
  png_set_rows(png, info, starts.data());
  png_write_png(png, info, PNG_TRANSFORM_PACKING | PNG_TRANSFORM_SWAP_ENDIAN, nullptr);
  png_destroy_write_struct(&png, &info);
  return file;
}

inline Bytes rvl_data(std::size_t width, const std::vector<std::uint16_t>& depths) {
  std::vector<std::size_t> nibbles;
  const auto put = [&](std::size_t value) {
    for (; value > 7; value /= 8) nibbles.push_back(8 + value % 8);
    nibbles.push_back(value);
  };
  int last = 0;
  for (std::size_t at = 0; at < depths.size();) {
    const std::size_t zeros = at;
    while (at < depths.size() && depths[at] == 0) ++at;
    put(at - zeros);
    std::size_t end = at;
    while (end < depths.size() && depths[end] != 0) ++end;
    put(end - at);
    for (; at < end; last = depths[at++])
      put(depths[at] >= last ? 2 * (depths[at] - last) : 2 * (last - depths[at]) - 1);
  }
  Bytes data;
  append_u32(data, width);
  append_u32(data, depths.size() / width);
  nibbles.resize((nibbles.size() + 7) / 8 * 8);
  for (std::size_t at = 0; at < nibbles.size(); at += 8) {
    std::size_t word = 0;
    for (std::size_t i = 0; i < 8; ++i) word = word * 16 + nibbles[at + i];
    append_u32(data, word);
  }
  return data;
}

inline Bytes depth_data(ByteView png_or_rvl, float scale = 0, float offset = 0) {
  Bytes data(4);
  append_u32(data, std::bit_cast<std::uint32_t>(scale));
  append_u32(data, std::bit_cast<std::uint32_t>(offset));
  append(data, png_or_rvl);
  return data;
}

inline Bytes zstd_data(std::size_t width, std::size_t height, std::string_view encoding, std::size_t step,
                       ByteView compressed, bool big_endian = false) {
  Bytes data;
  append_u32(data, height);
  append_u32(data, width);
  data.push_back(std::byte{big_endian});
  append_u32(data, step);
  append_u32(data, encoding.size());
  append(data, std::as_bytes(std::span(encoding)));
  append(data, compressed);
  return data;
}

/// A sensor_msgs/msg/CompressedImage.
inline Bytes cdr_compressed_image(std::string_view format, ByteView data) {
  return CdrWriter().header(1'000'000'000, "camera").string(format).u32(data.size()).raw(data).take();
}

}  // namespace reel::test
