// Red, green and blue from the layouts in which pixels share their colours. Errors are as in pixels.hpp.
#pragma once

#include <string_view>

#include "msg/sensors/image.hpp"
#include "reel/bytes.hpp"

namespace reel::msg {

[[nodiscard]] bool is_yuv(std::string_view encoding);
/// Makes such an image an `rgb8` one that borrows from `rgb`, which may hold its data until then. The message does not
/// name its colour space, so this takes cv_bridge's: BT.601, with limited range.
void yuv_to_rgb(Image& image, Bytes& rgb);

[[nodiscard]] bool is_bayer(std::string_view encoding);
/// Likewise to `rgb8` or `rgb16`. A pixel's missing colours are the means of its neighbours that have them.
void bayer_to_rgb(Image& image, Bytes& rgb);

}  // namespace reel::msg
