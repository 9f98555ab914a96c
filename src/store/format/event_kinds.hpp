#pragma once

/// The values of RunEvent::kind. docs/format.md explains each.
namespace reel::event_kind {

inline constexpr const char* mark = "mark";
inline constexpr const char* pause = "pause";
inline constexpr const char* resume = "resume";
inline constexpr const char* alarm = "alarm";
inline constexpr const char* alarm_cleared = "alarm_cleared";
inline constexpr const char* unmet = "unmet";
inline constexpr const char* met = "met";
inline constexpr const char* pose_optional = "pose_optional";
inline constexpr const char* world_frame = "world_frame";
inline constexpr const char* tf_restart = "tf_restart";
inline constexpr const char* split = "split";
inline constexpr const char* snapshot = "snapshot";
inline constexpr const char* recovered = "recovered";
inline constexpr const char* sync_lag = "sync_lag";
inline constexpr const char* step_down = "step_down";
inline constexpr const char* step_up = "step_up";
inline constexpr const char* disk_low = "disk_low";
inline constexpr const char* disk_stop = "disk_stop";
inline constexpr const char* long_reader = "long_reader";
inline constexpr const char* reader_left = "reader_left";
inline constexpr const char* clock_step = "clock_step";
inline constexpr const char* suspend = "suspend";
inline constexpr const char* not_offloaded = "not_offloaded";
inline constexpr const char* parts_missing = "parts_missing";
inline constexpr const char* parts_removed = "parts_removed";
inline constexpr const char* parts_offloaded = "parts_offloaded";
inline constexpr const char* unrelated_files = "unrelated_files";

}  // namespace reel::event_kind
