#include "sensors/trial.hpp"

#include <map>

#include "bench/workspace.hpp"
#include "cli/stop_signal.hpp"
#include "reel/error.hpp"
#include "reel/recording.hpp"

namespace reel::bench {
namespace {

std::vector<Published> publish(const SensorGenerator& generator, os::Duration duration) {
  std::vector<Publisher> publishers;
  for (const ProfileStream& stream : profile) {
    const PublisherOptions options{.type = std::string(stream.type),
                                   .message_bytes_max = generator.size_max(stream.sensor)};
    if (!publishers.emplace_back('/' + std::string(stream.name), options)
             .wait_for_subscribers(1, std::chrono::minutes(1)))
      throw Error(Errc::not_found, "the recorder did not subscribe");
  }
  std::vector<Published> manifest;
  const auto epoch = std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now().time_since_epoch());
  const os::Time start = os::Clock::now();
  for (Sample sample : schedule(1, duration)) {
    if (!cli::sleep_until(start + sample.stamp)) break;
    sample.stamp += epoch;
    const Bytes message = generator.make(sample);
    publishers[index_of(sample.sensor)].publish(message);
    manifest.push_back({.sample = sample, .size = message.size(), .hash = payload_hash(message)});
  }
  return manifest;
}

/// Without tf, which reel stores as a row for each transform.
bool holds_all(Manifest manifest, const std::filesystem::path& file) {
  std::map<std::string, std::vector<std::uint64_t>> sent;
  std::map<std::string, std::vector<std::uint64_t>> stored;
  for (const Published& message : manifest) sent['/' + stream_name(message.sample)].push_back(message.hash);
  Recording(file).read(
      [&](const Row& row) {
        stored[std::string(row.topic)].push_back(payload_hash(row.message));
        return true;
      },
      {.decode = true});
  sent.erase("/tf");
  return stored.erase("/tf") == 1 && stored == sent;
}

}  // namespace

Cost record_sensors(const SensorGenerator& generator, const Experiment& experiment, const RecorderMain& recorder_main) {
  const PrivateDomain domain;
  Child recorder("recorder", [&](const Parent& parent) {
    domain.enter();
    recorder_main(experiment, parent);
  });
  recorder.receive<Ready>();
  Child source("source", [&](const Parent& parent) {
    domain.enter();
    parent.send_all(Manifest(publish(generator, experiment.duration)));
  });
  const std::vector<Published> manifest = source.receive_all<Published>();
  recorder.ask_to_stop();
  recorder.receive<RecorderFigures>();
  Cost cost{recorder.join().cpu_s, static_cast<double>(std::filesystem::file_size(experiment.file))};
  for (const Published& message : manifest) cost.message_bytes += static_cast<double>(message.size);
  // Apart, because reading starts threads, and this process will fork again.
  Child reader("reader", [&](const Parent& parent) { parent.send(Ready{holds_all(manifest, experiment.file)}); });
  if (!reader.receive<Ready>().ready)
    throw Error(Errc::messages_lost, experiment.file.filename().string() + " does not hold exactly what was published");
  return cost;
}

}  // namespace reel::bench
