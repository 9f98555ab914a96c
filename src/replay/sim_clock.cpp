#include "replay/sim_clock.hpp"

#include <algorithm>
#include <array>

#include "msg/cdr/translator.hpp"
#include "transport/ros2/qos.hpp"

namespace reel::replay {

SimClock::SimClock(transport::Sink& sink) {
  const msg::MessageType type = msg::clock_type();
  // Nodes ask for best effort and `ros2 topic echo` may ask for more, which a reliable publisher serves both.
  port_ = sink.open({topic, type.name()}, msg::clock_message({}).size(),
                    type.describe({.qos = transport::ros2::to_yaml(std::array{transport::ros2::Qos{}})}));
}

void SimClock::tick(os::Duration reached, Moment next) {
  if (!last_) return publish(told_.value_or(next.recorded));
  const auto since = std::chrono::floor<std::chrono::microseconds>(reached - last_->line);
  publish(std::max(*told_, std::min(last_->recorded + since, next.recorded)));
}

void SimClock::pass(Moment moment, double speed) {
  const bool starts_over = !last_ || moment.recorded < *told_ - jitter_max;
  last_ = moment;
  // At speed 0 there is no waiting to tick in, so the recording's own time sets the rate.
  if (starts_over || moment.recorded - *told_ >= period * (speed > 0 ? speed : 1)) publish(moment.recorded);
}

void SimClock::end_lap() {
  if (last_ && last_->recorded > *told_) publish(last_->recorded);
  last_.reset();
}

void SimClock::publish(std::chrono::microseconds time) {
  told_ = time;
  port_->send(msg::clock_message(time));
  next_tick_ = os::Clock::now() + period;
}

}  // namespace reel::replay
