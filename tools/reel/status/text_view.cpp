#include <fmt/format.h>

#include "cli/table.hpp"
#include "files/summary.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "status/views.hpp"

namespace reel::cli {
namespace {

std::string causes_text(const std::map<std::string, std::uint64_t>& causes) {
  std::string text;
  for (const auto& [cause, count] : causes) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count > 0 ? os::format_count(count) : "some",
                        os::printable(cause));
  }
  return text;
}

std::string streams_text(const RecorderStatus& status) {
  std::vector<TableRow> rows{{"STREAM", "HZ", "AGE", "STORED", "LOST", "NO POSE", ""}};
  std::string losses;
  for (const auto& [live, stored] : streams_of(status)) {
    const std::string expected = live.expected_rate_hz ? fmt::format("/{:g}", *live.expected_rate_hz) : "";
    rows.push_back({live.name, fmt::format("{:.1f}{}", live.rate_hz, expected),
                    live.age ? os::format_duration(*live.age) : "never", os::format_count(stored.messages),
                    os::format_count(stored.lost + stored.set_aside), os::format_count(stored.poses_missing),
                    live.alarm});
    if (!stored.causes.empty())
      losses += fmt::format("LOST   {}: {}\n", os::printable(live.name), causes_text(stored.causes));
  }
  return (rows.size() > 1 ? '\n' + format_table(std::move(rows), 1) : "") + losses;
}

std::string recorder_text(const record::RemoteStatus& recorder) {
  const RecorderStatus& status = recorder.status;
  const Report& report = status.report;
  std::string text = fmt::format("{} {}, {} into the run, pid {}: {}\n",
                                 !is_healthy(status) ? "CHECK "
                                 : status.paused     ? "PAUSED"
                                                     : "OK    ",
                                 state_of(recorder), os::format_duration(status.elapsed), recorder.pid,
                                 os::printable((status.file.empty() ? recorder.output : status.file).native()));
  for (const std::string& alarm : status.alarms) text += fmt::format("ALARM  {}\n", os::printable(alarm));
  if (!report.causes.empty()) text += fmt::format("LOST   in all: {}\n", causes_text(report.causes));
  if (!report.error.empty()) text += fmt::format("ERROR  {}\n", os::printable(report.error));
  for (const std::string& warning : warnings_of(status)) text += fmt::format("WARN   {}\n", os::printable(warning));
  text += fmt::format("disk   {} stored, writing {}/s, {} free{}\n", os::format_size(totals(report).bytes),
                      os::format_size(static_cast<std::uint64_t>(status.write_bytes_per_s)),
                      os::format_size(status.disk_free_bytes),
                      status.disk_time_left ? ", full in " + os::format_duration(*status.disk_time_left) : "");
  text +=
      fmt::format("queue  {} of {}; lag {} to commit, {} to disk; waits on {}\n", os::format_size(status.backlog_bytes),
                  os::format_size(recorder.memory_bytes), os::format_duration(status.commit_lag),
                  os::format_duration(status.sync_lag), os::printable(recorder.wait_path));
  if (recorder.black_box) {
    text += fmt::format("holds  {} in {}; {} written\n", os::format_duration(status.held_time),
                        os::format_size(status.held_bytes), os::format_count(report.parts, "snapshot"));
  }
  return text + streams_text(status);
}

}  // namespace

std::string status_text(std::span<const FoundRecorder> recorders) {
  std::string text;
  for (const FoundRecorder& recorder : recorders) {
    if (!text.empty()) text += '\n';
    text += recorder.answer ? recorder_text(*recorder.answer)
                            : fmt::format("CHECK  pid {}: {}\n", recorder.pid, os::printable(recorder.problem));
  }
  return text;
}

}  // namespace reel::cli
