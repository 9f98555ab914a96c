#include "replay/restamper.hpp"

#include <algorithm>

namespace reel::replay {
namespace {

/// A stamp that is further from its arrival is on another clock, or stands for a time long past, as in static tf.
constexpr std::chrono::seconds latency_max{5};
constexpr std::chrono::milliseconds margin{1};
constexpr std::size_t clocks_max = 32;
/// As far as a stamp goes.
constexpr std::chrono::microseconds time_max = std::chrono::seconds(INT32_MAX);

}  // namespace

ByteView Restamper::apply(const input::Cue& cue, const msg::MessageType& type, ByteView message, os::Duration now) {
  const os::Duration arrival = std::clamp(cue.time, {}, time_max);
  // The recorder's clock may have been set in between.
  if (shift_ && abs(arrival + *shift_ - latest_ - (cue.elapsed - elapsed_)) > latency_max) jump();
  if (!shift_) {
    floor_ = latest_ + margin;
    shift_ = std::max(now, floor_) - arrival;
  }
  latest_ = arrival + *shift_;
  elapsed_ = cue.elapsed;
  const msg::StampEditor& editor = editors_.try_emplace(cue.track, type).first->second;
  if (!editor.has_stamps()) return message;

  const auto find_shift = [&](os::Duration stamp) {
    // A repeat must be newer than what was sent before the jump, or it would not replace that.
    if (abs(stamp - arrival) <= latency_max) return cue.repeat ? std::max(*shift_, floor_ - stamp) : *shift_;
    if (cue.repeat) return latest_ - stamp;  // It is old, and so says nothing of its clock.
    Clock& clock = clock_of(stamp - arrival);
    if (!clock.shift) clock.shift = std::max(latest_, clock.latest + margin) - stamp;
    clock.latest = std::max(clock.latest, stamp + *clock.shift);
    return *clock.shift;
  };
  message_.assign(message.begin(), message.end());
  std::optional<os::Duration> shift;
  editor.edit(message_, [&](os::Duration stamp) {
    // A path's older poses go with its header, but each transform stands for itself.
    if (!shift || type.is_tf()) shift = find_shift(stamp);
    return stamp + *shift;
  });
  return message_;
}

void Restamper::jump() {
  shift_.reset();
  for (Clock& clock : others_) clock.shift.reset();
}

Restamper::Clock& Restamper::clock_of(os::Duration lead) {
  const auto distance = [&](const Clock& clock) { return abs(clock.lead - lead); };
  auto nearest = std::ranges::min_element(others_, {}, distance);
  if (nearest == others_.end() || distance(*nearest) > latency_max) {
    if (others_.size() == clocks_max) others_.erase(std::ranges::min_element(others_, {}, &Clock::latest));
    nearest = others_.emplace(others_.end());
  }
  nearest->lead = lead;
  return *nearest;
}

}  // namespace reel::replay
