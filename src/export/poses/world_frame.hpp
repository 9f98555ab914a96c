#pragma once

#include <optional>
#include <string>

#include "input/input.hpp"
#include "reel/export.hpp"

namespace reel::exports {

/// The frame that `auto` stands for, if that is the world frame of `tf`. It looks ahead from the input's start,
/// whatever is selected, so that no row has to wait and all cuts agree. Nothing if there is no choice to make, or tf
/// has no frame to choose. Throws Error.
[[nodiscard]] std::optional<std::string> choose_world_frame(input::Input& input, const TfOptions& tf,
                                                            const ExportOptions& options);

}  // namespace reel::exports
