#pragma once

#include "msg/schema/encoding.hpp"

namespace reel::msg {

inline constexpr std::string_view tf_type = "tf2_msgs.TFMessage";
inline constexpr std::string_view image_type = "sensor_msgs.Image";

[[nodiscard]] const Encoding& lcm_encoding() noexcept;

/// The structs that `file` declares, with their fields' types named but not yet looked up.
/// Throws Error(invalid_argument or limit_exceeded), naming the line.
[[nodiscard]] std::vector<Type> parse_structs(const SchemaText& file);

}  // namespace reel::msg
