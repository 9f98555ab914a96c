#include "msg/sensors/context.hpp"

#include "msg/lcm/value.hpp"
#include "msg/sensors/stamp.hpp"
#include "msg/tf/tf_message.hpp"
#include "msg/tf/tf_tree.hpp"

namespace reel::msg {

bool is_context_type(std::string_view type) noexcept {
  return type == tf_type || type == "sensor_msgs.CameraInfo" || type == "foxglove_msgs.CameraCalibration";
}

std::string context_key(std::string_view type, ByteView message) {
  const Type& schema = *Schemas::builtin().find(type);
  const std::string_view frame = read_stamp(schema, message).frame_id;
  const std::string_view child =
      Value::of(schema, message)["transforms"].pop_front()["child_frame_id"].string().value_or("");
  return context_key_of(frame, child);
}

std::string context_key_of(std::string_view frame, std::string_view child) {
  std::string key(frame.substr(0, TfTree::frame_bytes_max));
  return key.append(1, '\0').append(child.substr(0, TfTree::frame_bytes_max));
}

}  // namespace reel::msg
