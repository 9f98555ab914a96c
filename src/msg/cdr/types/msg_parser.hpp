#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "msg/schema/schema.hpp"

namespace reel::msg {

/// Of a field, a package or a type, as in LCM.
inline constexpr std::size_t ros2_name_bytes_max = 255;
/// Types and fields in one text. Each takes far more memory than the few bytes that can declare it.
inline constexpr std::size_t declarations_max = 32'768;
/// ROS 2 gives this one field to a struct that has none, since DDS has no empty ones.
inline constexpr std::string_view placeholder_field = "structure_needs_at_least_one_member";

/// The `type_name` of IDL's `char`, which has a hash of its own, whereas that of a `.msg` file is a `uint8`.
inline constexpr std::string_view idl_char = "char8";

/// Letters, digits and underscores, with no digit in front.
[[nodiscard]] bool is_identifier(std::string_view word) noexcept;

/// The name of a ROS 2 type, in parts that are all identifiers.
struct Ros2Name {
  std::string package;
  std::string folder;  ///< `msg`, `srv` or `action`.
  std::string type;

  /// Of `pkg/folder/Type` or `pkg/Type`. Nothing for any other text.
  [[nodiscard]] static std::optional<Ros2Name> of(std::string_view text);
  /// `pkg/folder/Type`.
  [[nodiscard]] std::string full() const;
  /// As definitions refer to it, which is without `msg`.
  [[nodiscard]] std::string brief() const;
  /// What its file is named for: `pkg/srv/Add` for `pkg/srv/Add_Event`.
  [[nodiscard]] Ros2Name interface() const;
};

/// The types that `file` defines, with their fields' types named but not yet looked up. It is a `.msg`, `.srv`,
/// `.action` or `.idl` file, or a bag's concatenation of such. A bare `Header` is that of std_msgs, unless the package
/// has its own, in the text or by `has_own_header`. Throws Error(invalid_argument or limit_exceeded), naming the line.
[[nodiscard]] std::vector<Type> parse_ros2(const SchemaText& file, bool has_own_header = false);

// What the parsers of the two languages share.

/// Collects the types of one text, within the limits. Calls throw Error.
class Declarations {
 public:
  explicit Declarations(const SchemaText& file) : file_(file) {}

  void add_field(Type& type, Field field);
  /// `type` has got its fields from add_field().
  void add(Type type);
  /// Adds the types that ROS 2 derives from a service or an action, which refer to those of its parts.
  void add_derived(const Ros2Name& interface);
  [[nodiscard]] std::vector<Type> take() { return std::move(types_); }

 private:
  void count_one();

  SchemaText file_;
  std::vector<Type> types_;
  std::size_t count_ = 0;
};

/// Adds the structs of the IDL in `part`, which lies within `file.text`.
void parse_idl(const SchemaText& file, std::string_view part, Declarations& declared);
/// The kind of a primitive as a `.msg` file spells it, or else `structure`.
[[nodiscard]] Kind ros2_kind(std::string_view type_name) noexcept;
/// Such as `string<=8[<=2]` or `geometry_msgs/Point[]`.
[[nodiscard]] std::string ros2_spelling(const Field& field);

}  // namespace reel::msg
