#pragma once

#include <optional>

#include "msg/sensors/image.hpp"
#include "reel/bytes.hpp"

namespace reel::codec {

/// The JPEG of an image with 8-bit pixels. Throws Error(codec_failed).
[[nodiscard]] Bytes to_jpeg(msg::Image image, int quality);
/// Makes `image`, whose data is a JPEG, an `rgb8` one that borrows from `rgb`. Throws Error(damaged).
void expand_jpeg(msg::Image& image, Bytes& rgb);
/// The quality at which the `jpeg` codec made the payload `stored`. Nothing if it did not make it.
[[nodiscard]] std::optional<int> jpeg_quality_of(ByteView stored);

}  // namespace reel::codec
