#pragma once

#include <string_view>

namespace reel::os {

/// `name` without its leading slash, if it has one.
[[nodiscard]] constexpr std::string_view without_slash(std::string_view name) noexcept {
  if (name.starts_with('/')) name.remove_prefix(1);
  return name;
}

}  // namespace reel::os
