#pragma once

#include <functional>

#include "transport/table.hpp"

namespace reel::transport {

/// A Zenoh session, subscribed to the topics that `wanted` matches. Up to `queue_bytes` of messages wait for poll().
/// close() listens on until a `pause` passes without a message; by default that sleeps for 0.1 s.
/// Throws Error, also in a build without Zenoh.
[[nodiscard]] std::unique_ptr<Source> make_zenoh_source(const ZenohOptions& options, shm::Interest wanted,
                                                        std::size_t queue_bytes,
                                                        const std::function<void()>& pause = {});
/// Throws Error, also in a build without Zenoh.
[[nodiscard]] std::unique_ptr<Sink> make_zenoh_sink(const ZenohOptions& options);

[[nodiscard]] inline bool has_zenoh_settings(const RecorderOptions& options) {
  const ZenohOptions& zenoh = options.zenoh;
  return !zenoh.mode.empty() || !zenoh.connect.empty() || !zenoh.listen.empty() || !zenoh.config.empty() ||
         zenoh.multicast || zenoh.gossip || !zenoh.interface.empty() || zenoh.connect_timeout ||
         !zenoh.scout_addr.empty();
}

[[nodiscard]] inline std::vector<std::string> zenoh_places(const RecorderOptions& options) {
  std::vector<std::string> places = options.zenoh.connect;
  places.insert(places.end(), options.zenoh.listen.begin(), options.zenoh.listen.end());
  places.push_back(options.zenoh.config);
  return places;
}

inline constexpr Entry zenoh_entry{
    .id = Transport::zenoh,
    .name = "zenoh",
    .open_source =
        [](const RecorderOptions& options, const shm::Interest& wanted) {
          return make_zenoh_source(options.zenoh, wanted, options.queue_bytes);
        },
    .open_sink = [](const SinkOptions& options) { return make_zenoh_sink(options.zenoh); },
    .has_queue = true,
    .has_settings = has_zenoh_settings,
    .places = zenoh_places,
    .medium = [] { return std::string("on Zenoh"); },
    .check = [] { return std::string("{connect} names a Zenoh peer or router, if they are on another computer"); },
    .absence = zenoh_absence};

}  // namespace reel::transport
