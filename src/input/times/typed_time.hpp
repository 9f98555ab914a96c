// Times as people type them. All numbers are seconds.
#pragma once

#include <ctime>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/clock.hpp"

namespace reel::input {

/// What a clock on the wall shows.
struct ClockTime {
  /// The Unix times at which it does, on the day of `day_ts` unless it has a date. Two in the hour that the end of
  /// summer time repeats.
  [[nodiscard]] std::vector<double> instants(double day_ts) const;

  std::tm shown{};
  double fraction = 0;
  double precision = 0;  ///< `14:30` lasts a minute.
  bool has_date = false;
  std::optional<long> zone;  ///< East of UTC. Nothing for this computer's.
};

/// All that a text can mean. `1:30` is both a length and a clock time.
struct TypedTime {
  /// Nothing is set if it is no time.
  [[nodiscard]] static TypedTime of(std::string_view text);

  std::optional<os::Duration> length;
  std::optional<ClockTime> clock;
  std::optional<double> unix_time;
};

/// In this computer's zone, as TypedTime reads it: "2026-01-31 12:00:00.250+01:00".
[[nodiscard]] std::string format_instant(double ts);

}  // namespace reel::input
