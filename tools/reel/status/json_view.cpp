#include <optional>

#include "files/summary.hpp"
#include "status/views.hpp"

namespace reel::cli {
namespace {

Json stream_json(const StreamView& stream) {
  const auto& [live, stored] = stream;
  return Json::object({{"name", live.name},
                       {"rate_hz", live.rate_hz},
                       {"heard", live.heard},
                       {"stored", stored.messages},
                       {"bytes", stored.bytes},
                       {"lost", stored.lost},
                       {"set_aside", stored.set_aside},
                       {"causes", stored.causes},
                       {"poses_missing", stored.poses_missing},
                       {"alarm", live.alarm},
                       {"age_s", live.age},
                       {"expected_rate_hz", live.expected_rate_hz}});
}

}  // namespace

Json status_json(const FoundRecorder& recorder) {
  if (!recorder.answer) {
    return Json::object(
        {{"pid", recorder.pid}, {"state", "unreachable"}, {"healthy", false}, {"error", recorder.problem}});
  }
  const RecorderStatus& status = recorder.answer->status;
  const Report& report = status.report;
  const auto if_black_box = [&](auto value) {
    return recorder.answer->black_box ? std::optional(value) : std::nullopt;
  };
  return Json::object({{"pid", recorder.pid},
                       {"state", state_of(*recorder.answer)},
                       {"healthy", is_healthy(status)},
                       {"error", report.error},
                       {"alarms", status.alarms},
                       {"warnings", warnings_of(status)},
                       {"output", recorder.answer->output.string()},
                       {"file", status.file.string()},
                       {"parts", report.parts},
                       {"elapsed_s", status.elapsed},
                       {"accepted", status.accepted},
                       {"stored", totals(report).messages},
                       {"lost", report.lost},
                       {"lost_unattributed", report.lost_unattributed},
                       {"set_aside", report.set_aside},
                       {"causes", report.causes},
                       {"backlog_bytes", std::uint64_t{status.backlog_bytes}},
                       {"memory_bytes", recorder.answer->memory_bytes},
                       {"commit_lag_s", status.commit_lag},
                       {"sync_lag_s", status.sync_lag},
                       {"write_bytes_per_s", status.write_bytes_per_s},
                       {"disk_free_bytes", status.disk_free_bytes},
                       {"wait_path", recorder.answer->wait_path},
                       {"disk_time_left_s", status.disk_time_left},
                       {"held_bytes", if_black_box(std::uint64_t{status.held_bytes})},
                       {"held_s", if_black_box(status.held_time)},
                       {"streams", Json::array(streams_of(status), stream_json)}});
}

}  // namespace reel::cli
