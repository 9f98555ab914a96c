#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "msg/tf/restart_watch.hpp"
#include "msg/tf/transform.hpp"

namespace reel::msg {

/// How long the transforms of a tf message hold.
enum class Hold {
  briefly,   ///< Near their stamps.
  latched,   ///< Near their stamps, and the last of each edge also where no other does.
  for_ever,  ///< Their stamps mean nothing.
};
/// `topic` is the stream's name if it has none.
[[nodiscard]] Hold hold_of(std::string_view topic, bool latched) noexcept;

/// The recent transforms among frames, with dimos's rules: the nearest sample answers, and nothing is interpolated or
/// normalised. Beyond those, it has static transforms, and forgets the others when their clock restarts. Answers depend
/// only on the order of the additions. Use from one thread at a time.
class TfTree {
 public:
  /// Adding a sample removes those of its edge that are older than it by more than this.
  static constexpr double history_s = 10;
  /// Pairs of frames. One more makes the tree forget the half that was updated longest ago, static ones last.
  static constexpr std::size_t links_max = 4096;
  /// The history of an edge at 1.6 kHz.
  static constexpr std::size_t edge_samples_max = 16384;
  /// Once the tree holds this many samples, only edges with fewer than `edge_samples_min` grow.
  static constexpr std::size_t samples_max = 262'144;
  static constexpr std::size_t edge_samples_min = 32;

  /// An interpolating tree bridges a gap of at most so many tolerances between two samples.
  static constexpr double gap_tolerances_max = 4;

  enum class Mode {
    nearest,
    /// For a caller that knows the whole history and goes through it by stamp: an edge keeps only its last two samples,
    /// and interpolates between them.
    interpolating,
  };
  explicit TfTree(Mode mode = Mode::nearest) : mode_(mode) {}
  // It points to its own edges, which a move leaves where they are.
  TfTree(TfTree&&) = default;
  TfTree& operator=(TfTree&&) = default;
  ~TfTree() = default;

  /// Ignores a transform that is not usable. Gives the jump if this one proves that the clock has restarted.
  /// `arrival_ts` stands in for a zero stamp, and then says nothing of that clock: a simulator's starts at zero.
  std::optional<RestartWatch::Jump> add(const Transform& transform, Hold hold = Hold::briefly, double arrival_ts = 0);

  /// `child` in `parent`, along the shortest path whose every edge has a sample within `tolerance` of `ts`, or is
  /// static. Among equal paths, edges that were heard earlier win. It is cheapest when `parent` stays the same.
  /// A row that `is_steady` is known to come before a restart that is in doubt, whatever its stamp.
  [[nodiscard]] std::optional<Pose> find(std::string_view parent, std::string_view child, double ts, double tolerance,
                                         bool is_steady = false);

  /// An edge that has no usable sample at some time. Its views are valid until the next add().
  struct Stale {
    std::string_view parent;
    std::string_view child;
    double distance_s = 0;      ///< To its nearest sample. Infinite if it has none, and 0 if it is static.
    bool starts_later = false;  ///< All its samples lie after that time.
  };
  /// After find() has failed: the edge to blame. Nothing if no path joins the frames at any time.
  [[nodiscard]] std::optional<Stale> blame(std::string_view parent, std::string_view child, double ts,
                                           double tolerance);

  /// Whether stamps have gone back, and it is too early to tell why.
  [[nodiscard]] bool may_have_restarted() const noexcept { return watch_.in_doubt(); }
  [[nodiscard]] bool has_frame(std::string_view frame) const { return ids_.contains(frame); }
  [[nodiscard]] bool empty() const noexcept { return links_.empty(); }
  [[nodiscard]] std::size_t links() const noexcept { return links_.size(); }
  [[nodiscard]] std::size_t samples() const noexcept { return samples_; }

 private:
  static constexpr std::size_t none = SIZE_MAX;

  struct Sample {
    double ts = 0;
    Pose pose;
  };
  using Samples = std::deque<Sample>;  ///< By time, each time once.
  struct Edge {
    Samples samples;
    std::optional<Pose> fixed;
    RestartWatch::Trend trend;
  };
  struct Link {
    std::array<std::size_t, 2> frames{};
    std::array<Edge, 2> edges;  ///< `edges[i]` has `frames[i]` as its parent.
    std::uint64_t updated = 0;

    [[nodiscard]] std::size_t other(std::size_t frame) const { return frames[frames[0] == frame ? 1 : 0]; }
    [[nodiscard]] bool is_static() const { return edges[0].fixed || edges[1].fixed; }
  };
  struct Frame {
    std::string name;
    std::vector<std::size_t> links;
    Edge* mount = nullptr;  ///< The edge that was last made static with it as the child.
  };
  /// A breadth-first search's result.
  struct Routes {
    std::size_t root = none;
    std::vector<std::size_t> via;  ///< By frame: the link that leads towards the root.
    bool has_detours = false;
  };
  struct Query {
    double ts = 0;
    double tolerance = 0;
    bool follows_jump = false;  ///< Of a restart that is in doubt, so that only the samples since may answer.
  };

  void fix(Link& link, std::size_t direction, const Pose& pose);
  /// Among equal stamps the first stays, unless the new one `replaces` it.
  void insert(Samples& samples, const Sample& sample, bool replaces);
  void start_again();
  void drop_doubts();
  /// Those that may answer. Null for none.
  [[nodiscard]] const Samples* samples_for(const Edge& edge, const Query& query) const;
  [[nodiscard]] static const Sample* nearest(const Samples* samples, double ts);
  [[nodiscard]] std::optional<Pose> sample_at(const Edge& edge, const Query& query) const;
  /// The link's other frame in `from`.
  [[nodiscard]] std::optional<Pose> cross(const Link& link, std::size_t from, const Query& query) const;
  [[nodiscard]] std::size_t id_of(std::string_view frame) const;
  [[nodiscard]] Link& link_between(std::string_view first, std::string_view second);
  void forget_idle_links();
  void search(Routes& routes, std::size_t root, const std::function<bool(const Link&, std::size_t)>& usable) const;
  /// Fills `path_` with the shortest path at any time. False if there is none.
  [[nodiscard]] bool plan(std::string_view parent, std::string_view child);
  [[nodiscard]] bool trace(const Routes& routes, std::size_t goal);
  [[nodiscard]] std::optional<Pose> follow_path(const Query& query) const;

  Mode mode_;
  std::vector<Frame> frames_;
  std::map<std::string, std::size_t, std::less<>> ids_;
  std::deque<Link> links_;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> link_ids_;  ///< By frames, the lower id first.
  RestartWatch watch_;
  /// The samples since a jump that is in doubt. Their edges have them too, in case it is no restart.
  std::map<const Edge*, Samples> doubtful_;
  std::size_t samples_ = 0;
  std::uint64_t updates_ = 0;
  Routes routes_;                  ///< Over all links, whatever their times. A new link voids it.
  std::vector<std::size_t> path_;  ///< Links, from the root of `routes_`.
};

}  // namespace reel::msg
