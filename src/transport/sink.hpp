#pragma once

#include <cstddef>
#include <memory>
#include <stop_token>
#include <string>

#include "msg/schema/description.hpp"
#include "os/clock.hpp"
#include "reel/bytes.hpp"
#include "reel/error.hpp"
#include "shm/interest.hpp"

namespace reel::transport {

/// A sink cannot carry one topic, which is no reason to give up the others.
class UnfitTopic : public Error {
 public:
  explicit UnfitTopic(const Error& cause) : Error(cause) {}
};

/// One topic of a sink, which must outlive it. Failures throw Error.
class Port {
 public:
  virtual ~Port() = default;

  /// Blocks until the subscribers can take another message, where the transport can tell. False on timeout.
  [[nodiscard]] virtual bool wait_for_room(os::Duration /*timeout*/) { return true; }
  /// Throws UnfitTopic for a message that the transport cannot carry, which is no reason to give up the next.
  virtual void send(ByteView message) = 0;
  /// How many are matched now. 0 also where the transport does not tell.
  [[nodiscard]] virtual std::size_t subscribers() const { return 0; }
};

/// Somewhere that messages go to. Use it and its ports from one thread. Failures throw Error.
class Sink {
 public:
  virtual ~Sink() = default;

  /// `message_bytes` is what to expect; a larger message only costs time. ROS 2 takes the type's hash and the QoS
  /// from `description`. Throws UnfitTopic.
  [[nodiscard]] virtual std::unique_ptr<Port> open(shm::TopicName name, std::size_t message_bytes,
                                                   const msg::Description& description) = 0;
  /// Gives running subscribers the time that they need to hear the first message of the open ports. Returns a warning,
  /// if there is reason for one.
  [[nodiscard]] virtual std::string settle(const std::stop_token& /*stop*/) { return {}; }
  /// Delivers what is still on its way, after the last message. Throws Error if a subscriber is known to have missed
  /// some, and returns a warning if one may have.
  [[nodiscard]] virtual std::string finish() { return {}; }
  /// Whether a sender can be held to its subscribers' pace.
  [[nodiscard]] virtual bool has_backpressure() const noexcept { return true; }
};

/// LCM's channel for a topic: `/name#type`, or `/name` without a type.
[[nodiscard]] inline std::string channel_of(shm::TopicName name) {
  return std::string(name.topic).append(name.type.empty() ? "" : "#").append(name.type);
}

}  // namespace reel::transport
