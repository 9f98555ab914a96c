#include "replay/control.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

#include <fmt/format.h>

#include "reel/error.hpp"

namespace reel {

PlayControl::PlayControl() : impl_(std::make_unique<Impl>()) {}

PlayControl::~PlayControl() { resume(); }

void PlayControl::pause() {
  const os::Lock lock(impl_->mutex);
  impl_->note_order();
  impl_->paused = true;
  for (Impl::Step& step : impl_->steps) {
    if (!step.stream.empty()) step.sent.set_value(std::nullopt);
  }
  std::erase_if(impl_->steps, [](const Impl::Step& step) { return !step.stream.empty(); });
}

void PlayControl::resume() {
  const os::Lock lock(impl_->mutex);
  impl_->note_order();
  impl_->paused = false;
  impl_->drop_steps();
}

void PlayControl::step() { step_to({}); }

std::future<std::optional<Sent>> PlayControl::step_to(std::string_view stream) {
  const os::Lock lock(impl_->mutex);
  impl_->note_order();
  impl_->paused = true;
  return impl_->steps.emplace_back(Impl::Step{std::string(stream)}).sent.get_future();
}

void PlayControl::seek(std::chrono::nanoseconds position) {
  const os::Lock lock(impl_->mutex);
  impl_->note_order();
  impl_->seek = impl_->position = std::max(position, os::Duration(0));
  impl_->drop_steps();
}

void PlayControl::skip_silence() {
  const os::Lock lock(impl_->mutex);
  impl_->note_order();
  impl_->skips = true;
}

void PlayControl::set_speed(double speed) {
  if (!std::isfinite(speed) || speed <= 0) {
    throw Error(Errc::invalid_argument,
                fmt::format("cannot change to speed {}; use a factor above 0, or pause", speed));
  }
  const os::Lock lock(impl_->mutex);
  impl_->note_order();
  impl_->new_speed = speed;
}

bool PlayControl::paused() const {
  const os::Lock lock(impl_->mutex);
  return impl_->paused;
}

std::chrono::nanoseconds PlayControl::position() const {
  const os::Lock lock(impl_->mutex);
  return impl_->position;
}

std::chrono::nanoseconds PlayControl::silence() const {
  const os::Lock lock(impl_->mutex);
  const Impl::Wait& wait = impl_->wait;
  const std::chrono::duration<double, std::nano> passed = (os::Clock::now() - wait.since) * wait.rate;
  return passed < wait.left ? wait.left - std::chrono::floor<os::Duration>(passed) : os::Duration(0);
}

double PlayControl::speed() const {
  const os::Lock lock(impl_->mutex);
  return impl_->new_speed.value_or(impl_->speed);
}

}  // namespace reel
