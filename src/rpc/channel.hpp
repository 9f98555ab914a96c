#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rpc/server_file.hpp"

namespace reel::rpc {

/// How a call ended: `error`, or else `reply`. Whoever hands it to another thread keeps no copy of the exception, whose
/// reference counts ThreadSanitizer cannot see.
struct Result {
  std::exception_ptr error;
  Bytes reply;
};

/// A client's file, which leads to one start of one server. Not thread-safe.
class Channel {
 public:
  /// Throws Error.
  explicit Channel(std::shared_ptr<ServerFile> server);
  ~Channel();

  /// Throws Error(too_large) unless the server takes a request of `bytes`.
  void check_size(std::size_t bytes) const;
  /// Returns the call's slot. Throws Error(too_large, busy or no_space).
  [[nodiscard]] std::uint32_t send(std::string_view method, ByteView payload, os::Time deadline, bool one_way);
  /// Tells the server that the reply is no longer wanted. The slot stays taken until the server has answered.
  void cancel(std::uint32_t slot) noexcept;

  /// The slot of the next answered call.
  [[nodiscard]] std::optional<std::uint32_t> answered() const noexcept { return replies_.get(received_); }
  [[nodiscard]] Result read(std::uint32_t slot) const;
  /// Moves past answered(), and frees its slot.
  void finish(std::uint32_t slot) noexcept;

  [[nodiscard]] bool server_drained() const noexcept {
    return server_->header().drained.load(std::memory_order_acquire) != 0;  // Pairs with Dispatcher::pump().
  }
  /// Whether there is an answer, or the server has said that none will come.
  [[nodiscard]] bool has_news() const noexcept { return answered() || server_drained(); }
  /// Why the server will answer no more, if so. It makes system calls.
  [[nodiscard]] std::optional<Error> check_server();
  [[nodiscard]] os::Doorbell& bell() const noexcept { return header_->bell; }

 private:
  struct Slot {
    SlotHeader* header;
    bool taken = false;
    bool abandoned = false;
    bool awaited = false;
  };

  /// Puts one more slot into `free_`. Throws Error(busy or no_space).
  void add_slot();
  /// Frees the memory of the slots that a client which now went idle should not keep.
  void trim() noexcept;
  [[nodiscard]] Error error(Errc code, std::string_view what) const;

  std::shared_ptr<ServerFile> server_;
  std::uint64_t message_bytes_max_;
  std::size_t kept_slots_;
  std::string file_name_;
  os::LockFile lock_;
  os::Segment segment_;
  ChannelHeader* header_;
  shm::Ring requests_;
  shm::Ring replies_;
  std::uint32_t sent_ = 0;
  std::uint32_t received_ = 0;
  std::uint32_t abandoned_ = 0;
  std::uint32_t awaited_ = 0;
  bool sent_one_way_ = false;
  std::vector<Slot> slots_;
  std::vector<std::uint32_t> free_;
  std::vector<std::uint32_t> hollow_;  ///< Free too, but only their headers have memory.
};

}  // namespace reel::rpc
