#pragma once

// The report's drawings, as inline SVG that the page's style sheet colours.

#include <string>
#include <string_view>

#include "export/report/survey.hpp"

namespace reel::exports {

/// `text` as it must be written to stay text, in an element or in a quoted attribute.
[[nodiscard]] std::string escape(std::string_view text);

/// Labels for the times from 0 to `duration_s`, as wide as the lanes.
[[nodiscard]] std::string time_axis(double duration_s);
/// A stream's rate, gaps and losses over time.
[[nodiscard]] std::string stream_lane(const StreamSurvey& stream, double duration_s);
/// The losses that belong to no stream, and the events.
[[nodiscard]] std::string recorder_lane(const Survey& survey);
/// A stream's skew over time, from its least to its greatest.
[[nodiscard]] std::string skew_line(const StreamSurvey& stream, double duration_s);
/// From above, with x to the right and y up, on a grid.
[[nodiscard]] std::string trajectory_plot(const Trajectory& trajectory);

}  // namespace reel::exports
