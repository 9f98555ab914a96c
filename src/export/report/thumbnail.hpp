#pragma once

#include <string>
#include <string_view>

#include "reel/bytes.hpp"

namespace reel::replay {

struct Thumbnail {
  double time = 0;
  Bytes jpeg;           ///< Empty if the picture cannot be shown.
  std::string caption;  ///< Its size and encoding, with the range of a depth image; or why it cannot be shown.
};

/// A small picture of a message whose type holds one. Depth goes from warm for near to cool for far, with black where
/// there is no reading.
[[nodiscard]] Thumbnail make_thumbnail(std::string_view type, ByteView message);

}  // namespace reel::replay
