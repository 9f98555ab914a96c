// How ROS 2 names its topics and types on the wire.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "shm/interest.hpp"

namespace reel::transport::ros2 {

/// `p::msg::dds_::T_` for `p/msg/T`. Nothing if that is not a ROS 2 type's name.
[[nodiscard]] std::optional<std::string> wire_type(std::string_view type);
/// The other way round. A name of any other shape stays as it is.
[[nodiscard]] std::string type_from_wire(std::string_view wire);

/// Throws UnfitTopic, with advice, unless ROS 2 accepts both names. The topic has its leading slash.
void check_names(shm::TopicName name);

/// Whether `wanted` takes a topic. A hidden one, of which a part begins with `_`, needs a pattern that names that part.
[[nodiscard]] bool is_wanted(const shm::Interest& wanted, shm::TopicName name);

}  // namespace reel::transport::ros2
