#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "msg/cdr/types/msg_parser.hpp"
#include "msg/schema/schema.hpp"

namespace reel::msg {

/// One place that defines ROS 2 types, which may refer to those of other places. Files are read when first needed.
class TypeSource {
 public:
  struct Entry {
    Type type;
    SchemaText file;
  };
  /// The files that define an interface. They must agree.
  using Locate = std::function<std::vector<std::filesystem::path>(const Ros2Name& interface)>;

  /// A text, which is copied. Throws Error.
  explicit TypeSource(const SchemaText& file) {
    read(std::string(file.origin), std::string(file.text), file.ros2_type);
  }
  explicit TypeSource(Locate locate) : locate_(std::move(locate)) {}
  TypeSource(const TypeSource&) = delete;
  TypeSource& operator=(const TypeSource&) = delete;

  /// Null if it is not defined here. Throws Error if its file is unreadable or wrong.
  [[nodiscard]] const Entry* find(const Ros2Name& name);
  /// The types of an interface's files. Throws likewise.
  [[nodiscard]] const std::vector<std::string>& load(const Ros2Name& interface);

 private:
  std::vector<std::string> read(std::string origin, std::string text, std::string_view name,
                                bool has_own_header = false);

  Locate locate_;
  std::deque<std::string> kept_;  // What the entries view.
  std::map<std::string, Entry> entries_;
  std::map<std::string, std::vector<std::string>> loaded_;  // By interface.
};

/// `name` and all that it refers to, each from the first of `sources` that defines it, or else from `fallback`.
/// Empty if none has `name`. Throws Error, with the file and line if a field's type is missing. Its code is
/// then not_found if that type is another package's.
[[nodiscard]] Schemas assemble(const Ros2Name& name, std::span<TypeSource* const> sources, const Schemas& fallback);

using InterfaceIndex = std::map<std::string, std::vector<std::filesystem::path>>;

/// The interfaces among the `.msg`, `.srv`, `.action` and `.idl` files of `--types`. A file's package is named by the
/// `package.xml` beside its `msg` folder, or else by that folder's parent. Files that no ROS 2 type can be named for
/// are passed over, or are an Error if `strict` and not IDL.
[[nodiscard]] InterfaceIndex index_interfaces(std::span<const std::filesystem::path> files, bool strict);

/// The installations of ROS 2 on this machine: the overlays of AMENT_PREFIX_PATH as one, then each under `root`.
[[nodiscard]] std::vector<TypeSource::Locate> installations(const std::filesystem::path& root = "/opt/ros");

}  // namespace reel::msg
