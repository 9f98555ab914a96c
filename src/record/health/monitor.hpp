#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "os/wait/mutex.hpp"
#include "record/admit/catalog.hpp"
#include "record/health/stream_watch.hpp"
#include "record/health/wishes.hpp"
#include "record/queue/handover.hpp"

namespace reel::record {

/// Raises and clears the streams' alarms, and says what the options ask for in vain: in the log, the file and the
/// status. It never waits for the disk. Thread-safe.
class Monitor {
 public:
  static constexpr std::chrono::milliseconds interval{250};

  /// The references must outlive it. `patterns` are those that the sources report to, or null.
  Monitor(const RecorderOptions& options, Catalog& catalog, Handover& handover, Log& log,
          std::shared_ptr<Patterns> patterns);

  /// Says what the options alone show.
  void start() { review_wishes(); }
  /// Call it once each interval. `heard_until` is how far the sources have been read; later than now if to their ends.
  void look(os::Time heard_until);
  /// Says what is left to say. Call it once the last row is in.
  void finish();
  /// Adds the streams, the alarms and the speed.
  void complete(RecorderStatus& status);

 private:
  struct Track {
    const Stream* stream = nullptr;  ///< Null for one that is expected and has not appeared.
    std::optional<double> expected_hz;
    StreamWatch watch;
    std::string alarm;  ///< For people.
  };

  /// Notes what is newly unmet, and withdraws what no longer is.
  void review_wishes();

  [[nodiscard]] std::optional<RunEvent> judge_poses(const StreamReport& stored) const REEL_REQUIRES(mutex_);
  void find_streams() REEL_REQUIRES(mutex_);
  [[nodiscard]] std::optional<RunEvent> judge(const std::string& name, Track& track) REEL_REQUIRES(mutex_);

  const RecorderOptions& options_;
  Catalog& catalog_;
  Handover& handover_;
  Log& log_;
  const std::shared_ptr<Patterns> patterns_;
  const std::vector<Unmet> idle_settings_;
  const os::Time started_ = os::Clock::now();

  os::Mutex mutex_;
  std::map<std::string, Track> tracks_ REEL_GUARDED_BY(mutex_);
  std::map<std::string, std::string> said_ REEL_GUARDED_BY(mutex_);  ///< Texts by Unmet::key; empty once withdrawn.
  RateMeter written_ REEL_GUARDED_BY(mutex_){started_, 0};
  os::Time looked_ REEL_GUARDED_BY(mutex_) = started_;
  os::Time heard_until_ REEL_GUARDED_BY(mutex_) = started_;
  bool overdue_ REEL_GUARDED_BY(mutex_) = false;  ///< Every stream has had its time to appear.
  /// How far it is behind its sources, of whose later messages and losses it cannot know yet.
  os::Duration behind_ REEL_GUARDED_BY(mutex_){0};
};

}  // namespace reel::record
