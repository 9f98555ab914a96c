// With libpng's full interface, since its simplified one applies gamma.

#include "codec/png.hpp"

#include <array>
#include <cstddef>
#include <new>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <png.h>

#include "msg/sensors/pixels.hpp"
#include "os/copy.hpp"
#include "os/error.hpp"

namespace reel::codec {
namespace {

constexpr std::size_t deflate_ratio_max = 1032;

[[noreturn]] void refuse(png_structp /*png*/, const char* problem) {
  msg::refuse_picture(fmt::format("its PNG is damaged ({})", os::printable(problem)));
}

void take_bytes(png_structp png, png_bytep to, std::size_t size) {
  ByteView& rest = *static_cast<ByteView*>(png_get_io_ptr(png));
  if (size > rest.size()) msg::refuse_picture("its PNG is cut short");
  os::copy(std::exchange(rest, rest.subspan(size)).first(size), reinterpret_cast<std::byte*>(to));
}

struct Reader {
  Reader() = default;
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() { png_destroy_read_struct(&png, &info, nullptr); }

  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, refuse, [](png_structp, const char*) {});
  png_infop info = png_create_info_struct(png);
};

}  // namespace

void expand_png(msg::Image& image, Bytes& pixels) {
  constexpr std::array<std::string_view, 8> encodings{"mono8",  "8UC2",  "rgb8",  "rgba8",
                                                      "mono16", "16UC2", "rgb16", "rgba16"};
  const Reader reader;
  const auto& [png, info] = reader;
  if (info == nullptr) throw std::bad_alloc();
  ByteView rest = image.data;
  png_set_read_fn(png, &rest, take_bytes);
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);  // Texts and profiles would be inflated.
  png_read_info(png, info);

  image.width = static_cast<int>(png_get_image_width(png, info));
  image.height = static_cast<int>(png_get_image_height(png, info));
  const bool has_palette = png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE;
  const std::size_t bits = png_get_bit_depth(png, info);
  msg::require_expandable(image, has_palette ? 4 : (bits + 7) / 8 * png_get_channels(png, info));
  if (png_get_rowbytes(png, info) * image.height > image.data.size() * deflate_ratio_max) {
    msg::refuse_picture("its PNG has too little data for its size");
  }

  has_palette ? png_set_palette_to_rgb(png) : png_set_expand_gray_1_2_4_to_8(png);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  const std::size_t step = png_get_rowbytes(png, info);
  Bytes out(step * image.height);
  for (int pass = 0; pass < passes; ++pass) {
    for (std::size_t at = 0; at < out.size(); at += step) {
      png_read_row(png, reinterpret_cast<png_bytep>(&out[at]), nullptr);
    }
  }
  png_read_end(png, nullptr);
  pixels = std::move(out);
  image = image.with(encodings[(bits == 16 ? 4 : 0) + png_get_channels(png, info) - 1], 0, pixels);
  image.big_endian = true;
}

}  // namespace reel::codec
