#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "bench/profile.hpp"
#include "os/clock.hpp"
#include "reel/publisher.hpp"
#include "transport/lcm/sender.hpp"

namespace reel::bench {

/// A message that was published. A manifest is all of them, in the order they were.
struct Published {
  Sample sample;
  std::uint64_t size = 0;
  std::uint64_t hash = 0;    ///< payload_hash() of its bytes.
  os::Duration lateness{0};  ///< From when it was due until it was published.
  /// False if a recorder may rightly know nothing of it, as when its publisher was killed just then.
  bool owed = true;
};
using Manifest = std::span<const Published>;

[[nodiscard]] std::uint64_t payload_hash(ByteView payload);

/// A shared-memory publisher for the stream of `sample`.
[[nodiscard]] Publisher make_publisher(const Generator& generator, const Sample& sample);
/// Makes the message in place, and returns its payload_hash().
std::uint64_t publish_sample(Publisher& publisher, const Generator& generator, const Sample& sample);

/// How well a source kept its schedule. One that did not has offered less than the load it claims.
struct Punctuality {
  os::Duration lateness_p99{0};
  os::Duration lateness_max{0};
  bool valid = false;  ///< 99% were at most 100 ms late, and none more than 500 ms.
};
[[nodiscard]] Punctuality punctuality(Manifest manifest);

/// Publishes the profile from one thread, so that all its messages have one order. It never waits for a subscriber's
/// room, just as a sensor would not. Throws Error.
class Source {
 public:
  /// Sends on LCM if given a URL. Otherwise it uses shared memory, and returns once every topic has a subscriber.
  Source(double scale, os::Duration duration, std::string_view lcm_url = {});

  /// Returns the manifest, which a stop signal cuts short.
  [[nodiscard]] std::vector<Published> run();

 private:
  /// Returns the payload's hash.
  std::uint64_t publish(const Sample& sample);

  Generator generator_;
  std::vector<Sample> schedule_;
  std::vector<Publisher> publishers_;
  std::optional<transport::lcm::Sender> sender_;
  Bytes message_;
};

}  // namespace reel::bench
