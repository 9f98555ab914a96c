#include "msg/tf/pose_rules.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "msg/tf/geometry.hpp"
#include "msg/tf/world_frame.hpp"
#include "os/error.hpp"
#include "os/units.hpp"

namespace reel::msg {
namespace {

constexpr std::string_view world_frame_setting = "--tf-world-frame (`world_frame` under [tf] in a config file)";

}  // namespace

double ts_before_step(double ts, double step_s) { return std::abs(step_s) >= wall_step_min_s ? ts - step_s : ts; }

void Leaders::note(std::string_view name, Leader message) {
  Leader& leader = leaders_.try_emplace(name, message).first->second;
  message.since = leader.since;
  leader = message;
}

const Leaders::Leader* Leaders::find(std::string_view name) const {
  const auto found = leaders_.find(name);
  return found != leaders_.end() ? &found->second : nullptr;
}

std::optional<Pose> Leaders::follow(std::string_view name, std::optional<os::Duration> max_age, double ts,
                                    double wall_lead_s) const {
  const Leader* leader = find(name);
  if (leader == nullptr) return std::nullopt;
  const double earlier = ts_before_step(ts, wall_lead_s - leader->wall_lead_s);
  const double age_s = std::min(std::abs(ts - leader->ts), std::abs(earlier - leader->ts));
  return !max_age || age_s <= os::to_seconds(*max_age) ? leader->pose : std::nullopt;
}

std::string Leaders::explain(std::string_view name, double ts) const {
  const std::string shown = os::printable(name);
  const Leader* leader = find(name);
  if (leader == nullptr) {
    return fmt::format("nothing has been heard of '{}'; check the name, and that the stream is recorded", shown);
  }
  if (!leader->pose || !is_finite(*leader->pose)) {
    return fmt::format("the latest message of '{}' has no pose; check that stream, or follow another", shown);
  }
  return fmt::format(
      "the latest message of '{}' is {:.3f} s from the row's time; allow a greater age, or stamp both "
      "streams by the same clock",
      shown, std::abs(ts - leader->ts));
}

void TfClock::hear(const Transform& transform, Hold hold, double arrival) {
  // A localiser dates its correction of the odometry ahead.
  if (hold == Hold::for_ever || transform.child == "odom" || !is_usable(transform)) return;
  *this = {arrival, transform.ts != 0 ? transform.ts : arrival};
}

bool TfClock::is_foreign() const { return std::abs(ts - arrival_ts) > RestartWatch::other_clock_s; }

double TfClock::time_for(const MessageType& type, double arrival, double tolerance) const {
  // dimos knows only the arrival, and its messages get the poses that it would give them.
  return is_foreign() && std::abs(arrival - arrival_ts) <= tolerance && type.encoding() == "cdr" ? ts : arrival;
}

std::string explain_no_path(TfTree& tree, std::string_view world, std::string_view frame, double ts,
                            os::Duration tolerance) {
  if (world == auto_world_frame) {
    return fmt::format("tf has none of the frames that auto chooses among ({}); set {}",
                       fmt::join(WorldFrameChoice::candidates, ", "), world_frame_setting);
  }
  const auto stale = tree.blame(world, frame, ts, os::to_seconds(tolerance));
  if (!stale) {
    return fmt::format("tf does not lead from '{}' to its frame '{}'; {}", os::printable(world), os::printable(frame),
                       tree.has_frame(world)
                           ? "publish the missing transform, or choose another world frame or pose rule"
                           : fmt::format("it has not named '{}' at all, so set {} to a frame that it has",
                                         os::printable(world), world_frame_setting));
  }
  const std::string edge =
      fmt::format("the transform between '{}' and '{}'", os::printable(stale->parent), os::printable(stale->child));
  if (stale->distance_s <= os::to_seconds(tolerance)) return edge + " has a rotation of all zeros; check its publisher";
  if (std::isinf(stale->distance_s)) {
    return edge + " has not come again since tf's clock restarted or the frame got another parent; check its publisher";
  }
  return fmt::format(
      "{} is {:.3f} s from the row's time, beyond the tolerance of {}; publish the transform more often, or on "
      "tf_static if it never changes, and stamp transforms and messages by the same clock",
      edge, stale->distance_s, os::format_duration(tolerance));
}

std::string explain_no_own_pose(const MessageType& type) {
  if (type.schema() == nullptr) return "its type is unknown; name the folder of its .lcm or .msg file among the types";
  if (!type.has_pose()) return fmt::format("a {} holds none; choose another pose rule", os::printable(type.name()));
  return "the message is malformed, or its pose is not finite; check its publisher";
}

std::string explain_late_frame(std::string_view late, std::string_view chosen) {
  return fmt::format("tf named '{0}' only after auto had chosen '{1}', so poses stay in '{1}'; for '{0}', set {2}",
                     late, chosen, world_frame_setting);
}

}  // namespace reel::msg
