// `jpeg` and `jpeg+cdr`: a standard image with the source's header and size, the encoding "jpeg", a step of 0 and the
// JPEG as its data. The JPEG always has three components, subsampled 4:2:2, which makes it dimos's byte for byte.

#include "codec/jpeg.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <new>
#include <optional>
#include <string>

#include <fmt/format.h>
#include <turbojpeg.h>

#include "codec/registry.hpp"
#include "codec/scratch.hpp"
#include "msg/sensors/colour.hpp"
#include "os/error.hpp"

namespace reel {
namespace codec {
namespace {

using msg::Image;

constexpr int dimos_quality = 50;
constexpr std::size_t rgb_bytes = 3;
constexpr int side_max = 65'500;  // Of the JPEG library.
/// Huffman coding spends at least a bit on each 8 by 8 block, so a header that claims more pixels lies.
constexpr std::size_t pixels_per_byte_max = 8 * 64;

[[noreturn]] void reject(const std::string& problem) { throw Error(Errc::codec_failed, problem); }

[[noreturn]] void fail_damaged(std::string_view problem) { refuse_payload("JPEG image", problem); }

using Handle = std::unique_ptr<void, int (*)(tjhandle)>;

/// A handle is made for each image: that is cheap, and a failure leaves no state behind for the next one.
Handle own(tjhandle handle) {
  if (handle == nullptr) throw std::bad_alloc();
  return {handle, tjDestroy};
}

const unsigned char* as_chars(ByteView bytes) { return reinterpret_cast<const unsigned char*>(bytes.data()); }

TJPF pixel_format(std::string_view encoding) {
  constexpr std::array<std::pair<std::string_view, TJPF>, 5> formats{
      {{"rgb8", TJPF_RGB}, {"bgr8", TJPF_BGR}, {"rgba8", TJPF_RGBX}, {"bgra8", TJPF_BGRX}, {"mono8", TJPF_GRAY}}};
  for (const auto& [name, format] : formats) {
    if (name == encoding) return format;
  }
  reject(fmt::format("jpeg takes 8-bit pixels (rgb8, bgr8, rgba8, bgra8, mono8, YUV or Bayer), not `{}`",
                     os::printable(encoding.substr(0, 32))));
}

/// The distance between rows, once the size, the step and the data are known to agree.
int checked_step(const Image& image, TJPF format) {
  if (std::min(image.width, image.height) < 1 || std::max(image.width, image.height) > side_max ||
      image.pixels() > decoded_bytes_max / rgb_bytes) {
    reject(fmt::format("jpeg cannot hold an image of {} by {} pixels", image.width, image.height));
  }
  const std::int64_t row = image.width * tjPixelSize[format];
  const std::int64_t step = image.step != 0 ? image.step : row;  // dimos ignores it, so some senders leave it out.
  const std::int64_t size = std::ssize(image.data);
  if (step < row || size < step * (image.height - 1) + row || size > step * image.height) {
    reject(fmt::format("an image of {} by {} {} pixels with a step of {} cannot have {} bytes", image.width,
                       image.height, image.encoding, image.step, size));
  }
  return static_cast<int>(step);
}

/// The library makes only one-component JPEGs from grey pixels.
Bytes grey_to_rgb(const Image& image) {
  Bytes rgb(image.pixels() * rgb_bytes);
  std::byte* out = rgb.data();
  for (std::size_t row = 0; row < static_cast<std::size_t>(image.height); ++row) {
    for (const std::byte grey : image.data.subspan(row * image.step, image.width)) {
      out = std::fill_n(out, rgb_bytes, grey);
    }
  }
  return rgb;
}

msg::MessageType image_type_of(const Traits& line) { return msg::MessageType(msg::standard_image_type(line.encoding)); }

class JpegCodec final : public BuiltIn {
 public:
  JpegCodec(const Traits& line, int quality) : BuiltIn(line), standard_(image_type_of(line)), quality_(quality) {}

  [[nodiscard]] std::optional<std::size_t> plain_size(ByteView /*message*/, Effort /*effort*/) const noexcept override {
    return std::nullopt;
  }

  [[nodiscard]] std::shared_ptr<const BuiltIn> as(const Traits& line) const override {
    return std::make_shared<JpegCodec>(line, quality_);
  }

  /// Whatever its type is called, any stream may carry standard images.
  [[nodiscard]] Bytes compress(const msg::MessageType& /*type*/, ByteView message, Effort /*effort*/) const override {
    try {
      std::optional<Image> image = standard_.picture(message);
      if (!image) reject(fmt::format("jpeg takes only whole {} messages", standard_.name()));
      if (image->encoding == msg::jpeg_encoding) {
        if (!measure_jpeg(*image)) reject("the image says that it is a JPEG, but its data is none");
        return {message.begin(), message.end()};
      }
      Bytes rgb;
      if (msg::is_yuv(image->encoding)) msg::yuv_to_rgb(*image, rgb);
      if (msg::is_bayer(image->encoding) && image->encoding.ends_with('8')) msg::bayer_to_rgb(*image, rgb);
      const Bytes jpeg = to_jpeg(*image, quality_);
      return standard_.write_image(image->with(msg::jpeg_encoding, 0, jpeg));
    } catch (const Error& error) {
      reject(fmt::format("{}; record this stream with the codec {}", error.what(), default_codec(standard_, {})->id()));
    }
  }

  [[nodiscard]] Bytes decode(ByteView stored) const override {
    std::optional<Image> image = standard_.picture(stored);
    if (!image || image->encoding != msg::jpeg_encoding) fail_damaged("it lacks the envelope");
    Bytes rgb;
    expand_jpeg(*image, rgb);
    return standard_.write_image(*image);
  }

  /// `rgb8` is as long a word as `jpeg`.
  [[nodiscard]] std::size_t decoded_size(ByteView stored) const override {
    std::optional<Image> image = standard_.picture(stored);
    return image && measure_jpeg(*image) ? stored.size() - image->data.size() + image->pixels() * rgb_bytes : 0;
  }

 private:
  msg::MessageType standard_;
  int quality_;
};

/// The first quantisation table of a JPEG, which depends on the quality alone. Empty if it has none.
ByteView quantisation_of(ByteView jpeg) {
  constexpr std::array marker{std::byte{0xff}, std::byte{0xdb}, std::byte{0x00}, std::byte{0x43}};
  constexpr std::size_t segment_bytes = 2 + 0x43;
  const ByteView rest(std::ranges::search(jpeg, marker).begin(), jpeg.end());
  return rest.size() >= segment_bytes ? rest.first(segment_bytes) : ByteView();
}

}  // namespace

// Cameras often send JPEGs with stray bytes, which the library warns of and dimos decodes. After a warning, though,
// tjGetErrorCode() calls a fatal error a warning too. So that is never enough.

bool measure_jpeg(Image& image) {
  const Handle handle = own(tjInitDecompress());
  int subsampling = -1;
  int colours = -1;
  image.width = image.height = 0;
  // An error leaves one of these invalid, and a warning none.
  tjDecompressHeader3(handle.get(), as_chars(image.data), image.data.size(), &image.width, &image.height, &subsampling,
                      &colours);
  return subsampling >= 0 && colours >= 0 && image.width > 0 && image.height > 0 &&
         image.pixels() <= std::min(image.data.size() * pixels_per_byte_max, decoded_bytes_max / rgb_bytes);
}

Bytes to_jpeg(Image image, int quality) {
  const TJPF format = pixel_format(image.encoding);
  image.step = checked_step(image, format);
  if (format == TJPF_GRAY) {
    return to_jpeg({.height = image.height, .width = image.width, .encoding = "rgb8", .data = grey_to_rgb(image)},
                   quality);
  }
  const Handle handle = own(tjInitCompress());
  unsigned long size = tjBufSize(image.width, image.height, TJSAMP_422);
  const Scratch scratch(size);
  auto* jpeg = reinterpret_cast<unsigned char*>(scratch.bytes().data());
  if (tjCompress2(handle.get(), as_chars(image.data), image.width, image.step, image.height, format, &jpeg, &size,
                  TJSAMP_422, quality, TJFLAG_NOREALLOC) != 0) {
    reject(fmt::format("the JPEG encoder failed ({})", tjGetErrorStr2(handle.get())));
  }
  return {scratch.bytes().data(), scratch.bytes().data() + size};
}

void expand_jpeg(Image& image, Bytes& rgb) {
  if (!measure_jpeg(image)) fail_damaged("its header is wrong");
  Bytes pixels(image.pixels() * rgb_bytes);
  const auto complaint = [&](int flags) -> std::optional<std::string> {
    const Handle handle = own(tjInitDecompress());
    const int result = tjDecompress2(handle.get(), as_chars(image.data), image.data.size(),
                                     reinterpret_cast<unsigned char*>(pixels.data()), image.width, 0, image.height,
                                     TJPF_RGB, flags | TJFLAG_LIMITSCANS);
    if (result == 0) return std::nullopt;
    if (tjGetErrorCode(handle.get()) == TJERR_FATAL) fail_damaged(tjGetErrorStr2(handle.get()));
    return tjGetErrorStr2(handle.get());
  };
  // The library keeps the text of its first warning, which only an error replaces.
  if (const std::optional<std::string> first = complaint(TJFLAG_STOPONWARNING)) {
    const std::optional<std::string> last = complaint(0);
    if (last && last != first) fail_damaged(*last);
  }
  rgb = std::move(pixels);
  image = image.with("rgb8", image.width * tjPixelSize[TJPF_RGB], rgb);
}

std::shared_ptr<const Codec> jpeg_at(std::string_view id, int quality) {
  assert(is_lossy(id));
  if (quality < 1 || quality > 100) {
    throw Error(Errc::invalid_argument, fmt::format("there is no JPEG quality {}; use 1 to 100", quality));
  }
  return std::make_shared<JpegCodec>(*find(id), quality);
}

std::optional<int> jpeg_quality_of(ByteView stored) {
  ByteView table;
  for (const std::string_view id : ids()) {
    if (is_lossy(id) && table.empty())
      table = quantisation_of(image_type_of(*find(id)).picture(stored).value_or(Image{}).data);
  }
  const std::array<std::byte, rgb_bytes> pixel{};
  for (int quality = 1; quality <= 100 && !table.empty(); ++quality) {
    const Bytes sample = to_jpeg({.height = 1, .width = 1, .encoding = "rgb8", .data = pixel}, quality);
    if (std::ranges::equal(table, quantisation_of(sample))) return quality;
  }
  return std::nullopt;
}

std::shared_ptr<const BuiltIn> make_jpeg(const Traits& traits) {
  return std::make_shared<JpegCodec>(traits, dimos_quality);
}

}  // namespace codec

std::shared_ptr<const Codec> make_jpeg_codec(int quality) { return codec::jpeg_at("jpeg", quality); }

}  // namespace reel
