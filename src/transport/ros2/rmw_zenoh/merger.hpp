#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <set>

#include "transport/inbox.hpp"

namespace reel::transport::rmw_zenoh {

/// Which of our two subscribers gave a message.
enum class Via {
  live,     ///< The one for all topics. It is there before any publisher, and gets no history.
  history,  ///< A topic's own. It gives a publisher's cached messages, and then the live ones again.
};

/// Gives an inbox each publisher's messages once and in order, although both subscribers hear those of a
/// transient-local topic. Use from one thread at a time.
class Merger {
 public:
  /// How long a live message waits for the history before it.
  static constexpr std::chrono::seconds patience{2};
  /// Of the messages that wait so.
  static constexpr std::size_t held_bytes_max = std::size_t{32} << 20;

  explicit Merger(Inbox& inbox) : inbox_(inbox) {}

  /// `arrival` has its numbering and its envelope. `twice`: the channel, which outlives this, has both subscribers.
  void take(const Channel& channel, Arrival arrival, Via via, bool twice, os::Time now);
  /// Passes on what has waited long enough by `now`.
  void release(os::Time now);
  /// When to call that next.
  [[nodiscard]] os::Time deadline() const;

 private:
  struct Held {
    Arrival arrival;
    os::Time until;
  };
  struct Publisher {
    const Channel* channel = nullptr;
    std::uint64_t last = 0;                                             ///< The highest number that was passed on.
    std::int64_t newest_ns = std::numeric_limits<std::int64_t>::min();  ///< The same of the publish times.
    std::map<std::uint64_t, Held> held;
  };

  void pass(Publisher& publisher, Arrival arrival);
  void pass_first_held(Publisher& publisher);
  void pass_held_through(Publisher& publisher, std::uint64_t sequence);

  Inbox& inbox_;
  std::map<std::uint64_t, Publisher> publishers_;
  std::set<Publisher*> holding_;
  std::size_t held_bytes_ = 0;
};

}  // namespace reel::transport::rmw_zenoh
