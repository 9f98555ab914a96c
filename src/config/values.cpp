#include "config/values.hpp"

#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <optional>

#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/units.hpp"

namespace reel::config {
namespace {

[[noreturn]] void reject(std::string_view text, std::string_view expected) {
  throw Error(Errc::invalid_argument, fmt::format("'{}' is not {}", os::printable(text), expected));
}

template <typename Number>
bool parse_whole(std::string_view text, Number& number) {
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && rest == text.data() + text.size();
}

template <typename Quantity>
Quantity positive(Quantity quantity, std::string_view text) {
  if (quantity == Quantity(0)) reject(text, "above zero");
  return quantity;
}

/// Of `user`, or without a name of this process's user. A service often has no HOME.
std::optional<std::string> home_of(std::string_view user) {
  const char* home = std::getenv("HOME");
  if (user.empty() && home != nullptr && *home != '\0') return home;
  // Not getpwnam(), which a static program cannot call.
  const std::unique_ptr<FILE, int (*)(FILE*)> users(std::fopen("/etc/passwd", "re"), std::fclose);
  std::vector<char> buffer(16 * os::kib);
  passwd entry{};
  for (passwd* found = nullptr;
       users && ::fgetpwent_r(users.get(), &entry, buffer.data(), buffer.size(), &found) == 0;) {
    if (user.empty() ? entry.pw_uid == ::geteuid() : user == entry.pw_name) return entry.pw_dir;
  }
  return std::nullopt;
}

}  // namespace

std::filesystem::path expand_home(const std::filesystem::path& path) {
  const std::string& text = path.native();
  if (!text.starts_with('~')) return path;
  const std::string head = text.substr(0, text.find('/'));
  if (const std::optional<std::string> home = home_of(head.substr(1))) return *home + text.substr(head.size());
  if (head != "~") return path;
  throw Error(Errc::invalid_argument,
              fmt::format("'{}' is in the home folder, but this user has none; set HOME, or give the whole path",
                          os::printable(text)));
}

std::string parse_text(std::string_view text) {
  if (text.empty()) throw Error(Errc::invalid_argument, "must not be empty");
  return std::string(text);
}

std::uint64_t parse_count(std::string_view text) {
  std::uint64_t count = 0;
  if (!parse_whole(text, count)) reject(text, "a whole number, such as 100");
  return count;
}

std::uint64_t parse_positive_count(std::string_view text) { return positive(parse_count(text), text); }

std::uint64_t parse_positive_size(std::string_view text) { return positive(os::parse_size(text), text); }

os::Duration parse_positive_duration(std::string_view text) { return positive(os::parse_duration(text), text); }

double parse_number(std::string_view text) {
  double number = 0;
  if (!parse_whole(text, number) || !std::isfinite(number) || number < 0) reject(text, "a number such as 30 or 0.5");
  return number;
}

std::size_t parse_choice(std::string_view text, const std::vector<std::string_view>& choices) {
  std::string list;
  for (std::size_t i = 0; i < choices.size(); ++i) {
    if (choices[i] == text) return i;
    list += fmt::format("{}{}", i == 0 ? "" : ", ", choices[i]);
  }
  reject(text, "one of: " + list);
}

}  // namespace reel::config
