#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include <sys/socket.h>

#include "transport/lcm/receiver.hpp"
#include "transport/lcm/socket.hpp"

namespace reel::transport::lcm {

/// Reads a socket's datagrams many at a time, each with the kernel's time of arrival and count of drops.
class Batch {
 public:
  static constexpr std::size_t capacity = 32;

  /// Make it before `socket`, which must outlive it, is bound. Throws Error.
  explicit Batch(const Socket& socket);
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;

  /// Replaces the datagrams, without waiting. True if that left the socket empty. Throws Error.
  bool read();
  [[nodiscard]] bool empty() const noexcept { return next_ == count_; }
  /// The next datagram, which lasts until the next read().
  [[nodiscard]] Arrival take();

  /// All that arrived before this time has been taken. It never goes back.
  [[nodiscard]] os::Time horizon() noexcept;
  /// Asks the socket, which also knows of the drops that no datagram has followed.
  [[nodiscard]] std::uint64_t drops();

 private:
  struct Slot {
    sockaddr_in from;
    iovec data;
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(timespec)) + CMSG_SPACE(sizeof(std::uint32_t))> control;
  };

  std::uint64_t unwrap(std::uint32_t drops) noexcept;

  const Socket& socket_;
  std::unique_ptr<std::byte[]> memory_;
  std::array<Slot, capacity> slots_{};
  std::array<mmsghdr, capacity> headers_{};
  std::size_t count_ = capacity;  ///< The slots that the next read() must set up.
  std::size_t next_ = count_;
  os::Time horizon_ = os::Clock::now();
  os::Time emptied_ = horizon_;
  os::Time read_at_;
  os::Duration wall_ahead_{0};
  std::uint64_t drops_ = 0;
};

}  // namespace reel::transport::lcm
