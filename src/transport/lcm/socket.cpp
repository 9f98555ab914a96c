#include "transport/lcm/socket.hpp"

#include <algorithm>
#include <climits>

#include <fmt/format.h>
#include <sys/socket.h>

#include "os/error.hpp"

namespace reel::transport::lcm {

Socket::Socket(const Url& url)
    : url_(url),
      group_{.sin_family = AF_INET, .sin_port = htons(url.port), .sin_addr = {htonl(url.group)}},
      fd_(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)) {
  if (!fd_) throw os::system_error("cannot make a socket for LCM");
}

bool Socket::try_set(int level, int option, int value) const noexcept {
  return ::setsockopt(fd(), level, option, &value, sizeof value) == 0;
}

void Socket::set(int level, int option, int value) const {
  if (!try_set(level, option, value)) throw os::system_error("cannot set up the socket for LCM");
}

std::size_t Socket::grow_buffer(std::size_t bytes) const {
  // The kernel doubles the size, to allow for its own overhead, and reports the doubled one.
  const int asked = static_cast<int>(std::min<std::size_t>(bytes, INT_MAX / 2));
  if (!try_set(SOL_SOCKET, SO_RCVBUFFORCE, asked)) set(SOL_SOCKET, SO_RCVBUF, asked);
  int doubled = 0;
  socklen_t size = sizeof doubled;
  if (::getsockopt(fd(), SOL_SOCKET, SO_RCVBUF, &doubled, &size) != 0) {
    throw os::system_error("cannot read the size of LCM's socket buffer");
  }
  return static_cast<std::size_t>(doubled / 2);
}

void Socket::bind() const {
  set(SOL_SOCKET, SO_REUSEADDR, 1);
  if (::bind(fd(), reinterpret_cast<const sockaddr*>(&group_), sizeof group_) == 0) return;
  if (errno != EADDRINUSE) throw os::system_error("cannot listen for LCM on " + url_.address());
  throw Error(Errc::in_use, fmt::format("cannot listen for LCM on {}: a program has that port and does not share it; "
                                        "find it with: ss -ulpn sport = {}",
                                        url_.address(), url_.port));
}

void Socket::join() const {
  const ip_mreq membership{.imr_multiaddr = group_.sin_addr};
  if (::setsockopt(fd(), IPPROTO_IP, IP_ADD_MEMBERSHIP, &membership, sizeof membership) == 0) return;
  if (errno != ENODEV) throw os::system_error("cannot join LCM's group " + url_.address());
  throw Error(Errc::system,
              fmt::format("cannot join LCM's group {}: this host has no route for multicast; add one with: "
                          "sudo ip link set lo up multicast on && sudo ip route add 224.0.0.0/4 dev lo",
                          url_.address()));
}

void Socket::leave() const noexcept {
  // By default a socket hears a group for as long as any other on the host is a member.
  try_set(IPPROTO_IP, IP_MULTICAST_ALL, 0);
  const ip_mreq membership{.imr_multiaddr = group_.sin_addr};
  ::setsockopt(fd(), IPPROTO_IP, IP_DROP_MEMBERSHIP, &membership, sizeof membership);
}

}  // namespace reel::transport::lcm
