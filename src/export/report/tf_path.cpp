#include "export/report/tf_path.hpp"

#include <cmath>
#include <cstddef>

#include <fmt/format.h>

#include "os/clock.hpp"

namespace reel::exports {
namespace {

constexpr double metres_max = 1e30;  // So that the size of the plot stays finite.

}  // namespace

void TfPath::add(const msg::MessageType& type, ByteView message, msg::Hold hold, double time) {
  type.each_transform(message, [&](const msg::Transform& transform) {
    if (hold != msg::Hold::for_ever) ts_ = transform.ts != 0 ? transform.ts : time;
    tree_.add(transform, hold, time);
  });
}

void TfPath::sample() {
  for (std::size_t i = 0; i < worlds.size(); ++i) {
    const std::optional<Pose> pose = tree_.find(worlds[i], usual_.default_frame, ts_, os::to_seconds(usual_.tolerance));
    if (pose && std::abs(pose->x) < metres_max && std::abs(pose->y) < metres_max)
      paths_[i].push_back({pose->x, pose->y});
  }
}

std::optional<Trajectory> TfPath::trajectory() const {
  for (std::size_t i = 0; i < worlds.size(); ++i) {
    if (paths_[i].size() < 2) continue;
    return Trajectory{fmt::format("the tf of {} in {}", usual_.default_frame, worlds[i]), paths_[i]};
  }
  return std::nullopt;
}

}  // namespace reel::exports
