#include "config/values.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <memory>
#include <numeric>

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

/// Insertions, deletions, replacements and swaps of neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> old = older;
  std::vector<std::size_t> row = older;
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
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

std::string_view nearest(std::string_view word, const std::vector<std::string_view>& choices) {
  const std::string lower = os::lower_case(word);
  const std::size_t close = std::max<std::size_t>(1, (lower.size() + 1) / 3);
  std::string_view best;
  std::size_t least = close + 2;
  for (const std::string_view choice : choices) {
    std::size_t distance = edit_distance(lower, choice);
    // A part of a name, such as `rate` of `expected_rate`, is further than any slip, and still worth naming.
    const bool part = lower.size() > 2 && (choice.find(lower) != std::string::npos || lower.starts_with(choice));
    if (distance > close) distance = part ? close + 1 : least;
    if (distance >= least) continue;
    least = distance;
    best = choice;
  }
  return best;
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

std::size_t parse_word(std::string_view word, const std::vector<std::string_view>& choices) {
  std::string plain = os::lower_case(word);
  std::ranges::replace(plain, '_', '-');
  if (const auto found = std::ranges::find(choices, plain); found != choices.end()) return found - choices.begin();
  const std::string_view guess = nearest(plain, choices);
  reject(fmt::format("'{}' is not one of: {}{}", word, fmt::join(choices, ", "),
                     guess.empty() ? "" : fmt::format("; did you mean '{}'?", guess)));
}

}  // namespace reel::config
