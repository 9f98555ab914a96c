#pragma once

#include <optional>
#include <string>

#include "input/input.hpp"
#include "reel/export.hpp"

namespace reel::exports {

/// The frame that `options` leave to the input. Without one in `options`, that is the one which the input keeps. `auto`
/// looks ahead from the input's start, whatever is selected, so that no row has to wait and all cuts agree.
/// Nothing if there is no choice to make, or tf has no frame to choose. Throws Error.
[[nodiscard]] std::optional<std::string> choose_world_frame(input::Input& input, const ExportOptions& options);

}  // namespace reel::exports
