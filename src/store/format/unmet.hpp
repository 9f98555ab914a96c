#pragma once

// What the user asked for and did not get, as events.

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "reel/report.hpp"
#include "store/format/event_kinds.hpp"

namespace reel::store {

[[nodiscard]] inline RunEvent withdrawal_of(const std::string& sentence) {
  return {.kind = event_kind::met, .text = "no longer so: " + sentence};
}

/// Brings `standing` up to date with an event of any kind.
inline void follow_unmet(std::vector<RunEvent>& standing, const RunEvent& event) {
  if (event.kind == event_kind::unmet && std::ranges::count(standing, event.text, &RunEvent::text) == 0) {
    standing.push_back(event);
  } else if (event.kind == event_kind::met) {
    std::erase_if(standing, [&](const RunEvent& one) { return withdrawal_of(one.text).text == event.text; });
  }
}

/// The `unmet` events that are not withdrawn, each once.
[[nodiscard]] inline std::vector<RunEvent> standing_unmet(std::span<const RunEvent> events) {
  std::vector<RunEvent> standing;
  for (const RunEvent& event : events) follow_unmet(standing, event);
  return standing;
}

/// Drivers start one by one. A row that beats the source of its poses by no more than this is worth no word.
inline constexpr double pose_head_start_s = 2;

/// For a stream that mostly lacks poses, where its settings allow that.
[[nodiscard]] inline RunEvent poses_optional(const std::string& stream) {
  return {.kind = event_kind::pose_optional, .text = stream + ": its poses are optional"};
}

}  // namespace reel::store
