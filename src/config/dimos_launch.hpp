#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "config/config_file.hpp"  // apply_settings(), the last step of a launch.
#include "config/settings.hpp"

// The one place that turns dimos's words into our settings. docs/cli.md has the fields.

namespace reel::config {

/// Reads the JSON that dimos gives a native module: `topics`, `config`, `session` and `qos`. A port is heard on `usual`
/// unless the config says otherwise. It touches no file. A newer dimos may send further keys, at the top or in the
/// session, so those are only told to `warn`. Throws Error(invalid_argument).
[[nodiscard]] RecordSettings read_launch(std::string_view json, Transport usual,
                                         const std::function<void(std::string_view)>& warn = {});

/// The JSON for read_launch() that says what dimos's `--PORT TOPIC ... --FIELD VALUE ...` does.
/// Throws Error(invalid_argument).
[[nodiscard]] std::string launch_of_arguments(std::span<const std::string> arguments);

enum class FieldShape { single, list, dict };
/// What a field of `config` holds. Nothing if there is no such field.
[[nodiscard]] std::optional<FieldShape> shape_of_field(std::string_view name);

}  // namespace reel::config
