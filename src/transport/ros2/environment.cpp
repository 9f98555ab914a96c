#include "transport/ros2/environment.hpp"

#include <algorithm>
#include <string_view>

#include <fmt/format.h>

#include "os/error.hpp"
#include "os/text.hpp"

namespace reel::transport::ros2 {
namespace {

/// The older variable wins over both newer ones.
bool localhost_only() { return os::environment("ROS_LOCALHOST_ONLY") == "1"; }

}  // namespace

std::uint32_t domain_id() {
  const std::string_view text = os::trimmed(os::environment("ROS_DOMAIN_ID"));
  if (text.empty()) return 0;
  // rcl reads it as C does, so 010 is 8.
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  const auto id = is_hex ? os::parse_integer<std::uint32_t>(text.substr(2), 16)
                         : os::parse_integer<std::uint32_t>(text, text.starts_with('0') ? 8 : 10);
  if (id) return *id;
  throw Error(
      Errc::invalid_argument,
      fmt::format("ROS_DOMAIN_ID is '{}'; set it to the robot's number, such as 7, or unset it", os::printable(text)));
}

bool uses_rmw_zenoh() { return os::environment("RMW_IMPLEMENTATION").find("zenoh") != std::string_view::npos; }

Reach reach() {
  if (localhost_only()) return Reach::localhost;
  const std::string_view range = os::environment("ROS_AUTOMATIC_DISCOVERY_RANGE");
  if (range.empty() || range == "SUBNET") return Reach::subnet;
  if (range == "LOCALHOST") return Reach::localhost;
  if (range == "OFF") return Reach::off;
  if (range == "SYSTEM_DEFAULT") return Reach::system_default;
  throw Error(Errc::invalid_argument,
              fmt::format("ROS_AUTOMATIC_DISCOVERY_RANGE is '{}'; set it to SUBNET, LOCALHOST, OFF or SYSTEM_DEFAULT",
                          os::printable(range)));
}

std::vector<std::string> static_peers() {
  std::vector<std::string> hosts;
  if (localhost_only() || reach() == Reach::off) return hosts;
  for (std::string_view rest = os::environment("ROS_STATIC_PEERS"); !rest.empty();) {
    const std::string_view host = rest.substr(0, rest.find(';'));
    if (!os::trimmed(host).empty()) hosts.emplace_back(os::trimmed(host));
    rest.remove_prefix(std::min(host.size() + 1, rest.size()));
  }
  return hosts;
}

}  // namespace reel::transport::ros2
