#include "files/summary.hpp"
#include "status/views.hpp"

namespace reel::cli {
namespace {

Json stream_json(const StreamView& stream) {
  const auto& [live, stored] = stream;
  Json::Members members{{"name", live.name},
                        {"rate_hz", live.rate_hz},
                        {"heard", live.heard},
                        {"stored", stored.messages},
                        {"bytes", stored.bytes},
                        {"lost", stored.lost},
                        {"set_aside", stored.set_aside},
                        {"causes", causes_json(stored.causes)},
                        {"poses_missing", stored.poses_missing},
                        {"alarm", live.alarm}};
  if (live.age) members.emplace_back("age_s", os::to_seconds(*live.age));
  if (live.expected_rate_hz) members.emplace_back("expected_rate_hz", *live.expected_rate_hz);
  return Json::object(members);
}

}  // namespace

Json status_json(const FoundRecorder& recorder) {
  if (!recorder.answer) {
    return Json::object(
        {{"pid", recorder.pid}, {"state", "unreachable"}, {"healthy", false}, {"error", recorder.problem}});
  }
  const RecorderStatus& status = recorder.answer->status;
  const Report& report = status.report;
  const std::vector<std::string> warnings = warnings_of(status);
  Json::Members members{{"pid", recorder.pid},
                        {"state", state_of(*recorder.answer)},
                        {"healthy", is_healthy(status)},
                        {"error", report.error},
                        {"alarms", Json::array({status.alarms.begin(), status.alarms.end()})},
                        {"warnings", Json::array({warnings.begin(), warnings.end()})},
                        {"output", recorder.answer->output.string()},
                        {"file", status.file.string()},
                        {"parts", report.parts},
                        {"elapsed_s", os::to_seconds(status.elapsed)},
                        {"accepted", status.accepted},
                        {"stored", totals(report).messages},
                        {"lost", report.lost},
                        {"lost_unattributed", report.lost_unattributed},
                        {"set_aside", report.set_aside},
                        {"causes", causes_json(report.causes)},
                        {"backlog_bytes", std::uint64_t{status.backlog_bytes}},
                        {"memory_bytes", recorder.answer->memory_bytes},
                        {"commit_lag_s", os::to_seconds(status.commit_lag)},
                        {"sync_lag_s", os::to_seconds(status.sync_lag)},
                        {"write_bytes_per_s", status.write_bytes_per_s},
                        {"disk_free_bytes", status.disk_free_bytes},
                        {"wait_path", recorder.answer->wait_path}};
  if (status.disk_time_left) members.emplace_back("disk_time_left_s", os::to_seconds(*status.disk_time_left));
  if (recorder.answer->black_box) {
    members.emplace_back("held_bytes", std::uint64_t{status.held_bytes});
    members.emplace_back("held_s", os::to_seconds(status.held_time));
  }
  members.emplace_back("streams", Json::array(streams_of(status), stream_json));
  return Json::object(members);
}

}  // namespace reel::cli
