#include "msg/message_type.hpp"

#include "msg/tf/tf_message.hpp"

namespace reel::msg {

MessageType::MessageType(std::string_view name, const Type* schema)
    : name_(name), schema_(schema), pose_(schema != nullptr ? PoseReader::of(*schema) : std::nullopt) {}

std::string MessageType::definition() const { return schema_ != nullptr ? to_text(*schema_) : ""; }

bool MessageType::is_tf() const noexcept { return name_ == tf_type; }

Value MessageType::fields(ByteView message) const noexcept {
  return schema_ != nullptr ? Value::of(*schema_, message) : Value();
}

Stamp MessageType::stamp(ByteView message) const noexcept {
  return schema_ != nullptr ? read_stamp(*schema_, message) : Stamp{};
}

std::optional<Pose> MessageType::pose(ByteView message) const noexcept {
  return pose_ ? pose_->read(message) : std::nullopt;
}

void MessageType::join_tf(Bytes& message, ByteView part) const {
  if (is_tf()) msg::join_tf(message, part);
}

}  // namespace reel::msg
