#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "msg/lcm/encoding.hpp"

namespace reel::msg {
namespace {

/// The types with a class of dimos's own under dimos.msgs. Header, PoseArray, BoundingBox2DArray and
/// BoundingBox3DArray have one too, but it cannot decode them.
constexpr auto own_classes = std::to_array<std::string_view>({
    "foxglove_msgs.CompressedVideo",
    "geometry_msgs.Point",
    "geometry_msgs.PointStamped",
    "geometry_msgs.Pose",
    "geometry_msgs.PoseStamped",
    "geometry_msgs.PoseWithCovariance",
    "geometry_msgs.PoseWithCovarianceStamped",
    "geometry_msgs.Quaternion",
    "geometry_msgs.Twist",
    "geometry_msgs.TwistStamped",
    "geometry_msgs.TwistWithCovariance",
    "geometry_msgs.TwistWithCovarianceStamped",
    "geometry_msgs.Vector3",
    "geometry_msgs.Wrench",
    "geometry_msgs.WrenchStamped",
    "nav_msgs.OccupancyGrid",
    "nav_msgs.Odometry",
    "nav_msgs.Path",
    "sensor_msgs.CameraInfo",
    "sensor_msgs.CompressedImage",
    "sensor_msgs.Image",
    "sensor_msgs.Imu",
    "sensor_msgs.ImuInfo",
    "sensor_msgs.JointCommand",
    "sensor_msgs.JointState",
    "sensor_msgs.Joy",
    "sensor_msgs.MotorCommandArray",
    "sensor_msgs.PointCloud2",
    "sensor_msgs.RobotState",
    "std_msgs.Bool",
    "std_msgs.Float32",
    "std_msgs.Int32",
    "std_msgs.Int8",
    "std_msgs.String",
    "std_msgs.UInt32",
    "tf2_msgs.TFMessage",
    "trajectory_msgs.JointTrajectory",
    "trajectory_msgs.TrajectoryPoint",
    "trajectory_msgs.TrajectoryStatus",
    "vision_msgs.Detection2D",
    "vision_msgs.Detection2DArray",
    "vision_msgs.Detection3D",
    "vision_msgs.Detection3DArray",
    "visualization_msgs.EntityMarkers",
});

}  // namespace

std::string dimos_class(std::string_view type) {
  if (type == "nav_msgs.LineSegments3D") return "dimos.msgs.nav_msgs.LineSegments3D.LineSegments3D";
  if (type == "sensor_msgs.VideoStats") return "dimos.teleop.utils.video_stats.VideoStats";
  const std::string_view name = type.substr(type.rfind('.') + 1);
  if (std::ranges::count(own_classes, type) != 0) return fmt::format("dimos.msgs.{}.{}", type, name);
  if (Schemas::builtin().find(type) != nullptr) return fmt::format("dimos_lcm.{}.{}", type, name);
  return "";
}

}  // namespace reel::msg
