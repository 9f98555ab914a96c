#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/text.hpp"
#include "reel/bytes.hpp"
#include "reel/subscriber.hpp"

namespace reel::shm {

using os::split_channel;
using os::TopicName;

/// Throws Error unless `name`, which is a `kind` such as "topic", can be stored in shared memory.
void check_name(std::string_view kind, std::string_view name);
/// Throws Error if no slot can be so large.
void check_message_size(std::uint64_t bytes);

struct Rule {
  std::string pattern;
  std::uint64_t queue_messages = 0;  ///< 0: exclude what matches.
  std::uint64_t queue_bytes = 0;
  bool only_sizes = false;  ///< It decides nothing, but gives its queue to a topic that a later rule admits.
  bool chosen = false;      ///< The user asked for this size, so an elastic queue gets it if it fits at all.
};

/// What a consumer wants. Publishers read it from the domain file, so that they can serve it before it has seen them.
struct Interest {
  std::vector<Rule> rules;  ///< The first that matches decides.
  Delivery delivery = Delivery::latest;
  /// Its queues take memory only as they fill, and make do with less where it is short. For a consumer of every topic,
  /// whose full queues would take all that there is.
  bool elastic = false;
  bool ignore_leading_slash = false;
  std::string type;  ///< If set, the only type it takes.
  /// If set, match() shows it each topic that it turns down, on the caller's thread. It stays in this process.
  std::function<void(TopicName)> on_unwanted;

  /// What a Subscriber with these arguments wants. Throws Error.
  static Interest of(const std::vector<std::string>& patterns, const SubscriberOptions& options);

  /// The rule that gives a topic its queue, or null if it is not wanted.
  /// A pattern matches `topic` or `topic#type`, as a glob or letter for letter.
  [[nodiscard]] const Rule* match(TopicName name) const;
  [[nodiscard]] bool accepts_type(std::string_view offered) const { return type.empty() || type == offered; }

  /// Throws Error if it passes a limit.
  [[nodiscard]] Bytes encode() const;
  /// Nothing if the record at `offset` is damaged.
  static std::optional<Interest> read(int fd, std::uint64_t offset);
};

}  // namespace reel::shm
