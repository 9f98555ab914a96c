// A ROS 2 publisher's quality of service, between the wire and a stream's description.
#pragma once

#include <cstdint>
#include <string_view>

#include "formats/rosbag2/qos.hpp"
#include "reel/recorder_options.hpp"

namespace reel::transport::ros2 {

using formats::Qos;
using formats::to_yaml;

/// The deepest history that to_offer() asks for.
inline constexpr std::uint32_t depth_max = 100'000;

/// What one publisher offers in place of all those in `yaml`, so that each of their subscribers matches it. Its depth
/// holds what they held together. An empty text gives the default.
[[nodiscard]] Qos to_offer(std::string_view yaml);

/// The first override that matches `topic`, or null.
[[nodiscard]] const QosOverride* override_for(const Ros2Options& options, std::string_view topic);

/// `qos`, with what the first override that matches `topic` sets.
[[nodiscard]] Qos overridden(Qos qos, const Ros2Options& options, std::string_view topic);

}  // namespace reel::transport::ros2
