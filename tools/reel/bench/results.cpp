#include "bench/results.hpp"

#include <fmt/format.h>

#include "cli/json.hpp"
#include "cli/table.hpp"
#include "os/error.hpp"
#include "os/units.hpp"

namespace reel::bench {
namespace {

std::string cell(std::uint64_t count) { return os::format_count(count); }
std::string cell(double number) { return fmt::format("{:.2f}", number); }
std::string cell(bool truth) { return truth ? "yes" : "no"; }

struct Figure {
  Figure(const char* name, const char* words, auto value) : key(name), label(words), json(value), text(cell(value)) {}

  const char* key;
  const char* label;
  cli::Json json;
  std::string text;
};

/// All that is reported of a run, so that the table and the JSON cannot drift apart.
std::vector<Figure> figures(const Result& result) {
  const auto mib = [](std::uint64_t bytes) { return static_cast<double>(bytes) / os::mib; };
  const auto mib_s = [&](std::uint64_t bytes) { return mib(bytes) / os::to_seconds(result.elapsed); };
  const auto ms = [](os::Duration duration) { return os::to_seconds(duration) * 1e3; };
  return {
      {"published", "published", result.published},
      {"stored", "stored", result.file.stored},
      {"missing", "missing", result.file.missing},
      {"duplicate", "duplicate", result.file.duplicate},
      {"corrupt", "corrupt", result.file.corrupt},
      {"reordered", "reordered", result.file.reordered},
      {"offered_mib_s", "offered, MiB/s", mib_s(result.published_bytes)},
      {"payload_mib_s", "stored payload, MiB/s", mib_s(result.file.stored_bytes)},
      {"growth_mib_s", "file growth, MiB/s", mib_s(result.file_bytes)},
      {"recorder_cpu_s", "recorder CPU, s", result.recorder_usage.cpu_s},
      {"recorder_peak_rss_mib", "recorder peak RSS, MiB", mib(result.recorder_usage.peak_rss_bytes)},
      {"commit_latency_p99_ms", "publish to commit p99, ms", ms(result.recorder.commit_latency_p99)},
      {"sync_lag_max_s", "arrival to device max, s", result.file.report.sync_lag_max_s},
      {"fault_held_s", "fault held, s", os::to_seconds(result.fault_held)},
      {"commit_gap_max_s", "longest wait for a commit, s", os::to_seconds(result.recorder.commit_gap_max)},
      {"backlog_peak_mib", "peak backlog, MiB", mib(result.recorder.backlog_peak_bytes)},
      {"source_lateness_p99_ms", "source lateness p99, ms", ms(result.source.lateness_p99)},
      {"source_lateness_max_ms", "source lateness max, ms", ms(result.source.lateness_max)},
      {"source_valid", "source kept its schedule", result.source.valid},
  };
}

}  // namespace

std::string results_json(const std::vector<Result>& results, std::string_view wait_path) {
  using cli::Json;
  std::vector<Json> runs;
  for (const Result& result : results) {
    Json::Members run{{"fault", to_string(result.experiment.fault)},
                      {"from", result.experiment.from()},
                      {"storage", to_string(result.experiment.storage)},
                      {"scale", result.experiment.scale},
                      {"duration_s", os::to_seconds(result.experiment.duration)},
                      {"wait_path", result.experiment.route.medium.empty() ? wait_path : "epoll"}};
    for (const Figure& figure : figures(result)) run.emplace_back(figure.key, figure.json);
    const std::vector<std::string> complaints = result.complaints();
    run.emplace_back("clean", complaints.empty());
    run.emplace_back("problems", Json::array({complaints.begin(), complaints.end()}));
    runs.push_back(Json::object(run));
  }
  return Json::object({{"runs", Json::array(runs)}}).line();
}

std::string results_text(const std::vector<Result>& results, std::string_view wait_path) {
  std::vector<cli::TableRow> rows{{"fault"}};
  for (const Figure& figure : figures(results.front())) rows.push_back({figure.label});
  std::string verdict;
  for (const Result& result : results) {
    auto row = rows.begin();
    row->emplace_back(to_string(result.experiment.fault));
    for (const Figure& figure : figures(result)) (++row)->push_back(figure.text);
    for (const std::string& complaint : result.complaints()) {
      verdict +=
          fmt::format("Not clean (fault {}): {}\n", to_string(result.experiment.fault), os::printable(complaint));
    }
  }
  const Experiment& experiment = results.front().experiment;
  const std::string path = experiment.route.medium.empty() ? fmt::format("waiting through {}", wait_path)
                                                           : fmt::format("over {}", experiment.route.medium);
  return fmt::format("The production profile at scale {} for {}, with {} storage, {}\n\n{}\n{}", experiment.scale,
                     os::format_duration(experiment.duration), to_string(experiment.storage), path,
                     cli::format_table(std::move(rows), 1),
                     verdict.empty() ? "Clean: every message is stored once, intact and in order.\n" : verdict);
}

}  // namespace reel::bench
