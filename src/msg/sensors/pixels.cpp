#include "msg/sensors/pixels.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "msg/values/numbers.hpp"
#include "os/error.hpp"
#include "os/text.hpp"
#include "os/units.hpp"

namespace reel::msg {
namespace {

constexpr std::size_t word_bytes_max = 48;
constexpr int channels_max = 512;  // OpenCV's.

/// OpenCV's spelling of an encoding, such as `16uc1`. Both are in lower case.
std::string plain_encoding(std::string_view encoding) {
  constexpr std::array<std::pair<std::string_view, char>, 5> layouts{
      {{"mono", '1'}, {"rgb", '3'}, {"bgr", '3'}, {"rgba", '4'}, {"bgra", '4'}}};
  for (const auto& [colours, channels] : layouts) {
    const std::string bits(encoding.starts_with(colours) ? encoding.substr(colours.size()) : "");
    if (bits == "8" || bits == "16") return bits + "uc" + channels;
  }
  if (encoding.starts_with("bayer_") && encoding.ends_with("16")) return "16uc1";
  if (encoding.starts_with("bayer_") && encoding.ends_with('8')) return "8uc1";
  return std::string(encoding);
}

template <typename Number>
double load_as(const std::byte* from) {
  Number value{};
  std::memcpy(&value, from, sizeof value);
  return static_cast<double>(value);
}

}  // namespace

void refuse_picture(const std::string& clause) { throw Error(Errc::invalid_argument, clause); }

std::string printable_encoding(std::string_view word) { return os::printable(word.substr(0, word_bytes_max)); }

std::string folded_encoding(std::string_view word) { return os::lower_case(word.substr(0, word_bytes_max)); }

void require_expandable(const Image& image, std::size_t pixel_bytes) {
  if (image.pixels() <= picture_bytes_max / pixel_bytes) return;
  refuse_picture(fmt::format("its size of {} by {} pixels exceeds {}", image.width, image.height,
                             os::format_size(picture_bytes_max)));
}

void require_rows(const Image& image, std::size_t rows, std::size_t row_bytes, std::size_t step) {
  if (image.width < 1 || image.height < 1) {
    refuse_picture(fmt::format("it has {} by {} pixels", image.width, image.height));
  }
  const std::size_t size = image.data.size();
  if (row_bytes <= size && (size - row_bytes) / step >= rows - 1) return;
  refuse_picture(fmt::format("it has data too short for {} by {} {} pixels with a step of {} ({} bytes)", image.width,
                             image.height, printable_encoding(image.encoding), image.step, size));
}

std::optional<Pixels::Shape> Pixels::shape_of(std::string_view encoding) {
  Pixels pixels;
  if (!pixels.parse(encoding)) return std::nullopt;
  return Shape{static_cast<std::size_t>(pixels.channels()), static_cast<std::size_t>(pixels.sample_bytes()),
               pixels.kind()};
}

bool Pixels::parse(std::string_view encoding) {
  using enum Sample;
  static constexpr std::array<Format, 10> formats{{{"8uc", unsigned_integer, 1, load_as<std::uint8_t>},
                                                   {"8sc", signed_integer, 1, load_as<std::int8_t>},
                                                   {"16uc", unsigned_integer, 2, load_as<std::uint16_t>},
                                                   {"16sc", signed_integer, 2, load_as<std::int16_t>},
                                                   {"32uc", unsigned_integer, 4, load_as<std::uint32_t>},
                                                   {"32sc", signed_integer, 4, load_as<std::int32_t>},
                                                   {"64uc", unsigned_integer, 8, load_as<std::uint64_t>},
                                                   {"64sc", signed_integer, 8, load_as<std::int64_t>},
                                                   {"32fc", real, 4, load_as<float>},
                                                   {"64fc", real, 8, load_as<double>}}};
  const std::string given = folded_encoding(encoding);
  const std::string plain = plain_encoding(given);
  format_ = std::ranges::find_if(formats, [&](const Format& format) { return plain.starts_with(format.prefix); });
  if (format_ == formats.end()) return false;
  const std::string_view count = std::string_view(plain).substr(format_->prefix.size());
  channels_ = count.empty() ? 1 : os::parse_integer<int>(count).value_or(0);
  blue_first_ = given.starts_with("bgr");
  return channels_ >= 1 && channels_ <= channels_max;
}

Pixels::Pixels(const Image& image) : image_(image) {
  if (!parse(image.encoding)) {
    refuse_picture(fmt::format("reel cannot read its encoding `{}`", printable_encoding(image.encoding)));
  }
  swapped_ = format_->bytes > 1 && image.big_endian != (std::endian::native == std::endian::big);
  const std::size_t row = static_cast<std::size_t>(image.width) * channels_ * format_->bytes;
  step_ = std::max<std::size_t>(row, std::max(image.step, 0));  // dimos ignores it, so some leave it out.
  require_rows(image, image.height, row, step_);
}

void Pixels::load(int x, int y, int channel, std::byte* to) const {
  if (blue_first_ && channel < 3) channel = 2 - channel;
  const int size = format_->bytes;
  const std::byte* from = &image_.data[y * step_ + (static_cast<std::size_t>(x) * channels_ + channel) * size];
  for (int i = 0; i < size; ++i) to[i] = from[swapped_ ? size - 1 - i : i];
}

double Pixels::at(int x, int y, int channel) const {
  std::array<std::byte, sizeof(double)> raw{};
  load(x, y, channel, raw.data());
  return format_->to_double(raw.data());
}

ByteView Pixels::packed_in_place() const {
  const bool is_packed =
      !blue_first_ && !swapped_ && step_ == static_cast<std::size_t>(width()) * channels_ * format_->bytes;
  const bool is_aligned = std::bit_cast<std::uintptr_t>(image_.data.data()) % format_->bytes == 0;
  return is_packed && is_aligned ? image_.data.first(step_ * height()) : ByteView();
}

Bytes Pixels::packed() const {
  const std::size_t size = format_->bytes;
  const std::size_t pixel = size * channels_;
  Bytes out;
  out.reserve(image_.pixels() * pixel);
  for (int y = 0; y < height(); ++y) {
    append_numbers(out, image_.data.subspan(y * step_, width() * pixel), size,
                   image_.big_endian ? std::endian::big : std::endian::little);
  }
  for (std::size_t part = 0; blue_first_ && part < size; ++part) {
    for (std::size_t blue = part; blue < out.size(); blue += pixel) std::swap(out[blue], out[blue + 2 * size]);
  }
  return out;
}

}  // namespace reel::msg
