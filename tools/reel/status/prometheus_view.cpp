#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "os/error.hpp"
#include "status/views.hpp"

namespace reel::cli {
namespace {

std::string label(std::string_view name, std::string_view value) {
  std::string text = fmt::format("{}=\"", name);
  for (const char c : os::printable(value)) text.append(c == '"' || c == '\\' ? 1 : 0, '\\') += c;
  return text + '"';
}

/// The format wants each metric's samples together, after its description.
class Metrics {
 public:
  template <class Number>
  void add(std::string_view name, std::string_view help, const std::string& labels, Number value) {
    auto family = std::ranges::find(families_, name, &Family::first);
    if (family == families_.end()) {
      const char* type = name.ends_with("_total") ? "counter" : "gauge";
      family =
          families_.insert(family, {name, fmt::format("# HELP reel_{0} {1}\n# TYPE reel_{0} {2}\n", name, help, type)});
    }
    family->second += fmt::format("reel_{}{} {}\n", name, labels.empty() ? "" : '{' + labels + '}', +value);
  }

  [[nodiscard]] std::string text() const { return fmt::to_string(fmt::join(std::views::values(families_), "")); }

 private:
  using Family = std::pair<std::string_view, std::string>;  ///< A metric's name, and its lines.
  std::vector<Family> families_;
};

void add_stream(Metrics& metrics, const std::string& recorder, const StreamView& stream) {
  const auto& [live, stored] = stream;
  const std::string labels = recorder + ',' + label("stream", live.name);
  metrics.add("stream_alarm", "1 while the stream is silent or slow.", labels, !live.alarm.empty());
  metrics.add("stream_rate_hertz", "Messages heard each second.", labels, live.rate_hz);
  if (live.expected_rate_hz)
    metrics.add("stream_expected_rate_hertz", "The rate that --expected-rate gives the stream.", labels,
                *live.expected_rate_hz);
  if (live.age)
    metrics.add("stream_age_seconds", "Time since the stream's last message.", labels, os::to_seconds(*live.age));
  metrics.add("stream_stored_messages_total", "Messages committed.", labels, stored.messages);
  metrics.add("stream_stored_bytes_total", "Bytes of payload, as stored.", labels, stored.bytes);
  metrics.add("stream_poses_missing_total", "Rows that should have had a pose.", labels, stored.poses_missing);
  metrics.add("stream_lost_messages_total", "Messages lost, for any cause.", labels, stored.lost);
  for (const auto& [cause, count] : stored.causes) {
    metrics.add("stream_missing_messages_total", "Messages lost or set aside.", labels + ',' + label("cause", cause),
                count);
  }
}

void add_recorder(Metrics& metrics, const record::RemoteStatus& recorder) {
  const RecorderStatus& status = recorder.status;
  const std::string labels = label("output", recorder.output.native());
  metrics.add("recorder_info", "Always 1.",
              labels + ',' + label("state", state_of(recorder)) + ',' + label("wait_path", recorder.wait_path), 1);
  metrics.add("healthy", "1 without an alarm, a loss or a failure.", labels, is_healthy(status));
  metrics.add("paused", "1 while `reel ctl pause` is in effect.", labels, status.paused);
  metrics.add("alarms", "Alarms that are raised now.", labels, status.alarms.size());
  const std::vector<std::string> warnings = warnings_of(status);
  metrics.add("warnings", "Patterns and settings that have had no effect.", labels, warnings.size());
  for (const std::string& warning : warnings) {
    metrics.add("warning_info", "Always 1, for each warning.", labels + ',' + label("text", warning), 1);
  }
  metrics.add("elapsed_seconds", "Time since the run began.", labels, os::to_seconds(status.elapsed));
  metrics.add("accepted_messages_total", "Messages given an arrival number.", labels, status.accepted);
  metrics.add("lost_messages_total", "Messages lost, of known and unknown streams.", labels, status.report.lost);
  metrics.add("set_aside_messages_total", "Messages kept unencoded.", labels, status.report.set_aside);
  metrics.add("parts_total", "Files begun.", labels, status.report.parts);
  metrics.add("backlog_bytes", "Memory in messages that wait to be written.", labels, status.backlog_bytes);
  metrics.add("memory_budget_bytes", "The limit of the backlog, as --memory sets it.", labels, recorder.memory_bytes);
  metrics.add("commit_lag_seconds", "Age of the oldest uncommitted message.", labels,
              os::to_seconds(status.commit_lag));
  metrics.add("sync_lag_seconds", "Age of the oldest message not yet on disk.", labels,
              os::to_seconds(status.sync_lag));
  metrics.add("write_bytes_per_second", "Bytes of payload stored each second.", labels, status.write_bytes_per_s);
  metrics.add("disk_free_bytes", "Free space on the recording's disk.", labels, status.disk_free_bytes);
  if (recorder.black_box) {
    metrics.add("held_bytes", "Bytes that a snapshot would write.", labels, status.held_bytes);
    metrics.add("held_seconds", "Time that a snapshot would span.", labels, os::to_seconds(status.held_time));
  }
  if (status.disk_time_left) {
    metrics.add("disk_left_seconds", "Time until the run stops for lack of space.", labels,
                os::to_seconds(*status.disk_time_left));
  }
  for (const StreamView& stream : streams_of(status)) add_stream(metrics, labels, stream);
}

}  // namespace

std::string status_metrics(std::span<const FoundRecorder> recorders) {
  Metrics metrics;
  const auto silent = std::ranges::count_if(recorders, [](const FoundRecorder& one) { return !one.answer; });
  metrics.add("recorders", "Running recorders that answer.", "", std::ssize(recorders) - silent);
  metrics.add("recorders_unreachable", "Running recorders that do not answer.", "", silent);
  for (const FoundRecorder& recorder : recorders) {
    if (recorder.answer) add_recorder(metrics, *recorder.answer);
  }
  return metrics.text();
}

}  // namespace reel::cli
