#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <optional>
#include <string>

#include "os/clock.hpp"
#include "os/wait/mutex.hpp"
#include "reel/play.hpp"

namespace reel {
namespace replay {

/// A play is under way once it has all its ports and has come to its first message.
enum class Stage { before, under_way, after };

}  // namespace replay

/// The orders that a play has been given, and where it stands.
struct PlayControl::Impl {
  struct Step {
    std::string stream;
    std::promise<std::optional<Sent>> sent;
  };
  /// So much of the recording's time was left until the next message at `since`, and it passes at `rate`.
  struct Wait {
    os::Duration left{0};
    os::Time since;
    double rate = 0;
  };

  void note_order() REEL_REQUIRES(mutex) {
    ++orders;
    changed.notify_all();
  }
  void drop_steps() REEL_REQUIRES(mutex) {
    for (; !steps.empty(); steps.pop_front()) steps.front().sent.set_value(std::nullopt);
  }

  os::Mutex mutex;
  std::condition_variable_any changed;
  std::uint64_t orders REEL_GUARDED_BY(mutex) = 0;
  bool paused REEL_GUARDED_BY(mutex) = false;
  std::deque<Step> steps REEL_GUARDED_BY(mutex);
  std::optional<os::Duration> seek REEL_GUARDED_BY(mutex);
  bool skips REEL_GUARDED_BY(mutex) = false;
  bool holds_at_end REEL_GUARDED_BY(mutex) = false;
  std::optional<double> new_speed REEL_GUARDED_BY(mutex);

  replay::Stage stage REEL_GUARDED_BY(mutex) = replay::Stage::before;
  double speed REEL_GUARDED_BY(mutex) = 1;
  os::Duration position REEL_GUARDED_BY(mutex){0};
  Wait wait REEL_GUARDED_BY(mutex);
};

}  // namespace reel
