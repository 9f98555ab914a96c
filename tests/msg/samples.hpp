#pragma once

#include <filesystem>
#include <vector>

#include "msg/lcm/encoding.hpp"
#include "msg/lcm/wire.hpp"
#include "msg/message_type.hpp"
#include "support/support.hpp"

namespace reel::test {

inline const msg::Type& builtin(std::string_view name) { return *msg::Schemas::builtin().find(name); }
inline msg::MessageType typed(const msg::Type& schema) { return {schema.name, &schema}; }

/// A message of `type` so far: its fingerprint.
inline msg::WireWriter start(const msg::Type& type) {
  msg::WireWriter out;
  out.u64(type.fingerprint);
  return out;
}

inline Bytes image(int width, int height, std::string_view encoding, int step, ByteView data) {
  auto out = start(builtin("sensor_msgs.Image"));
  out.i32(static_cast<std::int32_t>(data.size())).header(7, 100, 5, "camera").i32(height).i32(width);
  return out.string(encoding).u8(0).i32(step).raw(data).take();
}

struct LogEvent {
  std::string channel;
  Bytes payload;
  std::int64_t time_us = 0;
};

inline Bytes lcm_log(const std::vector<LogEvent>& events) {
  msg::WireWriter out;
  std::int64_t number = 0;
  for (const LogEvent& event : events) {
    out.u32(0xeda1da01).i64(number++).i64(event.time_us);
    out.i32(static_cast<std::int32_t>(event.channel.size())).i32(static_cast<std::int32_t>(event.payload.size()));
    out.raw(bytes(event.channel)).raw(event.payload);
  }
  return out.take();
}

/// Writes `content` to the test's log file.
inline std::filesystem::path log_file(ByteView content) {
  std::filesystem::path path = scratch() / "log.lcm";
  write_file(path, content);
  return path;
}

}  // namespace reel::test
