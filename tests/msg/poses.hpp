#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "msg/samples.hpp"
#include "msg/tf/tf_tree.hpp"

namespace reel::test {

/// Empty for no pose.
inline std::vector<double> numbers(const std::optional<Pose>& pose) {
  if (!pose) return {};
  return {pose->x, pose->y, pose->z, pose->qx, pose->qy, pose->qz, pose->qw};
}

inline msg::WireWriter& put(msg::WireWriter& out, const Pose& pose) {
  for (const double number : numbers(pose)) out.f64(number);
  return out;
}

inline msg::WireWriter& put_header(msg::WireWriter& out, double ts, std::string_view frame, int seq = 0) {
  return out.header(seq, static_cast<std::int32_t>(ts), static_cast<std::int32_t>(std::fmod(ts, 1) * 1e9), frame);
}

inline Bytes tf_message(const std::vector<msg::Transform>& transforms, int seq = 0) {
  auto out = start(builtin(msg::tf_type));
  out.i32(static_cast<std::int32_t>(transforms.size()));
  for (const auto& [parent, child, ts, pose] : transforms) put(put_header(out, ts, parent, seq).string(child), pose);
  return out.take();
}

inline Bytes pose_stamped(double ts, std::string_view frame, const Pose& pose = {}) {
  auto out = start(builtin("geometry_msgs.PoseStamped"));
  return put(put_header(out, ts, frame), pose).take();
}

/// A stamped message that holds no pose.
inline Bytes point_stamped(double ts, std::string_view frame) {
  auto out = start(builtin("geometry_msgs.PointStamped"));
  return put_header(out, ts, frame).f64(1).f64(2).f64(3).take();
}

}  // namespace reel::test
