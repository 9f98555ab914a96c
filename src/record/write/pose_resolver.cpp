#include "record/write/pose_resolver.hpp"

#include <cassert>
#include <cmath>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "os/error.hpp"
#include "os/units.hpp"
#include "record/health/clock_watch.hpp"
#include "record/health/wishes.hpp"
#include "store/format/unmet.hpp"

namespace reel::record {
namespace {

/// How long a stream may go without the source of its poses before that is worth a word.
constexpr std::chrono::seconds source_patience{5};

template <class Rule>
const Rule* rule_of(const Stream& stream) {
  return std::get_if<Rule>(stream.pose);
}

/// The entry's time by the wall clock as it was when it led by `wall_lead_s`. Whether a stamp follows that clock is
/// unknown, so across a step both this and the stamp itself may fit.
double ts_before_step(const Entry& entry, double wall_lead_s) {
  const double step_s = entry.wall_lead_s() - wall_lead_s;
  return std::abs(step_s) >= ClockWatch::jump_min_s ? entry.ts - step_s : entry.ts;
}

std::string explain_self(const Entry& entry) {
  const Stream& stream = *entry.stream;
  if (stream.type.schema() == nullptr) return "its type is unknown; name the folder of its .lcm file among the types";
  if (!stream.type.has_pose()) return fmt::format("a {} holds none; choose another pose rule", stream.type.name());
  return "the message is malformed, or its pose is not finite; check its publisher";
}

}  // namespace

PoseResolver::Placement PoseResolver::place(const Entry& entry) {
  if (entry.is_clue() && !entry.is_loss()) learn(entry, apply_rule(entry));
  if (!entry.is_numbered()) return {};
  assert(entry.ready() && entry.arrival >= next_arrival_);
  next_arrival_ = entry.arrival + 1;

  const Stream& stream = *entry.stream;
  Placement placement{apply_rule(entry)};
  if (placement.pose && !msg::is_finite(*placement.pose)) placement.pose.reset();
  placement.missing = !placement.pose && !rule_of<pose::None>(stream);
  // A message that is set aside has no row to warn of, but keeps its pose and informs those after it.
  if (placement.missing && !stream.pose_optional && !entry.encoding->rows.empty()) note_missing(entry);
  if (placement.pose) doubts_.erase(&stream);
  learn(entry, placement.pose);
  return placement;
}

void PoseResolver::learn(const Entry& entry, const std::optional<Pose>& pose) {
  const Stream& stream = *entry.stream;
  if (stream.type.is_tf()) {
    stream.type.each_transform(entry.clues.transforms.bytes, [&](msg::Transform one) {
      one.ts = one.ts != 0 ? one.ts : entry.reception_ts;
      tree_.add(one);
    });
    tf_wall_lead_s_ = entry.wall_lead_s();
    if (!tf_since_ && !tree_.empty()) tf_since_ = entry.published;
  }
  for (const std::string_view name : stream.followed_as) {
    Leader& leader = leaders_.try_emplace(name, Leader{.since = entry.published}).first->second;
    leader = {entry.ts, stream.reads_pose ? entry.clues.own_pose : pose, entry.wall_lead_s(), leader.since};
  }
}

std::optional<Pose> PoseResolver::apply_rule(const Entry& entry) {
  const Stream& stream = *entry.stream;
  if (rule_of<pose::Tf>(stream)) {
    const auto find = [&](double ts) {
      return tree_.find(options_.world_frame, frame_of(entry), ts, os::to_seconds(options_.tolerance));
    };
    const std::optional<Pose> pose = find(entry.ts);
    if (pose || tree_.empty()) return pose;
    const double earlier = ts_before_step(entry, tf_wall_lead_s_);
    return earlier != entry.ts ? find(earlier) : std::nullopt;
  }
  if (const auto* rule = rule_of<pose::Latest>(stream)) {
    const auto leader = leaders_.find(rule->stream);
    if (leader == leaders_.end()) return std::nullopt;
    const double age_s = std::min(std::abs(entry.ts - leader->second.ts),
                                  std::abs(ts_before_step(entry, leader->second.wall_lead_s) - leader->second.ts));
    const bool fresh = !rule->max_age || age_s <= os::to_seconds(*rule->max_age);
    return fresh ? leader->second.pose : std::nullopt;
  }
  if (rule_of<pose::Self>(stream)) return entry.clues.own_pose;
  if (rule_of<pose::Identity>(stream)) return Pose{};
  const FunctionResult* result = entry.encoding->function.get();
  return result != nullptr ? result->pose : std::nullopt;
}

std::string_view PoseResolver::frame_of(const Entry& entry) const {
  const ByteView frame = entry.clues.frame.bytes;
  return frame.empty() ? options_.default_frame
                       : std::string_view(reinterpret_cast<const char*>(frame.data()), frame.size());
}

bool PoseResolver::awaits_source(const Stream& stream) const {
  if (const auto* rule = rule_of<pose::Latest>(stream)) return !leaders_.contains(rule->stream);
  return rule_of<pose::Tf>(stream) && tree_.empty();
}

std::optional<os::Time> PoseResolver::source_since(const Stream& stream) const {
  if (rule_of<pose::Tf>(stream)) return tf_since_;
  const auto* rule = rule_of<pose::Latest>(stream);
  const auto leader = rule != nullptr ? leaders_.find(rule->stream) : leaders_.end();
  return leader != leaders_.end() ? std::optional(leader->second.since) : std::nullopt;
}

bool PoseResolver::is_settling(const Entry& entry) {
  const std::optional<os::Time> since = source_since(*entry.stream);
  if (!since || os::to_seconds(entry.published - *since) > store::pose_head_start_s) return false;
  if (const auto* rule = rule_of<pose::Latest>(*entry.stream)) return !leaders_.at(rule->stream).pose;
  return !tree_.blame(options_.world_frame, frame_of(entry), entry.ts, os::to_seconds(options_.tolerance));
}

void PoseResolver::note_missing(const Entry& entry) {
  const Stream& stream = *entry.stream;
  Lack& lack = lacks_.try_emplace(&stream, Lack{entry.published}).first->second;
  if (lack.told) return;
  if (awaits_source(stream)) {
    if (entry.published - lack.since < source_patience) return;
    const auto* rule = rule_of<pose::Latest>(stream);
    if (rule == nullptr) return tell_of_no_tf();
    if (!log_.first(leader_key(rule->stream))) return;  // The monitor has named it.
  } else if (is_settling(entry)) {
    if (!doubts_.contains(&stream)) doubts_[&stream] = explain(entry);
    return;
  }
  tell(stream, explain(entry));
}

void PoseResolver::tell(const Stream& stream, std::string_view reason) {
  if (std::exchange(lacks_.at(&stream).told, true)) return;
  log_(LogLevel::warning, fmt::format("{}: a row has no pose, because {}. Further such rows are only counted",
                                      stream.stored.name, reason));
}

std::string PoseResolver::explain(const Entry& entry) {
  const Stream& stream = *entry.stream;
  if (rule_of<pose::Tf>(stream)) return explain_tf(entry);
  if (const auto* rule = rule_of<pose::Latest>(stream)) return explain_latest(entry, *rule);
  if (rule_of<pose::Self>(stream)) return explain_self(entry);
  const FunctionResult& result = *entry.encoding->function;
  if (result.thrown) return fmt::format("its pose function threw: {}; fix the function", os::printable(*result.thrown));
  return fmt::format("its pose function gave {}; check the function", result.pose ? "one that is not finite" : "none");
}

std::string PoseResolver::explain_tf(const Entry& entry) {
  const double tolerance = os::to_seconds(options_.tolerance);
  const auto stale = tree_.blame(options_.world_frame, frame_of(entry), entry.ts, tolerance);
  if (!stale) {
    return fmt::format(
        "tf does not lead from '{}' to its frame '{}'; publish the missing transform, or choose another "
        "world frame or pose rule",
        os::printable(options_.world_frame), os::printable(frame_of(entry)));
  }
  const std::string edge =
      fmt::format("the transform between '{}' and '{}'", os::printable(stale->parent), os::printable(stale->child));
  if (stale->distance_s <= tolerance) return edge + " has a rotation of all zeros; check its publisher";
  return fmt::format(
      "{} is {:.3f} s from the row's time, beyond the tolerance of {}; publish the transform more often, even if "
      "it never changes, and stamp transforms and messages by the same clock",
      edge, stale->distance_s, os::format_duration(options_.tolerance));
}

std::string PoseResolver::explain_latest(const Entry& entry, const pose::Latest& rule) const {
  const std::string name = os::printable(rule.stream);
  const auto leader = leaders_.find(rule.stream);
  if (leader == leaders_.end()) {
    return fmt::format("nothing has been heard of '{}'; check the name, and that the stream is recorded", name);
  }
  if (!leader->second.pose || !msg::is_finite(*leader->second.pose)) {
    return fmt::format("the latest message of '{}' has no pose; check that stream, or follow another", name);
  }
  return fmt::format(
      "the latest message of '{}' is {:.3f} s from the row's time; allow a greater age, or stamp both "
      "streams by the same clock",
      name, std::abs(entry.ts - leader->second.ts));
}

void PoseResolver::tell_of_no_tf() {
  if (std::exchange(told_of_no_tf_, true)) return;
  log_(LogLevel::info, "rows have no pose while no tf is heard; if you want poses, record tf or choose a pose rule");
}

void PoseResolver::finish() {
  for (const auto& [stream, reason] : doubts_) tell(*stream, reason);
  std::set<std::string_view> early;
  for (const auto& [stream, lack] : lacks_) {
    if (lack.told) continue;
    if (const std::optional<os::Time> since = source_since(*stream)) {
      if (os::to_seconds(*since - lack.since) > store::pose_head_start_s) early.insert(stream->stored.name);
    } else if (rule_of<pose::Tf>(*stream)) {
      tell_of_no_tf();
    }  // The catalog names a followed stream that never appeared.
  }
  if (early.empty()) return;
  log_(LogLevel::warning, fmt::format("{}: the first rows have no pose, because they came before any tf or the stream "
                                      "that they follow; if those rows matter, start that publisher first",
                                      fmt::join(early, ", ")));
}

}  // namespace reel::record
