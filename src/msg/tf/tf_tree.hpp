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

#include "msg/tf/transform.hpp"

namespace reel::msg {

/// The recent transforms among frames, with dimos's rules: the nearest sample answers, and nothing is interpolated,
/// normalised or static. Answers depend only on the order of the calls to add(). Use from one thread at a time.
class TfTree {
 public:
  /// Adding a sample removes those of its edge that are older than it by more than this.
  static constexpr double history_s = 10;
  /// Pairs of frames. One more makes the tree forget the half that was updated longest ago.
  static constexpr std::size_t links_max = 4096;
  /// The history of an edge at 1.6 kHz.
  static constexpr std::size_t edge_samples_max = 16384;
  /// Once the tree holds this many samples, only edges with fewer than `edge_samples_min` grow.
  static constexpr std::size_t samples_max = 262'144;
  static constexpr std::size_t edge_samples_min = 32;

  /// Ignores a transform that is not finite, that joins a frame to itself, or whose frame's name is too long.
  void add(const Transform& transform);

  /// `child` in `parent`, along the shortest path whose every edge has a sample within `tolerance` of `ts`. Among equal
  /// paths, edges that were heard earlier win. It is cheapest when `parent` stays the same.
  [[nodiscard]] std::optional<Pose> find(std::string_view parent, std::string_view child, double ts, double tolerance);

  /// An edge that has no usable sample at some time. Its views are valid until the next add().
  struct Stale {
    std::string_view parent;
    std::string_view child;
    double distance_s = 0;  ///< To its nearest sample.
  };
  /// After find() has failed: the edge to blame. Nothing if no path joins the frames at any time.
  [[nodiscard]] std::optional<Stale> blame(std::string_view parent, std::string_view child, double ts,
                                           double tolerance);

  [[nodiscard]] bool empty() const noexcept { return links_.empty(); }
  [[nodiscard]] std::size_t links() const noexcept { return links_.size(); }
  [[nodiscard]] std::size_t samples() const noexcept { return samples_; }

 private:
  static constexpr std::size_t none = SIZE_MAX;

  struct Sample {
    double ts = 0;
    Pose pose;
  };
  using Edge = std::deque<Sample>;  ///< By time, each time once.
  struct Link {
    std::array<std::size_t, 2> frames{};
    std::array<Edge, 2> edges;  ///< `edges[i]` has `frames[i]` as its parent.
    std::uint64_t updated = 0;

    [[nodiscard]] std::size_t other(std::size_t frame) const { return frames[frames[0] == frame ? 1 : 0]; }
    /// The other frame in `from`.
    [[nodiscard]] std::optional<Pose> cross(std::size_t from, double ts, double tolerance) const;
  };
  struct Frame {
    std::string name;
    std::vector<std::size_t> links;
  };
  /// A breadth-first search's result.
  struct Routes {
    std::size_t root = none;
    std::vector<std::size_t> via;  ///< By frame: the link that leads towards the root.
    bool has_detours = false;
  };

  [[nodiscard]] static const Sample* nearest(const Edge& edge, double ts);
  [[nodiscard]] std::size_t id_of(std::string_view frame) const;
  [[nodiscard]] Link& link_between(std::string_view first, std::string_view second);
  void forget_idle_links();
  void search(Routes& routes, std::size_t root, const std::function<bool(const Link&, std::size_t)>& usable) const;
  /// Fills `path_` with the shortest path at any time. False if there is none.
  [[nodiscard]] bool plan(std::string_view parent, std::string_view child);
  [[nodiscard]] bool trace(const Routes& routes, std::size_t goal);
  [[nodiscard]] std::optional<Pose> follow_path(double ts, double tolerance) const;

  std::vector<Frame> frames_;
  std::map<std::string, std::size_t, std::less<>> ids_;
  std::deque<Link> links_;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> link_ids_;  ///< By frames, the lower id first.
  std::size_t samples_ = 0;
  std::uint64_t updates_ = 0;
  Routes routes_;                  ///< Over all links, whatever their times. A new link voids it.
  std::vector<std::size_t> path_;  ///< Links, from the root of `routes_`.
};

}  // namespace reel::msg
