// A CDR message of each of several standard types: its values, why it does not fit, and its rewriting as an image.

#include <algorithm>
#include <array>

#include "msg/cdr/definitions.hpp"
#include "support/cdr.hpp"
#include "walk.hpp"

namespace reel::fuzz {
namespace {

constexpr std::array type_names{"nav_msgs/msg/Odometry",       "rcl_interfaces/msg/ParameterEvent",
                                "sensor_msgs/msg/CameraInfo",  "sensor_msgs/msg/Image",
                                "sensor_msgs/msg/Imu",         "sensor_msgs/msg/JointState",
                                "sensor_msgs/msg/PointCloud2", "shape_msgs/msg/SolidPrimitive",
                                "std_msgs/msg/Empty",          "tf2_msgs/msg/TFMessage"};

void rewrite_image(ByteView message) {
  static const msg::MessageType type("sensor_msgs/msg/Image");
  const std::optional<msg::Image> image = type.picture(message);
  if (!image) return;
  const Bytes written = type.write_image(*image);
  const std::optional<msg::Image> again = type.picture(written);
  require(again && again->width == image->width && again->height == image->height && again->step == image->step &&
              again->encoding == image->encoding && std::ranges::equal(again->data, image->data),
          "an image is written as it was read");
  require(type.stamp(written).ts == type.stamp(message).ts, "an image keeps its stamp");
}

}  // namespace

std::vector<Bytes> seeds() {
  test::CdrWriter joints;
  joints.header(1, "").u32(10).u32(1).string("j").u32(1).f64(1).u32(0).u32(0);
  Bytes version_2 = joints.take();
  version_2[1] = std::byte{7};
  return {test::cdr_imu(1, "imu"), test::cdr_tf({{1, "map", "odom"}, {2, "odom", "base_link"}}),
          test::cdr_image(1, "camera", 2, 1, "rgb8", 6, bytes("abcdef")), version_2};
}

}  // namespace reel::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace reel::fuzz;
  for (const char* name : type_names) read_cdr_message(*reel::msg::ros2_types().find(name), view(data, size));
  rewrite_image(view(data, size));
  return 0;
}
