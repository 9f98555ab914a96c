#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "input/input.hpp"
#include "msg/tf/pose_rules.hpp"
#include "msg/tf/world_frame.hpp"
#include "reel/export.hpp"
#include "sqlite/database.hpp"

namespace reel::exports {

/// Restarts of the clock and changes of static transforms, together. Those stay in memory.
inline constexpr std::size_t tf_changes_max = 262'144;
/// Further steps back of the wall clock are ignored.
inline constexpr std::size_t laps_max = 4096;

/// Orders the arrivals of an input and of a selection from it, although their wall clock may step back.
struct Moment {
  std::int64_t lap = 0;  ///< How often it has.
  double time = 0;

  auto operator<=>(const Moment&) const = default;
};

/// Calls `visit` with each transform of the row at which `reader` stands, if that is a sound tf message.
void each_transform(input::Input& input, input::Reader& reader, const store::Item& item, codec::Decoder& decoder,
                    const std::function<void(const msg::Transform&, msg::Hold)>& visit);

/// A pose as a value of a temporary table; empty for none.
[[nodiscard]] ByteView pack(const std::optional<Pose>& pose);
[[nodiscard]] std::optional<Pose> unpack(ByteView packed);

/// All the transforms of an input. Those that move lie in a temporary table, in *episodes*, which are what the
/// restarts of their clock divide them into. Use from one thread at a time. Calls throw Error.
class TfHistory {
 public:
  /// Reads all of `input`, whatever `options` select. `database` must outlive it. If a stream is named as
  /// `moving`, only the static and latched transforms of the others count.
  TfHistory(input::Input& input, const ExportOptions& options, const sqlite::Database& database,
            std::function<void(double)> progress, std::string_view moving = {});

  [[nodiscard]] bool empty() const { return samples_ == 0 && mounts_.empty(); }
  /// Where the selection's arrivals start.
  [[nodiscard]] Moment start() const { return {.lap = start_lap_.value_or(0)}; }
  /// Moves on to a selection's next arrival. Its own times may not show a step that lies between two of them.
  void advance(Moment& now, double time) const;
  /// What `auto` would choose after an endless wait.
  [[nodiscard]] const msg::WorldFrameChoice& hindsight() const { return hindsight_; }
  [[nodiscard]] msg::TfClock clock_at(Moment arrival);

  /// A stream's last row.
  struct Track {
    std::size_t episode = 0;
    std::optional<double> ts;
  };
  /// The episode of a stream's next row. Around a restart, its stamps tell better than its arrival.
  [[nodiscard]] std::size_t episode_of(Track& track, Moment arrival, double ts) const;
  /// The tree for a row, until the next call. Call it by episode, and within each by `ts`.
  [[nodiscard]] msg::TfTree& tree_at(std::size_t episode, double ts, Moment arrival);

 private:
  struct Restart {
    Moment last_before;  ///< The arrivals of the transforms on either side of it.
    Moment first_after;
    msg::RestartWatch::Jump jump;
  };
  /// The range of the times between two steps back.
  struct Lap {
    double min = 0;
    double max = 0;
  };
  /// The static transforms of one child.
  struct Mount {
    struct Version {
      Moment since;
      std::string parent;
      Pose pose;
    };
    std::vector<Version> versions;  ///< The first also holds before it came.
    Moment heard;
    std::size_t in_tree = 0;
  };

  void note_arrival(double time);
  void add_sample(const msg::Transform& transform, double arrival_ts, sqlite::Statement& insert);
  void add_mount(const msg::Transform& transform, msg::Hold hold);
  void count_change();
  void put_in_tree(const std::string& child, Mount& mount, std::size_t version);

  const sqlite::Database& database_;
  std::string input_name_;
  double tolerance_s_;
  std::optional<std::int64_t> start_lap_;
  std::vector<Lap> laps_;
  msg::WorldFrameChoice hindsight_;
  std::vector<Restart> restarts_;  ///< Each begins the episode after its index.
  using Mounts = std::map<std::string, Mount, std::less<>>;
  Mounts mounts_;
  std::vector<Mounts::iterator> changing_;  ///< Those with several versions.
  std::size_t changes_ = 0;

  // While the input is read.
  Moment now_;
  Moment last_sample_;
  std::int64_t samples_ = 0;
  msg::RestartWatch watch_;
  std::map<std::string, msg::RestartWatch::Trend> trends_;  ///< By edge.
  Restart doubt_;
  std::int64_t doubt_from_ = 0;  ///< The id of its first sample.

  // While rows are looked up.
  std::optional<sqlite::Statement> clock_;  ///< Set if tf was ever on a foreign clock.
  std::optional<sqlite::Statement> due_;    ///< At the next sample that the tree lacks, if `has_due_`.
  bool has_due_ = false;
  std::optional<std::size_t> episode_;
  msg::TfTree tree_;
};

}  // namespace reel::exports
