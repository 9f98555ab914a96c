#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "bench/capacity.hpp"
#include "bench/experiment.hpp"
#include "bench/results.hpp"
#include "bench/workspace.hpp"
#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/stop_signal.hpp"
#include "os/units.hpp"
#include "os/wait/futex_watch.hpp"

namespace reel::cli {
namespace {

using bench::Fault;

/// Prepares a way for the profile on which no robot hears it.
using Isolate = bench::Route (*)();

bench::Route private_memory() { return {}; }  // Each run makes its own domain.

bench::Route private_lcm() {
  const bench::PrivateBus bus = bench::isolate_lcm();
  log(LogLevel::info, bus.own_network ? "sending on LCM in a network namespace of its own"
                                      : fmt::format("network namespaces are forbidden here; sending on {}", bus.url));
  return {.transport = Transport::lcm, .medium = "LCM", .lcm_url = bus.url};
}

bench::Route private_dds() {
  bench::Route route = bench::isolate_dds();
  log(LogLevel::info, "sending on DDS in a network namespace of its own");
  return route;
}

struct Arguments {
  Isolate isolate = private_memory;
  bench::Experiment experiment;
  std::vector<Fault> faults{Fault::none};
  std::filesystem::path output;
  std::optional<double> scale;
  std::optional<os::Duration> duration;
  bool capacity = false;
  bool json = false;
};

double parse_scale(std::string_view text) {
  const double scale = parse_number(text);
  if (scale < 1 / bench::scale_max || scale > bench::scale_max) {
    reject(fmt::format("must be from {} to {}", 1 / bench::scale_max, bench::scale_max));
  }
  return scale;
}

/// The first run has the name that was asked for, and the others NAME.FAULT.EXT.
std::filesystem::path kept_file(const Arguments& arguments, Fault fault) {
  std::filesystem::path file = arguments.output;
  if (fault == arguments.faults.front()) return file;
  return file.replace_extension(fmt::format("{}{}", to_string(fault), file.extension().string()));
}

bench::Result run_one(const Arguments& arguments, Fault fault) {
  std::optional<bench::TemporaryFolder> temporary;
  if (arguments.output.empty()) temporary.emplace(bench::folder_on_disk());
  bench::Experiment experiment = arguments.experiment;
  experiment.fault = fault;
  experiment.file = temporary ? temporary->path() / "profile.db" : kept_file(arguments, fault);
  log(LogLevel::info,
      fmt::format("recording the profile for {}, fault {}, to {}", os::format_duration(experiment.duration),
                  to_string(fault), experiment.file.string()));
  flush_log();  // Ends the log's thread, before the forks.
  return bench::run(experiment);
}

void leave_out_lock(std::vector<Fault>& faults) {
  if (std::erase(faults, Fault::sqlite_lock) == 0) return;
  const std::string why =
      "the fault sqlite-lock does not apply to exclusive storage, whose lock no other connection can take";
  if (faults.empty()) reject(why + "; use --storage shared, or another fault");
  log(LogLevel::info, why + "; skipping that fault");
}

Exit find_capacity(const Arguments& arguments) {
  if (arguments.scale || arguments.faults != std::vector{Fault::none}) {
    reject("--capacity chooses the scales itself, and runs undisturbed; leave out --scale and --fault");
  }
  const std::filesystem::path folder = arguments.output.empty() ? bench::folder_on_disk() : arguments.output;
  if (std::error_code ignored; !std::filesystem::is_directory(folder, ignored)) {
    reject(
        fmt::format("{} is not a folder; with --capacity, -o names a folder on the disk to measure", folder.native()));
  }
  log(LogLevel::info, fmt::format("measuring the disk of {}", folder.native()));
  bench::Capacity capacity = bench::measure_capacity(arguments.experiment, folder);
  capacity.machine = bench::describe_machine(program_version(), folder);
  print_result(arguments.json ? capacity_json(capacity) : capacity_text(capacity));
  return capacity.scale() > 0 ? Exit::complete : Exit::failed;
}

Exit run_all(Arguments arguments) {
  catch_stop_signals();
  arguments.experiment.scale = arguments.scale.value_or(1);
  arguments.experiment.duration = arguments.duration.value_or(std::chrono::seconds(arguments.capacity ? 10 : 30));
  arguments.experiment.route = arguments.isolate();
  if (arguments.capacity) return find_capacity(arguments);
  if (arguments.experiment.storage == Storage::exclusive) leave_out_lock(arguments.faults);
  const std::string_view wait_path = to_string(os::wait_path());
  std::vector<bench::Result> results;
  results.reserve(arguments.faults.size());
  for (const Fault fault : arguments.faults) results.push_back(run_one(arguments, fault));
  print_result(arguments.json ? results_json(results, wait_path) : results_text(results, wait_path));
  const bool clean = std::ranges::all_of(results, [](const bench::Result& run) { return run.complaints().empty(); });
  return clean ? Exit::complete : Exit::failed;
}

}  // namespace

Command bench_command() {
  const auto arguments = std::make_shared<Arguments>();
  bench::Experiment& experiment = arguments->experiment;
  const auto faults = one_of<std::vector<Fault>>({{"none", {Fault::none}},
                                                  {"encoder-stall", {Fault::encoder_stall}},
                                                  {"sqlite-lock", {Fault::sqlite_lock}},
                                                  {"all", {Fault::none, Fault::encoder_stall, Fault::sqlite_lock}}});
  return {
      .name = "bench",
      .summary = "Record a synthetic robot, and compare the file with what was published",
      .examples =
          "  reel bench                                          750 messages and 65 MiB a second, for 30 s\n"
          "  reel bench --fault all --json\n"
          "  reel bench --storage exclusive --scale 3\n"
          "  reel bench --capacity -o /mnt/ssd                   how many such robots could record to that disk\n"
          "  reel bench --from lcm                               over UDP, on a bus that no robot hears\n"
          "  reel bench --from ros2                              as ROS 2 messages over DDS, which no robot hears\n"
          "  reel bench --fault sqlite-lock --fault-duration 8s\n"
          "  reel bench --scale 2 -o /mnt/ssd/bench.db           twice the load, on that disk",
      .options = {{"--scale", "X", "Multiply every stream's rate (default 1)", store(arguments->scale, parse_scale)},
                  {"--duration", "TIME", "How long each run lasts (default 30s, or 10s with --capacity)",
                   store(arguments->duration, parse_positive_duration)},
                  {"--capacity", "",
                   "Find the highest scale that this machine records, on the disk of the folder that -o names",
                   enable(arguments->capacity)},
                  {"--from", "SOURCE", "How the messages travel: shm (default), or lcm or ros2 in a private network",
                   store(arguments->isolate,
                         one_of<Isolate>({{"shm", private_memory}, {"lcm", private_lcm}, {"ros2", private_dds}}))},
                  {"--storage", "MODE",
                   "As for `reel record`: shared (default) or exclusive, which rules out the fault sqlite-lock",
                   store(experiment.storage,
                         one_of<Storage>({{"shared", Storage::shared}, {"exclusive", Storage::exclusive}}))},
                  {"--fault", "FAULT",
                   "A fault to inject: none (default), encoder-stall, sqlite-lock, or all for a run with each",
                   store(arguments->faults, faults)},
                  {"--fault-duration", "TIME", "How long the fault lasts (default 1s)",
                   store(experiment.fault_duration, parse_positive_duration)},
                  {"-o,--output", "FILE", "Keep the recording here (default: a temporary file on a disk)",
                   store(arguments->output, parse_text)},
                  json_option(arguments->json)},
      .run = [arguments] { return run_all(*arguments); },
  };
}

}  // namespace reel::cli
