#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "bench/profile.hpp"
#include "bench/workspace.hpp"
#include "os/clock.hpp"
#include "reel/publisher.hpp"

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
/// room, just as a sensor would not. It calls `on_ready` once every topic has a subscriber, or at once on LCM, which
/// cannot tell. Returns the manifest, which a stop signal cuts short. Throws Error.
[[nodiscard]] std::vector<Published> publish_profile(double scale, os::Duration duration, const Route& route,
                                                     const std::function<void()>& on_ready);

}  // namespace reel::bench
