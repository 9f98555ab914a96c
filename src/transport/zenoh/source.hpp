#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "reel/recorder_options.hpp"
#include "shm/interest.hpp"
#include "transport/source.hpp"

namespace reel::transport {

/// A Zenoh session, subscribed to the topics that `wanted` matches. Up to `queue_bytes` of messages wait for poll().
/// close() listens on until a `pause` passes without a message; by default that sleeps for 0.1 s.
/// Throws Error, also in a build without Zenoh.
[[nodiscard]] std::unique_ptr<Source> make_zenoh_source(const ZenohOptions& options, shm::Interest wanted,
                                                        std::size_t queue_bytes,
                                                        const std::function<void()>& pause = {});

}  // namespace reel::transport
