// Whether a recording gets slower as it grows: a minute's commits, and the report that `reel info` prints, in a new
// file and in one of many gigabytes. The two take turns, a second of the profile at a time.
//
//   reel_bench_growth --benchmark_filter=gb:20

#include <fcntl.h>

#include "bench/child.hpp"
#include "bench/profile.hpp"
#include "bench/workspace.hpp"
#include "comparison.hpp"
#include "os/file/fd.hpp"
#include "os/units.hpp"
#include "reel/codec.hpp"
#include "reel/error.hpp"
#include "reel/recording.hpp"
#include "store/format/checksum.hpp"
#include "store/write/writer.hpp"

namespace reel::bench {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

/// A second of the profile, encoded.
struct Second {
  Second() : samples(schedule(1, 1s)) {
    const Generator generator;
    for (const ProfileStream& stream : profile) {
      streams.push_back({std::string(stream.name), "/" + std::string(stream.name), std::string(stream.type),
                         std::string(stream.codec)});
    }
    for (const Sample& sample : samples) {
      payloads.push_back(make_codec(profile[index_of(sample.sensor)].codec)->encode(generator.make(sample), {}));
      bytes += payloads.back().size();
    }
  }

  std::vector<Sample> samples;
  std::vector<store::Stream> streams;
  std::vector<Bytes> payloads;
  std::uint64_t bytes = 0;
};

/// Adds that second to a file again and again, with a pose for each row as a moving robot has.
class Filler {
 public:
  Filler(const fs::path& file, Storage storage, const Second& second)
      : second_(second), writer_(file, {.on_existing = OnExisting::append, .storage = storage}) {}

  /// Returns the seconds that it took, with the checkpoints that fell due and a sync.
  double add_second(std::size_t commits) {
    throw_if_stopped();
    std::vector<store::NewRow> rows;
    for (std::size_t i = 0; i < second_.samples.size(); ++i) {
      const std::uint64_t arrival = writer_.first_arrival() + added_++;
      const double elapsed = static_cast<double>(arrival) / static_cast<double>(second_.samples.size());
      const double ts = 1.8e9 + elapsed;
      rows.push_back({.stream = &second_.streams[index_of(second_.samples[i].sensor)],
                      .arrival = arrival,
                      .ts = ts,
                      .reception_ts = ts,
                      .payload = second_.payloads[i],
                      .checksum = store::checksum(ts, second_.payloads[i]),
                      .pose = Pose{.x = elapsed, .y = elapsed / 2}});
    }
    const os::Time start = os::Clock::now();
    for (std::size_t i = 0; i < commits; ++i) {
      const std::size_t first = rows.size() * i / commits;
      require(writer_.commit({.rows = std::span(rows).subspan(first, rows.size() * (i + 1) / commits - first)}));
      writer_.maintain();
    }
    writer_.sync();
    return os::to_seconds(os::Clock::now() - start);
  }

  void close() { require(writer_.close({}, "")); }

 private:
  static void require(store::Commit result) {
    if (result == store::Commit::locked) throw Error(Errc::in_use, "another program has locked the benchmark's file");
  }

  const Second& second_;
  store::Writer writer_;
  std::uint64_t added_ = 0;
};

/// With nothing of the file in the page cache.
double report_ms(const fs::path& file) {
  ::posix_fadvise(os::Fd::open(file, O_RDONLY).get(), 0, 0, POSIX_FADV_DONTNEED);
  const os::Time start = os::Clock::now();
  const Report report = Recording(file).report();
  if (report.streams.size() != profile.size()) throw Error(Errc::damaged, "the report lacks a stream");
  return os::to_seconds(os::Clock::now() - start) * 1e3;
}

void compare(benchmark::State& state, const char* name, double small, double large) {
  state.counters[std::string(name) + "_small"] = small;
  state.counters[std::string(name) + "_large"] = large;
  state.counters[std::string(name) + "_ratio"] = large / small;
}

void large_beside_small(benchmark::State& state) {
  attempt(state, [&] {
    constexpr std::uint64_t minute = 60;
    constexpr std::size_t commits_per_second = 20;
    const Second second;
    const std::uint64_t seconds = std::max(minute, state.range(0) * 1'000'000'000 / second.bytes);
    const TemporaryFolder folder(folder_on_disk());
    require_free_space(folder.path(), (seconds + minute) * second.bytes * 11 / 10);
    const fs::path small_file = folder.path() / "small.db";
    const fs::path large_file = folder.path() / "large.db";

    Filler bulk(large_file, Storage::exclusive, second);  // The quickest way there.
    for (std::uint64_t i = minute; i < seconds; ++i) bulk.add_second(1);
    bulk.close();

    Filler small(small_file, Storage::shared, second);
    Filler large(large_file, Storage::shared, second);
    double small_s = 0;
    double large_s = 0;
    for (std::uint64_t i = 0; i < minute; ++i) {
      small_s += small.add_second(commits_per_second);
      large_s += large.add_second(commits_per_second);
    }
    small.close();
    large.close();
    compare(state, "commit_ms", small_s * 1e3 / (minute * commits_per_second),
            large_s * 1e3 / (minute * commits_per_second));
    state.counters["large_gb"] = static_cast<double>(fs::file_size(large_file)) / 1e9;

    fs::remove(small_file);
    Filler tiny(small_file, Storage::shared, second);
    tiny.add_second(commits_per_second);
    tiny.close();
    std::vector<double> small_ms;
    std::vector<double> large_ms;
    for (int turn = 0; turn < 21; ++turn) {
      small_ms.push_back(report_ms(small_file));
      large_ms.push_back(report_ms(large_file));
    }
    compare(state, "info_ms", median(small_ms), median(large_ms));
  });
}

BENCHMARK(large_beside_small)->ArgName("gb")->Arg(4)->Arg(20)->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace reel::bench

int main(int argc, char** argv) { return reel::bench::run_benchmarks(argc, argv); }
