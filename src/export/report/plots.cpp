#include "export/report/plots.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "export/report/findings.hpp"
#include "os/error.hpp"

namespace reel::exports {
namespace {

// A lane is stretched to its cell.
constexpr double lane_width = 900;
constexpr double lane_height = 30;

double lane_x(double time, double duration_s) {
  return duration_s > 0 ? std::clamp(time / duration_s, 0.0, 1.0) * lane_width : 0;
}

std::string lane(std::string_view label, const std::string& content) {
  return fmt::format(
      R"(<svg class="lane" role="img" aria-label="{}" viewBox="0 0 {} {}" preserveAspectRatio="none">{}</svg>)",
      escape(label), lane_width, lane_height, content);
}

std::string band(const char* style, double left, double right, std::string_view title) {
  constexpr double width_min = 3;
  return fmt::format(R"(<rect class="{}" x="{:.1f}" width="{:.1f}" height="{}"><title>{}</title></rect>)", style,
                     std::min(left, lane_width - width_min), std::max(right - left, width_min), lane_height,
                     escape(title));
}

std::string miss_bands(const std::vector<Misses>& all) {
  constexpr double column_width = lane_width / columns;
  std::string svg;
  for (const Misses& misses : all) {
    const auto& marked = misses.marked;
    for (auto from = std::find(marked.begin(), marked.end(), true); from != marked.end();) {
      const auto to = std::find(from, marked.end(), false);
      svg += band("loss", static_cast<double>(from - marked.begin()) * column_width,
                  static_cast<double>(to - marked.begin()) * column_width, misses_text(misses));
      from = std::find(to, marked.end(), true);
    }
  }
  return svg;
}

/// The first of 1, 2, 5, 10, 20… times a power of ten that is at least `least`.
double round_step(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

}  // namespace

std::string escape(std::string_view text) {
  std::string safe;
  for (const char c : os::printable(text)) {
    const bool is_markup = c == '<' || c == '>' || c == '&' || c == '"' || c == '\'';
    is_markup ? void(safe += fmt::format("&#{};", static_cast<int>(c))) : safe.push_back(c);
  }
  return safe;
}

std::string time_axis(double duration_s) {
  const double unit = duration_s > 5 * 3600 ? 3600 : duration_s > 5 * 60 ? 60 : 1;
  const double step = round_step(std::max(duration_s, 1e-3) / unit / 8);
  const char* name = unit == 1 ? "s" : unit == 60 ? "min" : "h";
  std::string html;
  for (int i = 0; i == 0 || i * step * unit < 0.96 * duration_s; ++i) {
    html += fmt::format(R"(<span style="left:{:.2f}%">{:g} {}</span>)",
                        100 * lane_x(i * step * unit, duration_s) / lane_width, i * step, name);
  }
  return fmt::format(R"(<div class="axis">{}</div>)", html);
}

std::string stream_lane(const StreamSurvey& stream, double duration_s) {
  const auto highest = static_cast<double>(std::max<std::uint64_t>(std::ranges::max(stream.counts), 1));
  const double width = lane_width / static_cast<double>(stream.counts.size());
  std::string outline = fmt::format("M0 {}", lane_height);
  for (double right = width; const std::uint64_t count : stream.counts) {
    outline +=
        fmt::format("V{:.1f}H{:.1f}", lane_height - (lane_height - 5) * static_cast<double>(count) / highest, right);
    right += width;
  }
  std::string svg = fmt::format(R"(<path class="rate" d="{}V{}Z"/>)", outline, lane_height);
  const auto add_silence = [&](const Interval& gap) {
    svg += band("gap", lane_x(gap.begin, duration_s), lane_x(gap.end, duration_s),
                fmt::format("silent for {} from {}", seconds_text(gap.length()), seconds_text(gap.begin)));
  };
  std::ranges::for_each(stream.gaps, add_silence);
  if (stream.initial_silence) add_silence(*stream.initial_silence);
  if (stream.final_silence) add_silence(*stream.final_silence);
  return lane("rate of " + stream.totals.name, svg + miss_bands(stream.misses));
}

std::string recorder_lane(const Survey& survey) {
  std::string svg;
  std::set<int> taken;
  for (const auto& [time, event] : survey.events) {
    const double x = lane_x(time, survey.duration_s);
    if (taken.insert(static_cast<int>(x / lane_width * columns)).second) svg += band("event", x, x, event.text);
  }
  return lane("events, and losses of unknown streams", svg + miss_bands(survey.unattributed));
}

std::string skew_line(const StreamSurvey& stream, double duration_s) {
  const auto [lowest, highest] = std::ranges::minmax(stream.skew, {}, &Point::y);
  const double middle = lowest.y / 2 + highest.y / 2;
  const double span = std::max(highest.y - lowest.y, 0.01);  // Less is not worth a wavy line.
  std::string points;
  for (const Point& sample : stream.skew) {
    points += fmt::format("{:.1f},{:.1f} ", lane_x(sample.x, duration_s),
                          lane_height / 2 - (lane_height - 6) * (sample.y - middle) / span);
  }
  return lane("skew of " + stream.totals.name, fmt::format(R"(<polyline class="line" points="{}"/>)", points));
}

std::string trajectory_plot(const Trajectory& trajectory) {
  constexpr double side = 400;
  const std::vector<Point>& path = trajectory.points;
  const auto [left, right] = std::ranges::minmax(path, {}, &Point::x);
  const auto [bottom, top] = std::ranges::minmax(path, {}, &Point::y);
  const double span = 1.15 * std::max({right.x - left.x, top.y - bottom.y, 0.1});
  const Point centre{left.x / 2 + right.x / 2, bottom.y / 2 + top.y / 2};
  const auto place = [&](const Point& at) {
    return Point{side * (0.5 + (at.x - centre.x) / span), side * (0.5 - (at.y - centre.y) / span)};
  };
  const double step = round_step(span / 10);
  const Point crossing = place({std::round(centre.x / step) * step, std::round(centre.y / step) * step});
  std::string grid;
  for (int i = -6; i <= 6; ++i) {
    const double shift = i * side * step / span;
    grid += fmt::format("M{:.1f} 0V{}M0 {:.1f}H{}", crossing.x + shift, side, crossing.y + shift, side);
  }
  std::string points;
  double length = 0;
  for (Point before = path.front(); const Point& at : path) {
    points += fmt::format("{:.1f},{:.1f} ", place(at).x, place(at).y);
    length += std::hypot(at.x - before.x, at.y - before.y);
    before = at;
  }
  const Point start = place(path.front());
  const Point end = place(path.back());
  return fmt::format(
      R"(<svg class="map" role="img" aria-label="trajectory" viewBox="0 0 {0} {0}"><path class="grid" d="{1}"/>)"
      R"(<polyline class="line" points="{2}"/><circle class="start" cx="{3:.1f}" cy="{4:.1f}" r="6"/>)"
      R"(<circle class="end" cx="{5:.1f}" cy="{6:.1f}" r="4"/></svg>)"
      R"(<p class="note">{7:.4g} m from the ring to the dot, by {8}. The grid is {9:g} m; x is to the right, y up.</p>)",
      side, grid, points, start.x, start.y, end.x, end.y, length, escape(trajectory.source), step);
}

}  // namespace reel::exports
