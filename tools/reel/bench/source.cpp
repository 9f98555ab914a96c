#include "bench/source.hpp"

#include <algorithm>
#include <memory>
#include <string>

#include <fmt/format.h>
#include <xxhash.h>

#include "cli/console.hpp"
#include "cli/stop_signal.hpp"
#include "reel/error.hpp"
#include "transport/lcm/sender.hpp"
#include "transport/ros2/qos.hpp"
#include "transport/table.hpp"

namespace reel::bench {

using namespace std::chrono_literals;

namespace {

constexpr os::Duration subscriber_timeout = 60s;

[[noreturn]] void fail_unheard(const ProfileStream& stream) {
  throw Error(Errc::not_found, fmt::format("nothing subscribed to /{}; see the recorder's log above", stream.name));
}

/// The profile's topics on one transport.
class Outlet {
 public:
  virtual ~Outlet() = default;

  [[nodiscard]] virtual Published send(const Sample& sample) = 0;
  /// Returns once the recorder may be stopped.
  virtual void finish() {}
};

class ShmOutlet final : public Outlet {
 public:
  ShmOutlet() {
    for (const ProfileStream& stream : profile) {
      Publisher& publisher = publishers_.emplace_back(make_publisher(generator_, {stream.sensor}));
      if (!publisher.wait_for_subscribers(1, subscriber_timeout)) fail_unheard(stream);
    }
  }

  Published send(const Sample& sample) override {
    return {.sample = sample,
            .size = generator_.size(sample.sensor),
            .hash = publish_sample(publishers_[index_of(sample.sensor)], generator_, sample)};
  }

 private:
  Generator generator_;
  std::vector<Publisher> publishers_;
};

class LcmOutlet final : public Outlet {
 public:
  explicit LcmOutlet(std::string_view url) : sender_(url) {
    for (const ProfileStream& stream : profile)
      buffer_.resize(std::max(buffer_.size(), generator_.size(stream.sensor)));
  }

  Published send(const Sample& sample) override {
    const ProfileStream& stream = profile[index_of(sample.sensor)];
    const std::span payload = std::span(buffer_).first(generator_.size(sample.sensor));
    generator_.fill(sample, payload);
    sender_.send(fmt::format("/{}#{}", stream.name, stream.type), payload);
    return {.sample = sample, .size = payload.size(), .hash = payload_hash(payload)};
  }

 private:
  Generator generator_;
  transport::lcm::Sender sender_;
  Bytes buffer_;
};

/// Reliable writers that keep their last second, so that they can send a lost datagram again and never wait.
class Ros2Outlet final : public Outlet {
 public:
  Ros2Outlet(const transport::Entry& entry, double scale)
      : transport_(entry.id), sink_(entry.open_sink({defaults_.lcm, defaults_.zenoh, defaults_.ros2})) {
    for (const ProfileStream& stream : profile) {
      const msg::Ros2Type& type = ros2_type(stream.sensor);
      transport::ros2::Qos qos;
      qos.depth = std::max(qos.depth, static_cast<std::uint32_t>(message_count(stream.sensor, scale, 1s)));
      msg::Description description = type.description();
      description.qos = transport::ros2::to_yaml({&qos, 1});
      const std::string topic = fmt::format("/{}", stream.name);
      ports_.push_back(sink_->open({topic, type.name()}, generator_.size(stream.sensor), description));
    }
    const os::Time deadline = os::Clock::now() + subscriber_timeout;
    for (const ProfileStream& stream : profile) {
      while (ports_[index_of(stream.sensor)]->subscribers() == 0) {
        if (os::Clock::now() > deadline || !cli::sleep_until(os::Clock::now() + 10ms)) fail_unheard(stream);
      }
    }
    warn(sink_->settle({}));
  }

  Published send(const Sample& sample) override {
    const Bytes payload = as_sent(generator_.make(sample), sample.sensor, transport_);
    ports_[index_of(sample.sensor)]->send(payload);
    return {.sample = sample, .size = payload.size(), .hash = payload_hash(payload)};
  }

  void finish() override { warn(sink_->finish()); }

 private:
  static void warn(const std::string& warning) {
    if (warning.empty()) return;
    cli::log(LogLevel::warning, "source: " + warning);
    cli::flush_log();
  }

  Generator generator_;
  RecorderOptions defaults_;
  Transport transport_;
  std::unique_ptr<transport::Sink> sink_;
  std::vector<std::unique_ptr<transport::Port>> ports_;
};

std::unique_ptr<Outlet> open_outlet(const Route& route, double scale) {
  const transport::Entry& entry = transport::entry_of(route.transport);
  if (entry.is_ros2) return std::make_unique<Ros2Outlet>(entry, scale);
  if (!route.lcm_url.empty()) return std::make_unique<LcmOutlet>(route.lcm_url);
  return std::make_unique<ShmOutlet>();
}

}  // namespace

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

std::vector<Published> publish_profile(double scale, os::Duration duration, const Route& route,
                                       const std::function<void()>& on_ready) {
  const std::vector<Sample> samples = schedule(scale, duration);
  const std::unique_ptr<Outlet> outlet = open_outlet(route, scale);
  on_ready();

  std::vector<Published> manifest;
  manifest.reserve(samples.size());
  const auto epoch = std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now().time_since_epoch());
  const os::Time start = os::Clock::now();
  for (Sample sample : samples) {
    const os::Time due = start + sample.stamp;
    if (!cli::sleep_until(due)) break;
    sample.stamp += epoch;
    Published& message = manifest.emplace_back(outlet->send(sample));
    message.lateness = os::Clock::now() - due;
  }
  outlet->finish();
  return manifest;
}

}  // namespace reel::bench
