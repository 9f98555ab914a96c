// The layouts that only ROS's image_transport plugins write. Each call makes `image`, a compressed picture, the image
// that the plugin's subscriber would give, which borrows from `pixels` and from the message. Errors are as in
// msg/sensors/pixels.hpp.
#pragma once

#include "msg/sensors/image.hpp"
#include "reel/bytes.hpp"

namespace reel::codec {

[[nodiscard]] bool is_compressed_depth(const msg::Image& image);
/// From PNG or RVL, to `16UC1`, or to `32FC1` with NaN where there is no reading.
void expand_depth(msg::Image& image, Bytes& pixels);

[[nodiscard]] bool is_zstd_image(const msg::Image& image);
void expand_zstd_image(msg::Image& image, Bytes& pixels);

}  // namespace reel::codec
