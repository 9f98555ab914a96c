#pragma once

#include "record/admit/stream.hpp"
#include "record/log.hpp"

namespace reel::record {

/// Warns if `payload` is no whole message of the stream's type, once for each stream and kind of fault.
void check_against_schema(const Stream& stream, ByteView payload, Log& log);

}  // namespace reel::record
