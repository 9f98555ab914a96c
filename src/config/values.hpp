#pragma once

// Values as people type them, in a flag or in a file, and guesses at what a wrong word was meant to be.

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "os/clock.hpp"

namespace reel::config {

/// Throws Error(invalid_argument). `problem` may quote anything that the user typed.
[[noreturn]] void reject(std::string_view problem);

struct User {
  std::string name;
  std::string home;
};
/// From /etc/passwd, which lacks the users of a directory service. Without a name, this process's user.
[[nodiscard]] std::optional<User> find_user(std::string_view name = {});

/// `path` with a leading `~` or `~USER` replaced as by a shell, which leaves it alone in quotes and after `--flag=`.
/// Throws Error(invalid_argument) if this user has no home folder.
[[nodiscard]] std::filesystem::path expand_home(const std::filesystem::path& path);

/// Every value passes through here, so that `~` works in whatever is kept as a path.
template <typename Target, typename Value>
void assign(Target& target, Value&& value) {
  if constexpr (std::same_as<Target, std::filesystem::path>) {
    target = expand_home(std::forward<Value>(value));
  } else {
    target = std::forward<Value>(value);
  }
}

/// The choice that the fewest edits make of `word`, whatever its letter case. Empty if none comes close.
[[nodiscard]] std::string_view nearest(std::string_view word, const std::vector<std::string_view>& choices);

// Each parser throws Error(invalid_argument).
[[nodiscard]] std::string parse_text(std::string_view text);
[[nodiscard]] std::uint64_t parse_count(std::string_view text);
[[nodiscard]] std::uint64_t parse_positive_count(std::string_view text);
[[nodiscard]] std::uint64_t parse_positive_size(std::string_view text);
[[nodiscard]] os::Duration parse_positive_duration(std::string_view text);
/// A finite number, zero or more.
[[nodiscard]] double parse_number(std::string_view text);
/// The position of `text` among `choices`.
[[nodiscard]] std::size_t parse_choice(std::string_view text, const std::vector<std::string_view>& choices);
/// The same, in any letter case and with `_` for `-`. Its error also names the nearest choice.
[[nodiscard]] std::size_t parse_word(std::string_view word, const std::vector<std::string_view>& choices);

/// A parser that accepts the names in `choices`, and returns the value beside the name.
template <typename Value>
[[nodiscard]] auto one_of(std::vector<std::pair<std::string_view, Value>> choices) {
  return [choices = std::move(choices)](std::string_view text) {
    const auto names = std::views::keys(choices);
    return choices[parse_choice(text, {names.begin(), names.end()})].second;
  };
}

}  // namespace reel::config
