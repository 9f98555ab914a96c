#include "store/read/selection_filter.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>
#include <fnmatch.h>

#include "os/error.hpp"
#include "os/text.hpp"

namespace reel::store {
namespace {

std::vector<std::string> spellings(const StreamLabel& stream) {
  const std::string_view bare = os::without_slash(stream.topic.empty() ? stream.name : stream.topic);
  return {std::string(stream.name), std::string(bare), fmt::format("/{}", bare),
          fmt::format("{}#{}", bare, stream.type), fmt::format("/{}#{}", bare, stream.type)};
}

bool matches(const std::string& pattern, const StreamLabel& stream) {
  return std::ranges::any_of(spellings(stream), [&](const std::string& text) {
    // Only a pattern that speaks of types is held against them, or `*u` would find every Imu.
    const bool comparable = pattern.find('#') != std::string::npos || !text.ends_with(fmt::format("#{}", stream.type));
    return text == pattern || (comparable && ::fnmatch(pattern.c_str(), text.c_str(), 0) == 0);
  });
}

}  // namespace

bool names_stream(std::string_view text, const StreamLabel& stream) {
  return std::ranges::count(spellings(stream), text) > 0;
}

SelectionFilter::SelectionFilter(Selection selection) : selection_(std::move(selection)) {
  if (selection_.start.count() < 0 || selection_.duration.value_or(os::Duration(1)).count() <= 0) {
    throw Error(Errc::invalid_argument, "the window is empty; start it at 0 or later, and give it a length above 0");
  }
}

bool SelectionFilter::takes(const StreamLabel& stream) const {
  const auto finds = [&](const std::string& pattern) { return matches(pattern, stream); };
  return (selection_.streams.empty() || std::ranges::any_of(selection_.streams, finds)) &&
         std::ranges::none_of(selection_.exclude, finds);
}

void SelectionFilter::require_matches(std::span<const StreamLabel> streams, const std::string& file) const {
  for (const std::string& pattern : selection_.streams) {
    if (std::ranges::any_of(streams, [&](const StreamLabel& stream) { return matches(pattern, stream); })) continue;
    std::string known;
    for (const StreamLabel& stream : streams) known += fmt::format("{}{}", known.empty() ? "" : ", ", stream.name);
    throw Error(Errc::not_found, fmt::format("{} has no stream '{}'; it has {}", file, os::printable(pattern),
                                             known.empty() ? "none" : os::printable(known)));
  }
}

std::vector<std::string> SelectionFilter::idle_excludes(std::span<const StreamLabel> streams) const {
  std::vector<std::string> notices;
  for (const std::string& pattern : selection_.exclude) {
    if (std::ranges::any_of(streams, [&](const StreamLabel& stream) { return matches(pattern, stream); })) continue;
    const bool is_regex =
        pattern.find_first_of("^$|+(\\") != std::string::npos || pattern.find(".*") != std::string::npos;
    notices.push_back(fmt::format(
        "nothing is excluded by '{}', which matches no stream; {}", os::printable(pattern),
        is_regex ? "patterns are globs such as 'cam*', not regular expressions" : "`reel info` lists the streams"));
  }
  return notices;
}

double SelectionFilter::share_before(os::Duration elapsed) const {
  if (!selection_.duration) return 0;
  return std::clamp(os::to_seconds(elapsed - selection_.start) / os::to_seconds(*selection_.duration), 0.0, 1.0);
}

}  // namespace reel::store
