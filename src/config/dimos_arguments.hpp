#pragma once

#include <span>
#include <string>

namespace reel::config {

/// The JSON for read_launch() that says what dimos's `--PORT TOPIC ... --FIELD VALUE ...` does.
/// Throws Error(invalid_argument).
[[nodiscard]] std::string launch_of_arguments(std::span<const std::string> arguments);

}  // namespace reel::config
