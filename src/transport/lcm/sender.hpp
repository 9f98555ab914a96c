#pragma once

#include <cstdint>
#include <string_view>

#include "transport/lcm/frame.hpp"
#include "transport/lcm/socket.hpp"

namespace reel::transport::lcm {

/// Publishes on LCM. Use from one thread at a time. Every call throws Error.
class Sender {
 public:
  /// `url` is as for Url::parse().
  explicit Sender(std::string_view url = {});

  /// Returns once the kernel has the message. It may wait for a slow interface, but never for a receiver.
  void send(std::string_view channel, ByteView payload);
  /// Sends one datagram as it is.
  void send(const Frame& datagram) const;

 private:
  Socket socket_;
  std::uint32_t sequence_ = 0;
};

}  // namespace reel::transport::lcm
