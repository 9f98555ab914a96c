#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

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
  void start();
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

  /// An `unmet` event.
  struct Said {
    RunEvent event;
    bool stands = true;
  };

  /// Notes what is newly unmet, and withdraws what no longer is.
  void review_wishes();

  // These need `mutex_`.
  [[nodiscard]] std::optional<RunEvent> judge_poses(const StreamReport& stored) const;
  void find_streams();
  [[nodiscard]] std::optional<RunEvent> judge(const std::string& name, Track& track);

  const RecorderOptions& options_;
  Catalog& catalog_;
  Handover& handover_;
  Log& log_;
  const std::shared_ptr<Patterns> patterns_;
  const std::vector<Unmet> idle_settings_;
  const os::Time started_ = os::Clock::now();

  std::mutex mutex_;  // Guards all below.
  std::map<std::string, Track> tracks_;
  std::map<std::string, Said> said_;  ///< By Unmet::key.
  RateMeter written_{started_, 0};
  os::Time looked_ = started_;
  os::Time heard_until_ = started_;
  bool overdue_ = false;    ///< Every stream has had its time to appear.
  os::Duration behind_{0};  ///< Its sources, of whose later messages and losses it cannot know yet.
};

}  // namespace reel::record
