#include "config/spelling.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "config/values.hpp"

namespace reel::config {
namespace {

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

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::string_view nearest(std::string_view word, const std::vector<std::string_view>& choices) {
  const std::string lower = lower_case(word);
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

std::size_t parse_word(std::string_view word, const std::vector<std::string_view>& choices) {
  std::string plain = lower_case(word);
  std::ranges::replace(plain, '_', '-');
  if (const auto found = std::ranges::find(choices, plain); found != choices.end()) return found - choices.begin();
  const std::string_view guess = nearest(plain, choices);
  reject(fmt::format("'{}' is not one of: {}{}", word, fmt::join(choices, ", "),
                     guess.empty() ? "" : fmt::format("; did you mean '{}'?", guess)));
}

}  // namespace reel::config
