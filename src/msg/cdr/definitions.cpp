#include "msg/cdr/definitions.hpp"

#include <array>
#include <sstream>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "msg/cdr/types/field_lists.hpp"
#include "msg/cdr/types/msg_parser.hpp"

namespace reel::msg {
namespace {

/// The `.msg` lines for the words up to the next `}`.
std::string expand(std::istream& words) {
  std::string lines;
  std::string type;
  for (std::string word; words >> word && word != "}";) {
    const bool ends = word.ends_with(';');
    if (ends) word.pop_back();
    if (type.empty() && !ends) {
      type = word;
    } else {
      lines += fmt::format("{} {}\n", type, word);
    }
    if (ends) type.clear();
  }
  return lines;
}

Schemas with_lists(Schemas base, std::initializer_list<std::string_view> lists) {
  std::vector<Type> types;
  for (const std::string_view list : lists) {
    std::istringstream words{std::string(list)};
    std::string package;
    for (std::string name, next; words >> name >> next;) {
      if (name == "package") {
        package = next;
        continue;
      }
      const std::string full = fmt::format("{}/{}", package, name);
      for (Type& type : parse_ros2({.origin = full, .text = expand(words), .ros2_type = full})) {
        types.push_back(std::move(type));
      }
    }
  }
  base.add_parsed(std::move(types));
  return base;
}

}  // namespace

// Neither is ever destroyed, because an encoder thread may still use it while the process exits.

const Schemas& ros2_types() {
  static const Schemas* const jazzy = new Schemas(with_lists({}, {field_lists::core, field_lists::extra}));
  return *jazzy;
}

std::span<const Schemas> earlier_ros2_types() {
  static const auto* const releases = [] {
    const Schemas humble = with_lists(ros2_types(), {field_lists::humble});
    return new std::array{humble, with_lists(humble, {field_lists::foxy})};
  }();
  return *releases;
}

std::string ros2_definition(const Type& type) {
  // An empty text would stand for an unknown type.
  std::string text = type.text.empty() ? "\n" : type.text;
  for (const Type* part : closure_of(type)) {
    if (part != &type) text += fmt::format("{:=<80}\nMSG: {}\n{}", "", Ros2Name::of(part->name)->brief(), part->text);
  }
  return text;
}

}  // namespace reel::msg
