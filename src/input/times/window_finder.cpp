#include "input/times/window_finder.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <tuple>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "input/input.hpp"
#include "os/error.hpp"
#include "os/text.hpp"
#include "os/units.hpp"
#include "store/format/event_kinds.hpp"

namespace reel::input {
namespace {

constexpr std::chrono::seconds around_default{10};
constexpr std::size_t choices_max = 8;
constexpr double day_s = 86400;

[[noreturn]] void refuse(const std::string& problem) { throw Error(Errc::invalid_argument, problem); }

os::Duration to_place(double seconds) {
  constexpr double bound = 1e9;  // So that sums of a few do not overflow.
  return store::to_microseconds(std::clamp(seconds, -bound, bound));
}

os::Duration positive_length(std::string_view flag, std::string_view text) {
  const os::Duration length = parse_length(flag, text);
  if (length.count() == 0) refuse(fmt::format("{} must be more than 0", flag));
  return length;
}

}  // namespace

std::optional<double> quick_place_of(const RunEvent& mark, const Report& report, double start_ts) {
  double place = mark.ts - start_ts;
  for (const RunEvent& event : report.events) {
    if (&event == &mark) break;
    if (event.kind == event_kind::clock_step && event.arrival > 0) place -= event.value.value_or(0);
  }
  if (mark.arrival == 0 && place < 0) return 0;
  // Only the rows could tell of a silence that the time line leaves out.
  return place >= 0 && place <= os::to_seconds(store::Timeline::pause_max) ? std::optional(place) : std::nullopt;
}

os::Duration parse_length(std::string_view flag, std::string_view text) {
  if (const std::optional<os::Duration> length = TypedTime::of(text).length) return *length;
  refuse(fmt::format("{}: '{}' is not a time; write it like 250ms, 30s, 5min or 1:30", flag, os::printable(text)));
}

void WindowFinder::forget_if_live() {
  if (!is_live_) return;
  marks_.reset();
  clocks_.reset();
}

Selection WindowFinder::find(const Window& window) {
  forget_if_live();
  if (!window.around.empty()) {
    if (!(window.start + window.duration + window.end).empty()) {
      refuse("--around takes the place of --start, --duration and --end; size its window with --before and --after");
    }
    const os::Duration before = window.before.empty() ? around_default : parse_length("--before", window.before);
    const os::Duration after = window.after.empty() ? around_default : parse_length("--after", window.after);
    if ((before + after).count() == 0) refuse("--before and --after cannot both be 0");
    const os::Duration middle = place_of_moment(window.around);
    return between(middle - before, middle + after);
  }
  if (!(window.before + window.after).empty()) refuse("--before and --after count from a mark; add --around MARK");
  if (!window.duration.empty() && !window.end.empty()) refuse("give --duration or --end, not both");
  const Place start = window.start.empty() ? Place() : place_of_time("--start", window.start, false);
  if (!window.duration.empty()) return between(start.at, start.at + positive_length("--duration", window.duration));
  if (window.end.empty()) return between(start.at, std::nullopt);
  const Place end = place_of_time("--end", window.end, start.by_clock);
  if (end.at <= start.at && !(window.start.empty() && end.by_clock)) refuse("--end must be after --start");
  return between(start.at, end.at);
}

os::Duration WindowFinder::find_moment(std::string_view text) {
  forget_if_live();
  return std::max(place_of_moment(text), os::Duration(0));
}

Selection WindowFinder::between(os::Duration start, std::optional<os::Duration> end) {
  if (end && end->count() <= 0) {
    throw Error(Errc::not_found,
                fmt::format("the window ends before the first message of {}, which came at {}; end later",
                            os::printable(input_.native()), format_instant(clocks().stretches().front().lead)));
  }
  start = std::max(start, os::Duration(0));
  return {.start = start, .duration = end ? std::optional(*end - start) : std::nullopt};
}

os::Duration WindowFinder::place_of_moment(std::string_view text) {
  if (const std::optional<os::Duration> mark = place_of_mark(text)) return *mark;
  const TypedTime time = TypedTime::of(text);
  // A whole number is a mark's.
  if (time.clock || time.unix_time || (time.length && !os::parse_integer<std::uint64_t>(text))) {
    return place_of_time("--around", text, false).at;
  }
  std::vector<std::size_t> all(marks().size());
  std::iota(all.begin(), all.end(), 0);
  throw Error(Errc::not_found,
              fmt::format("{} has no mark '{}'; {}", os::printable(input_.native()), os::printable(text),
                          all.empty() ? "it has none, so give a time, such as 90s" : "it has " + list_marks(all)));
}

std::optional<os::Duration> WindowFinder::place_of_mark(std::string_view text) {
  std::vector<std::size_t> found;
  const auto gather = [&](const auto& fits) {
    for (std::size_t i = 0; i < marks().size(); ++i) {
      if (fits(marks()[i].text, std::to_string(i + 1))) found.push_back(i);
    }
  };
  // `#2` always means the number, so that every mark can be named.
  gather([&](const std::string& /*said*/, const std::string& number) { return text == '#' + number; });
  if (found.empty())
    gather([&](const std::string& said, const std::string& number) { return text == said || text == number; });
  if (found.empty()) {
    gather([&](const std::string& said, const std::string& /*number*/) {
      return os::lower_case(text) == os::lower_case(said);
    });
  }
  if (found.empty()) return std::nullopt;
  if (found.size() > 1) {
    refuse(fmt::format("'{}' can mean {}; name one by its number, such as '#{}'", os::printable(text),
                       list_marks(found), found[0] + 1));
  }
  const RunEvent mark = marks()[found[0]];
  return to_place(clocks().open_place_of(mark.ts, mark.arrival));
}

std::string WindowFinder::list_marks(const std::vector<std::size_t>& places) {
  constexpr std::size_t text_bytes_max = 80;
  std::vector<std::string> texts;
  for (const std::size_t i : places | std::views::take(choices_max)) {
    texts.push_back(fmt::format("#{} '{}' at {}", i + 1, os::printable(marks()[i].text.substr(0, text_bytes_max)),
                                format_instant(marks()[i].ts)));
  }
  if (places.size() > texts.size())
    texts.push_back(fmt::format("and {} more, which `reel info` lists", places.size() - texts.size()));
  return fmt::format("{}", fmt::join(texts, ", "));
}

/// If the window's start was a time of day, then so is its end.
WindowFinder::Place WindowFinder::place_of_time(std::string_view flag, std::string_view text, bool follows_clock) {
  const TypedTime time = TypedTime::of(text);
  if (!time.clock && !time.unix_time) {
    if (time.length) return {*time.length};
    refuse(fmt::format("{}: '{}' is not a time; write it like 90s, 1:30, 14:05:30, 2027-01-31T14:05:30Z or a Unix time",
                       flag, os::printable(text)));
  }
  std::vector<Choice> choices = instants_within(time);
  const bool may_be_length = time.length && !follows_clock;
  if (may_be_length && choices.empty()) return {*time.length};
  if (may_be_length && os::to_seconds(*time.length) <= clocks().length()) {
    choices.insert(choices.begin(), {{*time.length}, fmt::format("{}s into the run", os::to_seconds(*time.length))});
  }
  if (choices.size() < 2) return choices.empty() ? nearest_instant(time) : choices[0].place;
  refuse(fmt::format("{} {} can mean {}; give one of those times", flag, os::printable(text),
                     fmt::join(choices | std::views::transform(&Choice::text), ", or ")));
}

std::vector<WindowFinder::Choice> WindowFinder::instants_within(const TypedTime& time) {
  std::vector<Choice> choices;
  const auto offer = [&](const ClockMap::Stretch& stretch, double ts) {
    const double place = ts - stretch.lead;
    if (place > stretch.end || place + (time.clock ? time.clock->precision : 0) < stretch.begin) return;
    // A time that lasts over a step of the clock, or over a long silence, is still one.
    if (place < stretch.begin && !choices.empty() && choices.back().text.find(format_instant(ts)) != std::string::npos)
      return;
    const os::Duration at = to_place(stretch.begin > 0 ? std::max(place, stretch.begin) : place);
    if (std::ranges::any_of(
            choices, [&](const Choice& known) { return abs(known.place.at - at) < store::Timeline::disorder_max; }))
      return;
    choices.push_back({{at, true}, fmt::format("'{}' ({:.3f}s)", format_instant(ts), std::max(place, stretch.begin))});
  };
  for (const ClockMap::Stretch& stretch : clocks().stretches()) {
    // Half days, since a day may have 23 hours.
    for (int half = 0; half * day_s / 2 < stretch.end - stretch.begin + day_s && choices.size() < choices_max; ++half) {
      const double day = stretch.begin + half * day_s / 2;
      for (const double ts : time.clock ? time.clock->instants(stretch.lead + day) : std::vector{*time.unix_time})
        offer(stretch, ts);
    }
  }
  return choices;
}

WindowFinder::Place WindowFinder::nearest_instant(const TypedTime& time) {
  const ClockMap& map = clocks();
  std::vector<double> places;
  if (time.unix_time) places.push_back(map.open_place_of(*time.unix_time));
  const double first_ts = map.stretches().front().lead;
  const double last_ts = map.stretches().back().lead + map.length();
  for (const double day_ts : {first_ts - day_s, first_ts, last_ts, last_ts + day_s}) {
    for (const double ts : time.clock ? time.clock->instants(day_ts) : std::vector<double>())
      places.push_back(map.open_place_of(ts));
  }
  return {to_place(std::ranges::min(places, {}, [&](double place) { return std::max(-place, place - map.length()); })),
          true};
}

const std::vector<RunEvent>& WindowFinder::marks() {
  if (marks_) return *marks_;
  Report ledger = open(input_, {.stop = stop})->ledger();
  is_live_ = ledger.state == State::recording;
  marks_ = std::move(ledger.events);
  std::erase_if(*marks_, [](const RunEvent& event) { return event.kind != event_kind::mark; });
  return *marks_;
}

const ClockMap& WindowFinder::clocks() {
  if (clocks_) return *clocks_;
  std::ignore = marks();  // To learn whether it is live.
  ClockMap map;
  const auto input = open(input_, {.stop = stop});
  const auto reader = input->read({}, {.set_aside = true, .brief = true, .stop = stop, .progress = progress});
  while (const store::Item* item = reader->next()) {
    if (!item->repeat)
      map.add(item->time, os::to_seconds(item->elapsed), item->first_arrival + item->row->arrival.value_or(0));
  }
  if (stop.stop_requested()) throw Error(Errc::cancelled, "stopped while looking for the window");
  if (map.stretches().empty()) throw input->nothing_selected({}, *reader);
  return clocks_.emplace(std::move(map));
}

}  // namespace reel::input
