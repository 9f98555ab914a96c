// What ROS 2's environment variables ask of a node.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace reel::transport::ros2 {

/// ROS_DOMAIN_ID, or 0. Throws Error if it is no number.
[[nodiscard]] std::uint32_t domain_id();

/// Whether RMW_IMPLEMENTATION names rmw_zenoh.
[[nodiscard]] bool uses_rmw_zenoh();

/// How far a node looks for others.
enum class Reach { off, localhost, subnet, system_default };

/// By ROS_LOCALHOST_ONLY and ROS_AUTOMATIC_DISCOVERY_RANGE, weighed as rcl does. Throws Error for an unknown word.
[[nodiscard]] Reach reach();

/// The hosts of ROS_STATIC_PEERS. None under ROS_LOCALHOST_ONLY, or if discovery is off.
[[nodiscard]] std::vector<std::string> static_peers();

}  // namespace reel::transport::ros2
