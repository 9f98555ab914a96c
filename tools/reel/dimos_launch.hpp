#pragma once

#include <optional>
#include <string_view>

#include "config_file.hpp"  // apply_settings(), the last step of a launch.
#include "settings.hpp"

// The one place that turns dimos's words into our settings. docs/cli.md has the fields.

namespace reel::cli {

/// Reads the JSON that dimos gives a native module: `topics`, `config`, `session` and `qos`. A port is heard on `usual`
/// unless the config says otherwise. It neither logs nor touches a file. Throws Error(invalid_argument).
[[nodiscard]] RecordSettings read_launch(std::string_view json, Transport usual);

enum class FieldShape { single, list, dict };
/// What a field of `config` holds. Nothing if there is no such field.
[[nodiscard]] std::optional<FieldShape> shape_of_field(std::string_view name);

}  // namespace reel::cli
