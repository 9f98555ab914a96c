// Which recordings `reel ls` shows.

#include <algorithm>
#include <cmath>

#include <fnmatch.h>

#include "fleet/catalogue.hpp"
#include "os/text.hpp"
#include "store/read/selection_filter.hpp"

namespace reel::fleet {
namespace {

bool has_note(const Report& report, const std::string& wanted) {
  const std::size_t mark = wanted.find('=');
  const auto note = report.meta.find(wanted.substr(0, mark));
  return note != report.meta.end() && (mark == std::string::npos || note->second == wanted.substr(mark + 1));
}

bool has_stream(const Report& report, const std::string& pattern, bool with_loss) {
  const store::SelectionFilter filter({.streams = {pattern}});
  return std::ranges::any_of(report.streams, [&](const StreamReport& stream) {
    return (!stream.causes.empty() || (stream.count > 0 && !with_loss)) &&
           filter.takes({stream.name, stream.topic, stream.type});
  });
}

/// Whether it lacks messages of which nobody knows the stream.
bool has_nameless_loss(const Listed& recording) {
  const Report& report = recording.report;
  const auto is_nameless = [&](const auto& cause) {
    return std::ranges::none_of(report.streams,
                                [&](const auto& stream) { return stream.causes.contains(cause.first); });
  };
  return report.state == State::failed || report.state == State::unclean || report.lost_unattributed > 0 ||
         recording.removed_unsent || std::ranges::any_of(report.causes, is_nameless);
}

double distance(const Bounds& box, const std::vector<double>& point) {
  double sum = 0;
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    sum = std::hypot(sum, std::max({box.min.at(axis) - point[axis], point[axis] - box.max.at(axis), 0.0}));
  }
  return sum;
}

}  // namespace

bool Filter::takes(const Listed& recording) const {
  using std::ranges::all_of;
  using std::ranges::any_of;
  const Report& report = recording.report;
  const auto is_in_time = [&](const std::pair<double, double>& span) {
    return span.second >= since.value_or(span.second) && (!until || span.first < *until);
  };
  const auto is_marked = [&](const RunEvent& event) {
    return event.kind == event_kind::mark &&
           os::lower_case(event.text).find(os::lower_case(mark.value_or(""))) != std::string::npos;
  };
  const auto lost_some = [&](const std::string& pattern) { return has_stream(report, pattern, true); };
  return any_of(recording.spans, is_in_time) &&
         (!host || *host == recording.host || ::fnmatch(host->c_str(), recording.host.c_str(), FNM_CASEFOLD) == 0) &&
         all_of(notes, [&](const std::string& note) { return has_note(report, note); }) &&
         all_of(streams, [&](const std::string& pattern) { return has_stream(report, pattern, false); }) &&
         (!mark || any_of(report.events, is_marked)) &&
         (!lossy || has_nameless_loss(recording) ||
          (streams.empty() ? !report.causes.empty() : any_of(streams, lost_some))) &&
         (near.empty() || any_of(recording.bounds, [&](const Bounds& box) { return distance(box, near) <= radius; }));
}

}  // namespace reel::fleet
