#pragma once

// The fields of a report and a status, listed once for all that converts them.

#include <concepts>
#include <optional>
#include <vector>

#include "reel/recorder_status.hpp"

namespace reel::record {

template <class T, class Plain>
concept Is = std::same_as<std::remove_const_t<T>, Plain>;

void each_field(Is<StreamReport> auto& it, const auto& visit) {
  visit("name", it.name), visit("topic", it.topic), visit("type", it.type), visit("codec", it.codec);
  visit("count", it.count), visit("messages", it.messages), visit("bytes", it.bytes), visit("set_aside", it.set_aside);
  visit("lost", it.lost), visit("causes", it.causes), visit("first_ts", it.first_ts), visit("last_ts", it.last_ts);
  visit("poses_missing", it.poses_missing), visit("expected_rate_hz", it.expected_rate_hz);
  visit("rate_hz", it.rate_hz), visit("encoding", it.encoding), visit("message_bytes", it.message_bytes);
}

void each_field(Is<RunEvent> auto& it, const auto& visit) {
  visit("kind", it.kind), visit("ts", it.ts), visit("arrival", it.arrival), visit("text", it.text);
  visit("value", it.value);
}

void each_field(Is<Report> auto& it, const auto& visit) {
  visit("state", it.state), visit("error", it.error), visit("lost", it.lost), visit("set_aside", it.set_aside);
  visit("lost_unattributed", it.lost_unattributed), visit("loss_exact", it.loss_exact), visit("causes", it.causes);
  visit("duration_s", it.duration_s), visit("streams", it.streams), visit("sync_lag_max_s", it.sync_lag_max_s);
  visit("events", it.events), visit("meta", it.meta), visit("parts", it.parts);
}

void each_field(Is<StreamStatus> auto& it, const auto& visit) {
  visit("name", it.name), visit("heard", it.heard), visit("rate_hz", it.rate_hz), visit("age", it.age);
  visit("expected_rate_hz", it.expected_rate_hz), visit("alarm", it.alarm);
}

void each_field(Is<RecorderStatus> auto& it, const auto& visit) {
  visit("report", it.report), visit("accepted", it.accepted), visit("backlog_bytes", it.backlog_bytes);
  visit("commit_latency_p99", it.commit_latency_p99), visit("alarms", it.alarms), visit("streams", it.streams);
  visit("paused", it.paused), visit("stopping", it.stopping), visit("elapsed", it.elapsed), visit("file", it.file);
  visit("commit_lag", it.commit_lag), visit("sync_lag", it.sync_lag), visit("write_bytes_per_s", it.write_bytes_per_s);
  visit("disk_free_bytes", it.disk_free_bytes), visit("disk_time_left", it.disk_time_left);
  visit("held_bytes", it.held_bytes), visit("held_time", it.held_time);
}

template <class T>
concept Struct =
    Is<T, StreamReport> || Is<T, RunEvent> || Is<T, Report> || Is<T, StreamStatus> || Is<T, RecorderStatus>;
template <class T>
concept Optional = Is<T, std::optional<typename T::value_type>>;
template <class T>
concept List = Is<T, std::vector<typename T::value_type>>;

}  // namespace reel::record
