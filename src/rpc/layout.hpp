#pragma once

// The bytes of the RPC files. docs/rpc.md explains them; a change that an earlier release could
// not ignore needs a new `shm::format_version`.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "shm/files/layout.hpp"

namespace reel::rpc {

/// Calls that one client can have under way.
inline constexpr std::uint32_t client_calls_max = 4096;

// The server's file. Lock byte 0 is the server's.

inline constexpr std::array<char, 8> server_magic{'r', 'e', 'e', 'l', '-', 's', 'r', 'v'};

/// Written once, before the file has a name.
struct ServerIdentity {
  shm::Preamble preamble{.magic = server_magic};
  std::uint64_t id = 0;  ///< New with each start, so that a successor takes no request meant for this server.
  std::uint64_t message_bytes_max = 0;
  shm::Name name;
};

struct ServerHeader {
  ServerIdentity identity;
  os::FutexWord clients_epoch;  ///< Advances after a client has linked its file.
  /// Set once the server has answered every call that it began, and will begin no more.
  std::atomic<std::uint32_t> drained;
  alignas(shm::apart) os::Doorbell bell;
};

// A client's file: this header, then as many slots as it has needed at once. Lock byte 0 is the client's.

inline constexpr std::array<char, 8> channel_magic{'r', 'e', 'e', 'l', '-', 'c', 'l', 'i'};

/// It leaves `unseen` by compare-and-swap, so a server never accepts a file that its client has withdrawn.
enum class Standing : std::uint32_t { unseen, accepted, dropped, withdrawn };

struct ChannelHeader {
  shm::Preamble preamble;
  std::atomic<Standing> standing;
  std::atomic<std::uint32_t> cancel_epoch;  ///< Advances after a slot's `cancelled` has been set.
  alignas(shm::apart) os::Doorbell bell;
  alignas(shm::apart) std::array<shm::Ring::Cell, client_calls_max> requests;  ///< Slot numbers.
  std::array<shm::Ring::Cell, client_calls_max> replies;
};

enum class Outcome : std::uint32_t { reply, remote_error, no_server, busy, too_large, timeout, cancelled };

struct RequestFields {
  std::int64_t deadline_ns = 0;  ///< On the monotonic clock.
  std::uint64_t size = 0;
  std::uint64_t one_way = 0;  ///< Run it even if the client is gone.
  shm::Name method;
};

struct ReplyFields {
  Outcome outcome = Outcome::reply;
  std::uint32_t type_size = 0;  ///< Of a remote error, whose payload is the type and then the message.
  std::uint64_t size = 0;       ///< For `too_large`, the size that did not fit.
};

/// What becomes of the memory of a slot's payload if the answer has none that anybody will read. The client may be idle
/// by then, so it is the server that frees it. Release 0.1.0 neither writes nor reads this.
enum class Upkeep : std::uint32_t { keep, may_free, freed };

/// The payload follows: first the request's, then the reply's in its place. So a call that was sent has room to end.
struct alignas(shm::block_bytes) SlotHeader {
  std::atomic<std::uint32_t> cancelled;
  Upkeep upkeep;
  ReplyFields reply;
  RequestFields request;
};

/// An error's text gets at least a kibibyte, however small the messages are.
constexpr std::uint64_t payload_room(std::uint64_t message_bytes_max) {
  return os::round_up(std::max(message_bytes_max, os::kib), shm::block_bytes);
}
constexpr std::uint64_t slot_bytes(std::uint64_t message_bytes_max) {
  return sizeof(SlotHeader) + payload_room(message_bytes_max);
}
constexpr std::uint64_t slot_offset(std::uint32_t slot, std::uint64_t message_bytes_max) {
  return sizeof(ChannelHeader) + slot * slot_bytes(message_bytes_max);
}
constexpr std::uint64_t payload_offset(std::uint32_t slot, std::uint64_t message_bytes_max) {
  return slot_offset(slot, message_bytes_max) + sizeof(SlotHeader);
}
inline std::byte* payload_of(SlotHeader* slot) { return reinterpret_cast<std::byte*>(slot + 1); }

static_assert(offsetof(SlotHeader, reply) == 8);
static_assert(sizeof(ServerHeader) == 512 && sizeof(ChannelHeader) == 65'792 && sizeof(SlotHeader) == 320);

}  // namespace reel::rpc
