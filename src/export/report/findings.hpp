#pragma once

#include <string>
#include <vector>

#include "export/report/survey.hpp"

namespace reel::exports {

/// A stream whose stamps are further than this from the others' gets no pose from tf at the default tolerance.
inline constexpr double skew_max_s = 0.5;

struct Finding {
  Verdict weight = Verdict::doubtful;
  std::string text;  ///< Plain text.
};

/// What is wrong with the run, the worst first.
[[nodiscard]] std::vector<Finding> find_faults(const Survey& survey);
/// What is wrong with one of its streams.
[[nodiscard]] std::vector<Finding> find_faults(const StreamSurvey& stream);
/// What the file cannot tell or no longer holds, although nothing is wrong with the run for that.
[[nodiscard]] std::vector<std::string> find_notes(const Survey& survey);
[[nodiscard]] Verdict verdict_of(const std::vector<Finding>& findings);

/// For people, with a sign if it is negative: "250 ms", "1:02:03", "56.9 years".
[[nodiscard]] std::string seconds_text(double seconds);
/// For people: "12 messages lost to queue_overflow".
[[nodiscard]] std::string misses_text(const Misses& misses);

}  // namespace reel::exports
