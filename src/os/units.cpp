#include "os/units.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ctime>
#include <map>

#include <fmt/format.h>

#include "os/error.hpp"
#include "os/text.hpp"

namespace reel::os {
namespace {

using Units = std::map<std::string, double, std::less<>>;

std::int64_t parse_quantity(std::string_view text, const Units& units, std::string_view kind,
                            std::string_view example) {
  double number = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  std::string unit = lower_case(text.substr(static_cast<std::size_t>(rest - text.data())));
  std::erase(unit, ' ');
  const auto found = units.find(unit);
  // Far above any real size or time, and low enough that sums of a few do not overflow.
  constexpr double largest = 0x1p60;
  if (error != std::errc() || found == units.end() || !(number >= 0 && number * found->second <= largest)) {
    throw Error(Errc::invalid_argument,
                fmt::format("'{}' is not a {}; write it like {}", printable(text), kind, example));
  }
  return std::llround(number * found->second);
}

}  // namespace

std::uint64_t parse_size(std::string_view text) {
  static const Units units{{"", 1},       {"b", 1},        {"k", 0x1p10},   {"kib", 0x1p10}, {"kb", 1e3},
                           {"m", 0x1p20}, {"mib", 0x1p20}, {"mb", 1e6},     {"g", 0x1p30},   {"gib", 0x1p30},
                           {"gb", 1e9},   {"t", 0x1p40},   {"tib", 0x1p40}, {"tb", 1e12}};
  return static_cast<std::uint64_t>(parse_quantity(text, units, "size", "4096, 64KiB, 512MiB or 2GB"));
}

Duration parse_duration(std::string_view text) {
  static const Units units{{"ns", 1},    {"us", 1e3}, {"ms", 1e6},   {"", 1e9},     {"s", 1e9},
                           {"sec", 1e9}, {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}, {"d", 86400e9}};
  return Duration(parse_quantity(text, units, "time", "250ms, 30s, 5min or 2h"));
}

std::string format_count(std::uint64_t count) {
  std::string digits = std::to_string(count);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return digits;
}

std::string format_count(std::uint64_t count, const char* noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string format_size(std::uint64_t bytes) {
  if (bytes < kib) return fmt::format("{} B", bytes);
  constexpr std::array names{"KiB", "MiB", "GiB", "TiB"};
  double value = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; value >= 1024 && unit + 1 < names.size(); ++unit) value /= 1024;
  return fmt::format("{:.1f} {}", value, names[unit]);
}

std::string format_duration(Duration duration) { return format_seconds(to_seconds(duration)); }

std::string format_seconds(double seconds) {
  if (seconds < 1) return fmt::format("{:.0f} ms", seconds * 1e3);
  if (seconds < 60) return fmt::format("{:.1f} s", seconds);
  if (seconds >= 4 * 86400) return fmt::format("{:.1f} days", seconds / 86400);
  const auto whole = std::llround(seconds);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string format_date(double ts) {
  constexpr double latest = 2e11;  // Its year still has four digits.
  const auto seconds = static_cast<std::time_t>(ts > 0 ? std::min(ts, latest) : 0);
  std::tm utc{};
  std::array<char, 32> text{};  // Not by fmt/chrono.h, which needs more of fmt than the static build has.
  std::strftime(text.data(), text.size(), "%F %T UTC", ::gmtime_r(&seconds, &utc));
  return text.data();
}

}  // namespace reel::os
