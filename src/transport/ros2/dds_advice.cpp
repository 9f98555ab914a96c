// What the `ros2` entry tells people. It needs no Cyclone.

#include <string>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "os/text.hpp"
#include "transport/ros2/entry.hpp"
#include "transport/ros2/environment.hpp"

namespace reel::transport {

std::string describe_dds_domain() {
  return fmt::format("domain {}{}", ros2::domain_id(), ros2::reach() == ros2::Reach::localhost ? " on localhost" : "");
}

std::string dds_check() {
  const auto is_set = [](const char* name) { return !os::environment(name).empty(); };
  // First what this environment points to, then what any robot may do.
  std::vector<std::string> checks;
  const ros2::Reach reach = ros2::reach();
  if (reach == ros2::Reach::off) checks.emplace_back("ROS_AUTOMATIC_DISCOVERY_RANGE is not OFF, as it is here");
  const bool has_server = is_set("ROS_DISCOVERY_SERVER");
  if (has_server) {
    checks.emplace_back("the nodes do without the discovery server in ROS_DISCOVERY_SERVER, which reel cannot use");
  }
  if (ros2::uses_rmw_zenoh()) {
    checks.emplace_back("you did not mean ros2-zenoh, since RMW_IMPLEMENTATION names rmw_zenoh");
  }
  checks.push_back(fmt::format("the nodes' ROS_DOMAIN_ID is {}", ros2::domain_id()));
  if (reach == ros2::Reach::localhost) {
    checks.emplace_back(
        "they run on this computer, to which ROS_LOCALHOST_ONLY or ROS_AUTOMATIC_DISCOVERY_RANGE keeps reel");
  } else {
    checks.emplace_back("those on other computers are not kept to localhost and can be reached by multicast");
  }
  checks.emplace_back(is_set("CYCLONEDDS_URI") ? "CYCLONEDDS_URI suits their network"
                                               : "CYCLONEDDS_URI names their interface if this computer has several");
  checks.push_back(
      fmt::format("they do not use {}shared memory alone or rmw_zenoh", has_server ? "" : "a discovery server, "));
  return fmt::format("{}", fmt::join(checks, ", that "));
}

}  // namespace reel::transport
