#pragma once

#include <functional>
#include <string>

#include <dds/dds.h>

#include "transport/ros2/dds/endpoint.hpp"
#include "transport/ros2/dds/raw_type.hpp"

namespace reel::transport::dds {

/// Runs on the thread that received the sample, under Cyclone's locks. It must not throw, wait or call Cyclone.
using Deliver = std::function<void(const Guid& writer, Received)>;

/// Makes a reader that lasts as long as `participant`. It keeps no history, so it never fills up and never makes a
/// writer wait. Throws Error.
void subscribe(dds_entity_t participant, const Subscription& what, const std::string& type_hash, Deliver deliver);

}  // namespace reel::transport::dds
