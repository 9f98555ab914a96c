#pragma once

#include <string_view>

#include "msg/sensors/image.hpp"

namespace reel::cli {

struct ImageFile {
  std::string_view extension;
  Bytes content;
};

/// A file with exactly the picture's values, but for YUV, which becomes RGB: an image file as it is, 8- and 16-bit
/// pixels as PNG, and other numbers as a NumPy array. Throws Error, with a clause that says what is wrong with the
/// image.
[[nodiscard]] ImageFile to_image_file(const msg::Image& image);

}  // namespace reel::cli
