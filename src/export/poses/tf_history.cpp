#include "export/poses/tf_history.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "msg/tf/geometry.hpp"
#include "os/units.hpp"

namespace reel::exports {
namespace {

using msg::RestartWatch;

/// How far apart a row and a transform of the same moment may arrive.
constexpr double latency_max_s = 2;
/// Arrivals that go back by no more are only out of order.
constexpr double step_min_s = 1;

/// A sample is due once the rows have reached the one before it, so that the tree has the two around each row. An
/// edge's first comes early enough for a warning to tell a late edge from one that is absent.
constexpr const char* select_due = R"(
SELECT episode, coalesce(lag(ts) OVER (PARTITION BY episode, parent, child ORDER BY ts, id), ts - ? - 60) AS due,
  parent, child, ts, pose FROM _reel_tf ORDER BY episode, due, ts, id)";

bool is_same(const Pose& first, const Pose& second) {
  using Bits = std::array<std::uint64_t, 7>;
  return std::bit_cast<Bits>(first) == std::bit_cast<Bits>(second);
}

}  // namespace

void each_transform(input::Input& input, input::Reader& reader, const store::Item& item, codec::Decoder& decoder,
                    const std::function<void(const msg::Transform&, msg::Hold)>& visit) {
  const msg::MessageType& type = input.type_of(item.key.stream);
  if (!type.is_tf() || !decoder.knows(item.row->codec)) return;
  const Row row = reader.load();
  if (row.damaged) return;
  const msg::Hold hold = msg::hold_of(row.topic.empty() ? row.stream : row.topic, input.is_latched(item.key.stream));
  type.each_transform(decoder.decode(row.stream, row.codec, row.payload), [&](const msg::Transform& transform) {
    if (msg::is_usable(transform)) visit(transform, hold);
  });
}

ByteView pack(const std::optional<Pose>& pose) { return pose ? std::as_bytes(std::span(&*pose, 1)) : ByteView(); }

std::optional<Pose> unpack(ByteView packed) {
  std::array<std::byte, sizeof(Pose)> bytes{};
  if (packed.size() != bytes.size()) return std::nullopt;
  std::ranges::copy(packed, bytes.begin());
  return std::bit_cast<Pose>(bytes);
}

TfHistory::TfHistory(input::Input& input, const ExportOptions& options, const sqlite::Database& database,
                     std::function<void(double)> progress, std::string_view moving)
    : database_(database), input_name_(input.name()), tolerance_s_(os::to_seconds(options.tf.tolerance)) {
  database.execute("CREATE TEMP TABLE _reel_tf (id INTEGER PRIMARY KEY, episode, parent, child, ts, pose)");
  sqlite::Statement insert(database, "INSERT INTO _reel_tf VALUES (?, ?, ?, ?, ?, ?)");
  database.execute("CREATE TEMP TABLE _reel_clock (lap, time, ts, PRIMARY KEY (lap, time)) WITHOUT ROWID");
  sqlite::Statement set_clock(database, "INSERT OR REPLACE INTO _reel_clock VALUES (?, ?, ?)");
  msg::TfClock clock;
  codec::Decoder decoder(options.codecs, codec::Decoder::Jpeg::keep);
  const auto reader =
      input.read({}, {.set_aside = true, .only_copies = true, .stop = options.stop, .progress = std::move(progress)});
  while (const store::Item* item = reader->next()) {
    if (!item->repeat) note_arrival(item->time);
    if (!start_lap_ && item->elapsed >= options.select.start) start_lap_ = now_.lap;
    each_transform(input, *reader, *item, decoder, [&](const msg::Transform& transform, msg::Hold hold) {
      if (hold == msg::Hold::briefly && !moving.empty() && item->row->stream != moving) return;
      hindsight_.hear(transform, {});
      clock.hear(transform, hold, item->time);
      if (hold != msg::Hold::briefly) add_mount(transform, hold);
      if (hold != msg::Hold::for_ever) add_sample(transform, item->time, insert);
    });
    if (!clock_ && clock.is_foreign()) {
      clock_.emplace(database,
                     "SELECT time, ts FROM _reel_clock WHERE lap = ? AND time <= ? ORDER BY time DESC LIMIT 1");
    }
    if (clock_ && clock.arrival_ts == item->time) set_clock.run(now_.lap, clock.arrival_ts, clock.ts);
  }
  if (watch_.in_doubt()) restarts_.push_back(doubt_);
}

void TfHistory::note_arrival(double time) {
  if (laps_.empty() || (now_.time - time > step_min_s && laps_.size() < laps_max)) laps_.push_back({time, time});
  laps_.back() = {std::min(laps_.back().min, time), std::max(laps_.back().max, time)};
  now_ = {std::ssize(laps_) - 1, time};
}

void TfHistory::advance(Moment& now, double time) const {
  const std::int64_t least = now.lap + (now.time - time > step_min_s ? 1 : 0);
  const auto lap = std::find_if(laps_.begin() + std::min(least, std::ssize(laps_)), laps_.end(),
                                [&](const Lap& range) { return range.min <= time && time <= range.max; });
  now = {lap != laps_.end() ? lap - laps_.begin() : now.lap, time};
}

msg::TfClock TfHistory::clock_at(Moment arrival) {
  if (!clock_ || !clock_->with(arrival.lap, arrival.time).next()) return {};
  const msg::TfClock clock{clock_->real(0), clock_->real(1)};
  clock_->reset();
  return clock;
}

void TfHistory::add_sample(const msg::Transform& transform, double arrival_ts, sqlite::Statement& insert) {
  using Verdict = RestartWatch::Verdict;
  // An edge that is in use has its trend back after two samples.
  if (trends_.size() > msg::TfTree::links_max) trends_.clear();
  const bool was_in_doubt = watch_.in_doubt();
  const bool has_stamp = transform.ts != 0;
  const Verdict verdict =
      has_stamp ? watch_.note(trends_[msg::context_key_of(transform.parent, transform.child)], transform.ts)
                : Verdict::usual;
  const bool is_after = verdict == Verdict::doubtful || verdict == Verdict::restart;
  const std::optional<Pose> pose = transform.pose;
  insert.run(++samples_, std::uint64_t{restarts_.size() + (is_after ? 1 : 0)}, transform.parent, transform.child,
             has_stamp ? transform.ts : arrival_ts, pack(pose));
  if (!was_in_doubt && watch_.in_doubt()) {
    doubt_ = {last_sample_, now_, watch_.jump()};
    doubt_from_ = samples_;
  }
  last_sample_ = now_;
  if (verdict == Verdict::refuted) {
    database_.run("UPDATE _reel_tf SET episode = ? WHERE id >= ?", std::uint64_t{restarts_.size()}, doubt_from_);
  } else if (verdict == Verdict::restart) {
    count_change();
    restarts_.push_back(doubt_);
  }
}

void TfHistory::add_mount(const msg::Transform& transform, msg::Hold hold) {
  auto found = mounts_.find(transform.child);
  if (found == mounts_.end()) {
    if (mounts_.size() == msg::TfTree::links_max / 2) return;  // No more are safe in the tree.
    found = mounts_.emplace(transform.child, Mount()).first;
  }
  Mount& mount = found->second;
  std::vector<Mount::Version>& versions = mount.versions;
  // While a latched edge moves, its samples answer. Only where it comes to rest matters here.
  const bool moves = hold == msg::Hold::latched && now_.time - mount.heard.time <= tolerance_s_ && versions.size() > 1;
  mount.heard = now_;
  if (!versions.empty() && versions.back().parent == transform.parent) {
    if (moves) versions.back().pose = transform.pose;
    if (is_same(versions.back().pose, transform.pose)) return;
  }
  count_change();
  if (versions.size() == 1) changing_.push_back(found);
  versions.push_back({now_, std::string(transform.parent), transform.pose});
}

void TfHistory::count_change() {
  if (++changes_ <= tf_changes_max) return;
  throw Error(Errc::limit_exceeded,
              fmt::format("the static transforms of {} change, or its clock restarts, more than {} times, which is too "
                          "many to look poses up in; cut it into shorter pieces first",
                          input_name_, os::format_count(tf_changes_max)));
}

std::size_t TfHistory::episode_of(Track& track, Moment arrival, double ts) const {
  const auto next = std::partition_point(restarts_.begin(), restarts_.end(),
                                         [&](const Restart& restart) { return restart.first_after <= arrival; });
  auto episode = static_cast<std::size_t>(next - restarts_.begin());
  if (track.ts && *track.ts - ts > RestartWatch::jump_min_s) {
    // It has restarted ahead of tf.
    const bool is_ahead = track.episode == episode && next != restarts_.end() &&
                          Moment{arrival.lap, arrival.time + latency_max_s} >= next->last_before;
    if (is_ahead) ++episode;
  } else if (track.ts && track.episode + 1 == episode) {
    // It was on its way when tf restarted.
    const Restart& last = restarts_[track.episode];
    const bool is_behind = Moment{arrival.lap, arrival.time - latency_max_s} <= last.first_after &&
                           last.jump.from - *track.ts < *track.ts - last.jump.to &&
                           std::abs(last.jump.from - ts) < std::abs(ts - last.jump.to);
    if (is_behind) --episode;
  }
  track = {std::max(episode, track.episode), ts};
  return track.episode;
}

void TfHistory::put_in_tree(const std::string& child, Mount& mount, std::size_t version) {
  mount.in_tree = version;
  tree_.add({mount.versions[version].parent, child, 0, mount.versions[version].pose}, msg::Hold::for_ever);
}

msg::TfTree& TfHistory::tree_at(std::size_t episode, double ts, Moment arrival) {
  if (!due_) has_due_ = due_.emplace(database_, select_due).with(tolerance_s_).next();
  if (episode_ != episode) {
    episode_ = episode;
    tree_ = msg::TfTree(msg::TfTree::Mode::interpolating);
    for (auto& [child, mount] : mounts_) put_in_tree(child, mount, 0);
  }
  for (const Mounts::iterator& entry : changing_) {
    auto& [child, mount] = *entry;
    const auto later = std::partition_point(mount.versions.begin() + 1, mount.versions.end(),
                                            [&](const Mount::Version& version) { return version.since <= arrival; });
    const auto version = static_cast<std::size_t>(later - mount.versions.begin() - 1);
    if (version != mount.in_tree) put_in_tree(child, mount, version);
  }
  for (; has_due_; has_due_ = due_->next()) {
    if (due_->number(0) < episode) continue;
    if (due_->number(0) > episode || due_->real(1) > ts) break;
    tree_.add({due_->text(2), due_->text(3), due_->real(4), unpack(due_->blob(5)).value_or(Pose())});
  }
  return tree_;
}

}  // namespace reel::exports
