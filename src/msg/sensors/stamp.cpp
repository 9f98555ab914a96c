#include "msg/sensors/stamp.hpp"

#include "msg/message_type.hpp"

namespace reel::msg {
namespace {

/// ROS 1, ROS 2 and Foxglove name the same fields differently.
Value either(const Value& parent, std::string_view name, std::string_view other_name) {
  const Value field = parent[name];
  return field ? field : parent[other_name];
}

std::optional<double> to_seconds(const Value& time) {
  const auto sec = time["sec"].integer();
  const auto nsec = either(time, "nsec", "nanosec").integer();
  if (!sec || !nsec) return std::nullopt;
  const double seconds = static_cast<double>(*sec) + static_cast<double>(*nsec) / 1e9;
  if (seconds == 0) return std::nullopt;
  return seconds;
}

}  // namespace

Stamp read_stamp(Value holder) noexcept {
  if (const Value header = holder["header"]) holder = header;
  return {to_seconds(either(holder, "stamp", "timestamp")), holder["frame_id"].string().value_or("")};
}

Stamp MessageType::stamp(ByteView message) const noexcept {
  const Stamp found = read_stamp(is_tf() ? fields(message)["transforms"].pop_front() : fields(message));
  return role_ == Role::frameless ? Stamp{.ts = found.ts} : found;
}

std::string context_key_of(std::string_view frame, std::string_view child) {
  std::string key(frame.substr(0, TfTree::frame_bytes_max));
  return key.append(1, '\0').append(child.substr(0, TfTree::frame_bytes_max));
}

std::string MessageType::context_key(ByteView message) const {
  const Value holder = is_tf() ? open(standard_, message)["transforms"].pop_front() : open(standard_, message);
  return context_key_of(read_stamp(holder).frame_id, holder["child_frame_id"].string().value_or(""));
}

}  // namespace reel::msg
