// The LCM type language:
//
//   file      = { "package" NAME ";" | "struct" NAME "{" { constants | fields } "}" [";"] }
//   constants = "const" NAME NAME "=" VALUE { "," NAME "=" VALUE } ";"
//   fields    = NAME field { "," field } ";"
//   field     = NAME { "[" NUMBER or constant or earlier integer field "]" }

#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>

#include <fmt/format.h>

#include "msg/lcm/encoding.hpp"
#include "os/error.hpp"

namespace reel::msg {
namespace {

constexpr std::size_t word_bytes_max = 255;

Kind kind_of(std::string_view type_name) {
  if (type_name == "string") return Kind::string;
  // In the order of Kind.
  constexpr std::array<std::string_view, 8> numbers{"int8_t", "int16_t", "int32_t", "int64_t",
                                                    "float",  "double",  "boolean", "byte"};
  const auto* found = std::ranges::find(numbers, type_name);
  return found != numbers.end() ? static_cast<Kind>(found - numbers.begin()) : Kind::structure;
}

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_word_part(char c) { return is_letter(c) || (c >= '0' && c <= '9') || c == '.'; }

class Parser {
 public:
  explicit Parser(const SchemaText& file) : file_(file), rest_(file.text) {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    if (rest_.starts_with(byte_order_mark)) rest_.remove_prefix(byte_order_mark.size());
    advance();
  }

  std::vector<Type> parse_file() {
    std::vector<Type> types;
    while (!token_.empty()) {
      if (accept("package")) {
        // A bare `package;` is ours: to_text() needs a way back to the unnamed package.
        prefix_ = token_ == ";" ? "" : take_path("a package name") + ".";
        expect(";");
      } else if (accept("struct")) {
        types.push_back(parse_struct());
      } else if (!accept(";")) {
        fail_expecting("`package` or `struct`");
      }
    }
    return types;
  }

 private:
  Type parse_struct() {
    Type type{.name = prefix_ + take_name("a struct name"), .encoding = &lcm_encoding()};
    constants_.clear();
    lengths_ = 0;
    expect("{");
    while (!accept("}")) {
      const bool constant = accept("const");
      const std::string type_name = take_path("a type or `}`");
      do {
        constant ? parse_constant(type) : parse_field(type, type_name);
      } while (accept(","));
      expect(";");
    }
    return type;
  }

  void parse_constant(const Type& type) {
    std::string name = take_member_name(type);
    expect("=");
    std::string value;
    // The sign of a number or of its exponent is a token of its own.
    for (; is_word() || token_ == "-" || token_ == "+"; advance()) value += token_;
    if (value.empty()) fail_expecting("a number");
    constants_.emplace(std::move(name), std::move(value));
  }

  void parse_field(Type& type, const std::string& type_name) {
    check_limit(type.fields.size(), fields_max, "fields in a struct");
    Field field{.offset = offset(), .name = take_member_name(type), .kind = kind_of(type_name)};
    const bool lacks_package = field.kind == Kind::structure && type_name.find('.') == std::string::npos;
    field.type_name = lacks_package ? prefix_ + type_name : type_name;
    while (accept("[")) {
      check_limit(field.dimensions.size(), dimensions_max, "dimensions in an array");
      field.dimensions.push_back(parse_dimension(type));
      advance();
      expect("]");
    }
    type.fields.push_back(std::move(field));
  }

  Dimension parse_dimension(Type& type) {
    if (const auto length = std::ranges::find(type.fields, token_, &Field::name); length != type.fields.end()) {
      if (length->kind > Kind::int64 || !length->dimensions.empty()) fail_expecting("an integer field as the size");
      if (!length->length_slot) {
        check_limit(lengths_, lengths_max, "length fields in a struct");
        length->length_slot = lengths_++;
      }
      return {.text = length->name, .length = length->length_slot};
    }
    const auto constant = constants_.find(token_);
    Dimension fixed{.text = constant != constants_.end() ? constant->second : std::string(token_)};
    char* end = nullptr;
    fixed.size = std::strtoll(fixed.text.c_str(), &end, 0);
    if (*end != '\0' || !is_word_part(fixed.text[0]) || fixed.size <= 0 ||
        fixed.size > std::numeric_limits<std::int32_t>::max()) {
      fail_expecting("a positive size, a constant or an earlier field");
    }
    return fixed;
  }

  std::string take_member_name(const Type& type) {
    if (constants_.contains(token_) || std::ranges::count(type.fields, token_, &Field::name) != 0) {
      fail(fmt::format("{} already has a member `{}`; rename one", type.name, token_));
    }
    return take_name("a name");
  }

  std::string take_name(std::string_view what) {
    if (token_.find('.') != std::string_view::npos) fail_expecting("a name without dots");
    return take_path(what);
  }

  /// Names joined by dots.
  std::string take_path(std::string_view what) {
    bool starts_name = true;
    for (const char c : token_) {
      if (starts_name && !is_letter(c)) fail_expecting(what);
      starts_name = c == '.';
    }
    if (starts_name) fail_expecting(what);
    std::string path(token_);
    advance();
    return path;
  }

  [[nodiscard]] std::size_t offset() const { return file_.text.size() - rest_.size(); }
  [[nodiscard]] bool is_word() const { return !token_.empty() && is_word_part(token_[0]); }

  bool accept(std::string_view token) {
    if (token_ != token) return false;
    advance();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail_expecting(fmt::format("`{}`", token));
  }

  /// Makes token_ the next word or other character, or empty at the end.
  void advance() {
    skip_blanks();
    const auto word = static_cast<std::size_t>(std::ranges::find_if_not(rest_, is_word_part) - rest_.begin());
    token_ = rest_.substr(0, std::max<std::size_t>(word, 1));
    rest_.remove_prefix(token_.size());
    if (word > 0) check_limit(word - 1, word_bytes_max, "characters in a name");
  }

  void skip_blanks() {
    while (true) {
      rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n\f\v"), rest_.size()));
      if (rest_.starts_with("//")) {
        rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
      } else if (rest_.starts_with("/*")) {
        const std::size_t end = rest_.find("*/", 2);
        if (end == std::string_view::npos) fail("this comment never ends; close it with */");
        rest_.remove_prefix(end + 2);
      } else {
        return;
      }
    }
  }

  /// Refuses one more where `present` already reach `limit`.
  void check_limit(std::size_t present, std::size_t limit, std::string_view what) const {
    if (present >= limit) fail(fmt::format("more than {} {}; use fewer", limit, what), Errc::limit_exceeded);
  }

  [[noreturn]] void fail_expecting(std::string_view what) const {
    fail(fmt::format("expected {}, found {}", what,
                     token_.empty() ? "the end of the file" : fmt::format("`{}`", os::printable(token_))));
  }

  [[noreturn]] void fail(std::string_view problem, Errc code = Errc::invalid_argument) const {
    throw Error(code, fmt::format("{}: {}", file_.place_of(offset()), problem));
  }

  SchemaText file_;
  std::string_view rest_;
  std::string_view token_;
  std::string prefix_;  // The current package and a dot.
  // Of the current struct.
  std::map<std::string, std::string, std::less<>> constants_;
  std::size_t lengths_ = 0;
};

}  // namespace

std::vector<Type> parse_structs(const SchemaText& file) { return Parser(file).parse_file(); }

}  // namespace reel::msg
