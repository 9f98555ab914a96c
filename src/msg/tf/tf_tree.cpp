#include "msg/tf/tf_tree.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>

#include "msg/tf/geometry.hpp"

namespace reel::msg {

Hold hold_of(std::string_view topic, bool latched) noexcept {
  if (topic == "tf_static" || topic.ends_with("/tf_static")) return Hold::for_ever;
  return latched ? Hold::latched : Hold::briefly;
}

std::optional<RestartWatch::Jump> TfTree::add(const Transform& transform, Hold hold, double arrival_ts) {
  if (!is_usable(transform)) return std::nullopt;
  const auto& [parent, child, stamp, pose] = transform;
  const double ts = stamp != 0 ? stamp : arrival_ts;
  Link& link = link_between(parent, child);
  link.updated = ++updates_;
  const std::size_t direction = frames_[link.frames[0]].name == parent ? 0 : 1;
  if (hold != Hold::briefly) fix(link, direction, pose);
  if (hold == Hold::for_ever) return std::nullopt;

  using Verdict = RestartWatch::Verdict;
  Edge& edge = link.edges[direction];
  insert(edge.samples, {ts, pose}, hold == Hold::latched);
  const Verdict verdict = mode_ == Mode::nearest && stamp != 0 ? watch_.note(edge.trend, ts) : Verdict::usual;
  if (verdict == Verdict::usual) return std::nullopt;
  if (verdict == Verdict::refuted) {
    drop_doubts();
    return std::nullopt;
  }
  insert(doubtful_[&edge], {ts, pose}, hold == Hold::latched);
  if (verdict == Verdict::doubtful) return std::nullopt;
  start_again();
  return watch_.jump();
}

/// As in tf2, a frame is mounted on one parent at a time.
void TfTree::fix(Link& link, std::size_t direction, const Pose& pose) {
  Edge& edge = link.edges[direction];
  if (Edge* before = std::exchange(frames_[link.frames[1 - direction]].mount, &edge)) before->fixed.reset();
  link.edges[1 - direction].fixed.reset();
  edge.fixed = pose;
}

void TfTree::insert(Samples& samples, const Sample& sample, bool replaces) {
  const double ts = sample.ts;
  const bool keeps_two = mode_ == Mode::interpolating;
  samples_ -= samples.size();
  while (!keeps_two && !samples.empty() && samples.front().ts < ts - history_s) samples.pop_front();
  const auto place = std::ranges::lower_bound(samples, ts, {}, &Sample::ts);
  if (place == samples.end() || place->ts != ts) {
    samples.insert(place, sample);
  } else if (replaces) {
    *place = sample;
  }
  if (samples.size() > (keeps_two ? 2 : edge_samples_max) ||
      (samples_ + samples.size() > samples_max && samples.size() > edge_samples_min)) {
    // Not simply the oldest: after a clock was set back, that would always be the new one.
    ts - samples.front().ts >= samples.back().ts - ts ? samples.pop_front() : samples.pop_back();
  }
  samples_ += samples.size();
}

void TfTree::start_again() {
  for (Link& link : links_) {
    for (Edge& edge : link.edges) {
      const auto since = doubtful_.find(&edge);
      if (since != doubtful_.end()) {
        edge.samples.swap(since->second);
      } else if (!watch_.is_on_other_clock(edge.trend)) {
        samples_ -= edge.samples.size();
        edge.samples.clear();
      }
    }
  }
  drop_doubts();
}

void TfTree::drop_doubts() {
  for (const auto& [edge, samples] : doubtful_) samples_ -= samples.size();
  doubtful_.clear();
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
  const auto rank = [](const Link& link) { return std::pair(link.is_static(), link.updated); };
  std::vector<std::pair<bool, std::uint64_t>> ranks;
  ranks.reserve(links_.size());
  for (const Link& link : links_) ranks.push_back(rank(link));
  const auto median = ranks.begin() + std::ssize(ranks) / 2;
  std::ranges::nth_element(ranks, median);

  TfTree kept(mode_);
  kept.updates_ = updates_;
  kept.watch_ = watch_;
  for (Link& link : links_) {
    if (rank(link) < *median) continue;
    Link& copy = kept.link_between(frames_[link.frames[0]].name, frames_[link.frames[1]].name);
    copy.edges.swap(link.edges);
    copy.updated = link.updated;
    for (std::size_t i = 0; i < copy.edges.size(); ++i) {
      Edge& edge = copy.edges[i];
      kept.samples_ += edge.samples.size();
      if (edge.fixed) kept.frames_[copy.frames[1 - i]].mount = &edge;
      const auto since = doubtful_.find(&link.edges[i]);
      if (since == doubtful_.end()) continue;
      kept.samples_ += since->second.size();
      kept.doubtful_[&edge].swap(since->second);
    }
  }
  *this = std::move(kept);
}

const TfTree::Samples* TfTree::samples_for(const Edge& edge, const Query& query) const {
  if (!query.follows_jump) return &edge.samples;
  const auto since = doubtful_.find(&edge);
  return since != doubtful_.end() ? &since->second : nullptr;
}

const TfTree::Sample* TfTree::nearest(const Samples* samples, double ts) {
  if (samples == nullptr || samples->empty()) return nullptr;
  if (ts >= samples->back().ts) return &samples->back();
  const auto later = std::ranges::lower_bound(*samples, ts, {}, &Sample::ts);
  if (later == samples->begin()) return &*later;
  const auto earlier = std::prev(later);
  return ts - earlier->ts < later->ts - ts ? &*earlier : &*later;
}

std::optional<Pose> TfTree::sample_at(const Edge& edge, const Query& query) const {
  const double ts = query.ts;
  if (mode_ == Mode::interpolating && edge.samples.size() == 2) {
    const Sample& earlier = edge.samples.front();
    const Sample& later = edge.samples.back();
    const double gap_s = later.ts - earlier.ts;
    if (earlier.ts < ts && ts < later.ts && gap_s <= gap_tolerances_max * query.tolerance) {
      return interpolate(earlier.pose, later.pose, (ts - earlier.ts) / gap_s);
    }
  }
  const Sample* sample = nearest(samples_for(edge, query), ts);
  return sample != nullptr && std::abs(sample->ts - ts) <= query.tolerance ? std::optional(sample->pose) : std::nullopt;
}

std::optional<Pose> TfTree::cross(const Link& link, std::size_t from, const Query& query) const {
  const std::size_t forward = link.frames[0] == from ? 0 : 1;
  for (const bool is_static : {false, true}) {
    for (const std::size_t direction : {forward, 1 - forward}) {
      const Edge& edge = link.edges[direction];
      const std::optional<Pose> pose = is_static ? edge.fixed : sample_at(edge, query);
      if (pose) return direction == forward ? pose : invert(*pose);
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

std::optional<Pose> TfTree::follow_path(const Query& query) const {
  std::optional<Pose> pose;
  std::size_t at = routes_.root;
  for (const std::size_t link : path_) {
    const std::optional<Pose> step = cross(links_[link], at, query);
    if (!step) return std::nullopt;
    pose = pose ? compose(*pose, *step) : *step;
    at = links_[link].other(at);
  }
  return pose;
}

std::optional<Pose> TfTree::find(std::string_view parent, std::string_view child, double ts, double tolerance,
                                 bool is_steady) {
  if (parent == child) return Pose{};
  if (!plan(parent, child)) return std::nullopt;
  const Query query{ts, tolerance, !is_steady && watch_.follows_jump(ts)};
  std::optional<Pose> pose = follow_path(query);
  if (!pose && routes_.has_detours) {
    Routes fresh;
    search(fresh, routes_.root,
           [&](const Link& link, std::size_t from) { return cross(link, from, query).has_value(); });
    if (trace(fresh, id_of(child))) pose = follow_path(query);
  }
  return pose && is_finite(*pose) ? pose : std::nullopt;
}

std::optional<TfTree::Stale> TfTree::blame(std::string_view parent, std::string_view child, double ts,
                                           double tolerance) {
  if (!plan(parent, child)) return std::nullopt;
  const Query query{ts, tolerance, watch_.follows_jump(ts)};
  std::size_t at = routes_.root;
  for (const std::size_t id : path_) {
    const Link& link = links_[id];
    if (cross(link, std::exchange(at, link.other(at)), query)) continue;
    Stale stale{frames_[link.frames[0]].name, frames_[link.frames[1]].name, std::numeric_limits<double>::infinity()};
    for (const Edge& edge : link.edges) {
      if (edge.fixed) stale.distance_s = 0;
      const Samples* samples = samples_for(edge, query);
      if (const Sample* sample = nearest(samples, ts)) {
        stale.distance_s = std::min(stale.distance_s, std::abs(sample->ts - ts));
        stale.starts_later = samples->front().ts > ts;
      }
    }
    return stale;
  }
  return std::nullopt;
}

}  // namespace reel::msg
