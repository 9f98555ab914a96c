#include "fleet/keys.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include <unistd.h>

#include "os/text.hpp"

namespace reel::fleet {
namespace {

constexpr std::string_view hidden = "***";
/// Shorter values, such as `1` or `true`, are hidden only where they are given, or no message could be read.
constexpr std::size_t searched_min = 6;
constexpr std::size_t npos = std::string_view::npos;

bool is_secret(std::string_view name) {
  constexpr std::array words{"key",           "secret",  "pass",   "token", "sas",
                             "cred",          "header",  "cookie", "grant", "connection_string",
                             "authorization", "mnemonic"};
  const std::string lower = os::lower_case(name);
  return std::ranges::any_of(words, [&](const char* word) { return lower.find(word) != npos; });
}

/// In a connection string, all others count as secret, since each version of rclone brings new ones.
bool is_harmless(std::string_view name) {
  constexpr std::array<std::string_view, 8> names{"provider", "region", "endpoint", "type",
                                                  "env_auth", "host",   "port",     "remote"};
  return std::ranges::count(names, name) > 0;
}

/// Whether the text `before` a comma ends as a connection string begins: with `:backend`, or with nothing but a name.
bool begins_connection(std::string_view before) {
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
  const std::size_t at = before.find_last_not_of(letters);
  return at == npos || (before[at] == ':' && (at == 0 || letters.find(before[at - 1]) == npos));
}

/// The value that `text` starts with. Inside quotes, a doubled one stands for itself.
std::string_view value_at(std::string_view text) {
  if (!text.starts_with('\'') && !text.starts_with('"')) return text.substr(0, text.find_first_of(",:"));
  std::size_t end = text.find(text[0], 1);
  while (end != npos && end + 1 < text.size() && text[end + 1] == text[0]) end = text.find(text[0], end + 2);
  return text.substr(1, end - 1);
}

/// In their order. It does not follow rclone's grammar, by which a forgotten quote makes a path of the later keys.
std::vector<std::string_view> keys_in(std::string_view text) {
  std::vector<std::string_view> keys;
  bool in_connection = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at + 1);
    std::string_view key;
    if (text[at] == ',') {
      const std::size_t end = rest.find_first_of("=,:/");
      if (end == npos || rest[end] != '=') continue;
      const std::string_view name = rest.substr(0, end);
      in_connection = in_connection || begins_connection(text.substr(0, at));
      if (in_connection ? !is_harmless(name) : is_secret(name)) key = value_at(rest.substr(end + 1));
    } else if (text.substr(0, at + 1).ends_with("://")) {
      const std::size_t end = rest.substr(0, rest.find_first_of("/ ")).rfind('@');
      if (end != npos) key = rest.substr(0, end);
    }
    if (key.empty()) continue;
    keys.push_back(key);
    at = static_cast<std::size_t>(key.data() - text.data()) + key.size() - 1;
  }
  return keys;
}

std::vector<std::string> known_keys(std::string_view remote) {
  std::vector<std::string> keys;
  for (const std::string_view key : keys_in(remote)) {
    if (key.size() < searched_min) continue;
    keys.emplace_back(key);
    // As rclone quotes it in a message.
    std::string& quoted = keys.emplace_back();
    for (const char c : key) quoted += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  }
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    const std::string_view name = text.substr(0, text.find('='));
    const std::string_view value = text.substr(std::min(name.size() + 1, text.size()));
    const bool is_theirs = name.starts_with("RCLONE_") || name.starts_with("AWS_");
    if (is_theirs && is_secret(name) && value.size() >= searched_min) keys.emplace_back(value);
  }
  std::ranges::sort(keys, std::greater(), &std::string::size);  // One may hold another.
  return keys;
}

}  // namespace

std::string without_keys(std::string_view text, std::string_view remote) {
  std::string result(text);
  if (!remote.empty()) {
    for (const std::string& key : known_keys(remote)) {
      for (std::size_t at = 0; (at = result.find(key, at)) != npos; at += hidden.size()) {
        result.replace(at, key.size(), hidden);
      }
    }
  }
  std::string plain;
  std::size_t done = 0;
  for (const std::string_view key : keys_in(result)) {
    const auto start = static_cast<std::size_t>(key.data() - result.data());
    plain.append(result, done, start - done).append(hidden);
    done = start + key.size();
  }
  return plain.append(result, done);
}

}  // namespace reel::fleet
