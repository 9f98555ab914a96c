#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string_view>

#include "os/clock.hpp"
#include "transport/sink.hpp"

namespace reel::replay {

/// Publishes the recording's time, for ROS 2 nodes that use simulated time.
class SimClock {
 public:
  static constexpr std::string_view topic = "/clock";
  static constexpr std::chrono::milliseconds period{10};

  /// When a message is played, and when it was recorded.
  struct Moment {
    os::Duration line;
    std::chrono::microseconds recorded;
  };

  /// `sink` must outlive it.
  explicit SimClock(transport::Sink& sink);

  [[nodiscard]] os::Time next_tick() const { return next_tick_; }
  /// While the play waits for `next`, and has `reached` so far on its line.
  void tick(os::Duration reached, Moment next);
  /// Before the message of that moment is sent.
  void pass(Moment moment, double speed);
  /// Tells the time of the lap's last message. The next lap, or a seek, may then go back, by however little.
  void end_lap();

 private:
  /// Messages of several sources are out of order by less. More is a step of the recorder's clock, and is passed on.
  static constexpr std::chrono::seconds jitter_max{1};

  void publish(std::chrono::microseconds time);

  std::unique_ptr<transport::Port> port_;
  os::Time next_tick_;
  std::optional<Moment> last_;  ///< Of this lap.
  std::optional<std::chrono::microseconds> told_;
};

}  // namespace reel::replay
