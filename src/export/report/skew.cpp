#include "export/report/skew.hpp"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <utility>
#include <vector>

namespace reel::exports {
namespace {

double median(std::vector<double> values) {
  if (values.empty()) return 0;
  std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
  return values[values.size() / 2];
}

/// The median of one value for each stream. Between two, the recorder's own clock decides.
double usual(std::vector<double> values) {
  if (values.size() % 2 == 0) values.push_back(0);
  return median(std::move(values));
}

/// Seconds that the streams' clock gains on the recorder's in a second. A simulator's runs at a pace of its own.
double usual_drift(std::span<const StreamSurvey> streams, double duration_s) {
  std::vector<double> drifts;
  for (const StreamSurvey& stream : streams) {
    if (stream.heard.length() < duration_s / 2) continue;
    // Over stretches long enough to drown the jitter, and short enough for few of them to hold a restart.
    const std::size_t stretch = stream.skew.size() / 10;
    std::vector<double> slopes;
    for (std::size_t i = stretch; i < stream.skew.size(); ++i) {
      const Point early = stream.skew[i - stretch];
      const Point late = stream.skew[i];
      if (late.x > early.x) slopes.push_back((late.y - early.y) / (late.x - early.x));
    }
    if (!slopes.empty()) drifts.push_back(median(std::move(slopes)));
  }
  // One stream alone may be the odd one.
  return drifts.size() > 1 ? usual(std::move(drifts)) : 0;
}

double median_skew(const StreamSurvey& stream, double drift) {
  std::vector<double> values;
  values.reserve(stream.skew.size());
  for (const Point& sample : stream.skew) values.push_back(sample.y - drift * sample.x);
  return median(std::move(values));
}

}  // namespace

void compare_clocks(std::span<StreamSurvey> streams, double duration_s) {
  const double drift = usual_drift(streams, duration_s);
  std::vector<double> skews;
  for (StreamSurvey& stream : streams) {
    stream.skew_to_recorder = median_skew(stream, 0);
    stream.skew_to_others = median_skew(stream, drift);
    if (!stream.skew.empty()) skews.push_back(stream.skew_to_others);
  }
  const double usual_skew = usual(std::move(skews));
  for (StreamSurvey& stream : streams) {
    if (!stream.skew.empty()) stream.skew_to_others -= usual_skew;
  }
}

}  // namespace reel::exports
