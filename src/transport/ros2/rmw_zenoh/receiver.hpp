#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "os/wait/mutex.hpp"
#include "shm/interest.hpp"
#include "transport/inbox.hpp"
#include "transport/ros2/rmw_zenoh/merger.hpp"
#include "transport/ros2/rmw_zenoh/wire.hpp"

namespace reel::transport::rmw_zenoh {

/// What the source has to declare, now that a publisher has appeared.
struct Wish {
  std::optional<Endpoint>
      subscriber;               ///< To announce, since some publishers use the topic's key only for one they know.
  std::optional<Name> history;  ///< To subscribe to with history.
};

/// Turns the tokens and messages of rmw_zenoh's nodes into an inbox's events. Needs no Zenoh. Any thread may call it.
class Receiver {
 public:
  /// Of the wanted topics' publishers and subscribers. The messages of further ones come without QoS and history.
  static constexpr std::size_t endpoints_max = 65536;
  /// Of one topic's QoS profiles.
  static constexpr std::size_t profiles_max = 256;

  Receiver(std::uint32_t domain, shm::Interest wanted, Ros2Options options, std::size_t queue_bytes);

  /// Another session's token has appeared, perhaps not for the first time, or has gone.
  void see(std::string_view token, bool alive);
  /// `payload` is called only if the message is wanted, and without a lock.
  void receive(std::string_view key, const std::function<Bytes()>& payload, ByteView attachment, Via via);

  /// Those that have come since the last call.
  [[nodiscard]] std::vector<Wish> take_wishes();
  /// Until there are some, it releases the messages that have waited too long for their history. False after stop().
  [[nodiscard]] bool await_wishes();
  void stop();
  /// Releases all that waits, and seals the inbox.
  void seal();

  [[nodiscard]] std::vector<Offer> offers() const;
  [[nodiscard]] Inbox& inbox() noexcept { return inbox_; }

 private:
  struct Topic {
    Channel channel;
    std::shared_ptr<const msg::Description> description;
    /// Each QoS as often as publishers have had it at one time, so that a node that restarts adds none.
    std::vector<ros2::Qos> profiles;
    std::map<Gid, ros2::Qos> publishers;    ///< Those that are there now.
    std::set<Gid> subscribers;              ///< The same, but for ours.
    std::set<std::pair<bool, bool>> asked;  ///< The reliability and durability of our subscribers' tokens.
    bool latches = false;                   ///< It has had a transient-local publisher.
    bool has_history = false;
  };

  /// Null if unwanted. Topics stay for good, so a publisher that was cut off keeps its numbering.
  Topic* topic_of(std::string_view key, bool has_message) REEL_REQUIRES(mutex_);
  void add_publisher(Topic& topic, const Gid& gid, const Endpoint& endpoint) REEL_REQUIRES(mutex_);

  const std::uint32_t domain_;
  const shm::Interest wanted_;
  const Ros2Options options_;
  Inbox inbox_;

  mutable os::Mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, Topic, std::less<>> topics_ REEL_GUARDED_BY(mutex_);  ///< By key.
  std::set<std::string, std::less<>> unwanted_ REEL_GUARDED_BY(mutex_);       ///< A cache.
  std::size_t endpoints_ REEL_GUARDED_BY(mutex_) = 0;
  Merger merger_ REEL_GUARDED_BY(mutex_){inbox_};
  std::vector<Wish> wishes_ REEL_GUARDED_BY(mutex_);
  os::Time next_wake_ REEL_GUARDED_BY(mutex_) = os::Time::max();
  bool told_full_ REEL_GUARDED_BY(mutex_) = false;
  bool told_old_ REEL_GUARDED_BY(mutex_) = false;
  bool stopped_ REEL_GUARDED_BY(mutex_) = false;
};

}  // namespace reel::transport::rmw_zenoh
