#include "cat/sensor_file.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include <fmt/format.h>
#include <png.h>

#include "codec/picture.hpp"
#include "os/text.hpp"
#include "reel/error.hpp"

namespace reel::cli {
namespace {

using msg::Pixels;

constexpr int png_side_max = 1'000'000;  // libpng's.

Bytes with_header(std::string_view header, Bytes data) {
  const ByteView front = os::bytes_of(header);
  data.insert(data.begin(), front.begin(), front.end());
  return data;
}

Bytes to_png(const Pixels& pixels) {
  constexpr std::array<png_uint_32, 4> formats{PNG_FORMAT_GRAY, PNG_FORMAT_GA, PNG_FORMAT_RGB, PNG_FORMAT_RGBA};
  png_image png{.version = PNG_IMAGE_VERSION,
                .width = static_cast<png_uint_32>(pixels.width()),
                .height = static_cast<png_uint_32>(pixels.height()),
                .format = formats[pixels.channels() - 1] | (pixels.sample_bytes() == 2 ? PNG_FORMAT_FLAG_LINEAR : 0),
                .flags = PNG_IMAGE_FLAG_FAST};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  Bytes file(size);
  if (png_image_write_to_memory(&png, file.data(), &size, 0, pixels.packed().data(), 0, nullptr) == 0) {
    throw Error(Errc::codec_failed, fmt::format("no PNG can be made of it ({})", +png.message));
  }
  file.resize(size);
  return file;
}

/// Version 1.0 of NumPy's format: a signature, the length of a Python dict, the dict padded to 64, and the data.
Bytes to_npy(const Pixels& pixels) {
  constexpr std::size_t header_bytes = 128;
  constexpr std::string_view start("\x93NUMPY\x01\x00\x76\x00", 10);
  std::string header =
      fmt::format("{}{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}, {}{})}}", start,
                  std::endian::native == std::endian::little ? '<' : '>', pixels.kind(), pixels.sample_bytes(),
                  pixels.height(), pixels.width(), pixels.channels() > 1 ? fmt::format(", {}", pixels.channels()) : "");
  header.resize(header_bytes - 1, ' ');
  header += '\n';
  return with_header(header, pixels.packed());
}

}  // namespace

SensorFile to_image_file(const msg::Image& image) {
  if (const std::string_view extension = codec::file_extension(image); !extension.empty()) {
    return {extension, {image.data.begin(), image.data.end()}};
  }
  const codec::Picture picture(image, codec::Picture::Bayer::keep);
  const Pixels& pixels = picture.pixels();
  // libpng would divide 16-bit colours by their alpha.
  const bool has_layout = pixels.channels() <= 4 &&
                          (pixels.sample_bytes() == 1 || (pixels.sample_bytes() == 2 && pixels.channels() % 2 == 1));
  const bool fits_png = pixels.sample() == Pixels::Sample::unsigned_integer && has_layout &&
                        std::max(pixels.width(), pixels.height()) <= png_side_max;
  return fits_png ? SensorFile{".png", to_png(pixels)} : SensorFile{".npy", to_npy(pixels)};
}

SensorFile to_cloud_file(const msg::Cloud& cloud) {
  std::string names;
  std::string sizes;
  std::string kinds;
  std::string counts;
  for (const msg::Cloud::Channel& channel : cloud.channels()) {
    names += ' ' + channel.name;
    sizes += fmt::format(" {}", channel.size);
    kinds += channel.kind == 'f' ? " F" : channel.kind == 'i' ? " I" : " U";
    counts += fmt::format(" {}", channel.count);
  }
  // The viewpoint is the sensor's place among the points, which the message does not tell.
  const std::string header = fmt::format(
      "# .PCD v0.7\nVERSION 0.7\nFIELDS{}\nSIZE{}\nTYPE{}\nCOUNT{}\nWIDTH {}\nHEIGHT {}\nVIEWPOINT 0 0 0 1 0 0 0\n"
      "POINTS {}\nDATA binary\n",
      names, sizes, kinds, counts, cloud.width(), cloud.height(), cloud.width() * cloud.height());
  return {".pcd", with_header(header, cloud.packed())};
}

}  // namespace reel::cli
