#pragma once

#include "msg/message_type.hpp"

namespace reel::msg {

/// Whether such messages are a driver's measurements, which flow as long as it runs.
[[nodiscard]] inline bool is_measurement(const MessageType& type) {
  return type.has_picture() || type.is_odometry() || type.is_tf() || type.name().starts_with("sensor_msgs");
}

}  // namespace reel::msg
