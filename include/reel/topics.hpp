#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "reel/error.hpp"

namespace reel {

struct TopicStatus {
  std::string topic;
  std::string type;
  double rate_hz = 0;  ///< Of all its publishers together.
  std::size_t publishers = 0;
  std::size_t subscribers = 0;
  std::uint64_t drops = 0;  ///< Messages that its present publishers could not queue for its present subscribers.
};

/// The topics of the domain that have a living publisher, by name. It only reads counters, twice, so it subscribes to
/// nothing and delays nobody. It blocks for `window` to measure the rates, unless there is no topic. Thread-safe.
/// It cannot be cancelled.
/// A publisher that cannot be read (damaged, or of another version) is left out and given to `on_unreadable`; without
/// that function, its Error is thrown.
[[nodiscard]] std::vector<TopicStatus> list_topics(std::chrono::nanoseconds window,
                                                   const std::function<void(const Error&)>& on_unreadable = {});

}  // namespace reel
