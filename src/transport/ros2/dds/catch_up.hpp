#pragma once

#include <dds/dds.h>

#include "transport/ros2/dds/raw_type.hpp"

namespace reel::transport::dds {

/// Has a reliable `reader` of `topic` ask each writer that it discovers from now on for all that the writer owes it.
///
/// A new writer may learn of the reader, and send, before the reader learns of the writer. Unless that writer is
/// Cyclone's, a volatile reader then skips those messages, which nothing counts: all of them, for a node that sends one
/// burst and exits. No public call changes that.
void catch_up_with_new_writers(const RawTopic& topic, dds_entity_t reader);

}  // namespace reel::transport::dds
