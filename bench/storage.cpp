// How fast messages get from shared memory into a closed, synced file, beside the raw disk and a plain SQLite loop. The
// sides of a comparison take turns, so that a disk whose speed drifts treats them alike.
//
//   reel_bench_storage --benchmark_filter=large_payloads

#include <map>

#include <fmt/format.h>

#include "bench/disk.hpp"
#include "bench/experiment.hpp"
#include "bench/workspace.hpp"
#include "comparison.hpp"
#include "os/copy.hpp"
#include "os/units.hpp"
#include "reel/recording.hpp"
#include "store/format/checksum.hpp"
#include "store/format/schema.hpp"
#include "store/format/tags.hpp"
#include "ways.hpp"

namespace reel::bench {
namespace {

using namespace std::chrono_literals;

constexpr int turns = 3;

struct Flood {
  double seconds = 0;
  double cpu_s = 0;
  std::uint64_t payload_bytes = 0;
  std::optional<std::uint64_t> device_bytes;
};

Sample nth(Sensor sensor, std::uint32_t index) { return {sensor, index, 1'800'000'000s + index * 2500us}; }

/// Small messages are made beforehand, so that this process leaves the cores to the recorder.
void publish_flat_out(Sensor sensor, std::uint32_t count, const Parent& parent) {
  const Generator generator;
  const std::size_t size = generator.size(sensor);
  Bytes made(size < os::kib ? size * count : 0);
  const auto made_at = [&](std::uint32_t index) { return std::span(made).subspan(index * size, size); };
  for (std::uint32_t index = 0; index < made.size() / size; ++index) generator.fill(nth(sensor, index), made_at(index));
  Publisher publisher = make_publisher(generator, nth(sensor, 0));
  if (!publisher.wait_for_subscribers(1, 60s)) throw Error(Errc::not_found, "the recorder did not subscribe");
  parent.send(os::Clock::now());
  for (std::uint32_t index = 0; index < count; ++index) {
    if (!publisher.wait_for_room(60s)) throw Error(Errc::timeout, "the recorder has stopped taking messages");
    Loan loan = publisher.loan(size);
    if (made.empty()) generator.fill(nth(sensor, index), loan.data());
    if (!made.empty()) os::copy(made_at(index), loan.data().data());
    loan.commit();
  }
  parent.send(Ready{});
}

/// From the first publish until the file is closed. The recorder has its default settings.
Flood flood(const Way& way, Sensor sensor, std::uint32_t count) {
  const TemporaryFolder folder(folder_on_disk());
  const Experiment experiment{.file = folder.path() / "flood.db", .storage = way.storage, .default_codecs = true};
  const PrivateDomain domain;
  const DeviceMeter meter(folder.path());
  Child recorder("recorder", [&](const Parent& parent) {
    domain.enter();
    way.recorder()(experiment, parent);
  });
  recorder.receive<Ready>();
  Child source("source", [&](const Parent& parent) {
    domain.enter();
    publish_flat_out(sensor, count, parent);
  });
  const auto start = source.receive<os::Time>();
  source.receive<Ready>();
  recorder.ask_to_stop();
  recorder.receive<RecorderFigures>();
  const double seconds = os::to_seconds(os::Clock::now() - start);
  const Flood flood{.seconds = seconds, .cpu_s = recorder.join().cpu_s, .device_bytes = meter.written()};
  const Report report = Recording(experiment.file).report();
  if (report.state != State::closed || report.streams.size() != 1 || report.streams[0].count != count) {
    throw Error(Errc::messages_lost, fmt::format("{}: the file lacks messages; {}", way.name, report.error));
  }
  return {flood.seconds, flood.cpu_s, report.streams[0].bytes, flood.device_bytes};
}

using Samples = std::map<std::string, std::vector<double>>;

void report_medians(benchmark::State& state, const Samples& samples) {
  for (const auto& [name, values] : samples) state.counters[name] = median(values);
}

/// Depth frames, whose pixels are noise.
void large_payloads(benchmark::State& state) {
  attempt(state, [&] {
    const std::uint64_t bytes = state.range(0) * os::mib;
    const auto count = static_cast<std::uint32_t>(bytes / Generator().size(Sensor::depth));
    require_free_space(folder_on_disk(), bytes * 5 / 4);
    Samples samples;
    for (int turn = 0; turn < turns; ++turn) {
      const double raw = raw_write_speed(folder_on_disk(), bytes);
      samples["raw_mib_s"].push_back(raw / os::mib);
      for (const Way& way : ways()) {
        const Flood run = flood(way, Sensor::depth, count);
        const auto payload = static_cast<double>(run.payload_bytes);
        samples[way.name + "_of_raw"].push_back(payload / run.seconds / raw);
        samples[way.name + "_cpu_s_per_gib"].push_back(run.cpu_s / payload * 1024 * os::mib);
        if (run.device_bytes) samples[way.name + "_wear"].push_back(static_cast<double>(*run.device_bytes) / payload);
      }
    }
    report_medians(state, samples);
  });
}

/// Rows a second into reel's own tables: one thread, two prepared statements, a WAL with large transactions, and
/// messages that are already at hand.
double plain_loop(std::uint32_t count) {
  constexpr std::uint32_t rows_per_commit = 10'000;
  const TemporaryFolder folder(folder_on_disk());
  const sqlite::Database database(std::filesystem::absolute(folder.path() / "plain.db"),
                                  {.access = sqlite::Access::create});
  database.execute(
      "PRAGMA page_size = 8192; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF; "
      "PRAGMA cache_size = -8192");
  store::create_schema(database);
  const store::Stream stream{.name = "imu"};
  store::create_stream_tables(database, std::array{&stream});
  sqlite::Statement insert_row(database, "INSERT INTO imu (ts, tags, reel_arrival, reel_checksum) VALUES (?, ?, ?, ?)");
  sqlite::Statement insert_blob(database, "INSERT INTO imu_blob (id, data) VALUES (last_insert_rowid(), ?)");
  const Bytes payload = Generator().make(nth(Sensor::imu, 0));

  const os::Time start = os::Clock::now();
  database.execute("BEGIN");
  for (std::uint32_t index = 0; index < count; ++index) {
    const double ts = os::to_seconds(nth(Sensor::imu, index).stamp);
    insert_row.run(ts, store::TagsText(os::wall_now()).view(), std::uint64_t{index}, store::checksum(ts, payload));
    insert_blob.run(ByteView(payload));
    if (index % rows_per_commit == rows_per_commit - 1) database.execute("COMMIT; BEGIN");
  }
  database.execute("COMMIT; PRAGMA wal_checkpoint(TRUNCATE)");
  return count / os::to_seconds(os::Clock::now() - start);
}

/// IMU messages of 329 bytes.
void small_messages(benchmark::State& state) {
  attempt(state, [&] {
    const auto count = static_cast<std::uint32_t>(state.range(0));
    require_free_space(folder_on_disk(), std::uint64_t{count} * os::kib);
    Samples samples;
    for (int turn = 0; turn < turns; ++turn) {
      const double plain = plain_loop(count);
      samples["plain_per_s"].push_back(plain);
      for (const Way& way : ways()) {
        samples[way.name + "_of_plain"].push_back(count / flood(way, Sensor::imu, count).seconds / plain);
      }
    }
    report_medians(state, samples);
  });
}

// The figures are the counters. The time columns are those of the whole comparison.
BENCHMARK(large_payloads)->ArgName("mib")->Arg(1024)->Arg(4096)->Iterations(1)->Unit(benchmark::kSecond);
BENCHMARK(small_messages)->ArgName("count")->Arg(1'000'000)->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace reel::bench

int main(int argc, char** argv) { return reel::bench::run_benchmarks(argc, argv); }
