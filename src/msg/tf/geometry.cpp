#include "msg/tf/geometry.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace reel::msg {
namespace {

struct Quaternion {
  double x, y, z, w;
};

Quaternion operator*(const Quaternion& a, const Quaternion& b) {
  return {a.w * b.x + a.x * b.w + a.y * b.z - a.z * b.y, a.w * b.y - a.x * b.z + a.y * b.w + a.z * b.x,
          a.w * b.z + a.x * b.y - a.y * b.x + a.z * b.w, a.w * b.w - a.x * b.x - a.y * b.y - a.z * b.z};
}

Quaternion rotation_of(const Pose& pose) { return {pose.qx, pose.qy, pose.qz, pose.qw}; }
Quaternion conjugate(const Quaternion& q) { return {-q.x, -q.y, -q.z, q.w}; }
Quaternion rotate_position(const Quaternion& q, const Pose& pose) {
  return q * Quaternion{pose.x, pose.y, pose.z, 0} * conjugate(q);
}
double dot(const Quaternion& a, const Quaternion& b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }

}  // namespace

bool is_finite(const Pose& pose) noexcept {
  return std::ranges::all_of(std::array{pose.x, pose.y, pose.z, pose.qx, pose.qy, pose.qz, pose.qw},
                             [](double value) { return std::isfinite(value); });
}

bool is_usable(const Transform& transform) noexcept {
  const auto& [parent, child, ts, pose] = transform;
  return std::isfinite(ts) && is_finite(pose) && parent != child &&
         std::max(parent.size(), child.size()) <= frame_bytes_max;
}

Pose compose(const Pose& outer, const Pose& inner) {
  const Quaternion offset = rotate_position(rotation_of(outer), inner);
  const Quaternion q = rotation_of(outer) * rotation_of(inner);
  return {outer.x + offset.x, outer.y + offset.y, outer.z + offset.z, q.x, q.y, q.z, q.w};
}

std::optional<Pose> invert(const Pose& pose) {
  constexpr double close_to_unit = 1e-5 + 1e-8;  // numpy's isclose(), which dimos asks.
  Quaternion q = conjugate(rotation_of(pose));
  const double norm = dot(q, q);
  if (norm == 0) return std::nullopt;
  if (std::abs(norm - 1) > close_to_unit) q = {q.x / norm, q.y / norm, q.z / norm, q.w / norm};
  const Quaternion offset = rotate_position(q, pose);
  return Pose{-offset.x, -offset.y, -offset.z, q.x, q.y, q.z, q.w};
}

Pose interpolate(const Pose& from, const Pose& to, double share) {
  const Quaternion a = rotation_of(from);
  const Quaternion b = rotation_of(to);
  const double cosine = dot(a, b) / std::sqrt(dot(a, a) * dot(b, b));
  double of_a = 1 - share;
  double of_b = share;
  // Also false for a rotation of all zeros, which has no angle.
  if (std::abs(cosine) < 1 - 1e-12) {
    const double angle = std::acos(std::abs(cosine));
    of_a = std::sin(of_a * angle) / std::sin(angle);
    of_b = std::sin(of_b * angle) / std::sin(angle);
  }
  if (cosine < 0) of_b = -of_b;  // A quaternion and its negative are one rotation.
  return {std::lerp(from.x, to.x, share), std::lerp(from.y, to.y, share), std::lerp(from.z, to.z, share),
          of_a * a.x + of_b * b.x,        of_a * a.y + of_b * b.y,        of_a * a.z + of_b * b.z,
          of_a * a.w + of_b * b.w};
}

}  // namespace reel::msg
