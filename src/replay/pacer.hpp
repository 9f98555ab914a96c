#pragma once

#include <chrono>
#include <optional>
#include <stop_token>
#include <utility>

#include "os/clock.hpp"
#include "reel/play.hpp"

namespace reel::replay {

/// Holds each message of a play until it is due, or its control lets it go. Use from the play's thread.
class Pacer {
 public:
  enum class Turn { due, not_yet, stopped };

  /// `control` must outlive it. At `speed` 0 every message is due.
  Pacer(PlayControl& control, double speed, std::stop_token stop)
      : control_(control), speed_(speed), stop_(std::move(stop)) {}

  /// Waits, no longer than `until`, for the message that is at `time` on the play's own line, and at `position` in the
  /// file.
  [[nodiscard]] Turn wait(os::Duration time, os::Duration position, os::Time until);
  /// After a wait: how far the play has come on its line, up to `limit`. It stands still in a pause.
  [[nodiscard]] os::Duration reached(os::Duration limit) const;

 private:
  static constexpr std::chrono::milliseconds catch_up_max{250};

  /// All times count from one instant, so that one late message does not delay the others.
  struct Anchor {
    os::Time clock;
    os::Duration time;
  };

  [[nodiscard]] os::Time due(os::Duration time) const;

  PlayControl& control_;
  double speed_;
  std::stop_token stop_;
  std::optional<Anchor> anchor_;
  std::optional<os::Time> paused_at_;  ///< The anchor has been moved by the pause up to here.
};

}  // namespace reel::replay
