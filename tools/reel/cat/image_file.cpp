#include "cat/image_file.hpp"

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
  const char kind = pixels.sample() == Pixels::Sample::real             ? 'f'
                    : pixels.sample() == Pixels::Sample::signed_integer ? 'i'
                                                                        : 'u';
  std::string header =
      fmt::format("{}{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}, {}{})}}", start,
                  std::endian::native == std::endian::little ? '<' : '>', kind, pixels.sample_bytes(), pixels.height(),
                  pixels.width(), pixels.channels() > 1 ? fmt::format(", {}", pixels.channels()) : "");
  header.resize(header_bytes - 1, ' ');
  header += '\n';
  Bytes file = pixels.packed();
  const ByteView front = os::bytes_of(header);
  file.insert(file.begin(), front.begin(), front.end());
  return file;
}

}  // namespace

ImageFile to_image_file(const msg::Image& image) {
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
  return fits_png ? ImageFile{".png", to_png(pixels)} : ImageFile{".npy", to_npy(pixels)};
}

}  // namespace reel::cli
