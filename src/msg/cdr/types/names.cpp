// How ROS 2 names and spells its types.

#include <algorithm>
#include <array>
#include <initializer_list>

#include <fmt/format.h>

#include "msg/cdr/types/msg_parser.hpp"

namespace reel::msg {

bool is_identifier(std::string_view word) noexcept {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto is_part = [&](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c);
  };
  return !word.empty() && word.size() <= ros2_name_bytes_max && !is_digit(word[0]) &&
         std::ranges::all_of(word, is_part);
}

std::optional<Ros2Name> Ros2Name::of(std::string_view text) {
  const std::size_t first = text.find('/');
  const std::size_t last = text.rfind('/');
  if (first == std::string_view::npos) return std::nullopt;
  const std::array<std::string_view, 3> parts{
      text.substr(0, first), first == last ? "msg" : text.substr(first + 1, last - first - 1), text.substr(last + 1)};
  if (!std::ranges::all_of(parts, is_identifier)) return std::nullopt;
  return Ros2Name{std::string(parts[0]), std::string(parts[1]), std::string(parts[2])};
}

std::string Ros2Name::full() const { return package + '/' + folder + '/' + type; }
std::string Ros2Name::brief() const { return folder == "msg" ? package + '/' + type : full(); }

Ros2Name Ros2Name::interface() const {
  Ros2Name whole = *this;
  const auto strip = [&whole](std::initializer_list<std::string_view> suffixes) {
    const auto* found = std::ranges::find_if(suffixes, [&](auto suffix) { return whole.type.ends_with(suffix); });
    if (found != suffixes.end()) whole.type.resize(whole.type.size() - found->size());
  };
  if (folder != "msg") strip({"_Request", "_Response", "_Event"});
  if (folder == "action") strip({"_Goal", "_Result", "_Feedback", "_FeedbackMessage", "_SendGoal", "_GetResult"});
  return whole;
}

Kind ros2_kind(std::string_view type_name) noexcept {
  // In the order of Kind.
  constexpr std::array<std::string_view, 13> names{"int8",  "int16",  "int32",  "int64",  "float32", "float64", "bool",
                                                   "uint8", "uint16", "uint32", "uint64", "string",  "wstring"};
  if (type_name == "byte" || type_name == "char") return Kind::byte;
  return static_cast<Kind>(std::ranges::find(names, type_name) - names.begin());
}

std::string ros2_spelling(const Field& field) {
  const std::optional<Ros2Name> name = Ros2Name::of(field.type_name);
  std::string text = name ? name->brief() : field.type_name == idl_char ? "char" : field.type_name;
  if (field.string_bound > 0) text += fmt::format("<={}", field.string_bound);
  for (const Dimension& dimension : field.dimensions) {
    text += dimension.size == 0 ? "[]" : fmt::format("[{}{}]", dimension.is_sequence ? "<=" : "", dimension.size);
  }
  return text;
}

}  // namespace reel::msg
