#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reel/bytes.hpp"

namespace reel {
namespace shm {
class Inlet;
}

enum class Delivery {
  latest,  ///< Only each topic's newest message. Skipping older ones is not a loss.
  queued,  ///< Every message, through a bounded queue per publisher.
};

/// Consecutive messages of one publisher that a subscriber will never get.
struct Loss {
  std::string topic;
  std::string type;
  std::string cause;  ///< Such as `queue_overflow` or `publisher_died`; docs/format.md lists the causes.
  std::uint64_t publisher = 0;
  std::uint64_t first_sequence = 0;
  std::uint64_t count = 0;  ///< 0: something may be missing, and there is no telling how much.
};

struct SubscriberOptions {
  Delivery delivery = Delivery::latest;
  /// A queue holds as many of its publisher's slots as both bounds allow, and at least one.
  /// Messages that are still borrowed count.
  std::size_t queue_messages = 1024;
  std::size_t queue_bytes = std::size_t{16} << 20;
  /// If set, a publisher of any other type is reported once as Error(type_mismatch), and ignored.
  std::string type;
  /// How long to spin before sleeping: lower latency for the price of a busy core.
  std::chrono::nanoseconds spin{0};
  /// Called inside the receiving call, at the loss's place among the messages, also when no message follows.
  std::function<void(const Loss&)> on_loss;
};

/// A message borrowed from its publisher's memory, and given back on destruction.
/// It may be moved to another thread, and may outlive its subscriber and its publisher.
class Message {
 public:
  Message(Message&& other) noexcept;
  Message& operator=(Message&& other) noexcept;
  ~Message();

  [[nodiscard]] ByteView data() const noexcept;
  [[nodiscard]] std::string_view topic() const noexcept;
  [[nodiscard]] std::string_view type() const noexcept;
  [[nodiscard]] std::uint64_t publisher() const noexcept;
  /// Counts this publisher's messages from 0.
  [[nodiscard]] std::uint64_t sequence() const noexcept;
  [[nodiscard]] std::chrono::steady_clock::time_point publish_time() const noexcept;
  /// Whether its publisher hands its newest message to late subscribers.
  [[nodiscard]] bool latched() const noexcept;

 private:
  friend class shm::Inlet;
  Message(std::shared_ptr<shm::Inlet> inlet, std::uint32_t slot, ByteView data, std::uint64_t sequence,
          std::chrono::steady_clock::time_point publish_time) noexcept;

  std::shared_ptr<shm::Inlet> inlet_;
  std::uint32_t slot_;
  ByteView data_;
  std::uint64_t sequence_;
  std::chrono::steady_clock::time_point publish_time_;
};

/// Receives, by blocking or polling, what is published after its construction on topics that match any of
/// `patterns` (shell globs; `*` also matches `/`). Topics with a backlog are merged by publish time.
/// Use from one thread at a time. It starts no thread. A forked child may destroy an inherited one, but must make its
/// own to receive. A receiving call throws Error once for each publisher that cannot be heard (wrong type or version,
/// damaged, no memory for the queue); the subscriber stays usable.
/// A wait cannot be cancelled: give it a short timeout and repeat it, or use an AsyncSubscriber.
class Subscriber {
 public:
  explicit Subscriber(const std::vector<std::string>& patterns, const SubscriberOptions& options = {});
  Subscriber(Subscriber&& other) noexcept;
  Subscriber& operator=(Subscriber&& other) noexcept;
  ~Subscriber();

  /// The next message, or nothing once `timeout` has passed. A timeout of zero never waits.
  [[nodiscard]] std::optional<Message> receive(std::chrono::nanoseconds timeout);
  /// How many messages the receiving calls have so far found to be lost.
  [[nodiscard]] std::uint64_t lost() const noexcept;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace reel
