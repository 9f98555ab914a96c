#pragma once

#include <optional>
#include <string_view>

#include "msg/sensors/image.hpp"

namespace reel::cli {

struct ImageFile {
  std::string_view extension;
  Bytes content;
};

/// A file with exactly the picture's values: a JPEG or PNG as it is, 8- and 16-bit pixels as PNG, and other numbers as
/// a NumPy array. Nothing for an unknown encoding, or if the data does not hold the picture. Throws Error.
[[nodiscard]] std::optional<ImageFile> to_image_file(const msg::Image& image);

}  // namespace reel::cli
