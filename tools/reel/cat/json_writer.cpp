#include "cat/json_writer.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include <fmt/format.h>

#include "cat/entry.hpp"
#include "os/error.hpp"

namespace reel::cli {
namespace {

constexpr std::size_t shown_elements = 8;

}  // namespace

void JsonWriter::separate() {
  if (out_.back() != '{' && out_.back() != '[') out_ += ',';
}

JsonWriter& JsonWriter::key(std::string_view name) {
  separate();
  out_.append(1, '"').append(name).append("\":");
  return *this;
}

JsonWriter& JsonWriter::string(std::string_view text) {
  constexpr std::string_view kept = "\t\n\r";
  out_ += '"';
  while (!text.empty()) {
    const std::size_t plain = std::min(text.find_first_of(kept), text.size());
    for (const char c : os::printable(text.substr(0, plain))) out_.append(c == '"' || c == '\\' ? 1 : 0, '\\') += c;
    if (plain < text.size()) out_.append(1, '\\') += "tnr"[kept.find(text[plain])];
    text.remove_prefix(std::min(plain + 1, text.size()));
  }
  out_ += '"';
  return *this;
}

/// JSON has no NaN and no infinity. These words are what JavaScript's and Python's conversions take.
JsonWriter& JsonWriter::number(std::string_view text) {
  if (text.ends_with("nan")) return string("NaN");
  if (text.ends_with("inf")) return string(text.starts_with('-') ? "-Infinity" : "Infinity");
  out_ += text;
  return *this;
}

JsonWriter& JsonWriter::real(double value) { return number(fmt::format("{}", value)); }

void JsonWriter::structure(const msg::Value& value) {
  out_ += '{';
  value.each_field([&](const msg::Field& field, const msg::Value& member) {
    if (field.length_slot) return;  // The array shows it.
    key(field.name);
    field.dimensions.empty() ? element(field, member) : array(field, member, value);
  });
  out_ += '}';
}

void JsonWriter::element(const msg::Field& field, const msg::Value& value) {
  if (field.kind == msg::Kind::structure) return structure(value);
  field.is_text() ? string(string_text(field, value)) : number(number_text(field, value));
}

void JsonWriter::array(const msg::Field& field, msg::Value rest, const msg::Value& owner) {
  if (!full_ && rest.size() > short_array_max) {
    out_ += '{';
    key("length").number(std::to_string(rest.size())).key("first").rows(field, rest, std::array{shown_elements});
    out_ += '}';
    return;
  }
  std::vector<std::size_t> sizes;
  sizes.reserve(field.dimensions.size());
  for (const msg::Dimension& dimension : field.dimensions) {
    sizes.push_back(dimension.length ? owner[dimension.text].integer().value_or(0) : dimension.size);
  }
  // Any number of empty rows takes no byte of a message. A sequence has its size nowhere else.
  if (rest.size() == 0 || sizes.size() == 1) sizes = {rest.size()};
  rows(field, rest, sizes);
}

void JsonWriter::rows(const msg::Field& field, msg::Value& rest, std::span<const std::size_t> sizes) {
  out_ += '[';
  for (std::size_t i = 0; i < sizes.front(); ++i) {
    separate();
    sizes.size() > 1 ? rows(field, rest, sizes.subspan(1)) : element(field, rest.pop_front());
  }
  out_ += ']';
}

}  // namespace reel::cli
