#include "replay/pacer.hpp"

#include <algorithm>
#include <cassert>
#include <cstdint>
#include <exception>

#include "reel/error.hpp"

namespace reel::replay {

Pacer::Pacer(PlayControl& control, double speed, std::stop_token stop,
             std::function<void(const std::string&)> check_stream)
    : control_(control), speed_(speed), stop_(std::move(stop)), check_stream_(std::move(check_stream)) {
  const os::Lock lock(control_.impl_->mutex);
  control_.impl_->speed = speed;
}

Pacer::~Pacer() {
  const os::Lock lock(control_.impl_->mutex);
  if (control_.impl_->stage == Stage::under_way) control_.impl_->stage = Stage::after;
  if (awaited_) awaited_->set_value(std::nullopt);
  control_.impl_->drop_steps();
  control_.impl_->wait = {};
}

Stage Pacer::stage_of(PlayControl& control) {
  const os::Lock lock(control.impl_->mutex);
  return control.impl_->stage;
}

void Pacer::hold_at_end(PlayControl& control) {
  const os::Lock lock(control.impl_->mutex);
  control.impl_->holds_at_end = true;
}

void Pacer::wait_at_end() {
  if (awaited_) std::exchange(awaited_, std::nullopt)->set_value(std::nullopt);
  PlayControl::Impl& control = *control_.impl_;
  os::Lock lock(control.mutex);
  while (control.holds_at_end && control.stage == Stage::under_way && control.paused && !control.seek &&
         !stop_.stop_requested()) {
    control.drop_steps();
    const std::uint64_t seen = control.orders;
    control.changed.wait(lock, stop_, [&]() REEL_REQUIRES(control.mutex) { return control.orders != seen; });
  }
}

Pacer::Turn Pacer::wait(const Message& next, os::Time until) {
  if (awaited_) std::exchange(awaited_, std::nullopt)->set_value(std::nullopt);  // Its message could not be sent.
  PlayControl::Impl& control = *control_.impl_;
  os::Lock lock(control.mutex);
  control.stage = Stage::under_way;
  if (!anchor_) anchor_ = {os::Clock::now(), next.time};
  while (!stop_.stop_requested()) {
    if (control.seek) return Turn::sought;
    const os::Time now = os::Clock::now();
    const os::Time turn = obey(control, next, now);
    if (turn <= now) {
      release(control, next, now);
      return Turn::due;
    }
    control.wait = {next.time - reached(next.time), now, paused_at_ ? 0 : speed_};
    if (now >= until) return Turn::not_yet;
    const std::uint64_t seen = control.orders;
    control.changed.wait_until(lock, stop_, std::min(until, turn),
                               [&]() REEL_REQUIRES(control.mutex) { return control.orders != seen; });
  }
  return Turn::stopped;
}

/// Takes in the orders, and gives the time at which `next` may go.
os::Time Pacer::obey(PlayControl::Impl& control, const Message& next, os::Time now) {
  assert(anchor_);
  while (!control.steps.empty() && !control.steps.front().stream.empty()) {
    try {
      check_stream_(control.steps.front().stream);
      break;
    } catch (const Error&) {
      control.steps.front().sent.set_exception(std::current_exception());
      control.steps.pop_front();
    }
  }
  if (paused_at_) anchor_->clock += now - *paused_at_;
  paused_at_ = control.paused && control.steps.empty() ? std::optional(now) : std::nullopt;
  has_break_ = has_break_ || control.paused || control.skips;
  if (control.new_speed) {
    anchor_ = {now, speed_ > 0 ? reached(next.time) : next.time};
    speed_ = control.speed = *std::exchange(control.new_speed, std::nullopt);
  }
  if (std::exchange(control.skips, false)) anchor_ = {now, next.time};
  if (!control.steps.empty())
    return step_went_on_ ? std::min(due(next.time), *step_went_on_ + silence_in_step_max) : now;
  step_went_on_.reset();
  return control.paused ? os::Time::max() : due(next.time);
}

void Pacer::release(PlayControl::Impl& control, const Message& next, os::Time now) {
  // After a stall, such as Ctrl-Z, what was missed must not reach a robot as one burst.
  const bool has_stalled = speed_ > 0 && due(next.time) < now - catch_up_max;
  has_break_ = has_break_ || has_stalled;
  if (has_stalled || due(next.time) > now) anchor_ = {now, next.time};
  control.position = next.position;
  control.wait = {};
  is_stepping_ = !control.steps.empty();
  if (!is_stepping_) return;
  PlayControl::Impl::Step& step = control.steps.front();
  step_went_on_ = now;
  if (!step.stream.empty() && !store::names_stream(step.stream, next.stream)) return;
  awaited_ = std::move(step.sent);
  control.steps.pop_front();
  step_went_on_.reset();
}

void Pacer::note_sent(const std::function<Sent()>& describe) {
  if (!awaited_) return;
  awaited_->set_value(describe());
  awaited_.reset();
}

std::optional<os::Duration> Pacer::take_seek() {
  const os::Lock lock(control_.impl_->mutex);
  if (!control_.impl_->seek) return std::nullopt;
  anchor_.reset();
  paused_at_ = step_went_on_ = std::nullopt;
  control_.impl_->wait = {};
  return std::exchange(control_.impl_->seek, std::nullopt);
}

os::Duration Pacer::reached(os::Duration limit) const {
  assert(anchor_);
  const std::chrono::duration<double, std::nano> run =
      (paused_at_.value_or(os::Clock::now()) - anchor_->clock) * speed_;
  return run < limit - anchor_->time ? anchor_->time + std::chrono::floor<os::Duration>(run) : limit;
}

os::Time Pacer::due(os::Duration time) const {
  assert(anchor_);
  if (speed_ == 0) return os::Time::min();
  const std::chrono::duration<double, std::nano> wait = (time - anchor_->time) / speed_;
  const bool never = wait >= os::Duration::max() / 2;
  return never ? os::Time::max() : anchor_->clock + std::chrono::ceil<os::Duration>(wait);
}

}  // namespace reel::replay
