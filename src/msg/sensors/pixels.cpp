#include "msg/sensors/pixels.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <string>

namespace reel::msg {
namespace {

/// OpenCV's spelling of an encoding, such as `16UC1`.
std::string plain_encoding(std::string_view encoding) {
  constexpr std::array<std::pair<std::string_view, char>, 5> layouts{
      {{"mono", '1'}, {"rgb", '3'}, {"bgr", '3'}, {"rgba", '4'}, {"bgra", '4'}}};
  for (const auto& [colours, channels] : layouts) {
    const std::string bits(encoding.starts_with(colours) ? encoding.substr(colours.size()) : "");
    if (bits == "8" || bits == "16") return bits + "UC" + channels;
  }
  if (encoding.starts_with("bayer_")) return encoding.ends_with("16") ? "16UC1" : "8UC1";
  return std::string(encoding);
}

template <typename Number>
double load_as(const std::byte* from) {
  Number value{};
  std::memcpy(&value, from, sizeof value);
  return value;
}

}  // namespace

std::optional<Pixels> Pixels::of(const Image& image) {
  using enum Sample;
  static constexpr std::array<Format, 7> formats{{{"8UC", unsigned_integer, 1, load_as<std::uint8_t>},
                                                  {"8SC", signed_integer, 1, load_as<std::int8_t>},
                                                  {"16UC", unsigned_integer, 2, load_as<std::uint16_t>},
                                                  {"16SC", signed_integer, 2, load_as<std::int16_t>},
                                                  {"32SC", signed_integer, 4, load_as<std::int32_t>},
                                                  {"32FC", real, 4, load_as<float>},
                                                  {"64FC", real, 8, load_as<double>}}};
  const std::string encoding = plain_encoding(image.encoding);
  if (encoding.empty() || encoding.back() < '1' || encoding.back() > '4') return std::nullopt;
  const auto* format = std::ranges::find(formats, encoding.substr(0, encoding.size() - 1), &Format::prefix);
  if (format == formats.end() || image.width < 1 || image.height < 1) return std::nullopt;

  Pixels pixels;
  pixels.image_ = image;
  pixels.channels_ = encoding.back() - '0';
  pixels.format_ = *format;
  pixels.blue_first_ = image.encoding.starts_with("bgr");
  const std::size_t row = static_cast<std::size_t>(image.width) * pixels.channels_ * format->bytes;
  pixels.step_ = std::max<std::size_t>(row, std::max(image.step, 0));  // dimos ignores it, so some leave it out.
  if (row > image.data.size() || (image.data.size() - row) / pixels.step_ < static_cast<std::size_t>(image.height - 1))
    return std::nullopt;
  return pixels;
}

void Pixels::load(int x, int y, int channel, std::byte* to) const {
  if (blue_first_ && channel < 3) channel = 2 - channel;
  const std::byte* from = &image_.data[y * step_ + (static_cast<std::size_t>(x) * channels_ + channel) * format_.bytes];
  const bool swapped = image_.big_endian != (std::endian::native == std::endian::big);
  for (int i = 0; i < format_.bytes; ++i) to[i] = from[swapped ? format_.bytes - 1 - i : i];
}

double Pixels::at(int x, int y, int channel) const {
  std::array<std::byte, sizeof(double)> raw{};
  load(x, y, channel, raw.data());
  return format_.to_double(raw.data());
}

Bytes Pixels::packed() const {
  Bytes out(image_.pixels() * channels_ * format_.bytes);
  std::byte* to = out.data();
  for (int y = 0; y < height(); ++y) {
    for (int x = 0; x < width(); ++x) {
      for (int channel = 0; channel < channels_; ++channel, to += format_.bytes) load(x, y, channel, to);
    }
  }
  return out;
}

}  // namespace reel::msg
