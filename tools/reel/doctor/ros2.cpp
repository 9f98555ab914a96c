#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/socket.h>

#include "config/text_file.hpp"
#include "doctor/checks.hpp"
#include "os/error.hpp"
#include "os/file/fd.hpp"
#include "os/text.hpp"
#include "os/units.hpp"
#include "transport/ros2/dds/config.hpp"
#include "transport/ros2/entry.hpp"
#include "transport/ros2/environment.hpp"
#include "transport/ros2/interfaces.hpp"

namespace reel::cli::doctor {
namespace {

namespace ros2 = transport::ros2;

constexpr std::size_t profiles_bytes_max = os::mib;
constexpr unsigned discovery_server_port = 11811;

bool is_set(const char* variable) { return !os::environment(variable).empty(); }

/// What harms DDS is only a note on a host that shows no sign of using it.
Level concern() {
  constexpr std::array signs{"AMENT_PREFIX_PATH", "ROS_DOMAIN_ID", "RMW_IMPLEMENTATION", "CYCLONEDDS_URI"};
  return std::ranges::any_of(signs, is_set) && !ros2::uses_rmw_zenoh() ? Level::warning : Level::note;
}

/// Whether a file of Fast DDS's profiles has a participant that discovers only through a server.
bool profiles_name_a_server(const std::filesystem::path& file) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored)) return false;  // As Fast DDS, which then uses its defaults.
  std::string xml = config::read_text_file(file, profiles_bytes_max);
  std::erase_if(xml, [](char c) { return c == ' ' || c == '\t' || c == '\n'; });
  constexpr std::string_view tag = "<discoveryProtocol>";
  for (std::size_t at = xml.find('<'); at != std::string::npos; at = xml.find('<', at + 1)) {
    const std::string_view rest = std::string_view(xml).substr(at);
    if (rest.starts_with("<!--")) at = std::min(xml.find("-->", at), xml.size());
    const auto names = [&](std::string_view role) { return rest.substr(tag.size()).starts_with(role); };
    if (rest.starts_with(tag) && std::ranges::any_of(std::array{"CLIENT", "SUPER_CLIENT", "SERVER", "BACKUP"}, names))
      return true;
  }
  return false;
}

/// A robot's services often have variables that a shell lacks, but their server's socket shows.
bool is_udp_port_bound(unsigned port) {
  const std::string ending = fmt::format(":{:04X}", port);
  std::ifstream sockets("/proc/net/udp");
  for (std::string line; std::getline(sockets, line);) {
    std::string slot;
    std::string local;
    std::istringstream(line) >> slot >> local;
    if (local.ends_with(ending)) return true;
  }
  return false;
}

/// Empty if there is none.
std::string sign_of_discovery_server() {
  for (const char* variable : {"ROS_DISCOVERY_SERVER", "ROS2_EASY_MODE"}) {
    if (is_set(variable)) return fmt::format("{} is {}", variable, os::environment(variable));
  }
  for (const char* variable : {"FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE"}) {
    const std::string_view file = os::environment(variable);
    if (profiles_name_a_server(file)) return fmt::format("{} names a discovery server", file);
  }
  if (!is_udp_port_bound(discovery_server_port)) return {};
  return fmt::format("a program listens on UDP port {}, as a discovery server does", discovery_server_port);
}

std::string describe_reach() {
  constexpr std::array words{"with discovery off", "on this computer only", "on the subnet",
                             "as far as the middleware's own settings reach"};
  const std::vector<std::string> peers = ros2::static_peers();
  return fmt::format("domain {}, {}{}{}{}", ros2::domain_id(), words.at(static_cast<std::size_t>(ros2::reach())),
                     peers.empty() ? "" : ", and the static peers ", fmt::join(peers, ", "),
                     is_set("CYCLONEDDS_URI") ? ", unless CYCLONEDDS_URI says otherwise" : "");
}

}  // namespace

Finding check_ros_variables() {
  const std::string text = describe_reach();
  if (ros2::uses_rmw_zenoh()) {
    return {Level::note, text + "; the nodes use rmw_zenoh, which --from ros2 does not hear",
            "record with --from ros2-zenoh, while the router rmw_zenohd runs"};
  }
  if (ros2::domain_id() > transport::dds::domain_max) {
    return {Level::warning,
            fmt::format("ROS_DOMAIN_ID is {}, but DDS has ports only for domains up to {}", ros2::domain_id(),
                        transport::dds::domain_max),
            "set it to the robot's number"};
  }
  if (ros2::reach() == ros2::Reach::off) {
    return {Level::warning, text + ", so --from ros2 hears no node",
            "set ROS_AUTOMATIC_DISCOVERY_RANGE to SUBNET or LOCALHOST, for the nodes and for reel"};
  }
  const std::string_view transports = os::environment("FASTDDS_BUILTIN_TRANSPORTS");
  // Options may follow, as in LARGE_DATA?max_msg_size=1MB.
  constexpr std::array without_udp{"SHM", "LARGE_DATA", "DEFAULTv6", "UDPv6", "P2P"};
  if (std::ranges::any_of(without_udp, [&](const char* kind) { return transports.starts_with(kind); })) {
    return {Level::warning,
            fmt::format("FASTDDS_BUILTIN_TRANSPORTS is {}, so the nodes send no messages over UDP on IPv4, where "
                        "--from ros2 listens",
                        transports),
            "start the nodes with that variable unset, or set to UDPv4"};
  }
  if (os::environment("ROS_SECURITY_ENABLE") == "true") {
    return {Level::warning, "ROS_SECURITY_ENABLE is true, and --from ros2 does not hear nodes that use DDS security",
            "start the nodes without it, or record with `ros2 bag record` and import that with `reel convert`"};
  }
  return {.text = text};
}

Finding check_dds_buffer() {
  // Unlike LCM's socket, Cyclone's does not go beyond the limit for a privileged user.
  constexpr int wanted = transport::dds_receive_buffer_bytes;
  const os::Fd socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  int doubled = 0;
  socklen_t size = sizeof doubled;
  if (!socket || ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVBUF, &wanted, sizeof wanted) != 0 ||
      ::getsockopt(socket.get(), SOL_SOCKET, SO_RCVBUF, &doubled, &size) != 0) {
    throw os::system_error("cannot try a socket's buffer");
  }
  if (doubled / 2 >= wanted) return {.text = fmt::format("DDS's sockets get their {}", os::format_size(wanted))};
  return {concern(),
          fmt::format("DDS's sockets get {} of the {} they ask for, so with --from ros2 large best-effort messages may "
                      "be lost",
                      os::format_size(static_cast<std::uint64_t>(doubled / 2)), os::format_size(wanted)),
          socket_buffer_fix()};
}

Finding check_dds_multicast() {
  try {
    if (ros2::reach() == ros2::Reach::localhost || ros2::reach() == ros2::Reach::off)
      return {.text = "ROS's variables keep DDS's multicast off the network"};
  } catch (const Error&) {
    return {Level::note, "not checked, because it depends on ROS's variables", "mend what ros_variables says"};
  }
  const std::vector<ros2::Interface> ranked = ros2::ranked_interfaces();
  if (ranked.empty() || !ranked.front().has_carrier) {
    return {Level::note, "no network is connected, so --from ros2 hears only the nodes on this computer",
            "if there are nodes elsewhere, connect the network before reel starts"};
  }
  const std::string& name = ranked.front().name;
  const std::string used =
      fmt::format("{}DDS uses {}", is_set("CYCLONEDDS_URI") ? "unless CYCLONEDDS_URI says otherwise, " : "", name);
  if (!ranked.front().has_multicast) {
    if (!ros2::static_peers().empty()) return {.text = used + ", which has no multicast, and asks ROS_STATIC_PEERS"};
    return {concern(), used + ", which has no multicast, so --from ros2 finds no node on another computer",
            fmt::format("sudo ip link set {} multicast on, or list those computers in ROS_STATIC_PEERS", name)};
  }
  if (ranked.size() == 1 || !ranked[1].has_carrier) return {.text = used + ", which has multicast"};
  return {Level::note, fmt::format("{}, which has multicast, and no other interface, such as {}", used, ranked[1].name),
          fmt::format("if the robot's other computers are there: export CYCLONEDDS_URI='<General><Interfaces>"
                      "<NetworkInterface name=\"{}\"/></Interfaces></General>'",
                      ranked[1].name)};
}

Finding check_dds_server() {
  const std::string sign = sign_of_discovery_server();
  if (sign.empty()) return {.text = "there is no sign of Fast DDS's Discovery Server"};
  return {
      Level::warning, sign + ", and --from ros2 does not hear nodes that use Fast DDS's Discovery Server",
      "start the nodes with simple discovery, or record with `ros2 bag record` and import that with `reel convert`"};
}

}  // namespace reel::cli::doctor
