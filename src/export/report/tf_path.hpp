#pragma once

#include <array>
#include <optional>
#include <vector>

#include "export/report/survey.hpp"
#include "msg/message_type.hpp"
#include "msg/tf/tf_tree.hpp"
#include "msg/tf/world_frame.hpp"

namespace reel::exports {

/// The way of the robot's base by tf alone, for an input whose rows have no poses.
class TfPath {
 public:
  /// Call it for every tf message, in arrival order. `time` is that of its arrival, in Unix seconds.
  void add(const msg::MessageType& type, ByteView message, msg::Hold hold, double time);
  /// Notes where the base is by the last message.
  void sample();
  /// In the best world frame that tf leads to the base from. Nothing if there is none.
  [[nodiscard]] std::optional<Trajectory> trajectory() const;

 private:
  static constexpr auto worlds = msg::WorldFrameChoice::candidates;

  TfOptions usual_;
  msg::TfTree tree_;
  double ts_ = 0;
  std::array<std::vector<Point>, worlds.size()> paths_;
};

}  // namespace reel::exports
