#pragma once

#include <string_view>

#include "reel/play.hpp"

namespace reel::replay {

/// An empty `text` says nothing.
inline void log(const PlayOptions& options, LogLevel level, std::string_view text) noexcept {
  try {
    if (options.on_log && !text.empty()) options.on_log(level, text);
  } catch (...) {
    return;  // A failing log must not end the play.
  }
}

}  // namespace reel::replay
