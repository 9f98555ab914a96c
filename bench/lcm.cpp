// `reel record --from lcm` beside lcm-logger, on the same paced traffic and with the same buffers: the CPU that each
// takes at one rate, and the highest rate at which its file holds every message. docs/lcm.md has the method.
//
//   reel_bench_lcm --benchmark_filter=seconds:2

#include <cmath>
#include <csignal>
#include <random>
#include <thread>

#include <fmt/format.h>

#include "become.hpp"
#include "bench/child.hpp"
#include "bench/disk.hpp"
#include "bench/workspace.hpp"
#include "cli/stop_signal.hpp"
#include "comparison.hpp"
#include "formats/lcm_log/lcm_log.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "reel/recording.hpp"
#include "transport/lcm/sender.hpp"

namespace reel::bench {
namespace {

using namespace std::chrono_literals;
using transport::lcm::Sender;
namespace fs = std::filesystem;

/// Untyped, so that reel stores its payloads as they came.
constexpr std::string_view channel = "/load";

struct Load {
  std::string url;
  std::size_t bytes = 0;
  double rate_hz = 0;
  os::Duration duration{0};

  [[nodiscard]] std::uint64_t count() const { return std::llround(rate_hz * os::to_seconds(duration)); }
};

struct Contender {
  std::string name;
  std::vector<std::string> command;  ///< The file follows.
  /// How many messages of `channel` a closed file holds.
  std::uint64_t (*count)(const fs::path& file);
  /// lcm-logger is given time to write its queue, and to get ready, by watching its file grow.
  bool watched = false;
};

std::uint64_t count_rows(const fs::path& file) {
  for (const StreamReport& stream : Recording(file).report().streams) {
    if (stream.topic == channel) return stream.count;
  }
  return 0;
}

std::uint64_t count_events(const fs::path& file) {
  std::uint64_t count = 0;
  formats::LcmLogReader log(file);
  while (const std::optional<formats::LcmEvent> event = log.next()) count += event->channel == channel ? 1 : 0;
  return count;
}

// 100 MiB is lcm-logger's default queue.
const std::array<Contender, 3> contenders{{
    {"reel", {REEL_PROGRAM, "record", "--from=lcm", "--memory=100MiB", "--drain-timeout=60", "-o"}, count_rows},
    {"exclusive",
     {REEL_PROGRAM, "record", "--from=lcm", "--memory=100MiB", "--drain-timeout=60", "--storage=exclusive", "-o"},
     count_rows},
    {"logger", {"lcm-logger", "--quiet", "--max-unwritten-mb=100"}, count_events, true},
}};

std::uintmax_t size_of(const fs::path& file) { return fs::exists(file) ? fs::file_size(file) : 0; }

void await_ready(const Contender& contender, Sender& sender, const fs::path& file, const fs::path& output) {
  const os::Time deadline = os::Clock::now() + 10s;
  while (contender.watched ? size_of(file) == 0 : text_of(output).find("ready") == std::string::npos) {
    if (os::Clock::now() > deadline || !cli::sleep_until(os::Clock::now() + 20ms)) {
      throw Error(Errc::system,
                  fmt::format("{} did not start; is it installed? {}", contender.command[0], text_of(output)));
    }
    sender.send("/probe", Bytes(8192));
  }
}

/// False if the sender itself could not keep the rate.
bool send(Sender& sender, const Load& load) {
  Bytes payload(load.bytes);
  std::mt19937 random(1);
  for (std::byte& byte : payload) byte = static_cast<std::byte>(random());
  const os::Time start = os::Clock::now();
  const auto count = static_cast<std::int64_t>(load.count());
  for (std::int64_t i = 0; i < count && !cli::stop_requested(); ++i) {
    std::this_thread::sleep_until(start + load.duration * i / count);
    sender.send(channel, payload);
  }
  throw_if_stopped();
  return os::Clock::now() - start < load.duration * 1.05;
}

struct Trial {
  bool offered = false;
  bool lossless = false;
  double cpu_s = 0;
  std::optional<std::uint64_t> device_bytes;
};

Trial run_trial(const Contender& contender, const Load& load) {
  const TemporaryFolder folder(folder_on_disk());
  const fs::path file = folder.path() / "recording";
  const fs::path output = folder.path() / "output";
  const DeviceMeter meter(folder.path());
  Child recorder(contender.name, [&](const Parent& /*parent*/) {
    ::setenv("LCM_DEFAULT_URL", load.url.c_str(), 1);
    std::vector<std::string> command = contender.command;
    command.push_back(file);
    become(command, output);
  });
  Sender sender(load.url);
  await_ready(contender, sender, file, output);
  const bool offered = send(sender, load);
  for (std::uintmax_t size = 0; contender.watched && size != size_of(file);) {
    size = size_of(file);
    std::this_thread::sleep_for(300ms);
  }
  ::kill(recorder.pid(), SIGINT);
  const double cpu_s = recorder.join().cpu_s;
  const std::uint64_t stored = contender.count(file);
  fmt::print(stderr, "{:>9} at {:>6.0f} Hz: {} of {} stored, {:.2f} s of CPU{}\n", contender.name, load.rate_hz, stored,
             load.count(), cpu_s, offered ? "" : "; the sender fell behind");
  return {.offered = offered, .lossless = stored == load.count(), .cpu_s = cpu_s, .device_bytes = meter.written()};
}

/// Doubles the rate until a trial fails, then halves the step twice, which leaves it at 19%.
void measure(const Contender& contender, Load load, benchmark::UserCounters& counters) {
  Trial trial = run_trial(contender, load);
  if (!trial.offered || !trial.lossless) {
    throw Error(Errc::messages_lost, contender.name + " failed at the lowest rate; try a quieter machine");
  }
  counters[contender.name + "_cpu_s"] = trial.cpu_s;
  if (trial.device_bytes)
    counters[contender.name + "_wear"] =
        static_cast<double>(*trial.device_bytes) / static_cast<double>(load.count() * load.bytes);
  double best_hz = load.rate_hz;
  bool sender_bound = false;
  const auto improves = [&](double factor) {
    load.rate_hz = best_hz * factor;
    trial = run_trial(contender, load);
    if (!trial.offered || !trial.lossless) {
      sender_bound = trial.lossless;
      return false;
    }
    best_hz = load.rate_hz;
    return true;
  };
  while (improves(2)) continue;
  for (const double power : {0.5, 0.25}) improves(std::pow(2, power));
  counters[contender.name + "_lossless_hz"] = best_hz;
  counters[contender.name + "_sender_bound"] = sender_bound ? 1 : 0;
}

void beside_logger(benchmark::State& state, const std::string& url, std::size_t bytes, double rate_hz) {
  const Load load{url, bytes, rate_hz, std::chrono::seconds(state.range(0))};
  attempt(state, [&] {
    state.counters["raw_mib_s"] = raw_write_speed(folder_on_disk(), 1024 * os::mib) / os::mib;
    for (const Contender& contender : contenders) measure(contender, load, state.counters);
    state.SetIterationTime(state.counters["reel_cpu_s"]);
  });
}

}  // namespace
}  // namespace reel::bench

int main(int argc, char** argv) {
  using namespace reel::bench;
  // liblcm cannot pass the kernel's cap, so both ask for a size that it grants.
  const std::string url = isolate_lcm().url + "&recv_buf_size=4194304";
  if (std::stoull("0" + text_of("/proc/sys/net/core/rmem_max")) < 4194304) {
    fmt::print(stderr, "lcm-logger needs a larger socket buffer; run: sudo sysctl -w net.core.rmem_max=4194304\n");
    return 1;
  }
  // The time column is reel's CPU time at the lowest rate.
  for (const auto& [name, bytes, rate_hz] : {std::tuple("small", 329, 2000), std::tuple("large", 921'600, 50)}) {
    benchmark::RegisterBenchmark(name, beside_logger, url, bytes, rate_hz)
        ->ArgName("seconds")
        ->Arg(2)
        ->Arg(10)
        ->Iterations(1)
        ->UseManualTime()
        ->Unit(benchmark::kSecond);
  }
  return run_benchmarks(argc, argv);
}
