#include "msg/sensors/unread_pictures.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "os/error.hpp"

namespace reel::msg {
namespace {

using Name = std::pair<std::string_view, std::string_view>;  ///< The start of a package's name, and a type in it.

constexpr std::array<Name, 4> stills{{{"sensor_msgs", "Image"},
                                      {"sensor_msgs", "CompressedImage"},
                                      {"foxglove", "RawImage"},
                                      {"foxglove", "CompressedImage"}}};
constexpr std::array<Name, 3> videos{{{"theora_image_transport", "Packet"},
                                      {"ffmpeg_image_transport", "FFMPEGPacket"},
                                      {"foxglove", "CompressedVideo"}}};

bool is_among(std::span<const Name> names, std::string_view type) {
  return std::ranges::any_of(names, [&](const Name& name) {
    return type.starts_with(name.first) && type.substr(type.find_last_of("./") + 1) == name.second;
  });
}

}  // namespace

std::string why_pictures_are_unread(const MessageType& type) {
  const std::string name = os::printable(type.name());
  if (is_among(videos, type.name())) {
    return fmt::format("{} is video, which reel does not decode; record the camera's raw or compressed topic too",
                       name);
  }
  if (!is_among(stills, type.name()) || type.has_picture()) return "";
  if (type.is_foreign()) {
    return fmt::format("{} has the encoding `{}`, which reel does not decode; open the MCAP file in a viewer that does",
                       name, os::printable(type.encoding()));
  }
  if (type.schema() != nullptr) {
    return fmt::format("its definition of {} is not the standard one; `reel cat --full` shows its fields", name);
  }
  return fmt::format("reel has no fitting definition of {}; name its folder with --types", name);
}

}  // namespace reel::msg
