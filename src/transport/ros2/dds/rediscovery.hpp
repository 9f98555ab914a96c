#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include <dds/dds.h>

#include "os/wait/mutex.hpp"
#include "transport/ros2/dds/endpoint.hpp"
#include "transport/source.hpp"

namespace reel::transport::dds {

/// Has a node that comes back, after its lease ran out here, send again what Cyclone forgot with it.
///
/// That is the announcements of its subscribers and publishers, and their history, behind which newer messages wait. If
/// the node has not forgotten us meanwhile, it takes all that as acknowledged. One that does not answer raises an
/// alarm.
class Rediscovery {
 public:
  /// Of the nodes that have gone, the latest so many are known again.
  static constexpr std::size_t gone_max = 4096;
  /// A writer is asked at this interval until we have caught up with it. After so many times, that raises an alarm.
  static constexpr std::chrono::milliseconds interval{250};
  static constexpr std::size_t patience = 20;

  /// `missed` is called when memory ran out, and must not throw.
  Rediscovery(std::function<void(Alarm)> raise, std::function<void()> missed)
      : raise_(std::move(raise)), missed_(std::move(missed)) {}
  Rediscovery(const Rediscovery&) = delete;
  Rediscovery& operator=(const Rediscovery&) = delete;
  ~Rediscovery() { stop(); }

  /// This must outlive `participant`, which must last until stop(). Throws Error.
  void start(dds_entity_t participant);
  void stop();

 private:
  struct Debt {
    std::string who;     ///< For the alarm. Empty if no message depends on it.
    bool fresh = false;  ///< It has come again since the round began.
    std::size_t asked = 0;
  };

  static void on_nodes(dds_entity_t reader, void* context) noexcept;
  static void on_writers(dds_entity_t reader, void* context) noexcept;
  void node_went(const Guid& node);
  /// Does nothing unless the writer's node has gone before.
  void expect(const Guid& writer, std::string_view who);
  /// Waits for the next round, and returns its writers. None after stop().
  std::deque<Guid> next_round();
  void note(const Guid& writer, bool behind);

  const std::function<void(Alarm)> raise_;
  const std::function<void()> missed_;
  /// Taken under Cyclone's locks, so nothing of Cyclone's is called under it.
  os::Mutex mutex_;
  std::condition_variable changed_;
  std::deque<Guid> gone_ REEL_GUARDED_BY(mutex_);
  std::map<Guid, Debt> debts_ REEL_GUARDED_BY(mutex_);
  bool stopped_ REEL_GUARDED_BY(mutex_) = false;
  std::jthread thread_;
};

}  // namespace reel::transport::dds
