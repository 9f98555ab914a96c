#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

#include "rpc/layout.hpp"
#include "shm/files/folder.hpp"

namespace reel::rpc {

/// The server's end of one client's file. All but answer() is for the thread that pumps.
class Peer {
 public:
  struct Arrival {
    std::uint32_t index;
    SlotHeader* slot;
    RequestFields fields;  ///< Checked against the slot's size.
  };

  /// Throws Error if the file is damaged.
  Peer(const shm::Folder& folder, const std::string& name, os::Fd fd, std::uint64_t message_bytes_max);

  [[nodiscard]] bool has_work() const noexcept;
  /// The next request. One that makes no sense drops the client.
  [[nodiscard]] std::optional<Arrival> receive();
  /// Whether a call may have been cancelled since this was last asked.
  [[nodiscard]] bool cancellations_changed() noexcept;
  /// Looks whether the client has gone, which takes a system call.
  void check_client() noexcept { gone_ = gone_ || !os::is_locked(segment_.fd(), 0); }
  [[nodiscard]] bool gone() const noexcept { return gone_; }

  /// Writes the reply, or for an error `type` and `payload` cut to fit, and hands the slot back. Thread-safe.
  void answer(const Arrival& call, Outcome outcome, ByteView payload = {}, std::string_view type = {}) noexcept;
  /// Wakes the client, to find that the server has ended.
  void wake() const noexcept { header_->bell.kick(); }

 private:
  std::uint64_t message_bytes_max_;
  os::Segment segment_;
  ChannelHeader* header_;
  shm::Ring requests_;
  shm::Ring replies_;
  std::uint32_t received_ = 0;
  std::atomic<std::uint32_t> answered_{0};
  std::uint32_t cancel_epoch_ = 0;
  bool gone_ = false;
  bool dropped_ = false;
};

}  // namespace reel::rpc
