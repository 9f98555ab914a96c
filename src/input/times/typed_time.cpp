#include "input/times/typed_time.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <tuple>

#include <fmt/format.h>

#include "os/text.hpp"
#include "os/units.hpp"
#include "reel/error.hpp"

namespace reel::input {
namespace {

constexpr std::string_view digits = "0123456789";
/// No longer length can be given.
constexpr double length_max = 0x1p60 / 1e9;
/// Its year still has four digits.
constexpr double latest = 2e11;

std::optional<double> number_of(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool is_number = error == std::errc() && end == text.data() + text.size() && std::isfinite(value) && value >= 0;
  return is_number ? std::optional(value) : std::nullopt;
}

std::optional<os::Duration> quantity_of(std::string_view text) {
  try {
    return os::parse_duration(text);
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// `1h 5min` or `1m30s`. Each part needs its unit, since `1h30` could be either.
std::optional<double> sum_of(std::string_view text) {
  double sum = 0;
  while (!text.empty()) {
    const std::size_t unit = text.find_first_not_of("0123456789. ");
    const std::string_view part = text.substr(0, text.find_first_of(digits, unit));
    const std::optional<os::Duration> length = unit != std::string_view::npos ? quantity_of(part) : std::nullopt;
    if (!length) return std::nullopt;
    sum += os::to_seconds(*length);
    text.remove_prefix(part.size());
  }
  return sum;
}

/// `MINUTES:SS` or `HOURS:MM:SS`.
std::optional<double> stopwatch_of(std::string_view text) {
  if (std::ranges::count(text, ':') > 2 || text.find_first_not_of("0123456789:.") != std::string_view::npos) return {};
  std::optional<double> sum = number_of(text.substr(0, text.find(':')));
  while (sum && text.find(':') != std::string_view::npos) {
    text.remove_prefix(text.find(':') + 1);
    const std::optional<double> part = number_of(text.substr(0, text.find(':')));
    sum = part && *part < 60 ? std::optional(*sum * 60 + *part) : std::nullopt;
  }
  return sum;
}

std::optional<os::Duration> length_of(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  if (text.empty()) return std::nullopt;
  if (const std::optional<os::Duration> length = quantity_of(text)) return length;
  const std::optional<double> seconds = text.find(':') != std::string_view::npos ? stopwatch_of(text) : sum_of(text);
  return seconds && *seconds <= length_max ? std::optional(os::Duration(std::llround(*seconds * 1e9))) : std::nullopt;
}

/// Also in milli-, micro- or nanoseconds, as ROS's tools print it.
std::optional<double> unix_time_of(std::string_view text) {
  const bool is_marked = text.starts_with('@');
  std::optional<double> ts = number_of(text.substr(is_marked ? 1 : 0));
  if (!ts || (!is_marked && *ts <= length_max)) return std::nullopt;
  for (int i = 0; i < 3 && *ts > latest; ++i) *ts /= 1000;
  return *ts <= latest ? ts : std::nullopt;
}

/// Moves `rest`, which ends in a NUL, past what the format reads.
bool take(std::string_view& rest, const char* format, std::tm& into) {
  std::tm read = into;
  const char* end = ::strptime(rest.data(), format, &read);  // NOLINT(bugprone-suspicious-stringview-data-usage)
  if (end == nullptr) return false;
  rest.remove_prefix(end - rest.data());
  into = read;
  return true;
}

bool take_date(std::string_view& rest, std::tm& shown) {
  const bool is_basic = rest.find_first_not_of(digits) == 8 && rest[8] == 't';
  return take(rest, "%Y-%m-%d", shown) || take(rest, "%Y/%m/%d", shown) || (is_basic && take(rest, "%Y%m%d", shown));
}

bool take_time(std::string_view& rest, ClockTime& clock) {
  std::tm& shown = clock.shown;
  if (take(rest, "%H:%M:%S", shown) ||
      (clock.has_date && rest.find_first_not_of(digits) >= 6 && take(rest, "%H%M%S", shown))) {
    clock.precision = 1;
  } else if (take(rest, "%H:%M", shown)) {
    clock.precision = 60;
  } else {
    return false;
  }
  if (clock.precision == 1 && (rest.starts_with('.') || rest.starts_with(','))) {
    const std::string_view fraction = rest.substr(0, rest.find_first_not_of(digits, 1));
    clock.fraction = number_of(fmt::format("0.{}", fraction.substr(1))).value_or(0);
    clock.precision = std::pow(0.1, fraction.size() - 1);
    rest.remove_prefix(fraction.size());
  }
  const bool is_of_half_day = shown.tm_hour >= 1 && shown.tm_hour <= 12;
  if (is_of_half_day && take(rest, " am", shown)) shown.tm_hour %= 12;
  if (is_of_half_day && take(rest, " pm", shown)) shown.tm_hour = shown.tm_hour % 12 + 12;
  return true;
}

std::optional<ClockTime> clock_of(const std::string& text) {
  ClockTime clock{.precision = 86400};
  std::string_view rest = text;
  clock.has_date = take_date(rest, clock.shown);
  // strptime() lets 30 February pass.
  if (std::tm real = clock.shown; clock.has_date && (::timegm(&real), real.tm_mday != clock.shown.tm_mday)) return {};
  if (clock.has_date && rest.empty()) return clock;
  if (rest.starts_with('t') || (clock.has_date && (rest.starts_with(' ') || rest.starts_with('_'))))
    rest.remove_prefix(1);
  if (!take_time(rest, clock)) return std::nullopt;
  std::tm zone{};
  if (take(rest, " z", zone) || take(rest, " utc", zone) || take(rest, " gmt", zone)) clock.zone = 0;
  if (take(rest, " %z", zone)) clock.zone = zone.tm_gmtoff;
  return rest.empty() ? std::optional(clock) : std::nullopt;
}

std::time_t whole_seconds(double ts) { return static_cast<std::time_t>(ts > 0 ? std::min(ts, latest) : 0); }

}  // namespace

std::vector<double> ClockTime::instants(double day_ts) const {
  std::tm wanted = shown;
  if (!has_date) {
    const std::time_t seconds = whole_seconds(day_ts) + zone.value_or(0);
    std::tm day{};
    zone ? ::gmtime_r(&seconds, &day) : ::localtime_r(&seconds, &day);
    std::tie(wanted.tm_year, wanted.tm_mon, wanted.tm_mday) = std::tie(day.tm_year, day.tm_mon, day.tm_mday);
  }
  if (zone) return {static_cast<double>(::timegm(&wanted) - *zone) + fraction};
  std::vector<double> times;
  // The last takes the hour that the start of summer time skips.
  for (const int is_summer : {1, 0, -1}) {
    std::tm local = wanted;
    local.tm_isdst = is_summer;
    const double ts = static_cast<double>(std::mktime(&local)) + fraction;
    if (is_summer < 0 ? times.empty() : local.tm_isdst == is_summer) times.push_back(ts);
  }
  return times;
}

TypedTime TypedTime::of(std::string_view text) {
  const std::string plain = os::lower_case(os::trimmed(text));
  return {length_of(plain), clock_of(plain), unix_time_of(plain)};
}

std::string format_instant(double ts) {
  const std::int64_t ms = ts > 0 ? std::llround(std::min(ts, latest) * 1e3) : 0;
  const std::time_t seconds = ms / 1000;
  std::tm local{};
  std::array<char, 32> text{};
  ::tzset();
  std::strftime(text.data(), text.size(), "%F %T", ::localtime_r(&seconds, &local));
  const long minutes = std::abs(local.tm_gmtoff) / 60;
  return fmt::format("{}.{:03}{}", text.data(), ms % 1000,
                     minutes == 0
                         ? " UTC"
                         : fmt::format("{}{:02}:{:02}", local.tm_gmtoff < 0 ? '-' : '+', minutes / 60, minutes % 60));
}

}  // namespace reel::input
