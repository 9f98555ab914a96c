#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "transport/ros2/qos.hpp"

namespace reel::transport::dds {

/// Names an endpoint in the whole network, for its whole life. In the wire's byte order.
using Guid = std::array<std::uint8_t, 16>;

/// What discovery says of a writer or a reader. The names are the wire's.
struct Endpoint {
  Guid guid{};
  std::string topic;
  std::string type;
  std::string type_hash;  ///< From Iron on.
  ros2::Qos qos;
  bool keyed = false;
  std::string obstacle;  ///< Completes "its publisher ...", if no ROS 2 subscriber could match it.
};

/// The reader that a class of writers needs. The names are the wire's.
struct Subscription {
  std::string topic;
  std::string type;
  bool keyed = false;
  bool reliable = false;
  bool transient_local = false;

  auto operator<=>(const Subscription&) const = default;
};

}  // namespace reel::transport::dds
