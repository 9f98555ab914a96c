#include "replay/pacer.hpp"

#include <cassert>
#include <condition_variable>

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

os::Time Pacer::due(os::Duration time) const {
  assert(anchor_);
  if (speed_ == 0) return os::Time::min();
  const std::chrono::duration<double, std::nano> wait = (time - anchor_->time) / speed_;
  const bool never = wait >= os::Duration::max() / 2;
  return never ? os::Time::max() : anchor_->clock + std::chrono::ceil<os::Duration>(wait);
}

bool Pacer::wait(os::Duration time, os::Duration position) {
  PlayControl::Impl& control = *control_.impl_;
  os::Lock lock(control.mutex);
  if (!anchor_) anchor_ = {os::Clock::now(), time};
  while (!stop_.stop_requested()) {
    if (control.steps > 0) {
      --control.steps;
      anchor_ = {os::Clock::now(), time};
      break;
    }
    if (control.paused) {
      const os::Time since = os::Clock::now();
      control.changed.wait(lock, stop_,
                           [&]() REEL_REQUIRES(control.mutex) { return !control.paused || control.steps > 0; });
      anchor_->clock += os::Clock::now() - since;
    } else if (const os::Time now = os::Clock::now(); due(time) <= now) {
      // After a stall, such as Ctrl-Z, what was missed must not reach a robot as one burst.
      if (due(time) < now - catch_up_max) anchor_ = {now, time};
      break;
    } else {
      control.changed.wait_until(lock, stop_, due(time), [&]() REEL_REQUIRES(control.mutex) { return control.paused; });
    }
  }
  control.position = position;
  return !stop_.stop_requested();
}

}  // namespace replay
}  // namespace reel
