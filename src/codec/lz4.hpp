#pragma once

#include "reel/bytes.hpp"

namespace reel::codec {

/// `prefix`, and then `message` as one LZ4 frame. Throws Error(codec_failed).
[[nodiscard]] Bytes lz4_frame(ByteView prefix, ByteView message);

}  // namespace reel::codec
