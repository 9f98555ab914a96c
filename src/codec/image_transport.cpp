#include "codec/image_transport.hpp"

#include <algorithm>
#include <bit>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <new>
#include <optional>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <libdeflate.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "codec/png.hpp"
#include "msg/sensors/pixels.hpp"
#include "os/copy.hpp"
#include "os/text.hpp"
#include "os/units.hpp"

namespace reel::codec {
namespace {

using msg::refuse_picture;

/// A word for the method, and the two floats of the inverse-depth quantisation.
constexpr std::size_t depth_header_bytes = 12;

/// Takes little-endian fields off the front of a picture's data.
class Fields {
 public:
  explicit Fields(ByteView data) : rest_(data) {}

  [[nodiscard]] ByteView rest() const { return rest_; }
  ByteView take(std::size_t size) {
    if (size > rest_.size()) refuse_picture("its compressed data is cut short");
    return std::exchange(rest_, rest_.subspan(size)).first(size);
  }
  std::uint32_t u32() { return static_cast<std::uint32_t>(os::get_little_endian(take(4))); }
  int size() { return static_cast<int>(std::min<std::uint32_t>(u32(), INT_MAX)); }

 private:
  ByteView rest_;
};

bool is_png(ByteView data) { return os::text_of(data).starts_with("\x89PNG"); }

/// RVL's numbers have three bits in each nibble, lowest first. The fourth bit says that more follow. The nibbles fill
/// 32-bit words from the top.
class RvlNumbers {
 public:
  explicit RvlNumbers(ByteView data) : words_(data) {}

  std::size_t next() {
    std::size_t value = 0;
    for (unsigned shift = 0; shift < 32; shift += 3) {
      if (nibbles_read_++ % 8 == 0) word_ = words_.u32();
      const std::size_t nibble = std::exchange(word_, word_ << 4U) >> 28U;
      value |= (nibble & 7U) << shift;
      if (nibble < 8) return value;
    }
    refuse_picture("its RVL data is damaged");
  }

 private:
  Fields words_;
  std::uint32_t word_ = 0;
  std::size_t nibbles_read_ = 0;
};

/// Andrew Wilson's RVL: in turn the length of a run of zeros, that of a run of readings, and each reading's difference
/// from the last.
void expand_rvl(msg::Image& image, Bytes& pixels) {
  Fields fields(image.data);
  image.width = fields.size();
  image.height = fields.size();
  msg::require_expandable(image, sizeof(float));
  RvlNumbers numbers(fields.rest());
  const std::size_t size = image.pixels() * 2;
  Bytes out;
  const auto add_run = [&] {
    const std::size_t length = numbers.next();
    if (length > (size - out.size()) / 2) refuse_picture("its RVL data is damaged");
    out.resize(out.size() + length * 2);
    return length;
  };
  for (std::size_t reading = 0; out.size() < size;) {
    add_run();
    for (std::size_t length = add_run(); length > 0; --length) {
      const std::size_t zigzag = numbers.next();
      reading += zigzag % 2 == 0 ? zigzag / 2 : ~(zigzag / 2);
      os::put_little_endian(&out[out.size() - length * 2], reading, 2);
    }
  }
  pixels = std::move(out);
  image = image.with("mono16", 0, pixels);
}

Bytes distances_of(const msg::Pixels& inverse, float scale, float offset) {
  Bytes out(static_cast<std::size_t>(inverse.width()) * inverse.height() * sizeof(float));
  std::byte* to = out.data();
  for (int y = 0; y < inverse.height(); ++y) {
    for (int x = 0; x < inverse.width(); ++x) {
      const auto value = static_cast<float>(inverse.at(x, y, 0));
      const bool is_reading = value != 0 && value != offset;
      const float distance = is_reading ? scale / (value - offset) : std::numeric_limits<float>::quiet_NaN();
      to = os::put_little_endian(to, std::bit_cast<std::uint32_t>(distance), sizeof distance);
    }
  }
  return out;
}

/// The size of what it wrote, or nothing if `room` is too small. Despite its name, the plugin long wrote gzip.
std::optional<std::size_t> decompress(ByteView data, Bytes& room) {
  if (os::text_of(data).starts_with("\x28\xb5\x2f\xfd")) {
    const std::size_t size = ZSTD_decompress(room.data(), room.size(), data.data(), data.size());
    if (ZSTD_isError(size) == 0) return size;
    if (ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall) return std::nullopt;
  } else if (!data.empty()) {
    const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    if (!inflater) throw std::bad_alloc();
    const auto inflate = data[0] == std::byte{0x1f} ? libdeflate_gzip_decompress : libdeflate_zlib_decompress;
    std::size_t size = 0;
    const libdeflate_result result = inflate(inflater.get(), data.data(), data.size(), room.data(), room.size(), &size);
    if (result == LIBDEFLATE_SUCCESS) return size;
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE) return std::nullopt;
  }
  refuse_picture("its zstd data is damaged");
}

}  // namespace

bool is_compressed_depth(const msg::Image& image) {
  // Some publishers copy the plugin's format, but send a bare PNG file. The plugin's oldest versions name no format.
  if (is_png(image.data)) return false;
  if (image.format.find("compressedDepth") != std::string_view::npos) return true;
  return image.width == 0 && image.data.size() > depth_header_bytes && is_png(image.data.subspan(depth_header_bytes));
}

void expand_depth(msg::Image& image, Bytes& pixels) {
  const std::string_view format = image.format;
  Fields header(image.data);
  header.take(4);
  const auto scale = std::bit_cast<float>(header.u32());
  const auto offset = std::bit_cast<float>(header.u32());
  image.data = header.rest();
  if (format.find("compressedDepth rvl") != std::string_view::npos) {
    expand_rvl(image, pixels);
  } else if (is_png(image.data)) {
    expand_png(image, pixels);
  } else {
    refuse_picture(fmt::format("its depth in the format `{}` is neither PNG nor RVL", msg::printable_encoding(format)));
  }
  if (image.encoding != "mono16") refuse_picture(fmt::format("its depth has {} pixels", image.encoding));
  image.encoding = "16UC1";
  if (!format.starts_with("32")) return;
  msg::require_expandable(image, sizeof(float));
  pixels = distances_of(msg::Pixels(image), scale, offset);
  image = image.with("32FC1", 0, pixels);
}

bool is_zstd_image(const msg::Image& image) { return image.format == "zstd"; }

void expand_zstd_image(msg::Image& image, Bytes& pixels) {
  constexpr std::size_t room_bytes_min = 4096;
  Fields fields(image.data);
  image.height = fields.size();
  image.width = fields.size();
  const bool big_endian = fields.take(1)[0] != std::byte{0};
  const int step = fields.size();
  const std::string_view encoding = os::text_of(fields.take(fields.u32()));
  // The claimed size is only a first guess, as it may lie, and leaves out a plane of colours.
  const std::size_t claimed = static_cast<std::size_t>(step) * image.height;
  std::size_t room = std::clamp(std::min(claimed, fields.rest().size() * 16), room_bytes_min, msg::picture_bytes_max);
  for (;; room = std::min(room * 4, msg::picture_bytes_max)) {
    Bytes out(room);
    if (const std::optional<std::size_t> size = decompress(fields.rest(), out)) {
      out.resize(*size);
      pixels = std::move(out);
      break;
    }
    if (room == msg::picture_bytes_max || (step > 0 && room / 3 > claimed)) {
      refuse_picture(fmt::format("its zstd data expands beyond {}", os::format_size(room)));
    }
  }
  image = image.with(encoding, step, pixels);
  image.big_endian = big_endian;
}

}  // namespace reel::codec
