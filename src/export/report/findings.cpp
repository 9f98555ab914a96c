#include "export/report/findings.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "os/causes.hpp"
#include "os/units.hpp"
#include "store/format/event_kinds.hpp"
#include "store/format/unmet.hpp"
#include "store/read/between_parts.hpp"

namespace reel::exports {
namespace {

std::string when_text(const Interval& when) {
  const std::string begin = seconds_text(when.begin);
  const std::string end = seconds_text(when.end);
  return begin == end ? "at " + begin : fmt::format("from {} to {}", begin, end);
}

void add_ending(const Report& report, std::vector<Finding>& findings) {
  if (report.state == State::failed) findings.push_back({Verdict::bad, "The run failed: " + report.error});
  if (report.state == State::unclean && !store::lacks_last_parts(report)) {
    findings.push_back({Verdict::bad, "The recorder vanished, so the end of the run is missing. Run `reel recover`."});
  }
  if (report.state == State::closed && !report.error.empty()) {
    findings.push_back({Verdict::bad, "The run was cut short: " + report.error});
  }
  if (report.state == State::recording) findings.push_back({Verdict::doubtful, "It is still being recorded."});
}

/// A part that is gone, or that ended badly, has no entry among the losses. An event may name it.
void add_holes(const Survey& survey, std::vector<Finding>& findings) {
  constexpr int shown_of_kind = 3;
  const Report& report = survey.report;
  std::map<std::string, int> shown;
  for (const RunEvent& event : report.events) {
    if (event.kind != event_kind::parts_missing && event.kind != event_kind::unrelated_files) continue;
    if (++shown[event.kind] > shown_of_kind) continue;
    findings.push_back({report.causes.contains(event.kind) ? Verdict::bad : Verdict::doubtful, event.text + '.'});
  }
  for (const auto& entry : report.causes) {
    const std::string& cause = entry.first;
    const auto names_it = [&](const StreamSurvey& stream) { return stream.totals.causes.contains(cause); };
    if (entry.second > 0 || shown.contains(cause) || std::ranges::any_of(survey.streams, names_it) ||
        std::ranges::count(survey.unattributed, cause, &Misses::cause) > 0) {
      continue;
    }
    findings.push_back({Verdict::bad, cause == cause::recorder_died || cause == cause::run_failed
                                          ? fmt::format("A part lacks its end ({}).", cause)
                                          : fmt::format("An unknown number of messages is missing ({}).", cause)});
  }
}

}  // namespace

std::string seconds_text(double seconds) {
  constexpr double day = 86400;
  const double size = std::abs(seconds);
  const char* sign = seconds < 0 ? "−" : "";
  if (!(size < 730 * day)) return fmt::format("{}{:.3g} years", sign, size / (365.25 * day));
  if (size < 0.0005) return "0 s";
  return sign + os::format_seconds(size);
}

std::string misses_text(const Misses& misses) {
  const std::string count = misses.count == 0
                                ? "an unknown number of messages"
                                : (misses.uncounted ? "at least " : "") + os::format_count(misses.count, "message");
  return fmt::format("{} {} {} {}", count, misses.set_aside ? "set aside by" : "lost to", misses.cause,
                     when_text(misses.when));
}

std::vector<Finding> find_faults(const StreamSurvey& stream) {
  std::vector<Finding> findings;
  const auto add = [&](Verdict weight, const std::string& text) {
    findings.push_back({weight, fmt::format("{}: {}.", stream.totals.name, text)});
  };
  for (const Misses& misses : stream.misses) add(Verdict::bad, misses_text(misses));
  if (!stream.gaps.empty()) {
    const Interval longest = std::ranges::max(stream.gaps, {}, &Interval::length);
    add(Verdict::doubtful, fmt::format("{}{} {} at {}", os::format_count(stream.gap_count, "gap"),
                                       stream.gap_count > 1 ? ", the longest" : " of", seconds_text(longest.length()),
                                       seconds_text(longest.begin)));
  }
  if (stream.initial_silence) {
    add(Verdict::doubtful, fmt::format("silent for the first {}", seconds_text(stream.initial_silence->length())));
  }
  if (stream.final_silence) {
    add(Verdict::doubtful, fmt::format("silent for the last {}", seconds_text(stream.final_silence->length())));
  }
  const std::optional<double> expected = stream.totals.expected_rate_hz;
  if (stream.messages == 0 && stream.totals.count == 0) {
    if (!stream.may_be_empty) add(Verdict::doubtful, "no message");
  } else if (expected && stream.rate_hz() && *stream.rate_hz() < 0.9 * *expected) {
    add(Verdict::doubtful, fmt::format("{:.4g} Hz, where {:g} Hz is expected", *stream.rate_hz(), *expected));
  }
  if (stream.poses_lacking > 0) {
    add(Verdict::doubtful,
        fmt::format("no pose for {} of {}; check that tf leads from the world frame to its frame, by the same clock, "
                    "or choose another pose rule",
                    os::format_count(stream.poses_lacking), os::format_count(stream.totals.count, "row")));
  }
  if (const double off = stream.skew_to_others; std::abs(off) > skew_max_s) {
    add(Verdict::doubtful, fmt::format("its stamps are {} {} the other streams'", seconds_text(std::abs(off)),
                                       off > 0 ? "ahead of" : "behind"));
  }
  return findings;
}

std::vector<Finding> find_faults(const Survey& survey) {
  std::vector<Finding> findings;
  const Report& report = survey.report;
  add_ending(report, findings);
  for (const std::string& damage : survey.damage) findings.push_back({Verdict::bad, "The file is damaged: " + damage});
  const auto is_empty = [](const StreamReport& stream) { return stream.count + stream.set_aside + stream.lost == 0; };
  if (std::ranges::all_of(report.streams, is_empty))
    findings.push_back({Verdict::bad, "It holds no message: the recorder heard nothing."});
  for (const Misses& misses : survey.unattributed) {
    findings.push_back({Verdict::bad, fmt::format("Unknown streams: {}.", misses_text(misses))});
  }
  add_holes(survey, findings);
  if (survey.missing_elsewhere > 0) {
    findings.push_back({Verdict::bad, fmt::format("The streams that this page leaves out lack {}.",
                                                  os::format_count(survey.missing_elsewhere, "message"))});
  }
  for (const auto& [time, length] : survey.jumps) {
    findings.push_back(
        {Verdict::doubtful, fmt::format("At {} the timeline skips {}: nothing was heard, or the clock was set.",
                                        seconds_text(time), seconds_text(length))});
  }
  if (survey.quiet_end_s > 0) {
    findings.push_back(
        {Verdict::doubtful, fmt::format("Nothing was heard in the run's last {}, after the timeline ends.",
                                        seconds_text(survey.quiet_end_s))});
  }
  for (const RunEvent& event : store::standing_unmet(report.events)) {
    findings.push_back({Verdict::doubtful, event.text + '.'});
  }
  for (const StreamSurvey& stream : survey.streams) {
    std::ranges::move(find_faults(stream), std::back_inserter(findings));
  }
  std::ranges::stable_sort(findings, std::greater(), &Finding::weight);
  return findings;
}

std::vector<std::string> find_notes(const Survey& survey) {
  std::vector<std::string> notes;
  for (const RunEvent& event : survey.report.events) {
    if (event.kind == event_kind::parts_removed || event.kind == event_kind::parts_offloaded) {
      notes.push_back(event.text + '.');
    }
  }
  for (const std::string& notice : survey.notices) notes.push_back(notice + '.');
  if (!survey.report.loss_exact) {
    notes.push_back(
        fmt::format("More may be missing than the file can tell: {}, LCM and Zenoh do not reveal every loss, and "
                    "neither does a crash.",
                    survey.is_ros ? "ROS 2, its bags" : "dimos"));
  }
  return notes;
}

Verdict verdict_of(const std::vector<Finding>& findings) {
  return findings.empty() ? Verdict::good : std::ranges::max(findings, {}, &Finding::weight).weight;
}

}  // namespace reel::exports
