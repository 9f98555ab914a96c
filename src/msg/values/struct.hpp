// One message as a tree of values that can be changed, whatever its encoding. Calls throw Error.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "msg/schema/value.hpp"
#include "msg/values/numbers.hpp"

namespace reel::msg {

class Struct;

/// The index of a field. The error lists those that there are.
[[nodiscard]] std::size_t place_of_field(const Type& type, std::string_view name);

/// The elements of one field: a single one, unless it is an array. Only those of its kind exist.
class Member {
 public:
  /// With as many zeros as it must have.
  explicit Member(const Field& field);

  [[nodiscard]] const Field& field() const { return *field_; }
  [[nodiscard]] std::size_t size() const;
  /// Refuses a size that the field cannot have.
  void resize(std::size_t size);

  /// A time is one number too: its seconds.
  [[nodiscard]] AnyNumber number(std::size_t index) const;
  /// Refuses a value that the field cannot hold.
  void set_number(std::size_t index, AnyNumber value);
  [[nodiscard]] ByteView numbers() const;
  void set_numbers(ByteView packed, std::endian order = std::endian::native);
  [[nodiscard]] const std::string& text(std::size_t index) const;
  void set_text(std::size_t index, std::string_view text);
  [[nodiscard]] const Struct& structure(std::size_t index) const;
  [[nodiscard]] Struct& structure(std::size_t index);

  /// `problem` goes on from the field's name and type, and says what to do.
  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  friend class Struct;

  Member(const Field& field, Value value);
  void require(bool fits, const char* what) const;
  void check_size(std::size_t size) const;

  const Field* field_;
  Bytes numbers_;
  std::vector<std::string> texts_;
  std::vector<Struct> structs_;
};

/// It borrows its schema.
class Struct {
 public:
  /// All zeros and empty, but for a quaternion's `w`, which is 1.
  explicit Struct(const Type& type);
  /// Of a `value` that is whole.
  Struct(const Type& type, const Value& value);

  [[nodiscard]] const Type& type() const { return *type_; }
  /// In the order of the fields.
  [[nodiscard]] const std::vector<Member>& members() const { return members_; }
  [[nodiscard]] std::vector<Member>& members() { return members_; }
  [[nodiscard]] const Member& operator[](std::string_view name) const { return members_[place_of_field(*type_, name)]; }
  [[nodiscard]] Member& operator[](std::string_view name) { return members_[place_of_field(*type_, name)]; }

  /// As a whole message. LCM's fields that give the length of an array are taken from that array.
  [[nodiscard]] Bytes encode() const { return type_->encoding->encode(*this); }

 private:
  const Type* type_;
  std::vector<Member> members_;
};

}  // namespace reel::msg
