#pragma once

#include <string>
#include <vector>

#include "transport/ros2/entry.hpp"
#include "transport/ros2/environment.hpp"
#include "transport/zenoh/entry.hpp"

namespace reel::transport {

inline constexpr Entry rmw_zenoh_entry{
    .id = Transport::ros2_zenoh,
    .name = "ros2-zenoh",
    .open_source = make_rmw_zenoh_source,
    .open_sink = make_rmw_zenoh_sink,
    .has_queue = true,
    .is_ros2 = true,
    .has_settings = has_zenoh_settings,
    .places =
        [](const RecorderOptions& options) {
          std::vector<std::string> places = zenoh_places(options);
          places.insert(places.begin(), "domain " + std::to_string(ros2::domain_id()));
          return places;
        },
    .medium = [] { return "on ROS 2's rmw_zenoh, in domain " + std::to_string(ros2::domain_id()); },
    .check =
        [] {
          return "the nodes run on rmw_zenoh, not DDS, with ROS_DOMAIN_ID " + std::to_string(ros2::domain_id()) +
                 ", and their router, rmw_zenohd, is on this computer or else {connect} names it, in the mode client";
        },
    .absence = zenoh_absence};

}  // namespace reel::transport
