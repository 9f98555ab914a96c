#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "msg/schema/description.hpp"
#include "os/clock.hpp"
#include "reel/bytes.hpp"
#include "reel/envelope.hpp"

namespace reel::transport {

/// A publisher's id and its number for a message.
struct Origin {
  std::uint64_t publisher = 0;
  std::uint64_t sequence = 0;
};

struct Sample {
  std::string_view topic;
  std::string_view type;
  ByteView payload;
  os::Time time;  ///< When it reached this host, which a backlog does not change.
  std::optional<Origin> origin;
  bool latched = false;  ///< It holds until the next one replaces it.
  /// What the transport says of its topic, such as the type's hash and the QoS. Null if nothing.
  const msg::Description* description = nullptr;
  std::optional<Envelope> envelope;
  os::Duration age{0};  ///< How long before `time` this host's publisher sent it, if it was latched.
};

/// Messages that the source knows it missed.
struct Gap {
  std::string topic;  ///< Empty if unknown.
  std::string type;
  std::string cause;
  std::uint64_t count = 0;  ///< 0 if unknown.
  std::optional<Origin> first;
  std::optional<os::Time> time;                         ///< When it happened, if the source could only tell later.
  std::shared_ptr<const msg::Description> description;  ///< As in Sample.
};

/// Where a publisher stood when the source subscribed: the source gives none of its messages before `first`.
struct Start {
  std::string topic;
  std::string type;
  Origin first;
};

/// A topic that has publishers, on a transport that announces them.
struct Offer {
  std::string topic;
  std::string type;
  msg::Description description;
  std::size_t publishers = 0;
  std::size_t subscribers = 0;  ///< Without this source.
};

/// Something for the log.
struct Notice {
  std::string text;
  bool error = false;
};

/// A publisher is there and cannot be heard, so its messages are being lost; or, once `over`, that has ended.
struct Alarm {
  std::string key;   ///< The same for both ends.
  std::string text;  ///< With the topic, if that is known, and what to do.
  bool over = false;
};

/// The empty state means nothing, for now.
using Event = std::variant<std::monostate, Sample, Gap, Notice, Alarm>;

/// Somewhere that messages come from. It is subscribed once constructed, and never waits: its reader pulls, so a reader
/// that falls behind fills the transport's own queues, where loss is counted. Use from one thread.
class Source {
 public:
  virtual ~Source() = default;

  /// A sample's views stay valid until the next poll(). Throws if the source cannot go on.
  [[nodiscard]] virtual Event poll() = 0;
  /// After a poll() that found nothing although input is still unread: no later sample is older than this.
  [[nodiscard]] virtual os::Time unread_since() const noexcept { return os::Time::max(); }
  /// After a poll() that found nothing. True: await fd(), then poll again. False: poll again at once.
  [[nodiscard]] virtual bool prepare_wait() = 0;
  [[nodiscard]] virtual int fd() const noexcept = 0;
  /// What this source could lose without knowing, as a sentence; empty if it counts every loss.
  [[nodiscard]] virtual std::string_view blind_spot() const noexcept { return {}; }
  /// Whether a publisher has one topic, and gives each message the next number and no number to two messages.
  [[nodiscard]] virtual bool numbers_strictly() const noexcept { return false; }
  /// The publishers that were there before it, as far as it can tell without a message.
  [[nodiscard]] virtual std::vector<Start> starts() const { return {}; }
  /// The wanted topics that are announced now, whether or not a message has come.
  [[nodiscard]] virtual std::vector<Offer> offers() const { return {}; }
  /// Ends the subscription. poll() goes on giving what had arrived; once it finds nothing, nothing more will come.
  virtual void close() = 0;
};

}  // namespace reel::transport
