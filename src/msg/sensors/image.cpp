#include "msg/sensors/image.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "msg/lcm/value.hpp"
#include "msg/lcm/wire.hpp"

namespace reel::msg {
namespace {

const Type& image_schema() {
  static const Type& type = *Schemas::builtin().find(image_type);
  return type;
}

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

template <typename Value>
double load_as(const std::byte* from) {
  Value value{};
  std::memcpy(&value, from, sizeof value);
  return value;
}

}  // namespace

std::optional<Image> read_image(ByteView message) {
  const Value image = Value::of(image_schema(), message);
  const std::optional<ByteView> data = image["data"].bytes();
  if (!data) return std::nullopt;
  // The data comes last, so the other fields are whole.
  const auto integer = [&image](std::string_view name) { return static_cast<int>(*image[name].integer()); };
  return Image{.header = *image["header"].bytes(),
               .height = integer("height"),
               .width = integer("width"),
               .encoding = *image["encoding"].string(),
               .step = integer("step"),
               .data = *data,
               .big_endian = integer("is_bigendian") != 0};
}

Bytes write_image(const Image& image) {
  constexpr std::size_t other_bytes = 30;  // The fingerprint, five int32s, the NUL and is_bigendian.
  WireWriter out(other_bytes + image.header.size() + image.encoding.size() + image.data.size());
  out.u64(image_schema().fingerprint).i32(static_cast<std::int32_t>(image.data.size())).raw(image.header);
  return out.i32(image.height).i32(image.width).string(image.encoding).u8(0).i32(image.step).raw(image.data).take();
}

bool is_color_image(ByteView message) {
  constexpr std::array<std::string_view, 5> encodings{"rgb8", "bgr8", "rgba8", "bgra8", jpeg_encoding};
  const std::optional<Image> image = read_image(message);
  return image && std::ranges::count(encodings, image->encoding) > 0;
}

bool is_picture_type(std::string_view type) noexcept {
  return type == image_type || type == "sensor_msgs.CompressedImage" || type == "foxglove_msgs.CompressedImage" ||
         type == "foxglove_msgs.RawImage";
}

std::optional<Image> read_picture(std::string_view type, ByteView message) {
  if (type == image_type) return read_image(message);
  if (!is_picture_type(type)) return std::nullopt;
  const Value picture = Value::of(*Schemas::builtin().find(type), message);
  if (!picture.bytes()) return std::nullopt;
  const auto integer = [&](std::string_view name) { return static_cast<int>(picture[name].integer().value_or(0)); };
  const ByteView data = *picture["data"].bytes();
  const std::optional<std::string_view> format = picture["format"].string();
  return Image{.height = integer("height"),
               .width = integer("width"),
               .encoding = format ? compressed_encoding(data, *format) : *picture["encoding"].string(),
               .step = integer("step"),
               .data = data};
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
