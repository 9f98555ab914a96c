// ROS 2's type language, one statement to a line:
//
//   text      = file { "====" NEWLINE ("MSG:" | "SRV:" | "ACTION:" | "IDL:") NAME NEWLINE file }
//   file      = { field | constant | "---" }
//   field     = type NAME [ default ]
//   constant  = type NAME "=" value
//   type      = NAME [ "<=" NUMBER ] [ "[" [ "<=" ] [ NUMBER ] "]" ]
//
// Names may have any case, as in the definitions that came over from ROS 1.

#include "msg/cdr/types/msg_parser.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "os/error.hpp"
#include "os/text.hpp"

namespace reel::msg {
namespace {

constexpr std::string_view blanks = " \t\f\v";
constexpr std::size_t npos = std::string_view::npos;

/// Removes what lies before the first of `stops` from `rest`, and returns it.
std::string_view take_until(std::string_view& rest, std::string_view stops) {
  const std::string_view taken = rest.substr(0, rest.find_first_of(stops));
  rest.remove_prefix(taken.size());
  return taken;
}

std::string_view take_line(std::string_view& rest) {
  const std::string_view line = take_until(rest, "\r\n");
  if (!rest.empty()) rest.remove_prefix(1);
  return os::trimmed(line);
}

/// A `#` between quotes belongs to a string, but an apostrophe alone opens none.
std::string_view without_comment(std::string_view line) {
  for (std::size_t at = 0; (at = line.find_first_of("#\"'", at)) != npos; ++at) {
    if (line[at] == '#') return os::trimmed(line.substr(0, at));
    const bool opens = at > 0 && std::string_view(" \t=[,").find(line[at - 1]) != npos;
    if (const std::size_t end = opens ? line.find(line[at], at + 1) : npos; end != npos) at = end;
  }
  return line;
}

/// Enough to tell a value from a second name, which would else vanish as the default of the first.
bool looks_like_numbers(std::string_view value) {
  constexpr std::array<std::string_view, 5> words{"true", "false", "nan", "inf", "infinity"};
  return value.find_first_of("[+-.0123456789") == 0 || std::ranges::count(words, os::lower_case(value)) != 0;
}

class Parser {
 public:
  Parser(const SchemaText& file, bool has_own_header) : file_(file), has_own_header_(has_own_header), declared_(file) {}

  std::vector<Type> parse() {
    std::string_view text = file_.text;
    at_ = text.substr(0, 0);
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) fail("this is UTF-16; save it as UTF-8");
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    text = text.substr(0, text.find_last_not_of('\0') + 1);  // Some writers of bags store a C string whole.
    const std::vector<Section> sections = split(text);
    for (const Section& section : sections) {
      if (section.name.type == "Header") own_headers_.insert(section.name.package);
    }
    if (has_own_header_) own_headers_.insert(sections.front().name.package);
    for (const Section& section : sections) {
      if (section.is_idl) {
        parse_idl(file_, section.text, declared_);
      } else {
        parse_section(section);
      }
    }
    return declared_.take();
  }

 private:
  struct Section {
    Ros2Name name;
    std::string_view text;
    bool is_idl = false;
  };

  std::vector<Section> split(std::string_view text) {
    std::vector<Section> sections{{name_of(file_.ros2_type), text, file_.origin.ends_with(".idl")}};
    while (!text.empty()) {
      at_ = take_line(text);
      if (at_.size() < 3 || at_.find_first_not_of('=') != npos) continue;
      std::string_view& before = sections.back().text;
      before = before.substr(0, static_cast<std::size_t>(at_.data() - before.data()));
      do {
        at_ = take_line(text);
      } while (at_.empty() && !text.empty());
      if (at_.empty()) break;
      const std::string_view label = at_.substr(0, at_.find(':') + 1);
      if (label != "MSG:" && label != "SRV:" && label != "ACTION:" && label != "IDL:") {
        fail_expecting("`MSG: package/Type` after the line of `=`", at_);
      }
      sections.push_back({name_of(os::trimmed(at_.substr(label.size()))), text, label == "IDL:"});
    }
    // Bags give services, actions and IDL a heading even where they come first.
    const Section& first = sections.front();
    const bool is_headed = std::any_of(sections.begin() + 1, sections.end(), [&](const Section& other) {
      return other.is_idl || other.name.folder != "msg" || other.name.full() == first.name.full();
    });
    if (is_headed && first.text.find_first_not_of(" \t\r\n") == npos) sections.erase(sections.begin());
    return sections;
  }

  void parse_section(const Section& section) {
    std::vector<Type> parts(1);
    for (std::string_view rest = section.text; !rest.empty();) {
      at_ = without_comment(take_line(rest));
      if (at_ == "---") {
        const std::size_t most = section.name.folder == "action" ? 3 : section.name.folder == "srv" ? 2 : 1;
        if (parts.size() == most) fail("one `---` too many; a message has none, a service one and an action two");
        parts.emplace_back();
      } else if (!at_.empty()) {
        parse_statement(parts.back(), section.name.package);
      }
    }
    constexpr std::array<std::array<std::string_view, 3>, 3> suffixes{
        {{""}, {"_Request", "_Response"}, {"_Goal", "_Result", "_Feedback"}}};
    if (parts.size() == 2 && section.name.folder == "action") fail("an action has three parts; add a `---`");
    const Ros2Name name = parts.size() > 1 ? section.name.interface() : section.name;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      parts[i].name = fmt::format("{}{}", name.full(), suffixes[parts.size() - 1][i]);
      declared_.add(std::move(parts[i]));
    }
    if (parts.size() > 1) declared_.add_derived(name);
  }

  void parse_statement(Type& type, const std::string& package) {
    std::string_view rest = at_;
    Field field = parse_type(take_until(rest, blanks), package);
    rest = os::trimmed(rest);
    field.name = take_until(rest, " \t\f\v=");
    if (!is_identifier(field.name)) fail_expecting("a type and one name, as in `float64[3] position`", at_);
    field.offset = static_cast<std::size_t>(rest.data() - file_.text.data());
    rest = os::trimmed(rest);
    const bool is_constant = rest.starts_with('=');
    const std::string_view value = is_constant ? os::trimmed(rest.substr(1)) : rest;
    if (field.kind == Kind::structure && !rest.empty()) fail_expecting("the end of the line", rest);
    if (field.kind < Kind::string && !rest.empty() && !looks_like_numbers(value)) {
      fail_expecting(fmt::format("a value for `{}`, or the end of the line", field.name), value);
    }
    type.text += fmt::format("{} {}{}{}\n", ros2_spelling(field), field.name,
                             is_constant     ? "="
                             : value.empty() ? ""
                                             : " ",
                             value);
    if (!is_constant) declared_.add_field(type, std::move(field));
  }

  Field parse_type(std::string_view word, const std::string& package) {
    std::string_view rest = word;
    Field field{.type_name = std::string(take_until(rest, "<["))};
    field.kind = ros2_kind(field.type_name);
    if (rest.starts_with("<=") && (field.kind == Kind::string || field.kind == Kind::wstring)) {
      field.string_bound = static_cast<std::size_t>(size_of(take_until(rest, "[").substr(2)));
    }
    if (rest.starts_with('[') && rest.find(']') == rest.size() - 1) {
      std::string_view size = rest.substr(1, rest.size() - 2);
      const bool is_bound = size.starts_with("<=");
      field.dimensions.push_back({.text = std::string(size), .is_sequence = is_bound || size.empty()});
      if (!size.empty()) field.dimensions[0].size = size_of(size.substr(is_bound ? 2 : 0));
    } else if (!rest.empty()) {
      fail_expecting("a type such as `int32[4]`, `int32[]`, `int32[<=4]` or `string<=8`", word);
    }
    if (field.kind == Kind::structure) field.type_name = struct_name(field.type_name, package);
    return field;
  }

  [[nodiscard]] std::string struct_name(const std::string& word, const std::string& package) const {
    if (word == "time") return "builtin_interfaces/msg/Time";
    if (word == "duration") return "builtin_interfaces/msg/Duration";
    if (word == "Header" && !own_headers_.contains(package)) return "std_msgs/msg/Header";
    return is_identifier(word) ? Ros2Name{package, "msg", word}.full() : name_of(word).full();
  }

  [[nodiscard]] Ros2Name name_of(std::string_view word) const {
    std::optional<Ros2Name> name = Ros2Name::of(word);
    if (!name) fail_expecting("the name of a type, such as `float64` or `geometry_msgs/Point`", word);
    return std::move(*name);
  }

  [[nodiscard]] std::int64_t size_of(std::string_view digits) const {
    const std::int32_t size = os::parse_integer<std::int32_t>(digits).value_or(0);
    if (size <= 0) fail_expecting("a size from 1 to 2147483647", digits);
    return size;
  }

  [[noreturn]] void fail_expecting(std::string_view what, std::string_view found) const {
    constexpr std::size_t shown_bytes = 80;
    fail(fmt::format("expected {}, found `{}`", what, os::printable(found.substr(0, shown_bytes))));
  }

  [[noreturn]] void fail(std::string_view problem) const {
    const auto offset = static_cast<std::size_t>(at_.data() - file_.text.data());
    throw Error(Errc::invalid_argument, fmt::format("{}: {}", file_.place_of(offset), problem));
  }

  SchemaText file_;
  bool has_own_header_;
  std::string_view at_;                // The line in hand.
  std::set<std::string> own_headers_;  // Packages.
  Declarations declared_;
};

}  // namespace

std::vector<Type> parse_ros2(const SchemaText& file, bool has_own_header) {
  return Parser(file, has_own_header).parse();
}

}  // namespace reel::msg
