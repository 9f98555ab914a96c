#pragma once

#include <cstddef>

#include <netinet/in.h>

#include "os/file/fd.hpp"
#include "transport/lcm/url.hpp"

namespace reel::transport::lcm {

/// A UDP socket for an LCM group. Calls throw Error unless they say otherwise.
class Socket {
 public:
  explicit Socket(const Url& url);

  [[nodiscard]] int fd() const noexcept { return fd_.get(); }
  [[nodiscard]] const Url& url() const noexcept { return url_; }
  [[nodiscard]] const sockaddr_in& group() const noexcept { return group_; }

  /// False if the kernel refuses.
  bool try_set(int level, int option, int value) const noexcept;
  void set(int level, int option, int value) const;
  /// Asks for a receive buffer, beyond the system's cap if privileged, and returns the size granted.
  [[nodiscard]] std::size_t grow_buffer(std::size_t bytes) const;
  /// Takes the group's address and port, sharing them with other programs.
  void bind() const;
  /// Joins the group on the interface that it is routed to.
  void join() const;
  /// Lets no more datagrams in, where the kernel can do that. Those that are queued stay.
  void leave() const noexcept;

 private:
  Url url_;
  sockaddr_in group_;
  os::Fd fd_;
};

}  // namespace reel::transport::lcm
