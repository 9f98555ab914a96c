// How fast a recording of the production profile is cut and exported, beside a copy of it; and how well a play keeps
// its time, beside a loop that only sleeps. The sides of a comparison take turns.
//
//   reel_bench_replay

#include <map>
#include <optional>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <unistd.h>

#include "bench/experiment.hpp"
#include "bench/workspace.hpp"
#include "comparison.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "reel/export.hpp"
#include "reel/play.hpp"
#include "reel/recording.hpp"
#include "reel/subscriber.hpp"

namespace reel::bench {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

constexpr int turns = 3;

fs::path record_profile(const fs::path& folder, os::Duration duration) {
  const Result result = run({.file = folder / "profile.db", .duration = duration, .storage = Storage::exclusive});
  if (!result.complaints().empty()) throw Error(Errc::damaged, result.complaints().front());
  return result.experiment.file;
}

/// With `cached` the input is in the page cache, and otherwise none of it is.
void exports(benchmark::State& state) {
  attempt(state, [&] {
    const TemporaryFolder folder(folder_on_disk());
    require_free_space(folder.path(), 4 * os::gib);
    const fs::path input = record_profile(folder.path(), 30s);
    const auto seconds_of = [&](const std::string& name) {
      throw_if_stopped();
      const fs::path output = folder.path() / name;
      ::posix_fadvise(os::Fd::open(input, O_RDONLY).get(), 0, 0, POSIX_FADV_DONTNEED);
      if (state.range(0) != 0) std::ignore = Recording(input).verify();
      ::sync();
      const os::Time start = os::Clock::now();
      name == "copy" ? copy_and_sync(input, output) : void(convert(input, output));
      const double seconds = os::to_seconds(os::Clock::now() - start);
      fs::remove(output);
      return seconds;
    };
    std::map<std::string, std::vector<double>> seconds;
    for (int turn = 0; turn < turns; ++turn) {
      for (const char* name : {"copy", "cut.db", "export.mcap"}) seconds[name].push_back(seconds_of(name));
    }
    const double copy_s = median(seconds["copy"]);
    state.counters["copy_mib_s"] = static_cast<double>(fs::file_size(input)) / os::mib / copy_s;
    state.counters["cut_of_copy"] = copy_s / median(seconds["cut.db"]);
    state.counters["mcap_of_copy"] = copy_s / median(seconds["export.mcap"]);
  });
}

/// How far each of `times` is from its place in `plan`, in microseconds, once the two are laid over each other.
void add_errors(const std::vector<double>& plan, const std::vector<os::Time>& times, std::vector<double>& errors) {
  std::vector<double> late;
  late.reserve(plan.size());
  for (std::size_t i = 0; i < plan.size(); ++i) late.push_back(os::to_seconds(times.at(i) - times.front()) - plan[i]);
  const double usual = median(late);
  for (const double one : late) errors.push_back(std::abs(one - usual) * 1e6);
}

std::vector<os::Time> publish_times(const fs::path& file, std::size_t count) {
  const PrivateDomain domain;
  Child listener("the subscriber", [&](const Parent& parent) {
    domain.enter();
    Subscriber subscriber({"*"}, {.delivery = Delivery::queued, .queue_bytes = 32 * os::mib});
    parent.send(Ready{});
    std::vector<os::Time> times;
    while (times.size() < count) times.push_back(subscriber.receive(60s).value().publish_time());
    parent.send_all(std::span<const os::Time>(times));
  });
  listener.receive<Ready>();
  Child player("the player", [&](const Parent& parent) {
    domain.enter();
    parent.send(play(file).published);
  });
  player.receive<std::uint64_t>();
  return listener.receive_all<os::Time>();
}

std::vector<os::Time> wake_times(const std::vector<double>& plan) {
  std::vector<os::Time> times;
  times.reserve(plan.size());
  for (const os::Time start = os::Clock::now(); const double due : plan) {
    std::this_thread::sleep_until(start + std::chrono::duration<double>(due));
    times.push_back(os::Clock::now());
  }
  return times;
}

void jitter(benchmark::State& state) {
  attempt(state, [&] {
    const TemporaryFolder folder(folder_on_disk());
    const fs::path file = record_profile(folder.path(), 5s);
    std::vector<double> plan;
    std::optional<double> first;
    std::optional<std::uint64_t> arrival;
    Recording(file).read([&](const Row& row) {
      if (std::exchange(arrival, row.arrival) == row.arrival) return true;  // A tf message's rows are played as one.
      if (!first) first = row.reception_ts;
      plan.push_back(row.reception_ts - *first);
      return true;
    });
    std::map<std::string, std::vector<double>> errors;
    for (int turn = 0; turn < turns; ++turn) {
      add_errors(plan, wake_times(plan), errors["sleep"]);
      add_errors(plan, publish_times(file, plan.size()), errors["play"]);
    }
    for (auto& [name, values] : errors) {
      std::ranges::sort(values);
      state.counters[name + "_p50_us"] = median(values);
      state.counters[name + "_p99_us"] = values[values.size() * 99 / 100];
      state.counters[name + "_max_us"] = values.back();
    }
    state.counters["p99_ratio"] = state.counters["play_p99_us"] / state.counters["sleep_p99_us"];
  });
}

BENCHMARK(exports)->ArgName("cached")->Arg(0)->Arg(1)->Iterations(1)->Unit(benchmark::kSecond);
BENCHMARK(jitter)->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace reel::bench

int main(int argc, char** argv) { return reel::bench::run_benchmarks(argc, argv); }
