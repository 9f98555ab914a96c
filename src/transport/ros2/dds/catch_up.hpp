#pragma once

#include <dds/dds.h>

#include "transport/ros2/dds/endpoint.hpp"
#include "transport/ros2/dds/raw_type.hpp"

struct ddsi_domaingv;

namespace reel::transport::dds {

/// Has a reliable `reader` of `topic` ask each writer that it discovers from now on for all that the writer owes it.
///
/// A new writer may learn of the reader, and send, before the reader learns of the writer. Unless that writer is
/// Cyclone's, a volatile reader then skips those messages, which nothing counts: all of them, for a node that sends one
/// burst and exits. No public call changes that.
void catch_up_with_new_writers(const RawTopic& topic, dds_entity_t reader);

/// The domain in which this thread has just made a reader.
[[nodiscard]] const ddsi_domaingv* last_domain() noexcept;

/// True if a reliable reader of ours has yet to catch up with `writer`, which is then asked for all that it holds.
///
/// Fast DDS ignores every request for what a reader has once acknowledged, until that reader acknowledges sequence
/// number 0. Its own readers begin so with each writer. Cyclone's never do, and no public call makes them.
[[nodiscard]] bool ask_to_resend(const ddsi_domaingv& domain, const Guid& writer) noexcept;

}  // namespace reel::transport::dds
