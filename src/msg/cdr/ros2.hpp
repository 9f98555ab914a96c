#pragma once

// dimos's standard types as ROS 2 has them. They descend from ROS 1's by way of LCM, which has no unsigned integers
// and spells out the lengths of arrays.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "msg/schema/schema.hpp"
#include "msg/sensors/image.hpp"
#include "reel/bytes.hpp"

namespace reel::msg {

/// One type. Const calls may come from several threads.
class Ros2Type {
 public:
  /// Null unless `type` is a built-in one that ROS 2 has.
  [[nodiscard]] static std::unique_ptr<Ros2Type> of(std::string_view type);
  explicit Ros2Type(const Type& source);

  /// Such as `sensor_msgs/msg/Imu`.
  [[nodiscard]] std::string name() const;
  /// The `ros2msg` text: its `.msg` file without constants, and those of all that it refers to.
  [[nodiscard]] std::string definition() const;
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

    const Type* type = nullptr;
    std::vector<Member> members;
  };

 private:
  const Type& source_;
  std::unique_ptr<Layout> layout_;
};

/// The sensor_msgs.CompressedImage for an image with the encoding `jpeg`.
[[nodiscard]] Bytes to_compressed_image(const Image& image);

}  // namespace reel::msg
