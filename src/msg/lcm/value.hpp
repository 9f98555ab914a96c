#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "msg/schema/schema.hpp"
#include "reel/bytes.hpp"

namespace reel::msg {

/// The longest array of structs without fields. Any other array is bounded by the size of its message.
inline constexpr std::size_t empty_elements_max = 1024;

/// A place in a message: the whole, a field or an element. It borrows the payload and the schema.
///
/// What is absent, of another kind, cut short or contradictory is *missing*, and so is everything reached through it.
/// Steps therefore chain with one check at the end: `Value::of(type, payload)["header"]["seq"].integer()`.
/// A step reads only the bytes that lead to its goal, in time linear in them, and never allocates.
class Value {
 public:
  /// Missing.
  Value() = default;
  /// The whole message. Missing unless `payload` starts with the fingerprint of `type`.
  [[nodiscard]] static Value of(const Type& type, ByteView payload) noexcept;

  explicit operator bool() const noexcept { return type_ != nullptr || field_ != nullptr; }

  /// A field of a struct.
  [[nodiscard]] Value operator[](std::string_view name) const noexcept;

  /// Calls `visit` with each field of a struct, in order, up to the first that is not whole. This step may allocate.
  void each_field(const std::function<void(const Field&, const Value&)>& visit) const;

  /// An integer, a byte or a boolean.
  [[nodiscard]] std::optional<std::int64_t> integer() const noexcept;
  /// A float or a double.
  [[nodiscard]] std::optional<double> real() const noexcept;
  /// A string, without its NUL.
  [[nodiscard]] std::optional<std::string_view> string() const noexcept;
  /// The encoding of the value, which is thereby checked to its end. For an array of bytes, its content.
  [[nodiscard]] std::optional<ByteView> bytes() const noexcept;

  /// The elements left in an array, over all its dimensions. 0 for anything else.
  [[nodiscard]] std::size_t size() const noexcept { return elements_.value_or(0); }
  /// Removes the first element of an array and returns it, checked to its end. Missing once there is none.
  [[nodiscard]] Value pop_front() noexcept;

 private:
  Value(const Type* type, const Field* field, ByteView rest, std::optional<std::size_t> elements) noexcept
      : type_(type), field_(field), rest_(rest), elements_(elements) {}

  const Type* type_ = nullptr;           // Null unless it is a struct or an array of them.
  const Field* field_ = nullptr;         // Null for the whole message.
  ByteView rest_;                        // From the value's start to the payload's end.
  std::optional<std::size_t> elements_;  // Set for an array.
};

}  // namespace reel::msg
