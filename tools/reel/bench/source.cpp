#include "bench/source.hpp"

#include <algorithm>
#include <optional>

#include <fmt/format.h>
#include <xxhash.h>

#include "cli/stop_signal.hpp"
#include "reel/error.hpp"
#include "transport/lcm/sender.hpp"

namespace reel::bench {

using namespace std::chrono_literals;

std::uint64_t payload_hash(ByteView payload) { return XXH3_64bits(payload.data(), payload.size()); }

Publisher make_publisher(const Generator& generator, const Sample& sample) {
  return Publisher('/' + stream_name(sample), {.type = std::string(profile[index_of(sample.sensor)].type),
                                               .message_bytes_max = generator.size(sample.sensor)});
}

std::uint64_t publish_sample(Publisher& publisher, const Generator& generator, const Sample& sample) {
  Loan loan = publisher.loan(generator.size(sample.sensor));
  generator.fill(sample, loan.data());
  const std::uint64_t hash = payload_hash(loan.data());
  loan.commit();
  return hash;
}

Punctuality punctuality(Manifest manifest) {
  if (manifest.empty()) return {};
  std::vector<os::Duration> lateness;
  lateness.reserve(manifest.size());
  for (const Published& message : manifest) lateness.push_back(message.lateness);
  std::ranges::sort(lateness);
  const os::Duration p99 = lateness[(lateness.size() * 99 + 99) / 100 - 1];
  return {.lateness_p99 = p99, .lateness_max = lateness.back(), .valid = p99 <= 100ms && lateness.back() <= 500ms};
}

std::vector<Published> publish_profile(double scale, os::Duration duration, std::string_view lcm_url,
                                       const std::function<void()>& on_ready) {
  const Generator generator;
  const std::vector<Sample> samples = schedule(scale, duration);
  std::vector<Publisher> publishers;
  std::optional<transport::lcm::Sender> sender;
  Bytes buffer;
  if (!lcm_url.empty()) sender.emplace(lcm_url);
  for (const ProfileStream& stream : profile) {
    if (sender) {
      buffer.resize(std::max(buffer.size(), generator.size(stream.sensor)));
    } else if (!publishers.emplace_back(make_publisher(generator, {stream.sensor})).wait_for_subscribers(1, 60s)) {
      throw Error(Errc::not_found, fmt::format("nothing subscribed to /{}; see the recorder's log above", stream.name));
    }
  }
  const auto publish = [&](const Sample& sample) {
    if (!sender) return publish_sample(publishers[index_of(sample.sensor)], generator, sample);
    const ProfileStream& stream = profile[index_of(sample.sensor)];
    const std::span payload = std::span(buffer).first(generator.size(sample.sensor));
    generator.fill(sample, payload);
    sender->send(fmt::format("/{}#{}", stream.name, stream.type), payload);
    return payload_hash(payload);
  };
  on_ready();

  std::vector<Published> manifest;
  manifest.reserve(samples.size());
  const auto epoch = std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now().time_since_epoch());
  const os::Time start = os::Clock::now();
  for (Sample sample : samples) {
    const os::Time due = start + sample.stamp;
    if (!cli::sleep_until(due)) break;
    sample.stamp += epoch;
    const std::size_t size = generator.size(sample.sensor);
    const std::uint64_t hash = publish(sample);
    manifest.push_back({.sample = sample, .size = size, .hash = hash, .lateness = os::Clock::now() - due});
  }
  return manifest;
}

}  // namespace reel::bench
