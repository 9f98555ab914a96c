#include "record/health/monitor.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include <fmt/format.h>

#include "os/error.hpp"
#include "os/units.hpp"
#include "record/health/lag_alarm.hpp"
#include "store/format/event_kinds.hpp"
#include "store/format/unmet.hpp"

namespace reel::record {
namespace {

using Health = StreamWatch::Health;

constexpr std::chrono::minutes disk_time_min{10};

}  // namespace

Monitor::Monitor(const RecorderOptions& options, Catalog& catalog, Handover& handover, Log& log,
                 std::shared_ptr<Patterns> patterns)
    : options_(options),
      catalog_(catalog),
      handover_(handover),
      log_(log),
      patterns_(patterns ? std::move(patterns) : std::make_shared<Patterns>(options)),
      idle_settings_(idle_settings(options)) {}

void Monitor::find_streams() {
  const Catalog::Roll roll = catalog_.roll();
  std::erase_if(tracks_, [&](const auto& entry) {
    const auto is_it = [&](const Stream* stream) { return stream->stored.name == entry.first; };
    return entry.second.stream == nullptr && !roll.awaited.contains(entry.first) &&
           std::ranges::none_of(roll.streams, is_it);
  });
  for (const auto& [name, rate] : roll.awaited)
    tracks_.try_emplace(name, Track{nullptr, rate, {rate, false, started_}});
  for (const Stream* stream : roll.streams) {
    const store::Stream& stored = stream->stored;
    const Track fresh{nullptr, stored.expected_rate_hz, {stored.expected_rate_hz, stream->sporadic, started_}};
    Track& track = tracks_.try_emplace(stored.name, fresh).first->second;
    if (track.stream == nullptr) patterns_->note_recorded({stored.topic, stored.type}, stored.name);
    track.stream = stream;
  }
}

std::optional<RunEvent> Monitor::judge(const std::string& name, Track& track) {
  const Pulse::Reading pulse = track.stream != nullptr ? track.stream->pulse->read() : Pulse::Reading{};
  const Health before = track.watch.health();
  const Health health = track.watch.look(heard_until_, pulse);
  if (health == before) return std::nullopt;
  const std::string shown = os::printable(name);
  if (health == Health::fine) {
    track.alarm.clear();
    return RunEvent{
        .kind = event_kind::alarm_cleared,
        .text = shown + (before == Health::slow                                ? ": back at its rate"
                         : heard_until_ - pulse.last > std::chrono::minutes(1) ? ": taken for a single burst"
                                                                               : ": heard again")};
  }
  const double rate = track.watch.rate_hz(pulse.last, pulse);
  track.alarm = health == Health::slow
                    ? fmt::format("{}: slow, at {:.3g} Hz where {:g} Hz is expected", shown, rate, *track.expected_hz)
                : pulse.count == 0
                    ? fmt::format("{}: silent since the start, where {:g} Hz is expected", shown, *track.expected_hz)
                    : fmt::format("{}: silent after {}", shown, os::format_count(pulse.count, "message"));
  return RunEvent{.kind = event_kind::alarm, .text = track.alarm, .value = rate};
}

void Monitor::look(os::Time heard_until) {
  std::vector<RunEvent> events;
  {
    const os::Lock lock(mutex_);
    const os::Time now = os::Clock::now();
    written_.update(now, handover_.board.stored_bytes(), StreamWatch::patience_s);
    // If this whole process was held up, the sources have yet to show what they hold.
    if (now - std::exchange(looked_, now) > 4 * interval) return;
    behind_ = now - std::min(heard_until, now);
    heard_until_ = std::max(heard_until_, std::min(heard_until, now));
    overdue_ = overdue_ || os::to_seconds(heard_until_ - started_) > StreamWatch::start_patience_s;
    find_streams();
    for (auto& [name, track] : tracks_) {
      if (std::optional<RunEvent> event = judge(name, track)) events.push_back(*std::move(event));
    }
  }
  for (RunEvent& event : events) {
    event.kind == event_kind::alarm ? log_(LogLevel::warning, fmt::format("alarm: {}; check its publisher", event.text))
                                    : log_(LogLevel::info, event.text);
    std::ignore = handover_.commands.note(std::move(event));
  }
  review_wishes();
}

void Monitor::review_wishes() {
  std::vector<std::pair<LogLevel, std::string>> lines;
  os::Lock lock(mutex_);
  std::vector<Unmet> all = idle_settings_;
  if (overdue_) {
    find_streams();
    std::ranges::move(patterns_->unmet(), std::back_inserter(all));
    std::ranges::move(catalog_.unmet(), std::back_inserter(all));
  }
  // An event that the handover refuses is offered again at the next look.
  for (auto& [key, text] : said_) {
    if (text.empty() || std::ranges::count(all, key, &Unmet::key) > 0) continue;
    const RunEvent withdrawal = store::withdrawal_of(text);
    if (!handover_.commands.note(withdrawal)) continue;
    text.clear();
    lines.emplace_back(LogLevel::info, withdrawal.text);
  }
  for (const Unmet& unmet : all) {
    if (said_.contains(unmet.key)) continue;
    if (handover_.commands.note({.kind = event_kind::unmet, .text = unmet.text})) said_[unmet.key] = unmet.text;
    if (log_.first(unmet.key)) lines.emplace_back(LogLevel::warning, unmet.text);
  }
  lock.unlock();
  for (const auto& [level, text] : lines) log_(level, text);
}

// A file does not say which rule a stream had, so its report can judge only by the tf that it holds.
std::optional<RunEvent> Monitor::judge_poses(const StreamReport& stored) const {
  const auto track = tracks_.find(stored.name);
  if (2 * stored.poses_missing <= stored.count || track == tracks_.end() || track->second.stream == nullptr) return {};
  const Stream& stream = *track->second.stream;
  const auto* latest = std::get_if<pose::Latest>(stream.pose);
  const bool by_tf = std::holds_alternative<pose::Tf>(*stream.pose);
  bool stores_tf = false;
  std::optional<os::Time> source_since;
  for (const auto& [name, other] : tracks_) {
    if (other.stream == nullptr) continue;
    stores_tf = stores_tf || (other.stream->type.is_tf() && other.stream->store);
    if (latest != nullptr ? std::ranges::count(other.stream->followed_as, latest->stream) > 0
                          : by_tf && other.stream->type.is_tf()) {
      source_since = std::min(source_since.value_or(os::Time::max()), other.stream->pulse->read().first);
    }
  }
  if (stores_tf) return stream.pose_optional ? std::optional(store::poses_optional(stored.name)) : std::nullopt;
  // Without a source, nobody asked for poses, or the stream to follow has been named.
  if (stream.pose_optional || ((by_tf || latest != nullptr) && !source_since)) return {};
  const Pulse::Reading pulse = stream.pulse->read();
  if (source_since && pulse.last <= *source_since &&
      os::to_seconds(*source_since - pulse.first) <= store::pose_head_start_s) {
    return {};
  }
  return RunEvent{.kind = event_kind::unmet,
                  .text = stored.name + ": most of its rows have no pose; the recorder's log says why"};
}

void Monitor::finish() {
  os::Lock lock(mutex_);
  overdue_ = true;
  lock.unlock();
  review_wishes();
  const Report report = handover_.board.status().report;
  lock.lock();
  for (const StreamReport& stored : report.streams) {
    if (std::optional<RunEvent> event = judge_poses(stored)) std::ignore = handover_.commands.note(*std::move(event));
  }
}

void Monitor::complete(RecorderStatus& status) {
  const os::Lock lock(mutex_);
  const os::Time now = os::Clock::now();
  find_streams();
  for (const auto& [name, track] : tracks_) {
    const Pulse::Reading pulse = track.stream != nullptr ? track.stream->pulse->read() : Pulse::Reading{};
    const Health health = track.watch.health();
    status.streams.push_back(
        {.name = name,
         .heard = pulse.count,
         .rate_hz = track.watch.rate_hz(heard_until_, pulse),
         .age = pulse.count > 0 ? std::optional(std::max<os::Duration>(now - behind_ - pulse.last, {})) : std::nullopt,
         .expected_rate_hz = track.expected_hz,
         .alarm = health == Health::fine   ? ""
                  : health == Health::slow ? "slow"
                                           : "silent"});
    if (!track.alarm.empty()) status.alarms.push_back(track.alarm);
  }
  status.elapsed = now - started_;
  status.write_bytes_per_s = written_.rate(now, handover_.board.stored_bytes());
  if (tracks_.empty() && os::to_seconds(status.elapsed) > StreamWatch::start_patience_s) {
    status.alarms.emplace_back("nothing has been heard");
  }
  if (!options_.snapshot && status.sync_lag > LagAlarm(options_.sync_interval).bound()) {
    const Stream* encoding = handover_.queue.progress().encoding;
    status.alarms.push_back(fmt::format("messages have waited {} for the {}", os::format_duration(status.sync_lag),
                                        encoding != nullptr ? "encoder of " + encoding->stored.name : "disk"));
  }
  if (behind_ > 4 * interval) {
    status.alarms.push_back(fmt::format("the recorder is {} behind its sources, whose queues may be losing messages",
                                        os::format_duration(behind_)));
  }
  const os::Duration to_go = options_.duration.value_or(os::Duration::max()) - status.elapsed;
  if (status.disk_time_left && *status.disk_time_left < std::min<os::Duration>(disk_time_min, to_go)) {
    status.alarms.push_back(
        fmt::format("the disk has room for about {} more", os::format_duration(*status.disk_time_left)));
  }
}

}  // namespace reel::record
