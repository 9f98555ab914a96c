// What the codec `delta` and `record --compact` make of real sensors' frames, beside zstd at level 1. The folder has
// one message in each file, named NAME.Image.lcm or NAME.PointCloud2.lcm.
//
//   reel_bench_sensors FOLDER --benchmark_filter='frame|seconds:30'

#include <deque>
#include <iostream>
#include <map>

#include <sched.h>
#include <zstd.h>

#include "bench/disk.hpp"
#include "bench/workspace.hpp"
#include "comparison.hpp"
#include "formats/mcap/writer.hpp"
#include "os/units.hpp"
#include "record/run_recorder.hpp"
#include "sensors/trial.hpp"
#include "subscribe.hpp"

namespace reel::bench {
namespace {

/// The sides take turns, so that a machine whose speed drifts treats them alike.
void one_frame(benchmark::State& state, const Frame& frame) {
  attempt(state, [&] {
    const std::shared_ptr<const Codec> delta = make_codec("delta+lcm");
    const std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
    const Bytes& message = frame.message;
    Bytes room(ZSTD_compressBound(message.size()));
    std::size_t zstd_bytes = 0;
    Bytes row;
    Bytes decoded;
    const auto seconds = [](const auto& work) {
      const os::Time start = os::Clock::now();
      work();
      return os::to_seconds(os::Clock::now() - start);
    };
    std::vector<double> zstd_s;
    std::vector<double> encode_s;
    std::vector<double> decode_s;
    for (int turn = 0; turn < 101; ++turn) {
      zstd_s.push_back(seconds([&] {
        zstd_bytes = ZSTD_compressCCtx(context.get(), room.data(), room.size(), message.data(), message.size(), 1);
      }));
      encode_s.push_back(seconds([&] { row = delta->encode(message, {}); }));
      decode_s.push_back(seconds([&] { decoded = delta->decode(row); }));
    }
    if (decoded != message) throw Error(Errc::codec_failed, "delta did not give the message back");
    const auto size = static_cast<double>(message.size());
    state.counters["ratio"] = size / static_cast<double>(row.size());
    state.counters["zstd_ratio"] = size / static_cast<double>(zstd_bytes);
    state.counters["zstd_mib_s"] = size / os::mib / median(zstd_s);
    state.counters["encode_of_zstd"] = median(zstd_s) / median(encode_s);
    state.counters["decode_of_zstd"] = median(zstd_s) / median(decode_s);
  });
}

void record_to_mcap(const Experiment& experiment, const Parent& parent) {
  os::OutputFile file(experiment.file, experiment.file);
  formats::McapWriter writer(file, "", "");
  std::map<std::string, std::uint16_t, std::less<>> channels;
  for (const ProfileStream& stream : profile) {
    const std::string topic = '/' + std::string(stream.name);
    channels[topic] = writer.add_channel(0, topic, "lcm", {});
  }
  subscribe_to_all(parent, [&](const Message& message) {
    const auto now_ns = static_cast<std::int64_t>(os::wall_now() * 1e9);
    writer.add_message(channels.find(message.topic())->second, {.reception_ns = now_ns, .publish_ns = now_ns},
                       [&](Bytes& out) { out.insert(out.end(), message.data().begin(), message.data().end()); });
  });
  writer.finish({});
  sync_file(experiment.file);
  parent.send(RecorderFigures{});
}

RecorderMain reel_record(bool compact) {
  return [compact](const Experiment& experiment, const Parent& parent) {
    RecorderOptions options = recorder_options(experiment);
    options.compact = compact;
    options.duration = experiment.duration + std::chrono::minutes(3);
    std::ignore = cli::run_recorder(
        std::move(options), {.stop_descriptor = parent.stop_descriptor(), .on_ready = [&] { parent.send(Ready{}); }});
    parent.send(RecorderFigures{});
  };
}

void sensor_profile(benchmark::State& state, const std::vector<Frame>& frames) {
  attempt(state, [&] {
    const SensorGenerator generator(frames);
    const std::chrono::seconds duration(state.range(0));
    require_free_space(folder_on_disk(), state.range(0) * 100 * os::mib);
    const auto measure = [&](const char* file, Storage storage, const RecorderMain& recorder) {
      const TemporaryFolder folder(folder_on_disk());
      return record_sensors(
          generator, {.file = folder.path() / file, .duration = duration, .storage = storage, .default_codecs = true},
          recorder);
    };
    const Cost mcap = measure("sensors.mcap", {}, record_to_mcap);
    state.counters["offered_mib"] = mcap.message_bytes / os::mib;
    state.counters["mcap_mib"] = mcap.file_bytes / os::mib;
    state.counters["mcap_cpu_s"] = mcap.cpu_s;
    for (const bool compact : {true, false}) {
      for (const Storage storage : {Storage::exclusive, Storage::shared}) {
        const Cost cost = measure("sensors.db", storage, reel_record(compact));
        const std::string name = (compact ? "compact_" : "") + std::string(to_string(storage));
        state.counters[name + "_bytes"] = cost.file_bytes / mcap.file_bytes;
        state.counters[name + "_cpu"] = cost.cpu_s / mcap.cpu_s;
      }
    }
  });
}

/// The recorder gets one core, which it shares with processes that only spin.
void starved_core(benchmark::State& state, const std::vector<Frame>& frames) {
  attempt(state, [&] {
    const SensorGenerator generator(frames);
    const std::chrono::seconds duration(20);
    require_free_space(folder_on_disk(), duration.count() * 100 * os::mib);
    const auto keep_to_one_core = [core = ::sched_getcpu()] {
      cpu_set_t cores{};
      CPU_SET(core, &cores);
      if (::sched_setaffinity(0, sizeof cores, &cores) != 0) throw os::system_error("cannot keep to one core");
    };
    std::deque<Child> rivals;
    while (std::ssize(rivals) < state.range(0)) {
      rivals.emplace_back("rival", [&](const Parent& /*parent*/) {
        for (keep_to_one_core();;) benchmark::ClobberMemory();
      });
    }
    const auto keeps_all = [&](bool compact, const std::string& name) {
      const TemporaryFolder folder(folder_on_disk());
      const Experiment experiment{.file = folder.path() / "sensors.db", .duration = duration, .default_codecs = true};
      state.counters[name + "_whole"] = 0;
      try {
        const Cost cost = record_sensors(generator, experiment, [&](const Experiment& given, const Parent& parent) {
          keep_to_one_core();
          reel_record(compact)(given, parent);
        });
        state.counters[name + "_whole"] = 1;
        state.counters[name + "_ratio"] = cost.message_bytes / cost.file_bytes;
        return true;
      } catch (const Error& error) {
        if (error.code() != Errc::messages_lost) throw;
        return false;
      }
    };
    const bool default_does = keeps_all(false, "default");
    if (!keeps_all(true, "compact") && default_does)
      throw Error(Errc::messages_lost, "--compact lost messages that the default keeps");
  });
}

}  // namespace
}  // namespace reel::bench

int main(int argc, char** argv) try {
  using namespace reel::bench;
  if (argc < 2 || argv[1][0] == '-') throw std::invalid_argument("name a folder of frames first");
  const std::vector<Frame> frames = read_frames(argv[1]);
  // The figures are the counters. The time columns are those of the whole comparison.
  for (const Frame& frame : frames)
    benchmark::RegisterBenchmark(("frame/" + frame.name).c_str(), one_frame, frame)->Iterations(1);
  benchmark::RegisterBenchmark("sensor_profile", sensor_profile, frames)
      ->ArgName("seconds")
      ->Arg(8)
      ->Arg(30)
      ->Iterations(1)
      ->Unit(benchmark::kSecond);
  benchmark::RegisterBenchmark("starved_core", starved_core, frames)
      ->ArgName("rivals")
      ->Arg(7)
      ->Arg(10)
      ->Arg(13)
      ->Iterations(1)
      ->Unit(benchmark::kSecond);
  return run_benchmarks(argc - 1, argv + 1);
} catch (const std::exception& error) {
  std::cerr << "reel_bench_sensors: " << error.what() << '\n';
  return 2;
}
