// Whether the recorder stays the same size and speed over a long, rough run, and stops in time. docs/storage.md has the
// method.
//
//   reel_bench_soak --storage exclusive --streams 500

#include <algorithm>
#include <cstdio>

#include <fmt/format.h>

#include "bench/experiment.hpp"
#include "cli/command.hpp"
#include "cli/stop_signal.hpp"
#include "cli/table.hpp"
#include "os/units.hpp"
#include "record/admit/catalog.hpp"
#include "soak/trials.hpp"

namespace reel::bench {
namespace {

using namespace std::chrono_literals;

std::vector<cli::Option> options_of(Soak& soak) {
  using cli::store;
  return {
      {"--duration", "TIME", "Of the long run; 0 leaves it out (default 300s)",
       store(soak.duration, os::parse_duration)},
      {"--stops", "N", "Runs of `reel record` to end by SIGTERM (default 3)", store(soak.stops, config::parse_count)},
      {"--storage", "MODE", "shared (default) or exclusive",
       store(soak.storage, config::one_of<Storage>({{"shared", Storage::shared}, {"exclusive", Storage::exclusive}}))},
      {"--streams", "N", "Add IMU streams to the profile's 8, up to this many",
       store(soak.load.streams, config::parse_count)},
      {"--stream-rate", "HZ", "Of each added stream (default 2)",
       store(soak.load.further_rate_hz, config::parse_number)},
      {"--scale", "X", "Multiply the profile's rates (default 1)", store(soak.load.scale, config::parse_number)},
      {"--folder", "DIR", "For the recordings, which are removed (default: a temporary one on a disk)",
       store(soak.folder, config::parse_text)}};
}

void require(bool condition, const std::string& rule) {
  if (!condition) throw Error(Errc::invalid_argument, rule);
}

Soak parse(std::span<char*> arguments) {
  Soak soak;
  const std::vector<cli::Option> options = options_of(soak);
  for (; !arguments.empty(); arguments = arguments.subspan(2)) {
    const std::string_view name = arguments[0];
    const auto option = std::ranges::find(options, name, &cli::Option::names);
    require(option != options.end() && arguments.size() >= 2, fmt::format("'{}' is no option with a value", name));
    option->set(arguments[1]);
  }
  require(soak.duration == 0s ? soak.stops > 0 : soak.duration >= 10s, "--duration is 10s or more, or 0 with --stops");
  require(soak.load.streams >= profile.size() && soak.load.streams <= record::streams_max,
          fmt::format("--streams is from {} to {}", profile.size(), record::streams_max));
  for (const double factor : {soak.load.scale, soak.load.further_rate_hz}) {
    require(factor >= 1 / scale_max && factor <= scale_max,
            fmt::format("--scale and --stream-rate are from {} to {}", 1 / scale_max, scale_max));
  }
  if (soak.folder.empty()) soak.folder = folder_on_disk();
  return soak;
}

std::string usage() {
  Soak unused;
  std::vector<cli::TableRow> rows;
  for (const cli::Option& option : options_of(unused)) rows.push_back({option.names + ' ' + option.value, option.help});
  return cli::format_table(std::move(rows), 2);
}

cli::Exit run_soak(const Soak& soak) {
  fmt::print("The production profile at scale {}, with {} streams and {} storage\n\n", soak.load.scale,
             soak.load.streams, to_string(soak.storage));
  Complaints complaints;
  const auto attempt = [&](Complaints (*trial)(const Soak&)) {
    std::fflush(stdout);
    std::ranges::move(trial(soak), std::back_inserter(complaints));
    fmt::print("\n");
  };
  if (soak.duration > 0s) attempt(try_endurance);
  if (soak.stops > 0) attempt(try_stopping);
  for (const std::string& complaint : complaints) fmt::print("Failed: {}\n", complaint);
  if (complaints.empty()) fmt::print("Passed.\n");
  return complaints.empty() ? cli::Exit::complete : cli::Exit::failed;
}

}  // namespace
}  // namespace reel::bench

int main(int argc, char** argv) {
  using namespace reel;
  try {
    cli::catch_stop_signals();
    return static_cast<int>(bench::run_soak(bench::parse({argv + 1, argv + argc})));
  } catch (const std::exception& error) {
    const auto* ours = dynamic_cast<const Error*>(&error);
    const bool wrong_usage = ours != nullptr && ours->code() == Errc::invalid_argument;
    std::fprintf(stderr, "%s\n%s", error.what(), wrong_usage ? bench::usage().c_str() : "");
    return static_cast<int>(wrong_usage ? cli::Exit::usage : cli::Exit::failed);
  }
}
