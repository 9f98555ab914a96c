#include "export/window_ledger.hpp"

#include <algorithm>
#include <initializer_list>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "store/format/event_kinds.hpp"

namespace reel::exports {
namespace {

bool is_among(std::string_view kind, std::initializer_list<std::string_view> kinds) {
  return std::ranges::count(kinds, kind) > 0;
}

/// When the first message after the window arrived, for each stream that has a loss there.
std::map<std::size_t, double> times_after_window(input::Input& input, const std::vector<KeptLoss>& losses,
                                                 const store::Extent& extent, const std::stop_token& stop) {
  std::map<std::size_t, double> times = extent.first_after;
  std::set<std::size_t> awaited;
  for (const KeptLoss& loss : losses) {
    if (loss.stream && loss.first_ts > extent.time_max && !times.contains(*loss.stream)) awaited.insert(*loss.stream);
  }
  if (awaited.empty()) return times;
  const auto reader = input.read({.start = extent.reached}, {.stop = stop});
  for (const store::Item* item = nullptr; !awaited.empty() && (item = reader->next()) != nullptr;) {
    if (awaited.erase(item->key.stream) > 0) times[item->key.stream] = item->time;
  }
  return times;
}

}  // namespace

EventPlacer::EventPlacer(std::vector<RunEvent> events) : events_(std::move(events)) {
  // Those speak of poses and files that are made anew.
  std::erase_if(events_, [](const RunEvent& event) {
    return is_among(event.kind,
                    {event_kind::world_frame, event_kind::tf_restart, event_kind::pose_optional, event_kind::split});
  });
}

void EventPlacer::pass(double time, std::uint64_t arrival) {
  const double before = std::exchange(time_, time).value_or(time);
  for (; next_ < events_.size() && is_due(events_[next_], before); ++next_) events_[next_].arrival = arrival;
}

std::vector<RunEvent> EventPlacer::take(const store::Extent& extent, bool has_window, std::uint64_t end_arrival) {
  for (; next_ < events_.size(); ++next_) events_[next_].arrival = end_arrival;
  std::erase_if(events_, [&](const RunEvent& event) {
    return has_window && (event.ts < extent.time_min || event.ts > extent.time_max) &&
           !is_among(event.kind, {event_kind::unmet, event_kind::met});
  });
  return std::move(events_);
}

bool EventPlacer::is_due(const RunEvent& event, double before) const {
  const double back_s = event.kind == event_kind::clock_step ? -event.value.value_or(0) : 0;
  // The time of a step back is on the new clock, which the messages before it have passed too.
  return back_s > 0 ? *time_ < before || *time_ > event.ts + back_s : *time_ >= event.ts;
}

std::vector<KeptLoss> losses_within(input::Input& input, const store::SelectionFilter& filter,
                                    const store::Extent& extent, const std::stop_token& stop) {
  std::vector<KeptLoss> losses;
  input.each_loss([&](const input::Loss& loss) {
    if (loss.stream && !filter.takes(input.streams()[*loss.stream].label())) return;
    losses.push_back({loss.stream, std::string(loss.cause), loss.count, loss.first_ts, loss.last_ts});
  });
  if (!filter.has_window()) return losses;
  // A loss is a hole between two messages of its stream, and its times lie somewhere in that hole.
  const std::map<std::size_t, double> next_times = times_after_window(input, losses, extent, stop);
  std::erase_if(losses, [&](const KeptLoss& loss) {
    const auto edge = [&](const std::map<std::size_t, double>& edges, double otherwise) {
      const auto time = loss.stream ? edges.find(*loss.stream) : edges.end();
      return time != edges.end() ? time->second : otherwise;
    };
    return loss.last_ts < std::min(extent.time_min, edge(extent.last_before, extent.time_min)) ||
           loss.first_ts > edge(next_times, extent.time_max);
  });
  return losses;
}

}  // namespace reel::exports
