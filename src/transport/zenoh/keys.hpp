#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "shm/interest.hpp"

// How dimos's Zenoh keys and our topics name each other. Needs no Zenoh.

namespace reel::transport {

struct ZenohTopic {
  std::string topic;
  std::string type;

  auto operator<=>(const ZenohTopic&) const = default;
};

/// `dimos/a/b/pkg.Type` or `dimos/a/b/pkg/msg/Type` is the topic `/a/b` with a type, as over LCM, and `dimos/a/b` is
/// the same without one. A key outside `dimos/` is its own topic.
[[nodiscard]] ZenohTopic topic_of_key(std::string_view key);

/// The other way round.
[[nodiscard]] std::string key_of_topic(shm::TopicName name);

/// Key expressions that cover every key under `dimos/` that `wanted` matches, and few others. They may overlap, and may
/// not be canonical. A pattern that starts with a plain word, not a slash or a wildcard, also reaches outside `dimos/`.
[[nodiscard]] std::vector<std::string> key_expressions(const shm::Interest& wanted);
/// The same for only the part of a key that is a topic without its leading slash.
[[nodiscard]] std::vector<std::string> topic_expressions(const shm::Interest& wanted);

}  // namespace reel::transport
