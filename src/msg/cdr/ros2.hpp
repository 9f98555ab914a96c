#pragma once

// dimos's standard types as ROS 2 has them. They descend from ROS 1's by way of LCM, which has no unsigned integers
// and spells out the lengths of arrays.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "msg/message_type.hpp"
#include "msg/schema/description.hpp"
#include "msg/schema/schema.hpp"
#include "msg/sensors/image.hpp"
#include "reel/bytes.hpp"

namespace reel::msg {

/// One type. Const calls may come from several threads.
class Ros2Type {
 public:
  /// Null unless `type` is a built-in one that ROS 2 has.
  [[nodiscard]] static std::unique_ptr<Ros2Type> of(std::string_view type);
  [[nodiscard]] static const Ros2Type& compressed_image();
  Ros2Type(const Type& source, const Type& target);

  /// Such as `sensor_msgs/msg/Imu`.
  [[nodiscard]] const std::string& name() const { return target_.name; }
  /// Its encoding, definition and hash in ROS 2.
  [[nodiscard]] Description description() const;
  /// Whether `message` is a whole one of the built-in type.
  [[nodiscard]] bool fits(ByteView message) const;
  /// Appends a `message` that fits to `out`, as little-endian CDR with its encapsulation header.
  void append_cdr(ByteView message, Bytes& out) const;

  struct Layout {
    struct Member {
      const Field* field = nullptr;
      bool in_lcm = true;
      bool in_ros = true;
      std::unique_ptr<Layout> layout;  ///< Of a struct.
    };

    std::vector<Member> members;
  };

 private:
  const Type& source_;
  const Type& target_;
  std::unique_ptr<Layout> layout_;
};

/// Appends a Ros2Type::compressed_image() for `image`, which `type` gave and which has the encoding `jpeg`.
void append_compressed_image(const MessageType& type, const Image& image, Bytes& out);

}  // namespace reel::msg
