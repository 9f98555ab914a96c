#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "msg/tf/pose_rules.hpp"
#include "msg/tf/world_frame.hpp"
#include "record/admit/entry.hpp"
#include "record/log.hpp"

namespace reel::record {

/// Gives rows their poses. The writer shows it each message just before its commit, which is the one place where all
/// come in arrival order, whatever thread admitted them and however long they took to encode. Not thread-safe.
class PoseResolver {
 public:
  /// `log` must outlive it.
  PoseResolver(TfOptions options, Log& log);

  /// Before the first entry: `frame` is what `auto` stands for, since the file's earlier poses are in it, or since a
  /// look ahead has found it.
  void take_up_world_frame(std::string frame) { known_frame_ = std::move(frame); }
  /// Before the first entry: a tf message of an earlier run that holds for ever. It will not be heard again.
  void take_up_static(const msg::MessageType& type, ByteView message);

  struct Placement {
    std::optional<Pose> pose;
    bool missing = false;
  };
  /// Exactly once for each entry in turn, once it is ready: asked again, it would know the transforms that came later.
  [[nodiscard]] Placement place(const Entry& entry);
  /// Says what is left to say of missing poses, and of the world frame.
  void finish();
  /// What the file is to say of the entries so far. Their arrival numbers are the run's.
  [[nodiscard]] std::vector<RunEvent> take_events() { return std::exchange(events_, {}); }

 private:
  /// How a stream's stamps keep up with its arrivals.
  struct Pace {
    double lag_s = 0;
    std::optional<os::Time> fell_back;  ///< When they last did, as they do when their clock restarts.
  };

  /// Decides the world frame, if the time has come for that.
  void settle_world_frame(const Entry& entry);
  void choose_world_frame(std::string_view frame);
  void learn_transforms(const Entry& entry);
  void note_restart(const Entry& entry, double back_s);
  [[nodiscard]] std::optional<Pose> apply_rule(const Entry& entry);
  [[nodiscard]] std::optional<Pose> ask_tf(const Entry& entry);
  /// The time to ask tf about.
  [[nodiscard]] double tf_time_of(const Entry& entry) const;
  /// Whether the stamps of the entry's stream have gone on as usual through the present doubt about tf's clock.
  [[nodiscard]] bool keeps_pace(const Entry& entry);
  /// Keeps what the message, whose own row would get `pose`, means for the poses of later ones.
  void learn(const Entry& entry, const std::optional<Pose>& pose);
  [[nodiscard]] std::string_view frame_of(const Entry& entry) const;
  void note_missing(const Entry& entry);
  /// Whether the rule lacks only the first message of its source, which is usual as a run starts.
  [[nodiscard]] bool awaits_source(const Stream& stream) const;
  [[nodiscard]] bool awaits_world_frame(const Stream& stream) const;
  /// When the first message of the rule's source came, if it has one and that has come.
  [[nodiscard]] std::optional<os::Time> source_since(const Stream& stream) const;
  /// Whether the source has only just begun or restarted, and may lack nothing but the first transforms of another
  /// publisher.
  [[nodiscard]] bool is_settling(const Entry& entry);
  void tell(const Stream& stream, std::string_view reason);
  [[nodiscard]] std::string explain(const Entry& entry);
  void tell_of_no_tf();

  /// A stream with missing poses.
  struct Lack {
    os::Time since;
    bool told = false;
  };

  TfOptions options_;
  Log& log_;
  std::optional<msg::WorldFrameChoice> choice_;  ///< Until `auto` is decided.
  std::optional<std::string> known_frame_;       ///< Until the first entry.
  /// For `auto`: the same choice with an endless wait, until it has been told that this one is better.
  std::optional<msg::WorldFrameChoice> hindsight_;
  std::vector<RunEvent> events_;
  double reception_ts_ = 0;  ///< Of the latest entry.
  msg::TfTree tree_;
  msg::TfClock tf_clock_;
  os::Time doubted_;  ///< When the latest doubt about that clock began.
  std::unordered_map<const Stream*, Pace> paces_;
  std::optional<os::Time> tf_since_;
  std::optional<os::Time> restarted_;
  double tf_wall_lead_s_ = 0;  ///< Of the latest tf message.
  msg::Leaders leaders_;
  std::uint64_t next_arrival_ = 0;
  std::unordered_map<const Stream*, Lack> lacks_;
  /// Why rows had no pose while their source was settling. The stream's next pose shows that it was only that.
  std::map<const Stream*, std::string> doubts_;
  bool told_of_no_tf_ = false;
};

}  // namespace reel::record
