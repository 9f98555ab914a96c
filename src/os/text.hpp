#pragma once

#include <cstddef>
#include <string_view>

namespace reel::os {

/// `name` without its leading slash, if it has one.
[[nodiscard]] constexpr std::string_view without_slash(std::string_view name) noexcept {
  if (name.starts_with('/')) name.remove_prefix(1);
  return name;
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
