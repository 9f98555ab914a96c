#include <algorithm>
#include <array>
#include <charconv>
#include <sstream>

#include <fmt/format.h>

#include "config/dimos_launch.hpp"
#include "config/json_input.hpp"
#include "config/values.hpp"
#include "transport/zenoh/keys.hpp"

namespace reel::config {
namespace {

using Text = std::string_view;

struct Pair {
  std::string name;
  std::string value;
};

/// Moves the escape at the start of `rest`, which lacks its backslash, from Python's spelling into JSON's.
void translate_escape(Text& rest, std::string& json) {
  const char kind = rest.front();
  rest.remove_prefix(1);
  if (kind == '\'') {
    json += kind;
  } else if (kind == 'x') {
    json += "\\u00";
  } else if (unsigned code = 0; kind == 'U' && rest.size() >= 8 &&
                                std::from_chars(rest.begin(), rest.begin() + 8, code, 16).ptr == rest.begin() + 8) {
    json += fmt::format("\\u{:04x}\\u{:04x}", 0xd7c0 + (code >> 10U), 0xdc00 + (code & 0x3ffU));
    rest.remove_prefix(8);
  } else {
    (json += '\\') += kind;
  }
}

/// Python's str() of dicts, lists, tuples, text, numbers, booleans and None, as JSON. JSON stays as it is.
std::string python_to_json(Text rest) {
  constexpr std::array<std::pair<Text, Text>, 6> words{
      {{"True", "true"}, {"False", "false"}, {"None", "null"}, {"(", "["}, {",)", "]"}, {")", "]"}}};
  std::string json;
  for (char quote = 0; !rest.empty();) {
    const auto* const word =
        std::ranges::find_if(words, [&](const auto& each) { return rest.starts_with(each.first); });
    if (quote == 0 && word != words.end()) {
      json += word->second;
      rest.remove_prefix(word->first.size());
      continue;
    }
    const char c = rest.front();
    rest.remove_prefix(1);
    if (quote == 0 ? c == '\'' || c == '"' : c == quote) {
      quote = quote == 0 ? c : '\0';
      json += '"';
    } else if (c == '\\' && !rest.empty()) {
      translate_escape(rest, json);
    } else {
      json += c == '"' ? "\\\"" : std::string(1, c);
    }
  }
  return json;
}

JsonInput value_of(const Pair& field) {
  const FieldShape shape = shape_of_field(field.name).value_or(FieldShape::single);
  if (shape == FieldShape::dict) return parse_json_object(python_to_json(field.value), "--" + field.name);
  if (shape == FieldShape::single) {
    // str() puts an enumeration's class before its member.
    constexpr Text enumeration = "OnExisting.";
    const bool has_class = field.name == "on_existing" && field.value.starts_with(enumeration);
    return field.value.substr(has_class ? enumeration.size() : 0);
  }
  JsonInput list = JsonInput::array();
  std::istringstream items(field.value);
  for (std::string item; std::getline(items, item, ',');) list.push_back(item);
  return list;
}

/// Whether the first of `pairs` can only be a port, although it may have a field's name.
bool starts_with_port(std::span<const Pair> pairs) {
  const auto& [name, value] = pairs.front();
  if (!shape_of_field(name)) return value.find_first_of("/#") != std::string::npos && !value.starts_with('{');
  if (std::ranges::count(pairs, name, &Pair::name) > 1 || value == "/" + name || value == "dimos/" + name) return true;
  // Otherwise only its type tells a channel from a path or a frame.
  const std::size_t mark = value.rfind('#');
  const std::string key = mark == std::string::npos ? value : "dimos/name/" + value.substr(mark + 1);
  return key.starts_with("dimos/") && !key.ends_with(".db") && !transport::topic_of_key(key).type.empty();
}

}  // namespace

std::string launch_of_arguments(std::span<const std::string> arguments) {
  std::vector<Pair> pairs;
  for (std::size_t i = 0; i < arguments.size(); i += 2) {
    if (!arguments[i].starts_with("--") || i + 1 == arguments.size()) {
      reject(fmt::format("'{}' starts no pair; write --PORT TOPIC or --FIELD VALUE", arguments[i]));
    }
    pairs.push_back({arguments[i].substr(2), arguments[i + 1]});
  }
  // dimos gives all ports first, so a name that is no field is a port if it precedes a sure one.
  std::size_t ports = pairs.size();
  while (ports > 0 && !starts_with_port(std::span(pairs).subspan(ports - 1))) --ports;

  JsonInput launch = JsonInput::object();
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const Pair& pair = pairs[i];
    const bool is_port = i < ports && (!shape_of_field(pair.name) || starts_with_port(std::span(pairs).subspan(i)));
    launch[is_port ? "topics" : "config"][pair.name] = is_port ? JsonInput(pair.value) : value_of(pair);
  }
  try {
    return launch.dump();
  } catch (const JsonInput::type_error&) {
    reject("an argument is not UTF-8; use UTF-8 for all names and paths");
  }
}

}  // namespace reel::config
