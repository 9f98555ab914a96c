#pragma once

#include <functional>

#include <dds/dds.h>

#include "transport/ros2/dds/endpoint.hpp"

namespace reel::transport::dds {

/// Its functions run under Cyclone's locks, so they must not call Cyclone.
struct Watcher {
  /// Also when its QoS changes. A writer's messages are delivered only after this has returned.
  std::function<void(const Endpoint&)> came;
  /// Messages that it had sent may still follow.
  std::function<void(const Guid&)> went;
  /// For want of memory, one of the above was missed. It must not throw.
  std::function<void()> missed;
};

/// Tell `watcher`, which must outlive `participant`, of the other participants' endpoints, present and future. They
/// throw Error.
void watch_writers(dds_entity_t participant, Watcher& watcher);
void watch_readers(dds_entity_t participant, Watcher& watcher);

}  // namespace reel::transport::dds
