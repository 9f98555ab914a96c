#include "msg/sensors/stamp.hpp"

#include "msg/lcm/dimos.hpp"
#include "msg/lcm/value.hpp"
#include "msg/tf/tf_message.hpp"

namespace reel::msg {
namespace {

/// ROS 1, ROS 2 and Foxglove name the same fields differently.
Value either(const Value& parent, std::string_view name, std::string_view other_name) {
  const Value field = parent[name];
  return field ? field : parent[other_name];
}

std::optional<double> to_seconds(const Value& time) {
  const auto sec = time["sec"].integer();
  const auto nsec = either(time, "nsec", "nanosec").integer();
  if (!sec || !nsec) return std::nullopt;
  const double seconds = static_cast<double>(*sec) + static_cast<double>(*nsec) / 1e9;
  if (seconds == 0) return std::nullopt;
  return seconds;
}

}  // namespace

Stamp read_stamp(const Type& type, ByteView payload) noexcept {
  Value holder = Value::of(type, payload);
  if (type.name == tf_type) holder = holder["transforms"].pop_front();
  if (const Value header = holder["header"]) holder = header;

  Stamp stamp{.ts = to_seconds(either(holder, "stamp", "timestamp"))};
  if (!dimos_ignores_frame(type.name)) stamp.frame_id = holder["frame_id"].string().value_or("");
  return stamp;
}

}  // namespace reel::msg
