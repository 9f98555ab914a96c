#include "store/format/tags.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>

namespace reel::store {
namespace {

constexpr std::string_view key = "reception_ts";

std::optional<double> leading_number(std::string_view text) {
  double value = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), value);
  return result.ec == std::errc() && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

/// A JSONB element. The low half of its first byte is the type. The high half is the size of the content or, from 12
/// to 15, says that the size follows in 1, 2, 4 or 8 big-endian bytes.
struct Element {
  unsigned type = 0;
  std::string_view content;

  [[nodiscard]] bool is_number() const { return type >= 3 && type <= 6; }
  [[nodiscard]] bool is_object() const { return type == 12; }
};

std::optional<Element> take_element(std::string_view& bytes) {
  if (bytes.empty()) return std::nullopt;
  const unsigned first = static_cast<unsigned char>(bytes.front());
  const unsigned size_code = first >> 4U;
  const std::size_t header = size_code < 12 ? 1 : 1 + (std::size_t{1} << (size_code - 12));
  if (header > bytes.size()) return std::nullopt;
  std::uint64_t size = size_code < 12 ? size_code : 0;
  for (const char c : bytes.substr(1, header - 1)) size = (size << 8U) | static_cast<unsigned char>(c);
  if (size > bytes.size() - header) return std::nullopt;
  const Element element{.type = first & 0xfU, .content = bytes.substr(header, size)};
  bytes.remove_prefix(header + size);
  return element;
}

std::optional<double> from_jsonb(std::string_view bytes) {
  std::optional<Element> object = take_element(bytes);
  if (!object || !object->is_object()) return std::nullopt;
  while (const std::optional<Element> name = take_element(object->content)) {
    const std::optional<Element> value = take_element(object->content);
    if (!value) break;
    if (name->content == key) return value->is_number() ? leading_number(value->content) : std::nullopt;
  }
  return std::nullopt;
}

std::string_view skip_space(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

std::optional<double> from_text(std::string_view text) {
  std::int64_t depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '{' || text[i] == '[') ++depth;
    if (text[i] == '}' || text[i] == ']') --depth;
    if (text[i] != '"') continue;
    const std::size_t start = ++i;
    while (i < text.size() && text[i] != '"') i += text[i] == '\\' ? 2 : 1;
    if (i >= text.size()) break;
    const std::string_view rest = skip_space(text.substr(i + 1));
    if (depth == 1 && text.substr(start, i - start) == key && rest.starts_with(':')) {
      return leading_number(skip_space(rest.substr(1)));
    }
  }
  return std::nullopt;
}

}  // namespace

TagsText::TagsText(double reception_ts) {
  char* end = text_.data();
  *end++ = '{';
  if (std::isfinite(reception_ts)) {
    end = std::ranges::copy(std::string_view("\"reception_ts\":"), end).out;
    end = std::to_chars(end, &text_.back(), reception_ts).ptr;
  }
  *end++ = '}';
  size_ = static_cast<std::size_t>(end - text_.data());
}

std::optional<double> reception_ts_of(std::string_view tags) {
  // No JSONB object starts with this byte.
  return skip_space(tags).starts_with('{') ? from_text(tags) : from_jsonb(tags);
}

}  // namespace reel::store
