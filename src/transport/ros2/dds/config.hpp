// From ROS 2's environment to Cyclone's configuration.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "transport/ros2/environment.hpp"

namespace reel::transport::dds {

/// With more, a domain's UDP ports would pass 65535.
inline constexpr std::uint32_t domain_max = 232;
/// Cyclone skips a larger message before it collects the fragments, and refuses to send one.
inline constexpr std::uint32_t message_bytes_max = std::uint32_t{256} << 20;

/// All that the configuration depends on.
struct Surroundings {
  std::uint32_t domain = 0;
  ros2::Reach reach = ros2::Reach::subnet;
  /// By Humble's variable. Later releases keep to localhost by calling nobody else, but give their network address.
  bool loopback_only = false;
  std::vector<std::string> peers;
  std::string uri;                   ///< CYCLONEDDS_URI.
  bool uri_chooses_network = false;  ///< It names interfaces or a transport.
  std::string interface;             ///< The best one beside loopback, if there is any.
  bool multicast = true;             ///< Whether a socket can be set up for it, which qemu-user refuses.
};

/// Of this process. Throws Error for a variable that makes no sense.
[[nodiscard]] Surroundings surroundings();

/// For dds_create_domain().
[[nodiscard]] std::string config_for(const Surroundings& around);

}  // namespace reel::transport::dds
