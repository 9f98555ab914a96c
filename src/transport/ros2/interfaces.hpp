#pragma once

#include <string>
#include <vector>

namespace reel::transport::ros2 {

struct Interface {
  std::string name;
  bool has_carrier = false;
  bool has_multicast = false;
  bool is_point_to_point = false;
  bool is_link_local = false;  ///< 169.254.x.x, as on a port to a camera.
};

/// The interfaces that are up and have an IPv4 address, without loopback. DDS uses the first: they are ranked as
/// Cyclone does, except that one without a carrier, such as an idle docker0, comes last. Throws Error.
[[nodiscard]] std::vector<Interface> ranked_interfaces();

}  // namespace reel::transport::ros2
