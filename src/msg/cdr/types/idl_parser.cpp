// The part of OMG IDL that ROS 2 uses. A bag has it for the types of packages without `.msg` files.
//
//   definition = "module" NAME "{" { definition } "}" ";" | "struct" NAME "{" { member } "}" ";"
//              | "typedef" member | "const" ... ";"
//   member     = type NAME [ "[" SIZE "]" ] { "," NAME [ "[" SIZE "]" ] } ";"
//   type       = NAME { "::" NAME } | "string" "<" SIZE ">" | "sequence" "<" type [ "," SIZE ] ">"
//
// Annotations and lines of the preprocessor are passed over.

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "msg/cdr/types/msg_parser.hpp"
#include "os/error.hpp"
#include "os/text.hpp"

namespace reel::msg {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 11> primitives{{
    {"boolean", "bool"},
    {"octet", "byte"},
    {"char", idl_char},
    {"float", "float32"},
    {"double", "float64"},
    {"short", "int16"},
    {"long", "int32"},
    {"long long", "int64"},
    {"unsigned short", "uint16"},
    {"unsigned long", "uint32"},
    {"unsigned long long", "uint64"},
}};

class Parser {
 public:
  Parser(const SchemaText& file, std::string_view part, Declarations& declared)
      : file_(file), rest_(part), declared_(declared) {
    advance();
  }

  void parse() {
    while (!token_.empty() || !modules_.empty()) {
      if (accept("module")) {
        if (modules_.size() == nesting_max) fail("modules are nested too deeply; flatten them", Errc::limit_exceeded);
        modules_.push_back(take_name());
        expect("{");
        continue;
      }
      if (accept("struct")) {
        parse_struct();
      } else if (accept("typedef")) {
        const Field type = parse_type();
        Field named = parse_name(type);
        typedefs_[named.name] = named;
      } else if (accept("const")) {
        parse_constant();
      } else if (!modules_.empty() && accept("}")) {
        modules_.pop_back();
      } else {
        fail_expecting("`module`, `struct`, `typedef` or `const`");
      }
      expect(";");
    }
  }

 private:
  void parse_struct() {
    if (modules_.size() != 2) fail("a struct of ROS 2 lies in two modules; put it in those of its package and `msg`");
    const Ros2Name name{modules_[0], modules_[1], take_name()};
    Type type{.name = name.full()};
    expect("{");
    while (!accept("}")) {
      const Field shared = parse_type();
      do {
        Field field = parse_name(shared);
        type.text += fmt::format("{} {}\n", ros2_spelling(field), field.name);
        declared_.add_field(type, std::move(field));
      } while (accept(","));
      expect(";");
    }
    declared_.add(std::move(type));
    // A service and an action declare only their parts.
    const Ros2Name whole = name.interface();
    if (name.type == whole.type + (name.folder == "action" ? "_Goal" : "_Request")) declared_.add_derived(whole);
  }

  /// Only those that may be a size are kept.
  void parse_constant() {
    std::string_view name;
    for (; token_ != "=" && token_ != ";" && !token_.empty(); advance()) name = token_;
    expect("=");
    const std::string_view value = token_;
    advance();
    if (token_ == ";") constants_[name] = value;
    while (token_ != ";" && !token_.empty()) advance();
  }

  Field parse_type() {
    if (!accept("sequence")) return parse_element();
    expect("<");
    Field field = parse_element();
    add_dimension(field, {.size = accept(",") ? take_size() : 0, .is_sequence = true});
    expect(">");
    return field;
  }

  Field parse_element() {
    std::string name = accept("unsigned") ? "unsigned " : "";
    accept("::");
    name += take_name();
    if (name.ends_with("long") && (token_ == "long" || token_ == "double")) name += ' ' + take_name();
    while (accept("::")) name += '/' + take_name();
    if (name == "wchar" || name == "long double" || name == "sequence" || name == "map") {
      fail(fmt::format("reel does not read this `{}`; use a type that a .msg file can have", name));
    }
    if (const auto found = typedefs_.find(name.substr(name.rfind('/') + 1)); found != typedefs_.end()) {
      return found->second;
    }
    const auto* primitive = std::ranges::find(primitives, name, &decltype(primitives)::value_type::first);
    Field field{.type_name = primitive != primitives.end() ? std::string(primitive->second) : name};
    field.kind = field.type_name == idl_char ? Kind::byte : ros2_kind(field.type_name);
    if (field.kind == Kind::structure) {
      const bool is_near = is_identifier(name) && modules_.size() >= 2;
      const auto full = is_near ? Ros2Name{modules_[0], modules_[1], name} : Ros2Name::of(name);
      if (!full) fail_expecting("a type such as `package::msg::Type` before this");
      field.type_name = full->full();
    } else if (field.kind >= Kind::string && accept("<")) {
      field.string_bound = static_cast<std::size_t>(take_size());
      expect(">");
    }
    return field;
  }

  Field parse_name(Field field) {
    field.offset = offset();
    field.name = take_name();
    while (accept("[")) {
      add_dimension(field, {.size = take_size()});
      expect("]");
    }
    return field;
  }

  void add_dimension(Field& field, Dimension dimension) const {
    if (!field.dimensions.empty()) fail("ROS 2 has no arrays of arrays; put the inner one in a struct");
    if (dimension.size > 0) dimension.text = fmt::format("{}{}", dimension.is_sequence ? "<=" : "", dimension.size);
    field.dimensions.push_back(std::move(dimension));
  }

  std::int64_t take_size() {
    const auto constant = constants_.find(token_);
    const auto size = os::parse_integer<std::int32_t>(constant != constants_.end() ? constant->second : token_);
    if (size.value_or(0) <= 0) fail_expecting("a size from 1 to 2147483647");
    advance();
    return *size;
  }

  std::string take_name() {
    if (!is_identifier(token_)) fail_expecting("a name");
    std::string name(token_);
    advance();
    return name;
  }

  bool accept(std::string_view token) {
    if (token_ != token) return false;
    advance();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail_expecting(fmt::format("`{}`", token));
  }

  /// To the next token that is no part of an annotation.
  void advance() {
    for (read_token(); token_ == "@";) {
      read_token();
      if (token_ == "optional") fail("reel does not read `@optional` fields; use a sequence of at most one");
      read_token();
      if (token_ != "(") continue;
      for (std::size_t open = 1; open > 0 && !token_.empty();) {
        read_token();
        if (token_ == "(") ++open;
        if (token_ == ")") --open;
      }
      read_token();
    }
  }

  /// A word, a string, `::` or another character. Empty at the end.
  void read_token() {
    skip_blanks();
    std::size_t size = rest_.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
    if (rest_.starts_with("::")) size = 2;
    if (rest_.starts_with('"') || rest_.starts_with('\'')) {
      for (size = 1; size < rest_.size() && rest_[size] != rest_[0];) size += rest_[size] == '\\' ? 2 : 1;
      ++size;
    }
    token_ = rest_.substr(0, std::max<std::size_t>(size, 1));
    rest_.remove_prefix(token_.size());
  }

  void skip_blanks() {
    while (true) {
      rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n\f\v"), rest_.size()));
      if (rest_.starts_with("//") || rest_.starts_with('#')) {
        rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size()));
      } else if (rest_.starts_with("/*")) {
        const std::size_t end = rest_.find("*/", 2);
        if (end == std::string_view::npos) fail("this comment never ends; close it with */");
        rest_.remove_prefix(end + 2);
      } else {
        return;
      }
    }
  }

  [[nodiscard]] std::size_t offset() const { return static_cast<std::size_t>(rest_.data() - file_.text.data()); }

  [[noreturn]] void fail_expecting(std::string_view what) const {
    constexpr std::size_t shown_bytes = 80;
    fail(fmt::format("expected {}, found {}", what,
                     token_.empty() ? "the end" : fmt::format("`{}`", os::printable(token_.substr(0, shown_bytes)))));
  }

  [[noreturn]] void fail(std::string_view problem, Errc code = Errc::invalid_argument) const {
    throw Error(code, fmt::format("{}: {}", file_.place_of(offset()), problem));
  }

  SchemaText file_;
  std::string_view rest_;
  Declarations& declared_;
  std::string_view token_;
  std::vector<std::string> modules_;
  std::map<std::string, Field> typedefs_;
  std::map<std::string_view, std::string_view> constants_;
};

}  // namespace

void parse_idl(const SchemaText& file, std::string_view part, Declarations& declared) {
  Parser(file, part, declared).parse();
}

}  // namespace reel::msg
