#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "msg/sensors/image.hpp"
#include "reel/bytes.hpp"
#include "reel/codec.hpp"

namespace reel::codec {

/// The JPEG of an image with 8-bit pixels. Throws Error(codec_failed).
[[nodiscard]] Bytes to_jpeg(msg::Image image, int quality);
/// Sets the size of `image` to that of the JPEG in its data. False if that has no believable header.
[[nodiscard]] bool measure_jpeg(msg::Image& image);
/// Makes `image`, whose data is a JPEG, an `rgb8` one that borrows from `rgb`. Throws Error(damaged).
void expand_jpeg(msg::Image& image, Bytes& rgb);
/// The lossy built-in codec `id` at a quality from 1 to 100. Throws Error(invalid_argument) for any other quality.
[[nodiscard]] std::shared_ptr<const Codec> jpeg_at(std::string_view id, int quality);
/// The quality at which such a codec made the payload `stored`. Nothing if none made it.
[[nodiscard]] std::optional<int> jpeg_quality_of(ByteView stored);

}  // namespace reel::codec
