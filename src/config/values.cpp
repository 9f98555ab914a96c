#include "config/values.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <memory>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <pwd.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/text.hpp"
#include "os/units.hpp"

namespace reel::config {
namespace {

[[noreturn]] void is_not(std::string_view text, std::string_view expected) {
  reject(fmt::format("'{}' is not {}", text, expected));
}

template <typename Quantity>
Quantity positive(Quantity quantity, std::string_view text) {
  if (quantity == Quantity(0)) is_not(text, "above zero");
  return quantity;
}

}  // namespace

void reject(std::string_view problem) { throw Error(Errc::invalid_argument, os::printable(problem)); }

std::optional<User> find_user(std::string_view name) {
  // Not getpwnam(), which a static program cannot call.
  const std::unique_ptr<FILE, int (*)(FILE*)> users(std::fopen("/etc/passwd", "re"), std::fclose);
  std::vector<char> buffer(16 * os::kib);
  passwd entry{};
  for (passwd* found = nullptr;
       users && ::fgetpwent_r(users.get(), &entry, buffer.data(), buffer.size(), &found) == 0;) {
    if (name.empty() ? entry.pw_uid == ::geteuid() : name == entry.pw_name) return User{entry.pw_name, entry.pw_dir};
  }
  return std::nullopt;
}

std::filesystem::path expand_home(const std::filesystem::path& path) {
  const std::string& text = path.native();
  if (!text.starts_with('~')) return path;
  const std::string head = text.substr(0, text.find('/'));
  const std::string rest = text.substr(head.size());
  // A service often has no HOME.
  if (const std::string home(os::environment("HOME")); head == "~" && !home.empty()) return home + rest;
  if (const std::optional<User> user = find_user(head.substr(1))) return user->home + rest;
  if (head != "~") return path;
  reject(fmt::format("'{}' is in the home folder, but this user has none; set HOME, or give the whole path", text));
}

std::string parse_text(std::string_view text) {
  if (text.empty()) reject("must not be empty");
  return std::string(text);
}

std::uint64_t parse_count(std::string_view text) {
  if (const auto count = os::parse_integer<std::uint64_t>(text)) return *count;
  is_not(text, "a whole number, such as 100");
}

std::uint64_t parse_positive_count(std::string_view text) { return positive(parse_count(text), text); }

std::uint64_t parse_positive_size(std::string_view text) { return positive(os::parse_size(text), text); }

os::Duration parse_positive_duration(std::string_view text) { return positive(os::parse_duration(text), text); }

double parse_number(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || !std::isfinite(number) || number < 0)
    is_not(text, "a number such as 30 or 0.5");
  return number;
}

std::size_t parse_choice(std::string_view text, const std::vector<std::string_view>& choices) {
  if (const auto found = std::ranges::find(choices, text); found != choices.end()) return found - choices.begin();
  is_not(text, fmt::format("one of: {}", fmt::join(choices, ", ")));
}

}  // namespace reel::config
