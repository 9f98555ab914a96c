// What the pose rules share between a recorder and --repose. An explanation is a clause, with what to do.
#pragma once

#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "msg/message_type.hpp"
#include "msg/tf/tf_tree.hpp"
#include "os/clock.hpp"

namespace reel::msg {

/// A smaller change in the wall clock's lead is drift.
inline constexpr double wall_step_min_s = 0.1;
/// `ts` by the wall clock as it was before it gained `step_s`. Whether a stamp follows that clock is unknown, so across
/// a step both this and the stamp itself may fit.
[[nodiscard]] double ts_before_step(double ts, double step_s);

/// The rule `latest`: the last message of each stream that is followed. Use from one thread at a time.
class Leaders {
 public:
  struct Leader {
    double ts = 0;
    std::optional<Pose> pose;
    double wall_lead_s = 0;
    os::Time since;  ///< When the stream's first message came.
  };

  /// `name` is what the rules call the stream, and must outlive this.
  void note(std::string_view name, Leader message);
  /// Null before its first message.
  [[nodiscard]] const Leader* find(std::string_view name) const;
  [[nodiscard]] std::optional<Pose> follow(std::string_view name, std::optional<os::Duration> max_age, double ts,
                                           double wall_lead_s = 0) const;
  /// Why follow() gave none.
  [[nodiscard]] std::string explain(std::string_view name, double ts) const;

 private:
  std::map<std::string_view, Leader> leaders_;
};

/// The time that tf has reached, for messages without a stamp. Under a simulator it is not that of their arrival.
struct TfClock {
  double arrival_ts = -std::numeric_limits<double>::infinity();
  double ts = -std::numeric_limits<double>::infinity();

  void hear(const Transform& transform, Hold hold, double arrival);
  [[nodiscard]] bool is_foreign() const;
  /// The time at which to ask tf about a message of `type` that has no stamp.
  [[nodiscard]] double time_for(const MessageType& type, double arrival, double tolerance) const;
};

[[nodiscard]] std::string explain_no_path(TfTree& tree, std::string_view world, std::string_view frame, double ts,
                                          os::Duration tolerance);
[[nodiscard]] std::string explain_no_own_pose(const MessageType& type);
/// A sentence for a frame that `auto` would have taken, had it come in time.
[[nodiscard]] std::string explain_late_frame(std::string_view late, std::string_view chosen);

}  // namespace reel::msg
