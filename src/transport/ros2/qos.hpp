// A ROS 2 publisher's quality of service, between the wire and a stream's description.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "reel/recorder_options.hpp"

namespace reel::transport::ros2 {

/// By default, ROS 2's own default. An unset duration is infinite.
struct Qos {
  bool reliable = true;
  bool transient_local = false;
  bool keep_all = false;
  std::uint32_t depth = 10;  ///< 0 if discovery does not tell.
  std::optional<std::chrono::nanoseconds> deadline;
  std::optional<std::chrono::nanoseconds> lifespan;
  bool manual_liveliness = false;
  std::optional<std::chrono::nanoseconds> lease;

  bool operator==(const Qos&) const = default;
};

/// For msg::Description::qos: rosbag2's list of profiles, in numbers, which every release reads.
[[nodiscard]] std::string to_yaml(std::span<const Qos> offered);

/// What one publisher offers in place of all those in `yaml`, so that each of their subscribers matches it. Its depth
/// holds what they held together. An empty text gives the default.
[[nodiscard]] Qos to_offer(std::string_view yaml);

/// `qos`, with what the first override that matches `topic` sets.
[[nodiscard]] Qos overridden(Qos qos, const Ros2Options& options, std::string_view topic);

}  // namespace reel::transport::ros2
