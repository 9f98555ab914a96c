#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>
#include <vector>

#include "reel/bytes.hpp"

namespace reel {
namespace msg {
class OwnedType;
class Struct;
}  // namespace msg

/// A message type. Its name tells its encoding: `sensor_msgs.Imu` is LCM, and `sensor_msgs/msg/Imu` is ROS 2's CDR.
/// Make one for each stream. Copies are cheap, and threads may share one. The constructors throw Error.
class Schema {
 public:
  /// A built-in type, or one of the `.lcm` and `.msg` files under `folders`.
  explicit Schema(std::string_view type, const std::vector<std::filesystem::path>& folders = {});
  /// With the `definition` that Recording::schema() gives. If that is empty, the built-in type.
  [[nodiscard]] static Schema of(std::string_view type, std::string_view definition);

 private:
  friend class Fields;
  Schema() = default;

  std::shared_ptr<const msg::OwnedType> type_;
};

/// The values of one message, to read and to change. It owns them. Use from one thread at a time, or only its const
/// members. Calls throw Error, which names the field.
///
/// A `path` names a field, with an index after an array: `header.frame_id`, `transforms[0].transform.translation.x`.
/// A time, such as `header.stamp`, is also one number: its seconds.
class Fields {
 public:
  /// All zeros and empty, but for a quaternion's `w`, which is 1.
  explicit Fields(Schema schema);
  /// Decodes `message`.
  Fields(Schema schema, ByteView message);
  Fields(Fields&& other) noexcept;
  Fields& operator=(Fields&& other) noexcept;
  ~Fields();

  [[nodiscard]] double number(std::string_view path) const;
  /// Exact, also beyond 53 bits.
  [[nodiscard]] std::int64_t integer(std::string_view path) const;
  /// This view and the next are valid until the next set() or resize().
  [[nodiscard]] std::string_view text(std::string_view path) const;
  /// An array of numbers, packed in this machine's byte order.
  [[nodiscard]] ByteView bytes(std::string_view path) const;
  /// How many elements an array has.
  [[nodiscard]] std::size_t size(std::string_view path) const;

  /// Takes a number of any type, and refuses one that the field cannot hold.
  Fields& set(std::string_view path, long double number);
  Fields& set(std::string_view path, std::string_view text);
  /// A whole array, as bytes() gives it.
  Fields& set(std::string_view path, ByteView numbers);
  Fields& resize(std::string_view path, std::size_t size);

  /// The message, to publish. LCM's fields that give an array's length, such as `data_length`, are filled in.
  [[nodiscard]] Bytes encode() const;

 private:
  Schema schema_;
  std::unique_ptr<msg::Struct> values_;
};

}  // namespace reel
