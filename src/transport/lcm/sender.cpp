#include "transport/lcm/sender.hpp"

#include <array>

#include <sys/socket.h>
#include <unistd.h>

#include "os/error.hpp"

namespace reel::transport::lcm {

Sender::Sender(std::string_view url) : socket_(Url::parse(url)) {
  socket_.set(IPPROTO_IP, IP_MULTICAST_TTL, socket_.url().ttl);
  // Linux keeps a datagram with a TTL of 0 off the wire only while the host is a member of its group.
  socket_.join();
}

void Sender::send(std::string_view channel, ByteView payload) {
  const std::vector<Frame> datagrams = frame(sequence_, channel, payload);
  ++sequence_;  // Also if sending fails, so that receivers see the loss.
  for (const Frame& datagram : datagrams) send(datagram);
}

void Sender::send(const Frame& datagram) const {
  sockaddr_in group = socket_.group();
  std::array<iovec, 2> parts{{{const_cast<std::byte*>(datagram.head.data()), datagram.head.size()},
                              {const_cast<std::byte*>(datagram.data.data()), datagram.data.size()}}};
  const msghdr header{
      .msg_name = &group, .msg_namelen = sizeof group, .msg_iov = parts.data(), .msg_iovlen = parts.size()};
  if (TEMP_FAILURE_RETRY(::sendmsg(socket_.fd(), &header, 0)) < 0) throw os::system_error("cannot send on LCM");
}

}  // namespace reel::transport::lcm
