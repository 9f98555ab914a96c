#include "msg/tf/tf_tree.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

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

Pose compose(const Pose& outer, const Pose& inner) {
  const Quaternion offset = rotate_position(rotation_of(outer), inner);
  const Quaternion q = rotation_of(outer) * rotation_of(inner);
  return {outer.x + offset.x, outer.y + offset.y, outer.z + offset.z, q.x, q.y, q.z, q.w};
}

std::optional<Pose> invert(const Pose& pose) {
  constexpr double close_to_unit = 1e-5 + 1e-8;  // numpy's isclose(), which dimos asks.
  Quaternion q = conjugate(rotation_of(pose));
  const double norm = q.x * q.x + q.y * q.y + q.z * q.z + q.w * q.w;
  if (norm == 0) return std::nullopt;
  if (std::abs(norm - 1) > close_to_unit) q = {q.x / norm, q.y / norm, q.z / norm, q.w / norm};
  const Quaternion offset = rotate_position(q, pose);
  return Pose{-offset.x, -offset.y, -offset.z, q.x, q.y, q.z, q.w};
}

}  // namespace

bool is_finite(const Pose& pose) noexcept {
  return std::ranges::all_of(std::array{pose.x, pose.y, pose.z, pose.qx, pose.qy, pose.qz, pose.qw},
                             [](double value) { return std::isfinite(value); });
}

void TfTree::add(const Transform& transform) {
  const auto& [parent, child, ts, pose] = transform;
  if (!std::isfinite(ts) || !is_finite(pose) || parent == child) return;
  if (std::max(parent.size(), child.size()) > frame_bytes_max) return;
  Link& link = link_between(parent, child);
  link.updated = ++updates_;
  Edge& edge = link.edges[frames_[link.frames[0]].name == parent ? 0 : 1];

  samples_ -= edge.size();
  while (!edge.empty() && edge.front().ts < ts - history_s) edge.pop_front();
  const auto place = std::ranges::lower_bound(edge, ts, {}, &Sample::ts);
  if (place == edge.end() || place->ts != ts) edge.insert(place, {ts, pose});
  if (edge.size() > edge_samples_max || (samples_ + edge.size() > samples_max && edge.size() > edge_samples_min)) {
    // Not simply the oldest: after a clock was set back, that would always be the new one.
    ts - edge.front().ts >= edge.back().ts - ts ? edge.pop_front() : edge.pop_back();
  }
  samples_ += edge.size();
}

std::size_t TfTree::id_of(std::string_view frame) const {
  const auto found = ids_.find(frame);
  return found != ids_.end() ? found->second : none;
}

TfTree::Link& TfTree::link_between(std::string_view first, std::string_view second) {
  if (const auto known = link_ids_.find(std::minmax({id_of(first), id_of(second)})); known != link_ids_.end()) {
    return links_[known->second];
  }
  if (links_.size() == links_max) forget_idle_links();
  const auto attach = [this](std::string_view name) {
    const auto [entry, is_new] = ids_.emplace(name, frames_.size());
    if (is_new) frames_.push_back({std::string(name)});
    frames_[entry->second].links.push_back(links_.size());
    return entry->second;
  };
  const std::array frames{attach(first), attach(second)};
  link_ids_.emplace(std::minmax(frames[0], frames[1]), links_.size());
  routes_.root = none;
  return links_.emplace_back(Link{.frames = frames});
}

void TfTree::forget_idle_links() {
  std::vector<std::uint64_t> updates;
  updates.reserve(links_.size());
  for (const Link& link : links_) updates.push_back(link.updated);
  const auto median = updates.begin() + std::ssize(updates) / 2;
  std::ranges::nth_element(updates, median);

  TfTree kept;
  kept.updates_ = updates_;
  for (Link& link : links_) {
    if (link.updated < *median) continue;
    Link& copy = kept.link_between(frames_[link.frames[0]].name, frames_[link.frames[1]].name);
    copy.edges.swap(link.edges);
    copy.updated = link.updated;
    kept.samples_ += copy.edges[0].size() + copy.edges[1].size();
  }
  *this = std::move(kept);
}

const TfTree::Sample* TfTree::nearest(const Edge& edge, double ts) {
  if (edge.empty()) return nullptr;
  if (ts >= edge.back().ts) return &edge.back();
  const auto later = std::ranges::lower_bound(edge, ts, {}, &Sample::ts);
  if (later == edge.begin()) return &*later;
  const auto earlier = std::prev(later);
  return ts - earlier->ts < later->ts - ts ? &*earlier : &*later;
}

std::optional<Pose> TfTree::Link::cross(std::size_t from, double ts, double tolerance) const {
  const std::size_t forward = frames[0] == from ? 0 : 1;
  for (const std::size_t direction : {forward, 1 - forward}) {
    const Sample* sample = nearest(edges[direction], ts);
    if (sample != nullptr && std::abs(sample->ts - ts) <= tolerance) {
      return direction == forward ? sample->pose : invert(sample->pose);
    }
  }
  return std::nullopt;
}

void TfTree::search(Routes& routes, std::size_t root,
                    const std::function<bool(const Link&, std::size_t)>& usable) const {
  routes = {.root = root, .via = std::vector(frames_.size(), none)};
  std::vector<std::size_t> queue{root};
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const std::size_t from = queue[next];
    for (const std::size_t link : frames_[from].links) {
      const std::size_t to = links_[link].other(from);
      if (to == root || routes.via[to] != none) {
        routes.has_detours |= link != routes.via[from];
      } else if (usable(links_[link], from)) {
        routes.via[to] = link;
        queue.push_back(to);
      }
    }
  }
}

bool TfTree::plan(std::string_view parent, std::string_view child) {
  if (routes_.root == none || frames_[routes_.root].name != parent) {
    const std::size_t root = id_of(parent);
    if (root == none) return false;
    search(routes_, root, [](const Link&, std::size_t) { return true; });
  }
  return trace(routes_, id_of(child));
}

bool TfTree::trace(const Routes& routes, std::size_t goal) {
  if (goal == none || routes.via[goal] == none) return false;
  path_.clear();
  for (std::size_t at = goal; at != routes.root; at = links_[path_.back()].other(at)) path_.push_back(routes.via[at]);
  std::ranges::reverse(path_);
  return true;
}

std::optional<Pose> TfTree::follow_path(double ts, double tolerance) const {
  std::optional<Pose> pose;
  std::size_t at = routes_.root;
  for (const std::size_t link : path_) {
    const std::optional<Pose> step = links_[link].cross(at, ts, tolerance);
    if (!step) return std::nullopt;
    pose = pose ? compose(*pose, *step) : *step;
    at = links_[link].other(at);
  }
  return pose;
}

std::optional<Pose> TfTree::find(std::string_view parent, std::string_view child, double ts, double tolerance) {
  if (parent == child) return Pose{};
  if (!plan(parent, child)) return std::nullopt;
  std::optional<Pose> pose = follow_path(ts, tolerance);
  if (!pose && routes_.has_detours) {
    Routes fresh;
    search(fresh, routes_.root,
           [=](const Link& link, std::size_t from) { return link.cross(from, ts, tolerance).has_value(); });
    if (trace(fresh, id_of(child))) pose = follow_path(ts, tolerance);
  }
  return pose && is_finite(*pose) ? pose : std::nullopt;
}

std::optional<TfTree::Stale> TfTree::blame(std::string_view parent, std::string_view child, double ts,
                                           double tolerance) {
  if (!plan(parent, child)) return std::nullopt;
  std::size_t at = routes_.root;
  for (const std::size_t id : path_) {
    const Link& link = links_[id];
    if (link.cross(std::exchange(at, link.other(at)), ts, tolerance)) continue;
    Stale stale{frames_[link.frames[0]].name, frames_[link.frames[1]].name, std::numeric_limits<double>::infinity()};
    for (const Edge& edge : link.edges) {
      if (const Sample* sample = nearest(edge, ts)) {
        stale.distance_s = std::min(stale.distance_s, std::abs(sample->ts - ts));
      }
    }
    return stale;
  }
  return std::nullopt;
}

}  // namespace reel::msg
