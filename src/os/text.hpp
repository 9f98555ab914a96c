#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

#include "reel/bytes.hpp"

namespace reel::os {

/// `name` without its leading slash, if it has one.
[[nodiscard]] constexpr std::string_view without_slash(std::string_view name) noexcept {
  if (name.starts_with('/')) name.remove_prefix(1);
  return name;
}

/// `text` without the ASCII white space at its ends.
[[nodiscard]] constexpr std::string_view trimmed(std::string_view text) noexcept {
  constexpr std::string_view space = " \t\r\n\f\v";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

/// Of ASCII letters only. Not by <cctype>, whose answers depend on the locale.
[[nodiscard]] inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

[[nodiscard]] inline ByteView bytes_of(std::string_view text) noexcept { return std::as_bytes(std::span(text)); }
[[nodiscard]] inline std::string_view text_of(ByteView bytes) noexcept {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Nothing unless all of `text` is a number that fits.
template <class Integer>
[[nodiscard]] std::optional<Integer> parse_integer(std::string_view text, int base = 10) noexcept {
  Integer value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

/// Empty if the variable is not set.
[[nodiscard]] inline std::string_view environment(const char* name) noexcept {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

struct TopicName {
  std::string_view topic;
  std::string_view type;
};

/// Splits dimos's `/name#pkg.Type`. Without a `#` the type is empty.
[[nodiscard]] constexpr TopicName split_channel(std::string_view channel) noexcept {
  const std::size_t mark = channel.rfind('#');
  if (mark == std::string_view::npos) return {channel, {}};
  return {channel.substr(0, mark), channel.substr(mark + 1)};
}

}  // namespace reel::os
