#include "reel/report.hpp"

namespace reel {

std::string_view to_string(State state) noexcept {
  switch (state) {
      // clang-format off
    case State::recording: return "recording";
    case State::closed: return "closed";
    case State::failed: return "failed";
    case State::unclean: return "unclean";
      // clang-format on
  }
  return "unknown";
}

}  // namespace reel
