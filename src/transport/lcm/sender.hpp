#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include <sys/socket.h>
#include <unistd.h>

#include "os/error.hpp"
#include "transport/lcm/frame.hpp"
#include "transport/lcm/socket.hpp"

namespace reel::transport::lcm {

/// Publishes on LCM. Use from one thread at a time. Every call throws Error.
class Sender {
 public:
  /// `url` is as for Url::parse().
  explicit Sender(std::string_view url = {}) : socket_(Url::parse(url)) {
    socket_.set(IPPROTO_IP, IP_MULTICAST_TTL, socket_.url().ttl);
    // Linux keeps a datagram with a TTL of 0 off the wire only while the host is a member of its group.
    socket_.join();
  }

  /// Returns once the kernel has the message. It may wait for a slow interface, but never for a receiver.
  void send(std::string_view channel, ByteView payload) {
    const std::vector<Frame> datagrams = frame(sequence_, channel, payload);
    ++sequence_;  // Also if sending fails, so that receivers see the loss.
    for (const Frame& datagram : datagrams) send(datagram);
  }

  /// Sends one datagram as it is.
  void send(const Frame& datagram) const {
    sockaddr_in group = socket_.group();
    std::array<iovec, 2> parts{{{const_cast<std::byte*>(datagram.head.data()), datagram.head.size()},
                                {const_cast<std::byte*>(datagram.data.data()), datagram.data.size()}}};
    const msghdr header{
        .msg_name = &group, .msg_namelen = sizeof group, .msg_iov = parts.data(), .msg_iovlen = parts.size()};
    if (TEMP_FAILURE_RETRY(::sendmsg(socket_.fd(), &header, 0)) < 0) throw os::system_error("cannot send on LCM");
  }

 private:
  Socket socket_;
  std::uint32_t sequence_ = 0;
};

}  // namespace reel::transport::lcm
