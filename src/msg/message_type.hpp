#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "msg/lcm/value.hpp"
#include "msg/schema/schema.hpp"
#include "msg/sensors/context.hpp"
#include "msg/sensors/image.hpp"
#include "msg/sensors/pose_reader.hpp"
#include "msg/sensors/stamp.hpp"
#include "msg/tf/tf_tree.hpp"
#include "reel/bytes.hpp"

namespace reel::msg {

/// The type of a stream's messages, which answers all that reel asks of a message, whatever its encoding.
/// Make one for each stream, not for each message. It borrows its schema. Const calls may come from several threads.
/// A message that is malformed, of another type, or of a type without a schema gives empty answers.
class MessageType {
 public:
  /// Of an untyped stream.
  MessageType() = default;
  /// With the standard schema of that name, if there is one.
  explicit MessageType(std::string_view name) : MessageType(name, Schemas::builtin().find(name)) {}
  /// `schema` is null if the type is unknown.
  MessageType(std::string_view name, const Type* schema);

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  /// `lcm`, which is also the id of the codec that stores such messages as they came. Empty if untyped.
  [[nodiscard]] std::string_view encoding() const noexcept { return name_.empty() ? "" : "lcm"; }
  /// Null if the type is unknown.
  [[nodiscard]] const Type* schema() const noexcept { return schema_; }
  /// The schema as the text that a recording keeps. Empty if the type is unknown.
  [[nodiscard]] std::string definition() const;

  [[nodiscard]] bool is_tf() const noexcept;
  /// Whether it is the standard image type, which the `jpeg` codec takes.
  [[nodiscard]] bool is_image() const noexcept { return name_ == image_type; }
  /// Whether a message holds one picture, compressed or not.
  [[nodiscard]] bool has_picture() const noexcept { return is_picture_type(name_); }
  [[nodiscard]] bool is_odometry() const noexcept { return name_ == "nav_msgs.Odometry"; }
  /// Whether a message holds until it is replaced, so that a later stretch of a recording needs it: tf and camera info.
  [[nodiscard]] bool is_context() const noexcept { return is_context_type(name_); }
  [[nodiscard]] bool has_pose() const noexcept { return pose_.has_value(); }

  /// The message, to be read field by field. Missing if it is of another type. `bytes()` tells whether it is whole.
  [[nodiscard]] Value fields(ByteView message) const noexcept;
  [[nodiscard]] Stamp stamp(ByteView message) const noexcept;
  [[nodiscard]] std::optional<Pose> pose(ByteView message) const noexcept;
  [[nodiscard]] std::optional<Image> picture(ByteView message) const { return read_picture(name_, message); }
  [[nodiscard]] std::string context_key(ByteView message) const { return msg::context_key(name_, message); }
  void join_tf(Bytes& message, ByteView part) const;

 private:
  std::string name_;
  const Type* schema_ = nullptr;
  std::optional<PoseReader> pose_;
};

}  // namespace reel::msg
