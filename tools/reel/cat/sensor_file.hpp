#pragma once

#include <string_view>

#include "msg/sensors/cloud.hpp"
#include "msg/sensors/image.hpp"

namespace reel::cli {

struct SensorFile {
  std::string_view extension;
  Bytes content;
};

/// A file with exactly the picture's values, but for YUV, which becomes RGB: an image file as it is, 8- and 16-bit
/// pixels as PNG, and other numbers as a NumPy array. Throws Error, with a clause that says what is wrong with the
/// image.
[[nodiscard]] SensorFile to_image_file(const msg::Image& image);
/// A PCD file of version 0.7, with all the cloud's fields in binary.
[[nodiscard]] SensorFile to_cloud_file(const msg::Cloud& cloud);

}  // namespace reel::cli
