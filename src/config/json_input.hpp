#pragma once

#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

// Reads settings that come as JSON. It is slow to compile, so include it in no other header.

namespace reel::config {

using JsonInput = nlohmann::json;

/// Throws Error(invalid_argument), which calls the text `what`, unless it is a JSON object.
[[nodiscard]] JsonInput parse_json_object(std::string_view text, std::string_view what);

/// Text, a number or a boolean as a flag would spell it. Throws Error(invalid_argument) for anything else.
[[nodiscard]] std::string text_of(const JsonInput& value);

}  // namespace reel::config
