// A message of the built-in type that its fingerprint names: its stamp, its values, and its split as tf.

#include <algorithm>

#include "msg/lcm/encoding.hpp"
#include "msg/lcm/wire.hpp"
#include "walk.hpp"

namespace reel::fuzz {
namespace {

constexpr std::array type_names{"foxglove_msgs.CompressedVideo",
                                "geometry_msgs.PoseStamped",
                                "nav_msgs.OccupancyGrid",
                                "nav_msgs.Odometry",
                                "nav_msgs.Path",
                                "sensor_msgs.CameraInfo",
                                "sensor_msgs.Image",
                                "sensor_msgs.Imu",
                                "sensor_msgs.JointState",
                                "sensor_msgs.Joy",
                                "sensor_msgs.PointCloud2",
                                "std_msgs.Header",
                                "std_msgs.String",
                                "tf2_msgs.TFMessage",
                                "vision_msgs.Detection3DArray"};

const msg::Type& builtin(std::string_view name) { return *msg::Schemas::builtin().find(name); }

void split(ByteView message) {
  const msg::MessageType type(msg::tf_type);
  const std::vector<Bytes> parts = type.split_tf(message);
  if (parts.empty()) return;
  require(parts.size() == msg::Value::of(builtin(msg::tf_type), message)["transforms"].size(), "no transform is lost");
  for (const Bytes& part : parts)
    require(type.split_tf(part) == std::vector<Bytes>(1, part), "a part splits into itself");
}

}  // namespace

std::vector<Bytes> seeds() {
  msg::WireWriter tf;
  tf.u64(builtin(msg::tf_type).fingerprint).i32(2);
  for (const char* child : {"odom", "base_link"}) tf.header(7, 100, 5, "world").string(child).raw(Bytes(56));
  msg::WireWriter path;
  path.u64(builtin("nav_msgs.Path").fingerprint).i32(1).header(7, 100, 5, "map").header(8, 101, 6, "").raw(Bytes(56));
  std::vector<Bytes> all{tf.take(), path.take()};
  for (const char* name : type_names)
    all.push_back(msg::WireWriter().u64(builtin(name).fingerprint).raw(Bytes(40)).take());
  return all;
}

}  // namespace reel::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace reel::fuzz;
  for (const char* name : type_names) read_message(builtin(name), view(data, size));
  split(view(data, size));
  return 0;
}
