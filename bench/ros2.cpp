// What recording over DDS costs. Each iteration sends the same paced profile three times: over DDS to the recorder,
// over DDS to a subscriber that only counts, and through shared memory to the recorder. `cpu_ratio` is the first one's
// CPU over the sum of the others'. It counts only if all three get every message.
//
//   reel_bench_ros2 --benchmark_filter=seconds:30/percent:100 --benchmark_repetitions=3

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <dds/dds.h>
#include <fmt/format.h>
#include <poll.h>

#include "bench/experiment.hpp"
#include "bench/workspace.hpp"
#include "comparison.hpp"
#include "os/units.hpp"
#include "record/run_recorder.hpp"
#include "reel/error.hpp"
#include "transport/ros2/dds/participant.hpp"
#include "transport/ros2/names.hpp"

namespace reel::bench {
namespace {

using transport::dds::checked;

/// The type that the bare subscriber gives every topic. So Cyclone assembles each message with its own code, and
/// decodes no more of it than the first word.
using FirstWord = std::uint32_t;
constexpr std::array<std::uint32_t, 3> first_word_ops{static_cast<std::uint32_t>(DDS_OP_ADR) | DDS_OP_TYPE_4BY, 0,
                                                      DDS_OP_RTS};

/// Runs on Cyclone's receiving thread, so that no other has to wake.
void count_messages(dds_entity_t reader, void* count) {
  FirstWord word = 0;
  void* sample = &word;
  dds_sample_info_t info;
  while (dds_take(reader, &sample, &info, 1, 1) > 0) {
    if (info.valid_data) ++*static_cast<std::atomic<std::uint64_t>*>(count);
  }
}

/// Sends Ready, and how many messages it took once it is asked to stop.
void subscribe_barely(const Parent& parent) {
  cli::keep_freed_memory();  // Page faults that the recorder is spared would flatter it.
  std::atomic<std::uint64_t> count = 0;
  {
    // Only for the recorder's configuration of the network, with its socket buffers.
    const transport::dds::Participant participant([](const std::string& /*warning*/) {});
    const transport::dds::QosPointer qos = transport::dds::make_qos();
    dds_qset_reliability(qos.get(), DDS_RELIABILITY_RELIABLE, 0);
    dds_qset_history(qos.get(), DDS_HISTORY_KEEP_ALL, 0);
    const std::unique_ptr<dds_listener_t, void (*)(dds_listener_t*)> listener(dds_create_listener(&count),
                                                                              dds_delete_listener);
    dds_lset_data_available(listener.get(), count_messages);
    for (const ProfileStream& stream : profile) {
      const std::string name = fmt::format("rt/{}", stream.name);
      const std::string type = transport::ros2::wire_type(ros2_type(stream.sensor).name()).value_or("");
      const dds_topic_descriptor_t descriptor{.m_size = sizeof(FirstWord),
                                              .m_align = alignof(FirstWord),
                                              .m_typename = type.c_str(),
                                              .m_nops = 2,
                                              .m_ops = first_word_ops.data(),
                                              .m_meta = ""};
      const dds_entity_t topic =
          checked(dds_create_topic(participant.get(), &descriptor, name.c_str(), nullptr, nullptr), "make a topic");
      checked(dds_create_reader(participant.get(), topic, qos.get(), listener.get()), "make a reader");
    }
    parent.send(Ready{});
    pollfd stop{.fd = parent.stop_descriptor(), .events = POLLIN};
    ::poll(&stop, 1, -1);
  }
  parent.send(count.load());
}

Usage measure_bare_subscriber(const Experiment& experiment) {
  Child subscriber("bare subscriber", subscribe_barely);
  subscriber.receive<Ready>();
  Child source("source", [&](const Parent& parent) {
    parent.send_all(Manifest(publish_profile(experiment.scale, experiment.duration, experiment.route, [] {})));
  });
  const std::vector<Published> manifest = source.receive_all<Published>();
  source.join();
  subscriber.ask_to_stop();
  const auto taken = subscriber.receive<std::uint64_t>();
  if (taken != manifest.size()) {
    throw Error(Errc::messages_lost, fmt::format("the bare subscriber took {} of {}", taken, manifest.size()));
  }
  if (!punctuality(manifest).valid) throw Error(Errc::messages_lost, "the bare subscriber's source fell behind");
  return subscriber.join();
}

Result measure_recorder(Experiment experiment) {
  const TemporaryFolder folder(folder_on_disk());
  experiment.file = folder.path() / "profile.db";
  Result result = run(experiment);
  const std::vector<std::string> complaints = result.complaints();
  if (!complaints.empty())
    throw Error(Errc::messages_lost, fmt::format("{}: {}", experiment.from(), complaints.front()));
  return result;
}

void over_dds(benchmark::State& state) {
  attempt(state, [&] {
    static const Route route = isolate_dds();
    const Experiment on_shm{.scale = static_cast<double>(state.range(1)) / 100,
                            .duration = std::chrono::seconds(state.range(0))};
    Experiment on_dds = on_shm;
    on_dds.route = route;
    const Result dds = measure_recorder(on_dds);
    const double bare_cpu_s = measure_bare_subscriber(on_dds).cpu_s;
    const double shm_cpu_s = measure_recorder(on_shm).recorder_usage.cpu_s;
    state.counters["published"] = static_cast<double>(dds.published);
    state.counters["stored"] = static_cast<double>(dds.file.stored);
    state.counters["dds_cpu_s"] = dds.recorder_usage.cpu_s;
    state.counters["dds_rss_mib"] = static_cast<double>(dds.recorder_usage.peak_rss_bytes) / os::mib;
    state.counters["bare_cpu_s"] = bare_cpu_s;
    state.counters["shm_cpu_s"] = shm_cpu_s;
    state.counters["cpu_ratio"] = dds.recorder_usage.cpu_s / (bare_cpu_s + shm_cpu_s);
  });
}

// The figures are the counters. The time columns are those of the whole comparison.
BENCHMARK(over_dds)
    ->ArgNames({"seconds", "percent"})
    ->Args({3, 10})
    ->Args({30, 100})
    ->Iterations(1)
    ->Unit(benchmark::kSecond);

}  // namespace
}  // namespace reel::bench

int main(int argc, char** argv) { return reel::bench::run_benchmarks(argc, argv); }
