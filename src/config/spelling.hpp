#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// Reads words as people type them, and guesses what a wrong one was meant to be.

namespace reel::config {

[[nodiscard]] std::string lower_case(std::string_view text);

/// The choice that the fewest edits make of `word`, whatever its letter case. Empty if none comes close.
[[nodiscard]] std::string_view nearest(std::string_view word, const std::vector<std::string_view>& choices);

/// The position of `word` among `choices`, in any letter case and with `_` for `-`. Throws Error(invalid_argument),
/// which lists them and names the nearest.
[[nodiscard]] std::size_t parse_word(std::string_view word, const std::vector<std::string_view>& choices);

}  // namespace reel::config
