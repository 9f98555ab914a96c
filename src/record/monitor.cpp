#include "record/monitor.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "os/error.hpp"
#include "os/units.hpp"
#include "record/lag_alarm.hpp"

namespace reel::record {
namespace {

using Health = StreamWatch::Health;

constexpr std::chrono::minutes disk_time_min{10};

}  // namespace

Monitor::Monitor(const RecorderOptions& options, Catalog& catalog, Handover& handover, Log& log)
    : options_(options), catalog_(catalog), handover_(handover), log_(log) {}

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
    if (const auto known = tracks_.find(stored.name); known != tracks_.end()) {
      known->second.stream = stream;
      continue;
    }
    tracks_.emplace(stored.name,
                    Track{stream, stored.expected_rate_hz, {stored.expected_rate_hz, stream->sporadic, started_}});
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
        .kind = "alarm_cleared",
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
  return RunEvent{.kind = "alarm", .text = track.alarm, .value = rate};
}

void Monitor::look(os::Time heard_until) {
  std::vector<RunEvent> events;
  {
    const std::lock_guard lock(mutex_);
    const os::Time now = os::Clock::now();
    written_.update(now, handover_.stored_bytes(), StreamWatch::patience_s);
    // If this whole process was held up, the sources have yet to show what they hold.
    if (now - std::exchange(looked_, now) > 4 * interval) return;
    behind_ = now - std::min(heard_until, now);
    heard_until_ = std::max(heard_until_, std::min(heard_until, now));
    find_streams();
    for (auto& [name, track] : tracks_) {
      if (std::optional<RunEvent> event = judge(name, track)) events.push_back(*std::move(event));
    }
  }
  for (RunEvent& event : events) {
    event.kind == "alarm" ? log_(LogLevel::warning, fmt::format("alarm: {}; check its publisher", event.text))
                          : log_(LogLevel::info, event.text);
    std::ignore = handover_.note(std::move(event));
  }
}

void Monitor::complete(RecorderStatus& status) {
  const std::lock_guard lock(mutex_);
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
  status.write_bytes_per_s = written_.rate(now, handover_.stored_bytes());
  if (tracks_.empty() && os::to_seconds(status.elapsed) > StreamWatch::start_patience_s) {
    status.alarms.emplace_back("nothing has been heard");
  }
  if (!options_.snapshot && status.sync_lag > LagAlarm(options_.sync_interval).bound()) {
    const Stream* encoding = handover_.progress().encoding;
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
