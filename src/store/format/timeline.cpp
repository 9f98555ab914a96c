#include "store/format/timeline.hpp"

#include <algorithm>
#include <cmath>

namespace reel::store {

std::chrono::microseconds to_microseconds(double seconds) noexcept {
  constexpr double seconds_max = 9e12;
  if (std::isnan(seconds)) return {};
  // The fraction apart, since the product for today's times would have no digit left to round by.
  double whole = 0;
  const double fraction = std::modf(std::clamp(seconds, -seconds_max, seconds_max), &whole);
  return std::chrono::seconds(std::llround(whole)) + std::chrono::microseconds(std::llround(fraction * 1e6));
}

os::Duration Timeline::advance(std::chrono::microseconds time) {
  const Span step = Span(time) - latest_.value_or(time);
  const bool out_of_order = step < Span(0) && step >= -disorder_max;
  if (!out_of_order) latest_ = time;
  if (step > Span(0) && step <= pause_max) elapsed_ += step;
  return elapsed_ < os::Duration::max() / 2 ? std::chrono::duration_cast<os::Duration>(elapsed_)
                                            : os::Duration::max() / 2;
}

}  // namespace reel::store
