#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace reel::msg {

/// Structs within structs, in a schema and in a message of a recursive type. It bounds the reader's stack.
inline constexpr std::size_t nesting_max = 32;
/// Fields of one struct that give the length of an array. The reader keeps their values on its stack.
inline constexpr std::size_t lengths_max = 64;
/// Fields of one struct, and dimensions of one field. They bound the reader's work for each byte of a message.
inline constexpr std::size_t fields_max = 1024;
inline constexpr std::size_t dimensions_max = 8;

/// Tables of names and sizes follow this order.
/// `byte` is also ROS 2's `uint8` and `char`. LCM has none of the other unsigned kinds, nor `wstring`.
enum class Kind {
  int8,
  int16,
  int32,
  int64,
  float32,
  float64,
  boolean,
  byte,
  uint16,
  uint32,
  uint64,
  string,
  wstring,
  structure
};

inline constexpr std::array<std::uint8_t, 14> number_sizes{1, 2, 4, 8, 4, 8, 1, 1, 2, 4, 8};

class Encoding;
struct Type;

struct Dimension {
  std::string text;                   ///< A number as it was spelled, or a field's name. The fingerprint covers it.
  std::int64_t size = 0;              ///< Of a fixed dimension.
  std::optional<std::size_t> length;  ///< Of a variable one: the `length_slot` of the field that gives its size.
  bool is_sequence = false;  ///< The message gives its size just before it, as in CDR. `size` is then its bound, or 0.

  [[nodiscard]] bool is_fixed() const noexcept { return !length && !is_sequence; }
};

struct Field {
  std::size_t offset = 0;  ///< Of the end of its name, in the text that declares it.
  std::string name;
  Kind kind = Kind::structure;
  std::string type_name;       ///< `double`, or a struct's name with its package.
  const Type* type = nullptr;  ///< Set if `kind` is `structure`.
  std::vector<Dimension> dimensions;
  std::optional<std::size_t> length_slot;  ///< Set, and below lengths_max, if a later array takes its size from here.
  std::size_t string_bound = 0;            ///< The most characters that a string may have; 0 if any number.

  [[nodiscard]] bool is_number() const noexcept { return kind < Kind::string; }
  [[nodiscard]] bool is_real() const noexcept { return kind == Kind::float32 || kind == Kind::float64; }
  [[nodiscard]] bool is_text() const noexcept { return kind == Kind::string || kind == Kind::wstring; }
  /// Of one element, if that is a number. Else 0.
  [[nodiscard]] std::size_t number_bytes() const noexcept { return number_sizes[static_cast<std::size_t>(kind)]; }
  /// Whether it has as many elements in every message. So has one that is no array.
  [[nodiscard]] bool is_fixed() const noexcept { return std::ranges::all_of(dimensions, &Dimension::is_fixed); }
  /// The product of its fixed dimensions, or SIZE_MAX if that overflows.
  [[nodiscard]] std::size_t fixed_elements() const noexcept;
};

/// The schema of one struct.
struct Type {
  std::string name;                    ///< With its package: `sensor_msgs.Imu`.
  const Encoding* encoding = nullptr;  ///< The one whose language declared it.
  std::vector<Field> fields;
  std::uint64_t fingerprint = 0;          ///< As lcm-gen computes it. Types of the same shape share one.
  std::optional<std::size_t> fixed_size;  ///< Without the fingerprint, if every message has the same size.
  std::string hash;                       ///< Of a ROS 2 type: RIHS01, as ROS spells it. The two above are LCM's alone.
  std::string text;                       ///< Of a ROS 2 type: its own `.msg` lines, with constants and defaults.
};

/// The content of a file of types, and what to call it in errors.
struct SchemaText {
  std::string_view origin;
  std::string_view text;
  /// Empty for LCM's language. Else the ROS 2 type that `text` defines, as a `.msg` file or a bag's concatenation.
  std::string_view ros2_type;

  /// `origin:line`.
  [[nodiscard]] std::string place_of(std::size_t offset) const;
};

/// A set of types that is closed under reference. Copies are cheap and independent.
/// Const calls may come from several threads at once.
class Schemas {
 public:
  Schemas() = default;
  /// `base`, after add(file).
  Schemas(const Schemas& base, const SchemaText& file) : types_(base.types_) { add(file); }
  /// Every type that dimos sends in LCM's encoding. Lives as long as the process.
  static const Schemas& builtin();

  /// Adds the structs of `files`, which may refer to each other and to this set, in any order. A struct replaces an
  /// earlier call's of the same name. Ends the life of the pointers that find() gave.
  /// Throws Error(invalid_argument or limit_exceeded), and then changes nothing.
  void add(std::span<const SchemaText> files);
  void add(const SchemaText& file) { add({&file, 1}); }

  /// The same for types that are parsed already, and refer only to each other and to this set.
  void add_parsed(std::vector<Type> parsed);

  /// Null for an unknown name; `pkg/Type` finds `pkg/msg/Type`. Valid until this set is changed or destroyed.
  [[nodiscard]] const Type* find(std::string_view name) const;
  /// In the order of their names.
  [[nodiscard]] std::vector<const Type*> all() const;

 private:
  std::shared_ptr<const std::map<std::string, Type, std::less<>>> types_;
};

/// The bytes that one element of `field` takes, unless that varies.
[[nodiscard]] inline std::optional<std::size_t> element_size(const Field& field) noexcept {
  if (field.is_number()) return field.number_bytes();
  return field.kind == Kind::structure ? field.type->fixed_size : std::nullopt;
}

/// Whether it holds whole seconds and then nanoseconds, and nothing else.
[[nodiscard]] bool is_time(const Type& type) noexcept;

/// `type`, and then each type that it refers to, however indirectly.
[[nodiscard]] std::vector<const Type*> closure_of(const Type& type);

/// An LCM `type` and all that it refers to, as text from which an empty Schemas rebuilds them. Constants are not kept.
[[nodiscard]] std::string to_text(const Type& type);

}  // namespace reel::msg
