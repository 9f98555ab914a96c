#pragma once

#include "store/read/selection_filter.hpp"

namespace reel::store {

/// Whether playing the stream could move a live robot, as far as its name, topic and type tell.
[[nodiscard]] bool looks_like_command(const StreamLabel& stream);

/// The same without the cases of doubt.
[[nodiscard]] bool is_surely_command(const StreamLabel& stream);

}  // namespace reel::store
