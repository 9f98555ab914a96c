#include "msg/sensors/image.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "msg/message_type.hpp"

namespace reel::msg {
namespace {

std::string_view compressed_encoding(ByteView data, std::string_view format) {
  // ROS writes formats such as "bgr8; jpeg compressed bgr8", so the data's own signature is more telling.
  const std::string_view start(reinterpret_cast<const char*>(data.data()), data.size());
  if (start.starts_with("\xff\xd8")) return jpeg_encoding;
  return start.starts_with("\x89PNG") ? "png" : format;
}

/// OpenCV's spelling of an encoding, such as `16UC1`.
std::string_view plain_encoding(std::string_view encoding) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 10> names{{{"mono8", "8UC1"},
                                                                                 {"mono16", "16UC1"},
                                                                                 {"rgb8", "8UC3"},
                                                                                 {"bgr8", "8UC3"},
                                                                                 {"rgba8", "8UC4"},
                                                                                 {"bgra8", "8UC4"},
                                                                                 {"rgb16", "16UC3"},
                                                                                 {"bgr16", "16UC3"},
                                                                                 {"rgba16", "16UC4"},
                                                                                 {"bgra16", "16UC4"}}};
  for (const auto& [name, plain] : names) {
    if (name == encoding) return plain;
  }
  if (encoding.starts_with("bayer_")) return encoding.ends_with("16") ? "16UC1" : "8UC1";
  return encoding;
}

template <typename Number>
double load_as(const std::byte* from) {
  Number value{};
  std::memcpy(&value, from, sizeof value);
  return value;
}

}  // namespace

std::optional<Image> MessageType::picture(ByteView message) const {
  const Value whole = has_picture() ? open(standard_, message) : Value();
  if (!whole.bytes()) return std::nullopt;
  const auto integer = [&](std::string_view field) { return static_cast<int>(whole[field].integer().value_or(0)); };
  const ByteView data = *whole["data"].bytes();
  const std::optional<std::string_view> format = whole["format"].string();
  return Image{.header = whole["header"].bytes().value_or(ByteView()),
               .height = integer("height"),
               .width = integer("width"),
               .encoding = format ? compressed_encoding(data, *format) : *whole["encoding"].string(),
               .step = integer("step"),
               .data = data,
               .big_endian = integer("is_bigendian") != 0};
}

bool Image::is_color() const {
  constexpr std::array<std::string_view, 5> encodings{"rgb8", "bgr8", "rgba8", "bgra8", jpeg_encoding};
  return std::ranges::count(encodings, encoding) > 0;
}

std::optional<Pixels> Pixels::of(const Image& image) {
  struct Format {
    std::string_view prefix;
    Sample sample;
    int bytes;
  };
  using enum Sample;
  constexpr std::array<Format, 7> formats{{{"8UC", unsigned_integer, 1},
                                           {"8SC", signed_integer, 1},
                                           {"16UC", unsigned_integer, 2},
                                           {"16SC", signed_integer, 2},
                                           {"32SC", signed_integer, 4},
                                           {"32FC", real, 4},
                                           {"64FC", real, 8}}};
  const std::string_view encoding = plain_encoding(image.encoding);
  if (encoding.empty() || encoding.back() < '1' || encoding.back() > '4') return std::nullopt;
  const auto* format = std::ranges::find(formats, encoding.substr(0, encoding.size() - 1), &Format::prefix);
  if (format == formats.end() || image.width < 1 || image.height < 1) return std::nullopt;

  Pixels pixels;
  pixels.image_ = image;
  pixels.channels_ = encoding.back() - '0';
  pixels.sample_ = format->sample;
  pixels.sample_bytes_ = format->bytes;
  pixels.blue_first_ = image.encoding.starts_with("bgr");
  const std::size_t row = static_cast<std::size_t>(image.width) * pixels.channels_ * format->bytes;
  pixels.step_ = std::max<std::size_t>(row, std::max(image.step, 0));  // dimos ignores it, so some leave it out.
  if (row > image.data.size() || (image.data.size() - row) / pixels.step_ < static_cast<std::size_t>(image.height - 1))
    return std::nullopt;
  return pixels;
}

void Pixels::load(int x, int y, int channel, std::byte* to) const {
  if (blue_first_ && channel < 3) channel = 2 - channel;
  const std::byte* from = &image_.data[y * step_ + (static_cast<std::size_t>(x) * channels_ + channel) * sample_bytes_];
  const bool swapped = image_.big_endian != (std::endian::native == std::endian::big);
  for (int i = 0; i < sample_bytes_; ++i) to[i] = from[swapped ? sample_bytes_ - 1 - i : i];
}

double Pixels::at(int x, int y, int channel) const {
  std::array<std::byte, sizeof(double)> raw{};
  load(x, y, channel, raw.data());
  const std::byte* from = raw.data();
  if (sample_ == Sample::real) return sample_bytes_ == 4 ? load_as<float>(from) : load_as<double>(from);
  if (sample_bytes_ == 4) return load_as<std::int32_t>(from);
  if (sample_ == Sample::signed_integer) {
    return sample_bytes_ == 1 ? load_as<std::int8_t>(from) : load_as<std::int16_t>(from);
  }
  return sample_bytes_ == 1 ? load_as<std::uint8_t>(from) : load_as<std::uint16_t>(from);
}

Bytes Pixels::packed() const {
  Bytes out(image_.pixels() * channels_ * sample_bytes_);
  std::byte* to = out.data();
  for (int y = 0; y < height(); ++y) {
    for (int x = 0; x < width(); ++x) {
      for (int channel = 0; channel < channels_; ++channel, to += sample_bytes_) load(x, y, channel, to);
    }
  }
  return out;
}

}  // namespace reel::msg
