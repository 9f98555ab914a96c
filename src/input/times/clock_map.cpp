#include "input/times/clock_map.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "store/format/timeline.hpp"

namespace reel::input {
namespace {

/// Further steps are ignored.
constexpr std::size_t stretches_max = 4096;
constexpr double rounding_s = 1e-3;
constexpr double disorder_s = std::chrono::duration<double>(store::Timeline::disorder_max).count();

double miss_of(const ClockMap::Stretch& stretch, double ts) {
  const double place = ts - stretch.lead;
  return std::max({stretch.begin - place, place - stretch.end, 0.0});
}

}  // namespace

void ClockMap::add(double ts, double elapsed, std::uint64_t arrival) {
  const double lead = ts - elapsed;
  // A message that does not move the time line on may be merely out of order.
  const bool steps =
      stretches_.empty() || std::abs(lead - stretches_.back().lead) > (elapsed > length() ? rounding_s : disorder_s);
  if (steps && stretches_.size() < stretches_max) stretches_.push_back({lead, elapsed, elapsed, arrival});
  stretches_.back().end = elapsed;
}

const ClockMap::Stretch* ClockMap::nearest(double ts, std::uint64_t arrival) const {
  const Stretch* best = nullptr;
  for (double least = INFINITY; const Stretch& stretch : stretches_) {
    const double miss = miss_of(stretch, ts);
    if (miss < least || (miss < least + disorder_s && stretch.first_arrival < arrival)) {
      least = miss;
      best = &stretch;
    }
  }
  return best;
}

double ClockMap::place_of(double ts, std::uint64_t arrival) const {
  const Stretch* stretch = nearest(ts, arrival);
  return stretch != nullptr ? std::clamp(ts - stretch->lead, stretch->begin, stretch->end) : 0;
}

double ClockMap::open_place_of(double ts, std::uint64_t arrival) const {
  const Stretch* stretch = nearest(ts, arrival);
  if (stretch == nullptr) return 0;
  return std::clamp(ts - stretch->lead, stretch == &stretches_.front() ? -HUGE_VAL : stretch->begin,
                    stretch == &stretches_.back() ? HUGE_VAL : stretch->end);
}

}  // namespace reel::input
