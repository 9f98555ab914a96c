// The only file that includes toml++.

#include "config/config_file.hpp"

#include <algorithm>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include "config/json_input.hpp"
#include "config/text_file.hpp"
#include "config/values.hpp"
#include "os/units.hpp"
#include "reel/error.hpp"

namespace reel::config {
namespace {

using Names = std::vector<std::string_view>;

constexpr std::size_t file_bytes_max = os::mib;
/// toml++ limits the nesting of brackets, but recurses through dotted keys until the stack ends.
constexpr std::ptrdiff_t line_dots_max = 200;
constexpr std::string_view streams_key = "streams";
constexpr std::string_view stream_table = "streams.NAME";

/// A key that a file may have, and its table; empty for the top of the file.
struct Place {
  std::string_view table;
  std::string_view key;
};

std::vector<Place> all_places() {
  std::vector<Place> places;
  for (const auto& setting : record_settings()) {
    const std::string_view key = setting.key;
    const std::size_t dot = key.find('.');
    if (dot != std::string_view::npos) places.push_back({key.substr(0, dot), key.substr(dot + 1)});
    places.push_back({"", key.substr(0, dot)});
  }
  places.push_back({"", streams_key});
  for (const auto& setting : stream_settings()) places.push_back({stream_table, setting.key});
  return places;
}

Names keys_of(std::string_view table) {
  Names keys;
  for (const Place& place : all_places()) {
    if (place.table == table && std::ranges::count(keys, place.key) == 0) keys.push_back(place.key);
  }
  return keys;
}

std::string advice_on_unknown(std::string_view table, std::string_view key) {
  if (table == stream_table && key == "name") return "a stream is stored under its table's name: [streams.NAME]";
  std::string as_flag(key);
  std::ranges::replace(as_flag, '-', '_');
  for (const Place& place : all_places()) {
    if (place.table == table) continue;
    if (as_flag != place.key && as_flag != fmt::format("{}_{}", place.table, place.key)) continue;
    return place.table.empty() ? fmt::format("'{}' belongs at the top of the file, above the first [table]", place.key)
                               : fmt::format("write it as '{}' under [{}]", place.key, place.table);
  }
  if (table.empty() && (key == "topics" || key == "patterns")) return "did you mean 'include'?";
  const Names keys = keys_of(table);
  const std::string_view guess = nearest(key, keys);
  return guess.empty() ? fmt::format("the keys here are {}", fmt::join(keys, ", "))
                       : fmt::format("did you mean '{}'?", guess);
}

std::string_view describe(const toml::node& node) {
  if (node.is_table()) return "a table";
  if (node.is_array()) return "a list";
  if (node.is_string()) return "text";
  if (node.is_number()) return "a number";
  return node.is_boolean() ? "true or false" : "a date or a time of day";
}

std::string_view describe(Kind kind) {
  if (kind == Kind::number) return "a number, in quotes if it has a unit";
  return kind == Kind::boolean ? "true or false" : "text in quotes";
}

/// A list that holds `value`, or nothing for a null. toml++ has no other owner for a node of any type.
toml::array to_toml(const JsonInput& value) {
  toml::array holder;
  if (value.is_object()) {
    toml::table table;
    for (const auto& [key, member] : value.items()) {
      for (toml::node& node : to_toml(member)) table.insert(key, std::move(node));
    }
    holder.push_back(std::move(table));
  } else if (value.is_array()) {
    toml::array list;
    for (const JsonInput& item : value) {
      for (toml::node& node : to_toml(item)) list.push_back(std::move(node));
    }
    holder.push_back(std::move(list));
  } else if (value.is_boolean()) {
    holder.push_back(value.get<bool>());
  } else if (value.is_number_float()) {
    holder.push_back(value.get<double>());
  } else if (value.is_number() && value.get<double>() < 0x1p63) {
    holder.push_back(value.get<std::int64_t>());
  } else if (!value.is_null()) {
    holder.push_back(text_of(value));
  }
  return holder;
}

class Reader {
 public:
  /// For settings that come from no file.
  Reader() = default;
  explicit Reader(const std::filesystem::path& file) : file_(file), text_(read_text_file(file, file_bytes_max)) {}

  [[nodiscard]] RecordSettings read() const {
    RecordSettings settings;
    lay_over(parse(), settings);
    return settings;
  }

  void lay_over(const toml::table& top, RecordSettings& settings) const {
    check_keys(top, "");
    for (const Place& place : all_places()) {
      const toml::node* node = place.table == stream_table ? nullptr : top.get(place.table);
      if (node != nullptr && !place.table.empty()) check_keys(table_of(*node, place.table), place.table);
    }
    for (const auto& setting : record_settings()) {
      const toml::node* node = top.at_path(setting.key).node();
      apply(setting, node, settings);
      if (node != nullptr) settings.given.insert(setting.key);
    }
    if (const toml::node* streams = top.get(streams_key)) read_streams(table_of(*streams, stream_table), settings);
  }

 private:
  [[noreturn]] void fail(const toml::source_region& where, std::string_view problem) const {
    const std::string place = file_.empty() ? "" : fmt::format("{}:{}: ", file_.string(), where.begin.line);
    reject(place + std::string(problem));
  }

  [[nodiscard]] std::string_view line(std::size_t number) const {
    std::string_view rest = text_;
    for (; number > 1 && rest.find('\n') != std::string_view::npos; --number) rest.remove_prefix(rest.find('\n') + 1);
    return rest.substr(0, std::min<std::size_t>(rest.find('\n'), 100));
  }

  [[nodiscard]] toml::table parse() const {
    std::istringstream lines(text_);
    toml::source_region where{.begin = {1, 1}};
    for (std::string each; std::getline(lines, each); ++where.begin.line) {
      if (std::ranges::count(each, '.') > line_dots_max)
        fail(where, fmt::format("this line has more than {} dots; split it", line_dots_max));
    }
    try {
      return toml::parse(text_);
    } catch (const toml::parse_error& error) {
      const std::string_view why = error.description();
      const auto says = [why](std::string_view part) { return why.find(part) != std::string_view::npos; };
      // toml++ decodes ahead of what it parses, so it places an invalid byte too early.
      if (says("utf-8")) fail(error.source(), "this line or one of the next is not UTF-8; save the file as UTF-8");
      if (line(error.source().begin.line).find("\u00A0") != std::string_view::npos) {
        fail(error.source(), "this line has a no-break space, as pasted text does; replace it with an ordinary space");
      }
      fail(error.source(),
           fmt::format("this is not valid TOML: `{}` ({}); {}", line(error.source().begin.line), why,
                       says("redefine") ? "keep one of the two"
                                        : "write key = value, with text and units in straight quotes: \"512MiB\""));
    }
  }

  [[nodiscard]] const toml::table& table_of(const toml::node& node, std::string_view header) const {
    if (const toml::table* table = node.as_table()) return *table;
    fail(node.source(),
         fmt::format("expected a table, not {}; write [{}], and its keys below", describe(node), header));
  }

  void check_keys(const toml::table& table, std::string_view name) const {
    const Names known = keys_of(name);
    const toml::key* first = nullptr;  // In the file; a table is sorted by name.
    for (const auto& [key, node] : table) {
      if (std::ranges::count(known, key.str()) > 0) continue;
      if (first == nullptr || key.source().begin < first->source().begin) first = &key;
    }
    if (first == nullptr) return;
    fail(first->source(), fmt::format("unknown key '{}'; {}", first->str(), advice_on_unknown(name, first->str())));
  }

  void read_streams(const toml::table& streams, RecordSettings& settings) const {
    for (const auto& [name, node] : streams) {
      if (name.empty()) fail(name.source(), "a stream needs a name; write [streams.NAME]");
      const toml::table& table = table_of(node, stream_table);
      check_keys(table, stream_table);
      StreamSettings& stream = settings.streams[std::string(name.str())];
      for (const auto& setting : stream_settings()) apply(setting, table.get(setting.key), stream);
    }
  }

  /// A value as a flag would have spelled it. Throws Error.
  [[nodiscard]] std::string text_of(const toml::node& node, Kind kind) const {
    if (const auto* text = node.as_string()) {
      if (text->get().find('\0') != std::string::npos) reject("must not hold a NUL");
      if (kind != Kind::path || text->get().empty()) return text->get();
      // What a shell would have made of the path, had it stood in the file's folder.
      return (file_.parent_path() / expand_home(text->get())).string();
    }
    if (kind == Kind::number && node.is_integer()) return std::to_string(node.as_integer()->get());
    if (kind == Kind::number && node.is_floating_point()) return fmt::to_string(node.as_floating_point()->get());
    if (kind == Kind::boolean && node.is_boolean()) return fmt::to_string(node.as_boolean()->get());
    reject(fmt::format("expected {}, not {}", describe(kind), describe(node)));
  }

  template <typename Target>
  void apply(const Setting<Target>& setting, const toml::node* node, Target& target) const {
    if (node == nullptr) return;
    const auto set = [&](const toml::node& value) {
      try {
        setting.set(target, text_of(value, setting.kind));
      } catch (const Error& error) {
        fail(value.source(), fmt::format("{}: {}", setting.key, error.what()));
      }
    };
    if (setting.clear) setting.clear(target);
    if (setting.clear && node->is_array()) {
      for (const toml::node& item : *node->as_array()) set(item);
    } else {
      set(*node);
    }
  }

  std::filesystem::path file_;
  std::string text_;
};

}  // namespace

RecordSettings read_config(const std::filesystem::path& file) { return Reader(file).read(); }

void apply_settings(RecordSettings& settings, std::string_view json) {
  Reader().lay_over(*to_toml(parse_json_object(json, "the settings")).front().as_table(), settings);
}

}  // namespace reel::config
