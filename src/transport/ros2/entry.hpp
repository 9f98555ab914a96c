#pragma once

#include "transport/table.hpp"

namespace reel::transport {

/// What DDS asks for each socket. Linux grants no more than net.core.rmem_max.
inline constexpr std::size_t dds_receive_buffer_bytes = std::size_t{16} << 20;

/// A participant in ROS 2's DDS domain, which subscribes to each wanted topic as its publishers appear. Up to
/// `options.queue_bytes` of messages wait for poll(). Throws Error, also in a build without Cyclone DDS.
[[nodiscard]] std::unique_ptr<Source> make_dds_source(const RecorderOptions& options, const shm::Interest& wanted);
/// Throws Error, also in a build without Cyclone DDS.
[[nodiscard]] std::unique_ptr<Sink> make_dds_sink(const SinkOptions& options);

/// For people: which domain DDS joins, and Entry::check for it. They throw Error for a variable that makes no sense.
[[nodiscard]] std::string describe_dds_domain();
[[nodiscard]] std::string dds_check();

inline constexpr Entry ros2_entry{
    .id = Transport::ros2,
    .name = "ros2",
    .open_source = make_dds_source,
    .open_sink = make_dds_sink,
    .has_queue = true,
    .is_ros2 = true,
    .places = [](const RecorderOptions& /*options*/) { return std::vector{describe_dds_domain()}; },
    .medium = [] { return "on DDS, in " + describe_dds_domain(); },
    .check = dds_check,
    .absence = dds_absence};

/// A source and a sink among rmw_zenoh's nodes. Both throw Error, also in a build without Zenoh.
[[nodiscard]] std::unique_ptr<Source> make_rmw_zenoh_source(const RecorderOptions& options,
                                                            const shm::Interest& wanted);
[[nodiscard]] std::unique_ptr<Sink> make_rmw_zenoh_sink(const SinkOptions& options);

}  // namespace reel::transport
