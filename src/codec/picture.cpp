#include "codec/picture.hpp"

#include <algorithm>
#include <array>
#include <cstddef>

#include <fmt/format.h>

#include "codec/image_transport.hpp"
#include "codec/jpeg.hpp"
#include "codec/png.hpp"
#include "msg/sensors/colour.hpp"
#include "os/text.hpp"
#include "reel/error.hpp"

namespace reel::codec {
namespace {

using namespace std::string_view_literals;

struct FileKind {
  std::string_view extension;
  std::size_t at;
  std::string_view signature;
};

constexpr std::array<FileKind, 8> file_kinds{{{".jpg", 0, "\xff\xd8"},
                                              {".png", 0, "\x89PNG"},
                                              {".tiff", 0, "II*\0"sv},
                                              {".tiff", 0, "MM\0*"sv},
                                              {".webp", 8, "WEBP"},
                                              {".avif", 4, "ftypavif"},
                                              {".jp2", 4, "jP  "},
                                              {".bmp", 0, "BM"}}};

std::string_view trimmed(std::string_view text) { return text.substr(0, text.find_last_not_of(' ') + 1); }

/// The `compressed` transport's format is `SOURCE; CODEC compressed [LAYOUT]`. The file's own header says all but two
/// things: that grey pixels are a Bayer mosaic, and that OpenCV was given red where it expects blue.
void follow_format(std::string_view format, msg::Image& image, Bytes& pixels) {
  const std::string_view source = format.substr(0, format.find(';'));
  const bool is_deep = image.encoding.ends_with("16");
  if (format.find("compressed rgb") != std::string_view::npos && image.encoding.starts_with("rgb")) {
    const bool has_alpha = image.encoding.starts_with("rgba");
    image.encoding = has_alpha ? (is_deep ? "bgra16" : "bgra8") : (is_deep ? "bgr16" : "bgr8");
  }
  const std::string_view layout = trimmed(format).substr(trimmed(format).rfind(' ') + 1);
  if (!msg::is_bayer(source) || (layout != "compressed" && layout != source)) return;
  if (image.encoding == "rgb8") {  // As every JPEG is expanded.
    for (std::size_t i = 0; i < image.pixels(); ++i) pixels[i] = pixels[i * 3];
    image = image.with("mono8", 0, pixels);
  }
  if (image.encoding.starts_with("mono") && is_deep == source.ends_with("16")) image.encoding = source;
}

void expand_file(std::string_view extension, msg::Image& image, Bytes& pixels) {
  const std::string_view format = image.format;
  if (extension == ".png") {
    expand_png(image, pixels);
  } else if (extension == ".jpg") {
    if (measure_jpeg(image)) msg::require_expandable(image, 3);
    try {
      expand_jpeg(image, pixels);
    } catch (const Error&) {
      msg::refuse_picture("its JPEG is damaged");
    }
  } else {
    msg::refuse_picture(
        fmt::format("reel does not decode {} files, though `reel cat --images` writes them", extension));
  }
  follow_format(format, image, pixels);
}

}  // namespace

std::string_view file_extension(const msg::Image& image) {
  // Pixels may begin with any bytes.
  const bool has_layout = image.width != 0 && (msg::Pixels::shape_of(image.encoding) || msg::is_yuv(image.encoding));
  if (has_layout || image.data.empty() || is_zstd_image(image) || is_compressed_depth(image)) return {};
  const std::string_view data = os::text_of(image.data);
  const auto* kind = std::ranges::find_if(file_kinds, [&](const FileKind& one) {
    return data.substr(std::min(one.at, data.size())).starts_with(one.signature);
  });
  if (kind != file_kinds.end()) return kind->extension;
  return image.encoding == msg::jpeg_encoding ? ".jpg" : image.encoding == "png" ? ".png" : "";
}

msg::Image Picture::unpack(msg::Image image, Bayer bayer) {
  label_ = msg::printable_encoding(trimmed(image.format.empty() ? image.encoding : image.format));
  if (image.data.empty()) msg::refuse_picture("it has no data");
  if (const std::string_view extension = file_extension(image); !extension.empty()) {
    expand_file(extension, image, storage_);
  } else if (is_zstd_image(image)) {
    expand_zstd_image(image, storage_);
    label_ = msg::printable_encoding(image.encoding) + "; zstd";
  } else if (is_compressed_depth(image)) {
    expand_depth(image, storage_);
  } else if (!image.format.empty()) {
    msg::refuse_picture(fmt::format("reel cannot read its data in the format `{}`", label_));
  }
  if (msg::is_yuv(image.encoding)) msg::yuv_to_rgb(image, storage_);
  if (bayer == Bayer::develop && msg::is_bayer(image.encoding)) msg::bayer_to_rgb(image, storage_);
  return image;
}

}  // namespace reel::codec
