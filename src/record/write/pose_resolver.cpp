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
#include "record/write/event_queue.hpp"
#include "store/format/unmet.hpp"
#include "store/format/world_frame.hpp"

namespace reel::record {
namespace {

/// How long a stream may go without the source of its poses before that is worth a word.
constexpr std::chrono::seconds source_patience{5};

template <class Rule>
const Rule* rule_of(const Stream& stream) {
  return std::get_if<Rule>(stream.pose);
}

static_assert(msg::wall_step_min_s == ClockWatch::jump_min_s);

}  // namespace

PoseResolver::PoseResolver(TfOptions options, Log& log) : options_(std::move(options)), log_(log) {
  if (options_.world_frame == msg::auto_world_frame) {
    hindsight_ = choice_.emplace();
  } else if (options_.world_frame != TfOptions().world_frame) {
    known_frame_ = options_.world_frame;  // So that the file keeps it, for --repose and for later runs.
  }
}

void PoseResolver::take_up_static(const msg::MessageType& type, ByteView message) {
  type.each_transform(message, [&](const msg::Transform& transform) { tree_.add(transform, msg::Hold::for_ever); });
}

void PoseResolver::settle_world_frame(const Entry& entry) {
  reception_ts_ = entry.reception_ts;
  if (const std::optional<std::string> known = std::exchange(known_frame_, std::nullopt)) {
    if (!choice_ && *known != options_.world_frame) {
      log_(LogLevel::warning,
           fmt::format("this run's poses are in '{}', but the file's earlier ones are in '{}'; `reel convert --repose` "
                       "puts them all into one frame",
                       os::printable(options_.world_frame), os::printable(*known)));
    }
    return choose_world_frame(choice_ ? *known : options_.world_frame);
  }
  if (choice_ && choice_->is_due(entry.published.time_since_epoch())) choose_world_frame(*choice_->best());
}

void PoseResolver::choose_world_frame(std::string_view frame) {
  options_.world_frame = std::string(frame);
  RunEvent& event = events_.emplace_back(store::world_frame_event(options_.world_frame, reception_ts_));
  event.arrival = next_arrival_;
  if (choice_) log_(LogLevel::info, os::printable(event.text));
  choice_.reset();
}

PoseResolver::Placement PoseResolver::place(const Entry& entry) {
  if (!entry.is_loss()) settle_world_frame(entry);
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
  if (stream.type.is_tf()) learn_transforms(entry);
  for (const std::string_view name : stream.followed_as) {
    leaders_.note(name,
                  {entry.ts, stream.reads_pose ? entry.clues.own_pose : pose, entry.wall_lead_s(), entry.published});
  }
}

void PoseResolver::learn_transforms(const Entry& entry) {
  entry.stream->type.each_transform(entry.clues.transforms.bytes, [this, &entry](const msg::Transform& transform) {
    if (choice_) choice_->hear(transform, entry.published.time_since_epoch());
    if (hindsight_) hindsight_->hear(transform, {});
    if (!tree_.may_have_restarted()) doubted_ = entry.published;
    const msg::Hold hold = msg::hold_of(entry.stream->stored.topic, entry.latched);
    tf_clock_.hear(transform, hold, entry.reception_ts);
    if (const auto jump = tree_.add(transform, hold, entry.reception_ts)) note_restart(entry, jump->from - jump->to);
  });
  if (hindsight_ && hindsight_->beats(options_.world_frame)) {
    log_(LogLevel::warning, msg::explain_late_frame(*hindsight_->best(), options_.world_frame));
    hindsight_.reset();
  }
  tf_wall_lead_s_ = entry.wall_lead_s();
  if (!tf_since_ && !tree_.empty()) tf_since_ = entry.published;
}

void PoseResolver::note_restart(const Entry& entry, double back_s) {
  restarted_ = entry.published;
  if (events_.size() >= EventQueue::kept_max) return;  // An import takes them only at its end.
  const RunEvent& event = events_.emplace_back(RunEvent{
      .kind = event_kind::tf_restart,
      .text = fmt::format("tf's clock went back by {}, so its history was cleared", os::format_seconds(back_s)),
      .ts = entry.reception_ts,
      .arrival = next_arrival_,
      .value = back_s});
  if (log_.due(event.kind)) log_(LogLevel::info, event.text);
}

std::optional<Pose> PoseResolver::apply_rule(const Entry& entry) {
  const Stream& stream = *entry.stream;
  if (rule_of<pose::Tf>(stream)) return choice_ ? std::nullopt : ask_tf(entry);
  if (const auto* rule = rule_of<pose::Latest>(stream)) {
    return leaders_.follow(rule->stream, rule->max_age, entry.ts, entry.wall_lead_s());
  }
  if (rule_of<pose::Self>(stream)) return entry.clues.own_pose;
  if (rule_of<pose::Identity>(stream)) return Pose{};
  const FunctionResult* result = entry.encoding->function.get();
  return result != nullptr ? result->pose : std::nullopt;
}

std::optional<Pose> PoseResolver::ask_tf(const Entry& entry) {
  const bool is_steady = !tree_.empty() && keeps_pace(entry);
  const auto find = [&](double ts) {
    return tree_.find(options_.world_frame, frame_of(entry), ts, os::to_seconds(options_.tolerance), is_steady);
  };
  const std::optional<Pose> pose = find(tf_time_of(entry));
  if (pose || tree_.empty()) return pose;
  const double earlier = msg::ts_before_step(entry.ts, entry.wall_lead_s() - tf_wall_lead_s_);
  return earlier != entry.ts ? find(earlier) : std::nullopt;
}

double PoseResolver::tf_time_of(const Entry& entry) const {
  if (entry.ts != entry.reception_ts) return entry.ts;
  return tf_clock_.time_for(entry.stream->type, entry.ts, os::to_seconds(options_.tolerance));
}

bool PoseResolver::keeps_pace(const Entry& entry) {
  const double lag_s = os::to_seconds(entry.published.time_since_epoch()) - tf_time_of(entry);
  const auto [found, is_new] = paces_.try_emplace(entry.stream);
  Pace& pace = found->second;
  if (is_new ? tree_.may_have_restarted() : lag_s - pace.lag_s > msg::RestartWatch::jump_min_s) {
    pace.fell_back = entry.published;
  }
  pace.lag_s = lag_s;
  // A stream may restart ahead of tf.
  return !pace.fell_back || os::to_seconds(doubted_ - *pace.fell_back) > store::pose_head_start_s;
}

std::string_view PoseResolver::frame_of(const Entry& entry) const {
  const ByteView frame = entry.clues.frame.bytes;
  return frame.empty() ? options_.default_frame
                       : std::string_view(reinterpret_cast<const char*>(frame.data()), frame.size());
}

bool PoseResolver::awaits_source(const Stream& stream) const {
  if (const auto* rule = rule_of<pose::Latest>(stream)) return leaders_.find(rule->stream) == nullptr;
  return rule_of<pose::Tf>(stream) && tree_.empty();
}

bool PoseResolver::awaits_world_frame(const Stream& stream) const {
  return choice_ && choice_->best() && (rule_of<pose::Tf>(stream) || rule_of<pose::Latest>(stream));
}

std::optional<os::Time> PoseResolver::source_since(const Stream& stream) const {
  if (rule_of<pose::Tf>(stream)) return tf_since_;
  const auto* rule = rule_of<pose::Latest>(stream);
  const auto* leader = rule != nullptr ? leaders_.find(rule->stream) : nullptr;
  return leader != nullptr ? std::optional(leader->since) : std::nullopt;
}

bool PoseResolver::is_settling(const Entry& entry) {
  const auto is_recent = [&](std::optional<os::Time> time) {
    return time && os::to_seconds(entry.published - *time) <= store::pose_head_start_s;
  };
  const bool has_just_begun = is_recent(source_since(*entry.stream));
  if (const auto* rule = rule_of<pose::Latest>(*entry.stream))
    return has_just_begun && !leaders_.find(rule->stream)->pose;
  if (!rule_of<pose::Tf>(*entry.stream)) return false;
  // With only an earlier run's static transforms, tf has yet to begin.
  if (tree_.may_have_restarted() || is_recent(restarted_) || (!tf_since_ && !tree_.empty())) return true;
  const auto stale =
      tree_.blame(options_.world_frame, frame_of(entry), tf_time_of(entry), os::to_seconds(options_.tolerance));
  if (!stale) return has_just_begun;
  // A localiser dates its transforms ahead, and a simulator's first ones have the time of their arrival.
  return stale->starts_later && (has_just_begun || stale->distance_s <= store::pose_head_start_s);
}

void PoseResolver::note_missing(const Entry& entry) {
  const Stream& stream = *entry.stream;
  Lack& lack = lacks_.try_emplace(&stream, Lack{entry.published}).first->second;
  if (lack.told || awaits_world_frame(stream)) return;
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
  if (rule_of<pose::Tf>(stream)) {
    return msg::explain_no_path(tree_, options_.world_frame, frame_of(entry), tf_time_of(entry), options_.tolerance);
  }
  if (const auto* rule = rule_of<pose::Latest>(stream)) return leaders_.explain(rule->stream, entry.ts);
  if (rule_of<pose::Self>(stream)) return msg::explain_no_own_pose(stream.type);
  const FunctionResult& result = *entry.encoding->function;
  if (result.thrown) return fmt::format("its pose function threw: {}; fix the function", os::printable(*result.thrown));
  return fmt::format("its pose function gave {}; check the function", result.pose ? "one that is not finite" : "none");
}

void PoseResolver::tell_of_no_tf() {
  if (std::exchange(told_of_no_tf_, true)) return;
  log_(LogLevel::info, "rows have no pose while no tf is heard; if you want poses, record tf or choose a pose rule");
}

void PoseResolver::finish() {
  if (choice_ && choice_->best()) {
    choose_world_frame(*choice_->best());
    if (!lacks_.empty()) {
      log_(LogLevel::warning,
           "rows have no pose, because the run ended during the wait for the world frame; name the frame, or use "
           "`reel convert --repose`");
    }
    return;
  }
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
