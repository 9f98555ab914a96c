#pragma once

// The running recorders, as `reel status` shows them.

#include <map>
#include <span>
#include <string>
#include <vector>

#include "cli/json.hpp"
#include "status/recorders.hpp"
#include "store/format/unmet.hpp"

namespace reel::cli {

/// `recording`, `paused`, `armed` (a black box) or `stopping`; `closed` or `failed` once it has ended.
[[nodiscard]] inline std::string_view state_of(const record::RemoteStatus& recorder) {
  const RecorderStatus& status = recorder.status;
  if (status.report.state != State::recording) return to_string(status.report.state);
  return status.stopping ? "stopping" : status.paused ? "paused" : recorder.black_box ? "armed" : "recording";
}

[[nodiscard]] inline bool is_healthy(const RecorderStatus& status) {
  return status.alarms.empty() && status.report.causes.empty() && status.report.error.empty();
}

/// What was asked for and has not come about. It is no alarm: the run may be just what its user needs.
[[nodiscard]] inline std::vector<std::string> warnings_of(const RecorderStatus& status) {
  std::vector<std::string> sentences;
  for (RunEvent& event : store::standing_unmet(status.report.events)) sentences.push_back(std::move(event.text));
  return sentences;
}

/// All that is known of a stream. Either half may be only its name.
struct StreamView {
  StreamStatus live;
  StreamReport stored;
};

/// By name.
[[nodiscard]] inline std::vector<StreamView> streams_of(const RecorderStatus& status) {
  std::map<std::string, StreamView> by_name;
  for (const StreamStatus& stream : status.streams) by_name[stream.name].live = stream;
  for (const StreamReport& stream : status.report.streams) by_name[stream.name].stored = stream;
  std::vector<StreamView> views;
  for (auto& [name, view] : by_name) {
    view.live.name = name;
    views.push_back(std::move(view));
  }
  return views;
}

/// Within 80 columns, if the names allow.
[[nodiscard]] std::string status_text(std::span<const FoundRecorder> recorders);
[[nodiscard]] Json status_json(const FoundRecorder& recorder);
/// In Prometheus's text format.
[[nodiscard]] std::string status_metrics(std::span<const FoundRecorder> recorders);

}  // namespace reel::cli
