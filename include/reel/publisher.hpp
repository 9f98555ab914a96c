#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "reel/bytes.hpp"

namespace reel {
namespace shm {
class Outlet;
}

struct PublisherOptions {
  /// The message type, such as `sensor_msgs.Imu`; empty for plain bytes. A topic written `/name#type` sets it too.
  std::string type;
  /// The size of a slot. Each queued message occupies a whole one, so keep it close to the real maximum.
  std::size_t message_bytes_max = std::size_t{64} << 10;
  /// Hand the newest message to subscribers that arrive later, for as long as this publisher lives.
  bool latched = false;
};

/// A slot of shared memory to fill in place. Destroying it uncommitted publishes nothing.
/// It must not outlive its Publisher, and counts as a use of it for threading.
class Loan {
 public:
  Loan(Loan&& other) noexcept;
  Loan& operator=(Loan&& other) noexcept;
  ~Loan();

  /// The bytes that were asked for, aligned to 64. They hold whatever the slot held before.
  [[nodiscard]] std::span<std::byte> data() const noexcept;
  /// Publishes all of data(), or its first `size` bytes, and ends the loan. It waits for no subscriber, but the
  /// first commit after one has arrived reserves the memory of its queue.
  void commit();
  void commit(std::size_t size);

 private:
  friend class Publisher;
  Loan(shm::Outlet& outlet, std::uint32_t slot, std::span<std::byte> data) noexcept;

  shm::Outlet* outlet_;
  std::uint32_t slot_;
  std::span<std::byte> data_;
};

/// Publishes one topic to shared memory, in the domain that REEL_DOMAIN names. A full queue costs that one
/// subscriber the message, and never delays the publisher.
/// Use from one thread at a time. It starts no thread. Messages already published outlive it. A forked child may
/// destroy an inherited one, but must make its own to publish. Every call throws Error.
/// A wait cannot be cancelled, so give it a short timeout and repeat it.
class Publisher {
 public:
  explicit Publisher(std::string_view topic, const PublisherOptions& options = {});
  Publisher(Publisher&& other) noexcept;
  Publisher& operator=(Publisher&& other) noexcept;
  ~Publisher();

  /// Copies `payload` into a slot and commits it.
  void publish(ByteView payload);
  /// Lends `size` bytes. At most two loans can be open at once.
  [[nodiscard]] Loan loan(std::size_t size);

  /// Blocks until every queued subscriber has room for one more message, or has gone. False on timeout.
  /// Like a publish, it also makes deleted files anew: an idle latched publisher can call it now and then for that.
  [[nodiscard]] bool wait_for_room(std::chrono::nanoseconds timeout);
  /// Blocks until the topic has at least `count` subscribers. False on timeout.
  [[nodiscard]] bool wait_for_subscribers(std::size_t count, std::chrono::nanoseconds timeout);

  /// The random id that its messages carry.
  [[nodiscard]] std::uint64_t id() const noexcept;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace reel
