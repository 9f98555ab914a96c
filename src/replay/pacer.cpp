#include "replay/pacer.hpp"

#include <algorithm>
#include <cassert>
#include <condition_variable>
#include <cstdint>
#include <memory>

#include "os/wait/mutex.hpp"

namespace reel {

struct PlayControl::Impl {
  void change(bool pause, std::uint64_t more_steps) {
    const os::Lock lock(mutex);
    paused = pause;
    steps = pause ? steps + more_steps : 0;
    changed.notify_all();
  }

  os::Mutex mutex;
  std::condition_variable_any changed;
  bool paused REEL_GUARDED_BY(mutex) = false;
  std::uint64_t steps REEL_GUARDED_BY(mutex) = 0;
  os::Duration position REEL_GUARDED_BY(mutex){0};
};

PlayControl::PlayControl() : impl_(std::make_unique<Impl>()) {}

PlayControl::~PlayControl() = default;

void PlayControl::pause() { impl_->change(true, 0); }

void PlayControl::resume() { impl_->change(false, 0); }

void PlayControl::step() { impl_->change(true, 1); }

bool PlayControl::paused() const {
  const os::Lock lock(impl_->mutex);
  return impl_->paused;
}

std::chrono::nanoseconds PlayControl::position() const {
  const os::Lock lock(impl_->mutex);
  return impl_->position;
}

namespace replay {

Pacer::Turn Pacer::wait(os::Duration time, os::Duration position, os::Time until) {
  PlayControl::Impl& control = *control_.impl_;
  os::Lock lock(control.mutex);
  if (!anchor_) anchor_ = {os::Clock::now(), time};
  while (!stop_.stop_requested()) {
    const os::Time now = os::Clock::now();
    if (paused_at_) anchor_->clock += now - *paused_at_;
    paused_at_ = control.paused ? std::optional(now) : std::nullopt;
    if (control.steps > 0) {
      --control.steps;
      anchor_ = {now, time};
      break;
    }
    if (!control.paused && due(time) <= now) {
      // After a stall, such as Ctrl-Z, what was missed must not reach a robot as one burst.
      if (due(time) < now - catch_up_max) anchor_ = {now, time};
      break;
    }
    if (now >= until) return Turn::not_yet;
    control.changed.wait_until(
        lock, stop_, paused_at_ ? until : std::min(until, due(time)),
        [&]() REEL_REQUIRES(control.mutex) { return control.paused != paused_at_.has_value() || control.steps > 0; });
  }
  control.position = position;
  return stop_.stop_requested() ? Turn::stopped : Turn::due;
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

}  // namespace replay
}  // namespace reel
