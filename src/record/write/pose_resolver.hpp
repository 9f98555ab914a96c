#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "msg/tf/tf_tree.hpp"
#include "record/admit/entry.hpp"
#include "record/log.hpp"

namespace reel::record {

/// Gives rows their poses. The writer shows it each message just before its commit, which is the one place where all
/// come in arrival order, whatever thread admitted them and however long they took to encode. Not thread-safe.
class PoseResolver {
 public:
  /// Both must outlive it.
  PoseResolver(const TfOptions& options, Log& log) : options_(options), log_(log) {}

  struct Placement {
    std::optional<Pose> pose;
    bool missing = false;
  };
  /// Exactly once for each entry in turn, once it is ready: asked again, it would know the transforms that came later.
  [[nodiscard]] Placement place(const Entry& entry);
  /// Says what is left to say of missing poses.
  void finish();

 private:
  /// The latest message of a stream that a rule follows.
  struct Leader {
    double ts = 0;
    std::optional<Pose> pose;
    double wall_lead_s = 0;
    os::Time since;  ///< When its first message came.
  };

  [[nodiscard]] std::optional<Pose> apply_rule(const Entry& entry);
  /// Keeps what the message, whose own row would get `pose`, means for the poses of later ones.
  void learn(const Entry& entry, const std::optional<Pose>& pose);
  [[nodiscard]] std::string_view frame_of(const Entry& entry) const;
  void note_missing(const Entry& entry);
  /// Whether the rule lacks only the first message of its source, which is usual as a run starts.
  [[nodiscard]] bool awaits_source(const Stream& stream) const;
  /// When the first message of the rule's source came, if it has one and that has come.
  [[nodiscard]] std::optional<os::Time> source_since(const Stream& stream) const;
  /// Whether the source has only just begun, and may lack nothing but the first transforms of another publisher.
  [[nodiscard]] bool is_settling(const Entry& entry);
  void tell(const Stream& stream, std::string_view reason);
  [[nodiscard]] std::string explain(const Entry& entry);
  [[nodiscard]] std::string explain_tf(const Entry& entry);
  [[nodiscard]] std::string explain_latest(const Entry& entry, const pose::Latest& rule) const;
  void tell_of_no_tf();

  /// A stream with missing poses.
  struct Lack {
    os::Time since;
    bool told = false;
  };

  const TfOptions& options_;
  Log& log_;
  msg::TfTree tree_;
  std::optional<os::Time> tf_since_;
  double tf_wall_lead_s_ = 0;                   ///< Of the latest tf message.
  std::map<std::string_view, Leader> leaders_;  ///< By what the rules call them.
  std::uint64_t next_arrival_ = 0;
  std::unordered_map<const Stream*, Lack> lacks_;
  /// Why rows had no pose while their source was settling. The stream's next pose shows that it was only that.
  std::map<const Stream*, std::string> doubts_;
  bool told_of_no_tf_ = false;
};

}  // namespace reel::record
