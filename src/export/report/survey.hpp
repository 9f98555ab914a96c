#pragma once

// All that a report shows of a recording, in memory that does not grow with its length.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "export/report/thumbnail.hpp"
#include "input/input.hpp"
#include "reel/export.hpp"
#include "reel/report.hpp"

namespace reel::exports {

/// Seconds since the recording's first message.
struct Interval {
  double begin = 0;
  double end = 0;

  [[nodiscard]] double length() const { return end - begin; }
};

struct Point {
  double x = 0;
  double y = 0;
};

/// Messages that are lost or set aside for one cause.
struct Misses {
  std::string cause;
  bool set_aside = false;
  std::uint64_t count = 0;
  bool uncounted = false;    ///< Some of them are of unknown size.
  Interval when;             ///< From the first to the last.
  std::vector<bool> marked;  ///< Which of the time line's columns have any.
};

/// The time line's resolution.
inline constexpr std::size_t columns = 300;

struct StreamSurvey {
  StreamReport totals;
  std::uint64_t messages = 0;  ///< Without repeats.
  bool is_occasional = false;  ///< By its nature it has no rhythm.
  bool may_be_empty = false;
  bool has_odd_stamps = false;  ///< By its nature, so that they tell nothing of its clock, and find no pose.
  Interval heard;
  double listened_s = 0;  ///< The length of that, without pauses.
  /// Messages in each of so many equal stretches of the recording, which are few for a slow stream.
  std::vector<std::uint64_t> counts;
  /// The longest silence that is usual for it. Nothing if it has too few messages, or no rhythm.
  std::optional<double> silence_max_s;
  std::vector<Interval> gaps;  ///< The longest ones.
  std::uint64_t gap_count = 0;
  std::optional<Interval> initial_silence;
  std::optional<Interval> final_silence;
  std::vector<Misses> misses;
  /// Rows without a pose, if that is most of them although the recording has tf, and their stream needs poses.
  std::uint64_t poses_lacking = 0;
  std::vector<Point> skew;      ///< Samples over time of its stamp less its arrival. Empty if it has no stamps.
  double skew_to_recorder = 0;  ///< The median of those.
  double skew_to_others = 0;    ///< How far it is ahead of most streams at the same time.
  std::vector<Thumbnail> thumbnails;

  [[nodiscard]] std::optional<double> rate_hz() const {
    if (messages < 2 || !(listened_s > 0)) return std::nullopt;
    return static_cast<double>(messages - 1) / listened_s;
  }
};

struct Trajectory {
  std::string source;  ///< For people.
  std::vector<Point> points;
};

struct Survey {
  std::string name;
  Report report;
  double start_ts = 0;  ///< By the wall clock as it was at the end.
  double duration_s = 0;
  double quiet_end_s = 0;  ///< How long the run went on after the last message, if that is long for its streams.
  /// Where the time line leaves out an hour or more that no event explains, and how much.
  std::vector<std::pair<double, double>> jumps;
  std::uint64_t missing_elsewhere = 0;  ///< Messages of the streams that are not selected.
  std::vector<StreamSurvey> streams;    ///< The selected ones.
  std::vector<Misses> unattributed;
  std::vector<std::pair<double, RunEvent>> events;  ///< With their times.
  std::optional<Trajectory> trajectory;
  std::vector<std::string> damage;   ///< In the payloads that were looked at.
  std::vector<std::string> notices;  ///< What was skipped, or could not be decoded or shown.
  bool is_ros = false;
};

/// Reads every row, and a sample of the payloads. Throws Error.
[[nodiscard]] Survey survey(input::Input& input, const ExportOptions& options);

}  // namespace reel::exports
