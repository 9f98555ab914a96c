#pragma once

// The event that says which frame a file's poses are in, from its place on. A run in the usual frame, `world`, has one
// only if `auto` chose it or the file has spoken of a frame before.

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "reel/report.hpp"
#include "store/format/event_kinds.hpp"

namespace reel::store {

inline constexpr std::string_view world_frame_prefix = "the world frame is ";

[[nodiscard]] inline RunEvent world_frame_event(std::string_view frame, double ts) {
  return {.kind = event_kind::world_frame, .text = std::string(world_frame_prefix).append(frame), .ts = ts};
}

/// By the last such event.
[[nodiscard]] inline std::optional<std::string> world_frame_of(std::span<const RunEvent> events) {
  std::optional<std::string> frame;
  for (const RunEvent& event : events) {
    if (event.kind == event_kind::world_frame && event.text.starts_with(world_frame_prefix)) {
      frame = event.text.substr(world_frame_prefix.size());
    }
  }
  return frame;
}

}  // namespace reel::store
