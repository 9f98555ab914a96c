#include "formats/rosbag2/yaml.hpp"

#include <memory>
#include <new>
#include <vector>

#include <fmt/format.h>
#include <yaml.h>

#include "os/units.hpp"

namespace reel::formats {
namespace {

/// YAML forbids the tabs that an editor may indent with. One stands for a level, as rosbag2 indents it.
std::string indented_by_spaces(std::string_view text) {
  std::string result;
  bool in_indent = true;
  for (const char c : text) {
    in_indent = c == '\n' || (in_indent && (c == ' ' || c == '\t'));
    result.append(in_indent && c == '\t' ? 2 : 1, in_indent && c == '\t' ? ' ' : c);
  }
  return result;
}

}  // namespace

// By events, since libyaml's loader has no limit on nesting, and takes quadratic time for it.
std::string visit_yaml(std::string_view text, const std::function<void(YamlPath, std::string_view)>& visit) {
  if (text.size() > yaml_bytes_max) return "it is larger than " + os::format_size(yaml_bytes_max);
  const std::string input = indented_by_spaces(text);
  yaml_parser_t parser;
  if (yaml_parser_initialize(&parser) == 0) throw std::bad_alloc();
  const std::unique_ptr<yaml_parser_t, decltype(&yaml_parser_delete)> parser_owner(&parser, yaml_parser_delete);
  yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(input.data()), input.size());

  enum class Awaits { item, key, value };
  struct Level {
    Awaits awaits;
    std::size_t items = 0;
  };
  std::vector<Level> levels;
  std::vector<std::string> path;
  for (yaml_event_t event; yaml_parser_parse(&parser, &event) != 0;) {
    const std::unique_ptr<yaml_event_t, decltype(&yaml_event_delete)> event_owner(&event, yaml_event_delete);
    std::string_view value;
    switch (event.type) {
      case YAML_MAPPING_START_EVENT:
      case YAML_SEQUENCE_START_EVENT:
        if (levels.size() == yaml_depth_max) return fmt::format("it is nested more than {} deep", yaml_depth_max);
        levels.push_back({event.type == YAML_MAPPING_START_EVENT ? Awaits::key : Awaits::item});
        path.emplace_back("0");
        continue;
      case YAML_MAPPING_END_EVENT:
      case YAML_SEQUENCE_END_EVENT:
        levels.pop_back();
        path.pop_back();
        break;
      case YAML_SCALAR_EVENT:
        value = {reinterpret_cast<const char*>(event.data.scalar.value), event.data.scalar.length};
        [[fallthrough]];
      case YAML_ALIAS_EVENT:
        if (!levels.empty() && levels.back().awaits == Awaits::key) {
          path.back() = value;
        } else {
          visit(path, value);
        }
        break;
      case YAML_DOCUMENT_END_EVENT:
      case YAML_STREAM_END_EVENT:
        return "";
      default:
        continue;
    }
    if (levels.empty()) continue;
    if (Level& level = levels.back(); level.awaits == Awaits::item) {
      path.back() = std::to_string(++level.items);
    } else {
      level.awaits = level.awaits == Awaits::key ? Awaits::value : Awaits::key;
    }
  }
  const char* problem = parser.problem != nullptr ? parser.problem : "out of memory";
  if (parser.error == YAML_READER_ERROR) return fmt::format("byte {}: {}", parser.problem_offset, problem);
  return fmt::format("line {}: {}", parser.problem_mark.line + 1, problem);
}

}  // namespace reel::formats
