#include "transport/ros2/dds/config.hpp"

#include <algorithm>
#include <initializer_list>
#include <ranges>
#include <string_view>

#include <fcntl.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/file/fd.hpp"
#include "os/text.hpp"
#include "transport/ros2/entry.hpp"
#include "transport/ros2/interfaces.hpp"

namespace reel::transport::dds {
namespace {

using ros2::Reach;

constexpr std::size_t config_file_bytes_max = std::size_t{1} << 20;
/// Of one reliable publisher: the messages that wait behind one that is to be sent again. Fast DDS offers that only
/// every 3 s, by when it has forgotten all that we did not keep.
constexpr int reordered_max = 8192;

std::string best_interface() {
  const std::vector<ros2::Interface> ranked = ros2::ranked_interfaces();
  return ranked.empty() ? "" : ranked.front().name;
}

bool can_multicast() {
  const os::Fd probe(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const in_addr any{};
  return ::setsockopt(probe.get(), IPPROTO_IP, IP_MULTICAST_IF, &any, sizeof any) == 0;
}

/// `uri` is a list of files and of XML, in which Cyclone lets an element's name be cut short.
bool chooses_network(std::string_view uri) {
  std::string text(uri);
  for (const auto part : std::views::split(uri, ',')) {
    std::string path(part.begin(), part.end());
    path.erase(0, path.find_first_not_of(" \t\n"));
    if (path.starts_with("file://")) path.erase(0, std::string_view("file://").size());
    const os::Fd file = os::Fd::try_open(path, O_RDONLY | O_NONBLOCK);
    if (!file) continue;  // Cyclone says so.
    std::string content(config_file_bytes_max, '\0');
    const ssize_t size = ::pread(file.get(), content.data(), content.size(), 0);
    if (size > 0) text.append(content, 0, static_cast<std::size_t>(size));
  }
  text = os::lower_case(text);
  for (std::size_t begin = 0; (begin = text.find("<!--", begin)) != std::string::npos;) {
    text.erase(begin, std::min(text.find("-->", begin), text.size()) - begin);
  }
  return std::ranges::any_of(std::initializer_list<std::string_view>{"<interf", "<networki", "<transp", "<useipv6"},
                             [&text](std::string_view element) { return text.find(element) != std::string::npos; });
}

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    safe += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '"' ? "&quot;" : std::string(1, c);
  }
  return safe;
}

/// Cyclone's own choice is one interface, which misses the nodes that are confined to loopback. The other comes first,
/// because Cyclone calls its peers from the first.
std::string interfaces(const Surroundings& around) {
  const bool both = around.reach != Reach::off && !around.loopback_only && !around.interface.empty();
  // Linux does not flag loopback for multicast, although it works.
  return fmt::format(
      R"(<Interfaces>{}<NetworkInterface address="127.0.0.1" multicast="true"/></Interfaces>)",
      both ? fmt::format(R"(<NetworkInterface name="{}" priority="3"/>)", escaped(around.interface)) : "");
}

std::string discovery(const Surroundings& around, bool asks_localhost) {
  if (around.reach == Reach::off) {
    return fmt::format("<ParticipantIndex>none</ParticipantIndex><Tag>ros_discovery_off_{}</Tag>", ::getpid());
  }
  std::string peers = asks_localhost ? R"(<Peer address="127.0.0.1"/>)" : "";
  for (const std::string& peer : around.peers) peers += fmt::format(R"(<Peer address="{}"/>)", escaped(peer));
  // Each process of a robot takes an index, and with it two of its domain's 250 ports. Nodes look only at the first 33.
  const std::uint32_t index_max = std::min<std::uint32_t>(119, (65535 - 7411 - 250 * around.domain) / 2);
  return fmt::format(
      "<ParticipantIndex>auto</ParticipantIndex><MaxAutoParticipantIndex>{}</MaxAutoParticipantIndex>"
      "<Peers>{}</Peers>",
      index_max, peers);
}

std::string network(const Surroundings& around) {
  const bool subnet = around.reach == Reach::subnet;
  // Cyclone adds lists up, and refuses an interface that is named twice.
  const bool ours = !around.uri_chooses_network;
  // Never for data, or subscribing could make a publisher flood the network with what had stayed on its computer.
  const bool multicast = around.multicast && (subnet || (around.loopback_only && ours));
  return fmt::format("<General>{}<AllowMulticast>{}</AllowMulticast></General><Discovery>{}</Discovery>",
                     ours ? interfaces(around) : "", multicast ? "spdp" : "false", discovery(around, ours || !subnet));
}

}  // namespace

Surroundings surroundings() {
  Surroundings around{.domain = ros2::domain_id(),
                      .reach = ros2::reach(),
                      .loopback_only = os::environment("ROS_LOCALHOST_ONLY") == "1",
                      .peers = ros2::static_peers(),
                      .uri = std::string(os::environment("CYCLONEDDS_URI")),
                      .interface = best_interface(),
                      .multicast = can_multicast()};
  if (around.domain > domain_max) {
    throw Error(Errc::invalid_argument,
                fmt::format("ROS_DOMAIN_ID is {}, but DDS has ports only for domains up to {}; set the robot's",
                            around.domain, domain_max));
  }
  around.uri_chooses_network = chooses_network(around.uri);
  return around;
}

std::string config_for(const Surroundings& around) {
  // Play awaits acknowledgements itself, and for all its topics at once, so no writer lingers.
  // A Fast DDS node that is starting can miss an instant answer, and Cyclone repeats that only after a second.
  const std::string limits = fmt::format(
      R"(<SocketReceiveBufferSize max="{0} B"/><MaxSampleSize>{1} B</MaxSampleSize>)"
      "<PrimaryReorderMaxSamples>{2}</PrimaryReorderMaxSamples>"
      "<SecondaryReorderMaxSamples>{2}</SecondaryReorderMaxSamples><WriterLingerDuration>0 s</WriterLingerDuration>"
      "<SPDPResponseMaxDelay>50 ms</SPDPResponseMaxDelay>",
      dds_receive_buffer_bytes, message_bytes_max, reordered_max);
  // What comes later wins.
  return fmt::format("<CycloneDDS><Domain>{}<Internal>{}</Internal></Domain></CycloneDDS>,{}",
                     around.reach == Reach::system_default ? "" : network(around), limits, around.uri);
}

}  // namespace reel::transport::dds
