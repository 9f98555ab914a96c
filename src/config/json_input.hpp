#pragma once

#include <string>
#include <string_view>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "config/values.hpp"

// Reads settings that come as JSON. It is slow to compile, so include it in no other header.

namespace reel::config {

using JsonInput = nlohmann::json;

/// Throws Error(invalid_argument), which calls the text `what`, unless it is a JSON object.
[[nodiscard]] inline JsonInput parse_json_object(std::string_view text, std::string_view what) {
  const auto refusal = [what](std::string_view why) {
    return fmt::format("cannot read {} ({}); give one JSON object", what, why.substr(0, 300));
  };
  // Copying and printing a value recurse.
  const auto limit_depth = [&](int depth, JsonInput::parse_event_t /*event*/, JsonInput& /*parsed*/) {
    if (depth > 32) reject(refusal("it is nested too deeply"));
    return true;
  };
  try {
    JsonInput value = JsonInput::parse(text, limit_depth);
    if (!value.is_object()) reject(refusal(fmt::format("its type is {}", value.type_name())));
    return value;
  } catch (const JsonInput::exception& error) {
    reject(refusal(error.what()));
  }
}

/// Text, a number or a boolean as a flag would spell it. Throws Error(invalid_argument) for anything else.
[[nodiscard]] inline std::string text_of(const JsonInput& value) {
  if (value.is_number() || value.is_boolean()) return value.dump();
  if (!value.is_string()) reject(fmt::format("expected text, a number or a boolean, not {}", value.type_name()));
  std::string text = value.get<std::string>();
  if (text.find('\0') != std::string::npos) reject("must not hold a NUL");
  return text;
}

}  // namespace reel::config
