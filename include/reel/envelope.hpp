#pragma once

#include <cstdint>

namespace reel {

/// What ROS 2 and its bags keep beside each message. Times are Unix nanoseconds. A plain value.
struct Envelope {
  std::int64_t reception_ns = 0;  ///< MCAP's log time.
  std::int64_t publish_ns = 0;    ///< By the publisher's clock; `reception_ns` if that is not known.
  std::uint32_t sequence = 0;     ///< The publisher's number for it; 0 if that is not known.

  bool operator==(const Envelope&) const = default;
};

}  // namespace reel
