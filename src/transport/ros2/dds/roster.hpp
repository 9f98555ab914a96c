#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "os/wait/mutex.hpp"
#include "shm/interest.hpp"
#include "transport/inbox.hpp"
#include "transport/ros2/dds/endpoint.hpp"
#include "transport/ros2/dds/raw_type.hpp"

namespace reel::transport::dds {

/// Knows the wanted writers: which reader each needs, and how far it has been heard. It passes each message to the
/// inbox once, however many readers hear it. It calls nothing of Cyclone's, and any thread may call it.
class Roster {
 public:
  /// Of writers, and of others' readers. Writers that have gone make room, oldest first.
  static constexpr std::size_t endpoints_max = 32768;
  /// Of topics, and of our readers, which stay when their writers go so as to be there when they come back.
  static constexpr std::size_t topics_max = 8192;
  /// A topic's description has a profile for each of so many writers, then as many again that differ from those.
  static constexpr std::size_t profiles_max = 64;
  /// A keyed writer's history has holes, so what it skips for so long after its first message is no loss.
  static constexpr std::chrono::seconds keyed_history_time{3};

  /// A reader to make. Both stay valid, and the first also names that reader in receive().
  struct Request {
    const Subscription* what = nullptr;
    const std::string* type_hash = nullptr;
  };

  Roster(shm::Interest wanted, Ros2Options options, Inbox& inbox)
      : wanted_(std::move(wanted)), options_(std::move(options)), inbox_(inbox) {}

  void add_writer(const Endpoint& found);
  void remove_writer(const Guid& guid);
  void add_subscriber(const Endpoint& found);
  void remove_subscriber(const Guid& guid);
  void receive(const Subscription* reader, const Guid& from, Received sample);

  /// Waits for one. Nothing after close().
  [[nodiscard]] std::optional<Request> next_request();
  /// Raises an alarm.
  void failed(const Request& request, std::string_view reason);
  void close();

  [[nodiscard]] std::vector<Offer> offers() const;

 private:
  struct Described {
    std::vector<ros2::Qos> profiles;
    std::shared_ptr<const msg::Description> description;
  };
  using Topic = std::pair<const Channel, Described>;
  struct Writer {
    Topic* topic = nullptr;
    std::uint64_t id = 0;
    ros2::Qos qos;
    const Subscription* reader = nullptr;  ///< Null if none could match it.
    std::string alarm;                     ///< Its text, while one is raised.
    std::optional<std::list<Guid>::iterator> gone;
    bool awaits_reader = false;      ///< Its reader was yet to be made when it came, and has not heard it since.
    bool came_back = false;          ///< And has sent nothing new since.
    std::int64_t latest_ns = 0;      ///< The highest time so far, by its own clock.
    std::uint64_t last = 0;          ///< The highest number so far.
    std::uint64_t not_messages = 0;  ///< How many of its numbers only ended an instance.
    std::optional<os::Time> first_heard;
  };

  Writer* enter(const Guid& guid, const Channel& channel, const ros2::Qos& qos) REEL_REQUIRES(mutex_);
  const Subscription* reader_for(Subscription what, const std::string& type_hash) REEL_REQUIRES(mutex_);
  /// An empty `problem` ends its alarm.
  void set_problem(Writer& writer, const std::string& problem) REEL_REQUIRES(mutex_);
  void pass_on(Writer& writer, Received sample) REEL_REQUIRES(mutex_);

  const shm::Interest wanted_;
  const Ros2Options options_;
  Inbox& inbox_;

  mutable os::Mutex mutex_;
  std::condition_variable requested_;
  std::map<Channel, Described> topics_ REEL_GUARDED_BY(mutex_);
  /// With those that have gone: their last messages may follow, and one whose lease ran out comes back.
  std::map<Guid, Writer> writers_ REEL_GUARDED_BY(mutex_);
  std::list<Guid> gone_ REEL_GUARDED_BY(mutex_);
  std::map<Subscription, std::string> readers_ REEL_GUARDED_BY(mutex_);  ///< With the hash that each announces.
  std::deque<Request> requests_ REEL_GUARDED_BY(mutex_);
  std::map<Guid, std::pair<std::string, std::string>> subscribers_ REEL_GUARDED_BY(mutex_);  ///< Topic and type.
  bool overfull_ REEL_GUARDED_BY(mutex_) = false;
  bool closed_ REEL_GUARDED_BY(mutex_) = false;
};

}  // namespace reel::transport::dds
