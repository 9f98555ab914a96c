#include "transport/ros2/interfaces.hpp"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <tuple>
#include <utility>

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "os/error.hpp"

namespace reel::transport::ros2 {

std::vector<Interface> ranked_interfaces() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) throw os::system_error("cannot list the network interfaces for DDS");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
  const auto rank = [](const Interface& one) {
    return std::tuple(one.has_carrier, !one.is_link_local, one.has_multicast, !one.is_point_to_point);
  };
  std::vector<Interface> ranked;
  for (const ifaddrs* one = first; one != nullptr; one = one->ifa_next) {
    const auto is = [one](unsigned flag) { return (one->ifa_flags & flag) != 0; };
    if (one->ifa_addr == nullptr || one->ifa_addr->sa_family != AF_INET || !is(IFF_UP) || is(IFF_LOOPBACK)) continue;
    const std::uint32_t address = ntohl(reinterpret_cast<const sockaddr_in*>(one->ifa_addr)->sin_addr.s_addr);
    Interface found{one->ifa_name, is(IFF_RUNNING), is(IFF_MULTICAST), is(IFF_POINTOPOINT), address >> 16U == 0xa9feU};
    if (std::ranges::count(ranked, found.name, &Interface::name) > 0) continue;  // A second address.
    const auto place = std::ranges::upper_bound(ranked, rank(found), std::greater(), rank);
    ranked.insert(place, std::move(found));
  }
  return ranked;
}

}  // namespace reel::transport::ros2
