#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "msg/schema/schema.hpp"
#include "reel/bytes.hpp"

namespace reel::msg {

struct Column;
struct Image;
class Struct;

/// What a type means to reel, beyond its fields.
enum class Role {
  none,
  tf,
  camera_info,
  image,
  other_picture,
  cloud,
  odometry,
  joint_state,
  command,
  command_or_measurement,
  frameless,  ///< dimos's class hides the header's frame, so that its rows get the pose of the robot's base.
};

/// Where a value lies in its message. All of it is empty for a missing value.
struct Place {
  const Encoding* encoding = nullptr;
  const Type* type = nullptr;           ///< Null unless it is a struct or an array of them.
  const Field* field = nullptr;         ///< Null for the whole message.
  ByteView rest;                        ///< From the value's start to the payload's end.
  std::optional<std::size_t> elements;  ///< Set for an array.
  const std::byte* message = nullptr;   ///< The payload's start, where byte order and alignment depend on it.
};

/// How messages lie in bytes. Each encoding has a folder, and a line in message_type.cpp's table. The calls mean what
/// those of Value, MessageType and values/ do, which alone make them, and never with a missing or misshapen place.
class Encoding {
 public:
  [[nodiscard]] virtual std::string_view name() const noexcept = 0;
  /// Whether a type that is spelt so has this encoding.
  [[nodiscard]] virtual bool spells(std::string_view type) const noexcept = 0;
  [[nodiscard]] virtual const Schemas& standard_types() const = 0;
  [[nodiscard]] virtual Role role_of(std::string_view type) const noexcept = 0;
  [[nodiscard]] virtual std::string python_class(std::string_view type) const = 0;
  [[nodiscard]] virtual std::string definition(const Type& type) const = 0;

  [[nodiscard]] virtual Place open(const Type& type, ByteView message) const noexcept = 0;
  [[nodiscard]] virtual std::string misfit(const Type& /*type*/, ByteView /*message*/) const { return {}; }
  [[nodiscard]] virtual Place field(const Place& owner, std::string_view name) const noexcept = 0;
  virtual void each_field(const Place& owner, const std::function<void(const Place&)>& visit) const = 0;
  [[nodiscard]] virtual Place pop_front(Place& array) const noexcept = 0;
  /// A uint64 comes as its bits.
  [[nodiscard]] virtual std::optional<std::int64_t> integer(const Place& scalar) const noexcept = 0;
  [[nodiscard]] virtual std::optional<double> real(const Place& scalar) const noexcept = 0;
  [[nodiscard]] virtual std::optional<std::string_view> string(const Place& scalar) const noexcept = 0;
  [[nodiscard]] virtual std::optional<std::string> wide_string(const Place& /*scalar*/) const { return std::nullopt; }
  [[nodiscard]] virtual std::optional<ByteView> bytes(const Place& place) const noexcept = 0;
  [[nodiscard]] virtual std::endian order(const Place& place) const noexcept = 0;

  /// In one pass, since a stream has millions. False unless `whole` is a whole message.
  [[nodiscard]] virtual bool add_to_columns(const Place& whole, Column& columns) const = 0;
  [[nodiscard]] virtual Bytes encode(const Struct& whole) const = 0;

  [[nodiscard]] virtual Bytes write_image(const Type& type, const Image& image) const = 0;
  [[nodiscard]] virtual std::vector<Bytes> split_tf(const Type& type, ByteView message) const = 0;
  virtual void join_tf(Bytes& message, ByteView part) const = 0;

 protected:
  ~Encoding() = default;  // Trivial, so that an encoder thread may still use one while the process exits.
};

}  // namespace reel::msg
