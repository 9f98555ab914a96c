#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "msg/message_type.hpp"

namespace reel::msg {

/// Whether such messages are a driver's measurements, which flow as long as it runs.
[[nodiscard]] inline bool is_measurement(const MessageType& type) {
  return type.has_picture() || type.is_odometry() || type.is_tf() || type.name().starts_with("sensor_msgs");
}

/// ROS 2's nodes and its recorder use these only when something happens, and most of all as they start.
[[nodiscard]] inline bool is_ros_housekeeping(std::string_view topic) {
  constexpr std::array<std::string_view, 6> endings{"/rosout",         "/parameter_events", "/transition_event",
                                                    "/_service_event", "/_action/status",   "/_action/feedback"};
  return topic.starts_with("/events/") || std::ranges::any_of(endings, [&](auto end) { return topic.ends_with(end); });
}

}  // namespace reel::msg
