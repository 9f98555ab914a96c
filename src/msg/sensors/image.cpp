#include "msg/sensors/image.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "msg/message_type.hpp"
#include "os/text.hpp"

namespace reel::msg {
namespace {

std::string_view compressed_encoding(ByteView data, std::string_view format) {
  // ROS writes formats such as "bgr8; jpeg compressed bgr8", so the data's own signature is more telling.
  const std::string_view start = os::text_of(data);
  if (start.starts_with("\xff\xd8")) return jpeg_encoding;
  return start.starts_with("\x89PNG") ? "png" : format;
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
               .big_endian = integer("is_bigendian") != 0,
               .format = format.value_or(""),
               .message = message};
}

bool Image::is_color() const {
  constexpr std::array<std::string_view, 5> encodings{"rgb8", "bgr8", "rgba8", "bgra8", jpeg_encoding};
  return std::ranges::count(encodings, encoding) > 0;
}

std::string_view standard_image_type(std::string_view message_encoding) {
  if (message_encoding == "cdr") return "sensor_msgs/msg/Image";
  return message_encoding == "lcm" ? "sensor_msgs.Image" : "";
}

}  // namespace reel::msg
