#pragma once

#include "msg/sensors/image.hpp"
#include "reel/bytes.hpp"

namespace reel::codec {

/// Makes `image`, whose data is a PNG file, one with that file's samples, which borrows from `pixels`. No gamma is
/// applied, since samples may be distances. Errors are as in msg/sensors/pixels.hpp.
void expand_png(msg::Image& image, Bytes& pixels);

}  // namespace reel::codec
