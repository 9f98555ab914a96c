#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace reel::formats {

inline constexpr std::size_t yaml_bytes_max = 16 << 20;
inline constexpr std::size_t yaml_depth_max = 32;

/// The keys that lead to a value. An item of a list has its number, from 0.
using YamlPath = std::span<const std::string>;

/// Visits each plain value of the first document; an alias counts as empty. Returns a clause on what stopped it, or
/// an empty string.
[[nodiscard]] std::string visit_yaml(std::string_view text,
                                     const std::function<void(YamlPath, std::string_view)>& visit);

}  // namespace reel::formats
