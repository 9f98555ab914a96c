#pragma once

// Recordings whose every message and time a test chooses.

#include <chrono>

#include "msg/poses.hpp"
#include "reel/export.hpp"
#include "store/fixtures.hpp"

namespace reel::test {

inline constexpr double scene_start_ts = 1'800'000'000;
inline const std::string tf_channel = "/tf#tf2_msgs.TFMessage";

/// The wall clock of a log, so long after the scene's start.
inline std::int64_t at(std::chrono::microseconds time) {
  return (std::chrono::seconds(static_cast<std::int64_t>(scene_start_ts)) + time).count();
}

/// What a recorder would have made of `events`, had it been sure to miss none.
inline std::filesystem::path recording_of(std::vector<LogEvent> events, const std::string& name = "scene.db") {
  std::ranges::stable_sort(events, {}, &LogEvent::time_us);
  const std::filesystem::path log = log_file(lcm_log(events));
  std::filesystem::path file = scratch() / name;
  std::ignore = convert(log, file, {.force = true});
  std::filesystem::remove(log);
  Foreign(file).execute("UPDATE _reel_runs SET loss_exact = 1");
  return file;
}

inline Bytes camera_info(double ts, std::string_view frame) {
  auto out = start(builtin("sensor_msgs.CameraInfo"));
  put_header(out.i32(0), ts, frame).i32(480).i32(640).string("plumb_bob");
  return out.raw(Bytes((9 + 9 + 12) * 8 + 2 * 4 + 4 * 4 + 1)).take();
}

inline Bytes string_message(std::string_view text) { return start(builtin("std_msgs.String")).string(text).take(); }

}  // namespace reel::test
