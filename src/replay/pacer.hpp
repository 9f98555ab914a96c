#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "os/clock.hpp"
#include "reel/play.hpp"
#include "replay/control.hpp"
#include "store/read/selection_filter.hpp"

namespace reel::replay {

/// Holds each message of a play until it is due, or its control lets it go. Use from the play's thread.
class Pacer {
 public:
  enum class Turn { due, not_yet, sought, stopped };

  struct Message {
    os::Duration time;      ///< On the play's own line.
    os::Duration position;  ///< In the file.
    store::StreamLabel stream;
  };

  /// `control` must outlive it. At `speed` 0 every message is due. `check_stream` throws for one that no step can
  /// reach.
  Pacer(PlayControl& control, double speed, std::stop_token stop, std::function<void(const std::string&)> check_stream);
  Pacer(const Pacer&) = delete;
  Pacer& operator=(const Pacer&) = delete;
  ~Pacer();

  [[nodiscard]] static Stage stage_of(PlayControl& control);
  /// Keeps a paused play from ending, so that it can still seek. A PlayControl alone lets it end with its last message.
  static void hold_at_end(PlayControl& control);

  /// Waits no longer than `until`.
  [[nodiscard]] Turn wait(const Message& next, os::Time until);
  /// After a message has gone: `describe` is called if a step has been waiting for that one.
  void note_sent(const std::function<Sent()>& describe);
  /// After the last message. A step that comes meanwhile gives nothing.
  void wait_at_end();
  /// Where the play is to go on, if that has been ordered. The next message is then due at once.
  [[nodiscard]] std::optional<os::Duration> take_seek();
  /// Whether the play has been paused, has stalled or has skipped since the last call, and now runs on.
  [[nodiscard]] bool take_break() { return !is_stepping_ && std::exchange(has_break_, false); }

  /// After a wait: how far the play has come on its line, up to `limit`. It stands still in a pause.
  [[nodiscard]] os::Duration reached(os::Duration limit) const;
  [[nodiscard]] double speed() const { return speed_; }

 private:
  static constexpr std::chrono::milliseconds catch_up_max{250};
  static constexpr std::chrono::milliseconds silence_in_step_max{100};

  /// All times count from one instant, so that one late message does not delay the others.
  struct Anchor {
    os::Time clock;
    os::Duration time;
  };

  [[nodiscard]] os::Time obey(PlayControl::Impl& control, const Message& next, os::Time now)
      REEL_REQUIRES(control.mutex);
  void release(PlayControl::Impl& control, const Message& next, os::Time now) REEL_REQUIRES(control.mutex);
  [[nodiscard]] os::Time due(os::Duration time) const;

  PlayControl& control_;
  double speed_;
  std::stop_token stop_;
  std::function<void(const std::string&)> check_stream_;
  std::optional<Anchor> anchor_;
  std::optional<os::Time> paused_at_;  ///< The anchor has been moved by the pause up to here.
  bool has_break_ = false;
  bool is_stepping_ = false;              ///< A step has let the last message go.
  std::optional<os::Time> step_went_on_;  ///< When, if that step goes on.
  std::optional<std::promise<std::optional<Sent>>> awaited_;
};

}  // namespace reel::replay
