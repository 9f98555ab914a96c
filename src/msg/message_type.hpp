#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "msg/schema/description.hpp"
#include "msg/schema/value.hpp"
#include "msg/sensors/image.hpp"
#include "msg/tf/transform.hpp"

namespace reel::msg {

/// More than a robot has edges and cameras. It bounds what a tracker that names a frame for each object costs.
inline constexpr std::size_t context_keys_max = 4096;

/// When and where a message says that it was measured.
struct Stamp {
  std::optional<double> ts;   ///< Unix seconds, `sec + nsec / 1e9` as in dimos. Nothing if it is absent or zero.
  std::string_view frame_id;  ///< Points into the payload. Empty if there is none.
};

/// One of MessageType::context_keys(), from the names themselves. A camera has no child.
[[nodiscard]] std::string context_key_of(std::string_view frame, std::string_view child);

/// The type of a stream's messages, which answers all that reel asks of a message, whatever its encoding.
/// Make one for each stream, not for each message. It borrows its schema. Const calls may come from several threads.
///
/// A message that is malformed, of another type, or of a type without a schema gives empty answers. Pictures, context
/// keys and the splitting of tf go by the standard schema, so that stored bytes never depend on a user's own. A ROS 2
/// message does not tell its schema, so a type whose schema is unknown or unlike the standard one has none of those.
class MessageType {
 public:
  /// Of an untyped stream.
  MessageType() = default;
  /// With the standard schema of that name, if there is one. `encoding` is as in Description.
  explicit MessageType(std::string_view name, std::string_view encoding = {});
  /// `schema` is null if the type is unknown.
  MessageType(std::string_view name, const Type* schema);
  /// `versions` are as versions() gives them.
  MessageType(std::string_view name, std::string_view encoding, std::vector<const Type*> versions, std::string notice);

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  /// Such as `lcm`, which is also the id of the codec that stores such messages as they came. Empty if untyped.
  /// A foreign encoding has its own word, and no codec.
  [[nodiscard]] std::string_view encoding() const noexcept {
    return encoding_ != nullptr ? encoding_->name() : std::string_view(foreign_);
  }
  /// Whether it has an encoding that reel only passes on, such as `protobuf`.
  [[nodiscard]] bool is_foreign() const noexcept { return !foreign_.empty(); }
  /// Whether ROS 2 reads its messages as they are.
  [[nodiscard]] bool is_ros() const noexcept;
  /// Null if the type is unknown.
  [[nodiscard]] const Type* schema() const noexcept { return schema_; }
  /// schema(), and then the older ones that some of the stream's messages may have. Empty if the type is unknown.
  [[nodiscard]] std::span<const Type* const> versions() const noexcept { return versions_; }
  /// The first of versions() that `message` fits, or else schema().
  [[nodiscard]] const Type* schema_of(ByteView message) const noexcept {
    return versions_.size() > 1 ? pick_version(message) : schema_;
  }
  /// For people: why the messages are not decoded, and what to do. It names the type, not the stream. Usually empty.
  [[nodiscard]] const std::string& notice() const noexcept { return notice_; }
  /// What a recording keeps: all that is `given`, and the encoding, definition and hash where it lacks them.
  [[nodiscard]] Description describe(Description given = {}) const;
  /// The schema as the text that a recording keeps. Empty if the type is unknown.
  [[nodiscard]] std::string definition() const { return schema_ != nullptr ? encoding_->definition(*schema_) : ""; }
  /// Whether it is a user's own version of a standard type, whose messages dimos's class would refuse.
  [[nodiscard]] bool is_own_version() const noexcept {
    return standard_ != nullptr && schema_ != nullptr && standard_->fingerprint != schema_->fingerprint;
  }
  /// The class with which dimos decodes such messages. Empty if it has none.
  [[nodiscard]] std::string python_class() const;

  [[nodiscard]] bool is_tf() const noexcept { return role_ == Role::tf; }
  /// Whether it is the standard image type, which the `jpeg` codec takes.
  [[nodiscard]] bool is_image() const noexcept { return role_ == Role::image; }
  [[nodiscard]] bool is_cloud() const noexcept { return role_ == Role::cloud; }
  [[nodiscard]] bool is_odometry() const noexcept { return role_ == Role::odometry; }
  [[nodiscard]] bool is_joint_state() const noexcept { return role_ == Role::joint_state; }
  /// Whether such messages surely move a robot.
  [[nodiscard]] bool is_command() const noexcept { return role_ == Role::command; }
  /// Whether they are as often commands as measurements.
  [[nodiscard]] bool may_be_command() const noexcept { return role_ == Role::command_or_measurement; }
  /// Whether a message holds until it is replaced, so that a later stretch of a recording makes no sense without it.
  [[nodiscard]] bool is_context() const noexcept { return is_tf() || role_ == Role::camera_info; }
  [[nodiscard]] bool has_picture() const noexcept { return is_image() || role_ == Role::other_picture; }
  [[nodiscard]] bool has_pose() const noexcept { return pose_path_.has_value(); }

  /// The message, to be read field by field. Missing if it is of another type. `bytes()` tells whether it is whole.
  [[nodiscard]] Value fields(ByteView message) const noexcept { return open(schema_of(message), message); }
  /// The schema of which `message` is a whole one. Throws Error, saying why there is none.
  [[nodiscard]] const Type& require_fit(ByteView message) const;
  /// A tf message has the stamp of its first transform.
  [[nodiscard]] Stamp stamp(ByteView message) const noexcept;
  /// The message's own pose, as docs/poses.md defines it. The numbers may be NaN or infinite.
  [[nodiscard]] std::optional<Pose> pose(ByteView message) const noexcept;
  /// What a context message speaks of: the edge of each transform, or a camera's frame. It holds until later messages
  /// of its stream have had all these keys.
  [[nodiscard]] std::vector<std::string> context_keys(ByteView message) const;

  /// A compressed picture has no size, and `jpeg`, `png` or its own word for its format as its encoding.
  [[nodiscard]] std::optional<Image> picture(ByteView message) const;
  /// The message of an image type that holds `image`, whose header comes from picture().
  [[nodiscard]] Bytes write_image(const Image& image) const;
  /// A point cloud's fields, by the standard schema. Missing unless the message is a whole one.
  [[nodiscard]] Value cloud(ByteView message) const noexcept;

  /// Visits each number of a joint state: its field, such as `position`, its joint's name or else its index, and
  /// its value.
  void each_joint(ByteView message, const std::function<void(std::string_view, std::string_view, double)>& visit) const;

  /// Visits the transforms of a tf message, up to the first malformed one. A stamp of zero stays zero.
  void each_transform(ByteView message, const std::function<void(const Transform&)>& visit) const;
  /// A frame's name as tf compares it: ROS 2 drops the slash that ROS 1 had in front.
  [[nodiscard]] std::string_view tf_frame(std::string_view frame_id) const noexcept;
  /// The messages that a tf message is stored as. Empty for any message that is stored whole.
  [[nodiscard]] std::vector<Bytes> split_tf(ByteView message) const;
  /// Adds the transform of `part` to `message`. Both are, or have grown from, results of split_tf().
  void join_tf(Bytes& message, ByteView part) const;

 private:
  using Path = std::vector<std::string_view>;  ///< Field names.

  [[nodiscard]] static Value open(const Type* type, ByteView message) noexcept {
    return type != nullptr ? Value::of(*type, message) : Value();
  }
  /// Where the standard header lies at a fixed place, as it mostly does.
  struct FixedHeader {
    std::size_t stamp_at = 0;  ///< From the first field.
    bool has_signed_fraction = false;
    const Field* frame_id = nullptr;
  };

  [[nodiscard]] std::optional<FixedHeader> find_fixed_header() const;
  [[nodiscard]] const Type* pick_version(ByteView message) const noexcept;
  [[nodiscard]] std::optional<Path> find_pose() const;

  std::string name_;
  const Encoding* encoding_ = nullptr;  // Null if untyped or foreign.
  std::string foreign_;
  std::vector<const Type*> versions_;
  std::string notice_;
  const Type* schema_ = nullptr;
  const Type* standard_ = nullptr;  // Set for tf, camera info and pictures, among others.
  Role role_ = Role::none;
  std::optional<Path> pose_path_;
  std::optional<FixedHeader> fixed_header_;
};

}  // namespace reel::msg
