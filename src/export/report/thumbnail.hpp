#pragma once

#include <optional>
#include <string>

#include "msg/sensors/image.hpp"
#include "reel/bytes.hpp"

namespace reel::exports {

struct Thumbnail {
  double time = 0;
  Bytes jpeg;           ///< Empty if the picture cannot be shown.
  std::string caption;  ///< Its size and encoding, with the range of a depth image; or why it cannot be shown.
};

/// A small copy of a picture, which is absent if its message was not whole.
[[nodiscard]] Thumbnail make_thumbnail(const std::optional<msg::Image>& image);

}  // namespace reel::exports
