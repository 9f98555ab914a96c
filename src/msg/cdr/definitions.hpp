#pragma once

#include <span>
#include <string>

#include "msg/schema/schema.hpp"

namespace reel::msg {

/// ROS 2's standard interfaces as of Jazzy, with those that dimos's types translate to. Lives as long as the process.
[[nodiscard]] const Schemas& ros2_types();
/// The same, but with Humble's and then with Foxy's versions of the types that have changed since.
[[nodiscard]] std::span<const Schemas> earlier_ros2_types();

/// The `ros2msg` text of a ROS 2 type, as bags have it: its own lines, and those of all that it refers to.
[[nodiscard]] std::string ros2_definition(const Type& type);

}  // namespace reel::msg
