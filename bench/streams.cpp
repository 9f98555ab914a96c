// What it costs to have 1,000 streams instead of 50, for the same 10,000 small messages a second, each with a pose.
//
//   reel_bench_streams

#include <deque>
#include <thread>

#include <fmt/format.h>

#include "bench/disk.hpp"
#include "bench/profile.hpp"
#include "bench/workspace.hpp"
#include "comparison.hpp"
#include "record/session.hpp"
#include "reel/export.hpp"
#include "reel/recording.hpp"

namespace reel::bench {
namespace {

using namespace std::chrono_literals;

constexpr os::Duration beat = 10ms;
constexpr std::uint32_t messages_per_beat = 100;
constexpr std::uint32_t beats = 1500;

/// Gives the worst lag from an append to the device, once every stream is in the file.
double record_streams(const std::filesystem::path& file, Storage storage, std::uint32_t streams) {
  const RecorderOptions options{.output = file, .from = {}, .duration = 1min, .storage = storage};
  record::Session session(options, record::Wiring::of(options));
  session.start();
  const Generator generator;
  const auto append = [&](const std::string& name, Sensor sensor, std::uint32_t index) {
    const auto now = std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now().time_since_epoch());
    const std::string channel = fmt::format("/{}#{}", name, profile[index_of(sensor)].type);
    if (session.try_append(channel, generator.make({sensor, index, now})) != Admission::accepted)
      throw Error(Errc::messages_lost, "the recorder has fallen too far behind");
  };
  const auto progress = [&] { return session.handover().queue.progress(); };
  append("tf", Sensor::tf, 0);
  for (std::uint32_t i = 0; i < streams; ++i) append(fmt::format("s{}", i), Sensor::imu, 0);
  while (progress().durable < progress().accepted) std::this_thread::sleep_for(beat);

  std::deque<std::pair<std::uint64_t, os::Time>> waiting;  // The end of each beat's arrival numbers, and its start.
  os::Duration lag_max{0};
  const os::Time start = os::Clock::now();
  for (std::uint32_t i = 0; i < beats || !waiting.empty(); ++i) {
    std::this_thread::sleep_until(start + i * beat);
    const os::Time now = os::Clock::now();
    for (; !waiting.empty() && waiting.front().first <= progress().durable; waiting.pop_front())
      lag_max = std::max(lag_max, now - waiting.front().second);
    if (i >= beats) continue;
    append("tf", Sensor::tf, i / 5);
    for (std::uint32_t k = 0; k < messages_per_beat; ++k)
      append(fmt::format("s{}", (i * messages_per_beat + k) % streams), Sensor::imu, i);
    waiting.emplace_back(progress().accepted, now);
  }
  session.join();
  if (const std::optional<Error> shortfall = session.shortfall()) throw Error(*shortfall);
  return os::to_seconds(lag_max);
}

double seconds_of(const std::function<void()>& work) {
  const os::Time start = os::Clock::now();
  work();
  return os::to_seconds(os::Clock::now() - start);
}

void many_streams(benchmark::State& state) {
  attempt(state, [&] {
    for (const std::uint32_t streams : {50, 1000}) {
      const TemporaryFolder folder(folder_on_disk());
      const auto counter = [&](std::string_view name) -> auto& {
        return state.counters[fmt::format("{}_{}", name, streams)];
      };
      const std::filesystem::path file = folder.path() / "run.db";
      const std::filesystem::path copy = folder.path() / "cut.db";
      counter("lag_s_exclusive") = record_streams(folder.path() / "exclusive.db", Storage::exclusive, streams);
      counter("lag_s_shared") = record_streams(file, Storage::shared, streams);
      counter("by_time_s") =
          seconds_of([&] { Recording(file).read([](const Row& /*row*/) { return true; }, {.order = Order::time}); });
      const DeviceMeter meter(folder.path());
      counter("cut_s") = seconds_of([&] { std::ignore = cut(file, copy); });
      if (const std::optional<std::uint64_t> written = meter.written())
        counter("cut_wear") = static_cast<double>(*written) / static_cast<double>(std::filesystem::file_size(copy));
    }
  });
}

// The figures are the counters. The time columns are those of the whole comparison.
BENCHMARK(many_streams)->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace reel::bench

int main(int argc, char** argv) { return reel::bench::run_benchmarks(argc, argv); }
