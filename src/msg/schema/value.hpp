#pragma once

#include <algorithm>

#include "msg/schema/encoding.hpp"

namespace reel::msg {

/// The longest LCM array of structs without fields. Any other array is bounded by the size of its message.
inline constexpr std::size_t empty_elements_max = 1024;

/// A place in a message of any encoding: the whole, a field or an element. It borrows the payload and the schema.
///
/// What is absent, of another kind, cut short or contradictory is *missing*, and so is everything reached through it.
/// Steps therefore chain with one check at the end: `type.fields(payload)["header"]["seq"].integer()`.
/// A step reads only the bytes that lead to its goal, in time linear in them, and never allocates.
class Value {
 public:
  /// Missing.
  Value() = default;
  /// The whole message. Missing if `payload` says that it has another type.
  [[nodiscard]] static Value of(const Type& type, ByteView payload) noexcept {
    return Value(type.encoding->open(type, payload));
  }
  /// Why `payload` is no whole message of `type`, as a clause for people. Empty if it is one, or if its encoding has
  /// no more to say than that.
  [[nodiscard]] static std::string misfit(const Type& type, ByteView payload) {
    return type.encoding->misfit(type, payload);
  }

  explicit operator bool() const noexcept { return at_.encoding != nullptr; }

  /// A field of a struct.
  [[nodiscard]] Value operator[](std::string_view name) const noexcept {
    return is_struct() ? Value(at_.encoding->field(at_, name)) : Value();
  }
  /// Calls `visit` with each field of a struct, in order, up to the first that is not whole. This step may allocate.
  void each_field(const std::function<void(const Field&, const Value&)>& visit) const {
    if (is_struct()) at_.encoding->each_field(at_, [&](const Place& place) { visit(*place.field, Value(place)); });
  }

  /// An integer, a byte or a boolean. A uint64 that does not fit is missing.
  [[nodiscard]] std::optional<std::int64_t> integer() const noexcept {
    const std::optional<std::int64_t> bits = is_scalar() ? at_.encoding->integer(at_) : std::nullopt;
    return bits && *bits < 0 && at_.field->kind == Kind::uint64 ? std::nullopt : bits;
  }
  /// A uint64, over its whole range.
  [[nodiscard]] std::optional<std::uint64_t> uint64() const noexcept {
    const std::optional<std::int64_t> bits = is(Kind::uint64) ? at_.encoding->integer(at_) : std::nullopt;
    return bits ? std::optional(static_cast<std::uint64_t>(*bits)) : std::nullopt;
  }
  /// A float or a double.
  [[nodiscard]] std::optional<double> real() const noexcept {
    return is_scalar() ? at_.encoding->real(at_) : std::nullopt;
  }
  /// A string, without its NUL.
  [[nodiscard]] std::optional<std::string_view> string() const noexcept {
    return is(Kind::string) ? at_.encoding->string(at_) : std::nullopt;
  }
  /// A wstring, as UTF-8 with U+FFFD for half a surrogate pair. This step allocates.
  [[nodiscard]] std::optional<std::string> wide_string() const {
    return is(Kind::wstring) ? at_.encoding->wide_string(at_) : std::nullopt;
  }
  /// The encoding of the value, which is thereby checked to its end. For an array of bytes, its content.
  [[nodiscard]] std::optional<ByteView> bytes() const noexcept {
    return *this ? at_.encoding->bytes(at_) : std::nullopt;
  }

  /// Of the numbers in bytes(), for a value that is not missing.
  [[nodiscard]] std::endian order() const noexcept { return at_.encoding->order(at_); }

  /// The elements left in an array, over all its dimensions. 0 for anything else.
  [[nodiscard]] std::size_t size() const noexcept { return at_.elements.value_or(0); }
  /// Removes the first element of an array and returns it, checked to its end. Missing once there is none.
  [[nodiscard]] Value pop_front() noexcept { return size() > 0 ? Value(at_.encoding->pop_front(at_)) : Value(); }

 private:
  explicit Value(const Place& at) noexcept : at_(at) {}

  [[nodiscard]] bool is_struct() const noexcept { return at_.type != nullptr && !at_.elements; }
  [[nodiscard]] bool is_scalar() const noexcept { return at_.field != nullptr && !at_.elements; }
  [[nodiscard]] bool is(Kind kind) const noexcept { return is_scalar() && at_.field->kind == kind; }

  Place at_;
};

/// A count or an offset. LCM has signed numbers for them: a negative one counts as none, as does a missing one.
[[nodiscard]] inline std::size_t size_in(const Value& value) noexcept {
  return std::max<std::int64_t>(value.integer().value_or(0), 0);
}

}  // namespace reel::msg
