#include "bench/capacity.hpp"

#include <algorithm>
#include <cmath>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "bench/disk.hpp"
#include "bench/workspace.hpp"
#include "cli/console.hpp"
#include "cli/json.hpp"
#include "os/error.hpp"
#include "os/units.hpp"

namespace reel::bench {
namespace {

constexpr double lag_max_s = 1;
constexpr double scale_min = 0.05;
constexpr double stride = 1.5;
constexpr double precision = 1.1;
constexpr double profile_bytes_s = 39.0 * os::mib;

/// To two decimals, as `--scale` can repeat it.
double tidy(double scale) { return std::round(std::clamp(scale, scale_min, scale_max) * 100) / 100; }

/// A folder's path often holds a user's name.
std::string without_folder(std::string text, const std::filesystem::path& folder) {
  for (const std::string& path : {std::filesystem::absolute(folder).string(), folder.string()}) {
    for (const std::string& spelling : {path, os::printable(path)}) boost::replace_all(text, spelling, "FOLDER");
  }
  return text;
}

}  // namespace

Trial judge(const Result& result) {
  const std::vector<std::string> complaints = result.complaints();
  const double lag_s = result.file.report.sync_lag_max_s;
  const bool only_the_source = !result.source.valid && complaints.size() == 1;
  if (lag_s > lag_max_s && (complaints.empty() || only_the_source)) {
    return {result.experiment.scale, fmt::format("nothing was lost yet, but the recorder fell {:.1f} s behind", lag_s)};
  }
  return {result.experiment.scale, complaints.empty() ? "" : complaints.front(), only_the_source};
}

std::vector<Trial> search_capacity(double guess, const std::function<Trial(double scale)>& run_trial) {
  std::vector<Trial> trials;
  double passed = 0;
  double failed = 0;
  for (double scale = tidy(guess); scale != passed && scale != failed;) {
    (trials.emplace_back(run_trial(scale)).shortfall.empty() ? passed : failed) = scale;
    if (failed > 0 && failed <= passed * precision) break;
    scale = tidy(failed == 0 ? passed * stride : passed == 0 ? failed / stride : std::sqrt(passed * failed));
  }
  return trials;
}

double Capacity::scale() const {
  double best = 0;
  for (const Trial& trial : trials) best = trial.shortfall.empty() ? std::max(best, trial.scale) : best;
  return best;
}

bool Capacity::is_lower_bound() const {
  // Each scale that fails is lower than the last.
  const auto lowest =
      std::find_if(trials.rbegin(), trials.rend(), [](const Trial& trial) { return !trial.shortfall.empty(); });
  return lowest == trials.rend() || lowest->inconclusive;
}

Capacity measure_capacity(const Experiment& experiment, const std::filesystem::path& folder) {
  Capacity capacity{.experiment = experiment};
  capacity.raw_bytes_s = raw_write_speed(folder, 1024 * os::mib, experiment.duration);
  // The share of the raw speed that each mode usually reaches. On a fast disk the cores give out much sooner.
  const double share = experiment.storage == Storage::exclusive ? 0.6 : 0.35;
  const double guess = std::min(8.0, capacity.raw_bytes_s * share / profile_bytes_s);
  capacity.trials = search_capacity(guess, [&](double scale) {
    const TemporaryFolder temporary(folder);
    Experiment scaled = experiment;
    scaled.scale = scale;
    scaled.file = temporary.path() / "profile.db";
    try {
      require_disk_space(scaled.file, scale, scaled.duration);
    } catch (const Error& error) {
      return Trial{scale, without_folder(error.what(), temporary.path()), true};
    }
    cli::log(LogLevel::info,
             fmt::format("recording {} times the profile for {}", scale, os::format_duration(scaled.duration)));
    cli::flush_log();  // Ends the log's thread, before the forks.
    const Result result = run(scaled);
    Trial trial = judge(result);
    trial.shortfall = without_folder(trial.shortfall, temporary.path());
    // Each scale that passes is higher than the last.
    if (trial.shortfall.empty())
      capacity.payload_bytes_s =
          static_cast<double>(result.file.stored_bytes) / os::to_seconds(result.elapsed + result.closing);
    return trial;
  });
  return capacity;
}

std::string capacity_json(const Capacity& capacity) {
  using cli::Json;
  const auto trial_json = [](const Trial& trial) {
    return Json::object({{"scale", trial.scale}, {"passed", trial.shortfall.empty()}, {"problem", trial.shortfall}});
  };
  return Json::line_of({{"capacity", capacity.scale()},
                        {"at_least", capacity.is_lower_bound()},
                        {"payload_mib_s", capacity.payload_bytes_s / os::mib},
                        {"raw_mib_s", capacity.raw_bytes_s / os::mib},
                        {"storage", to_string(capacity.experiment.storage)},
                        {"from", capacity.experiment.from()},
                        {"duration_s", os::to_seconds(capacity.experiment.duration)},
                        {"machine", Json::object(capacity.machine.json)},
                        {"trials", Json::array(capacity.trials, trial_json)}});
}

std::string capacity_text(const Capacity& capacity) {
  std::vector<Trial> trials = capacity.trials;
  std::ranges::sort(trials, {}, &Trial::scale);
  std::string text = fmt::format("{}\nThe production profile for {} at each scale, from {}, with {} storage\n\n",
                                 capacity.machine.text, os::format_duration(capacity.experiment.duration),
                                 capacity.experiment.from(), to_string(capacity.experiment.storage));
  for (const Trial& trial : trials) {
    text +=
        fmt::format("{:>7.2f}  {}\n", trial.scale, trial.shortfall.empty() ? "passed" : os::printable(trial.shortfall));
  }
  text += fmt::format("\nThe raw disk takes {:.0f} MiB/s.\n", capacity.raw_bytes_s / os::mib);
  if (capacity.scale() == 0) return text + "No scale passed; try another disk, or a quieter machine.\n";
  return text +
         fmt::format("Capacity: {}{:.2f} times the profile, which stores {:.0f} MiB/s, {:.2f} of the raw disk.\n",
                     capacity.is_lower_bound() ? "at least " : "", capacity.scale(), capacity.payload_bytes_s / os::mib,
                     capacity.payload_bytes_s / capacity.raw_bytes_s);
}

}  // namespace reel::bench
