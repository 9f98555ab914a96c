#pragma once

#include <vector>

#include "msg/schema/schema.hpp"

namespace reel::msg {

/// The structs that `file` declares, with their fields' types named but not yet looked up.
/// Throws Error(invalid_argument or limit_exceeded), naming the line.
[[nodiscard]] std::vector<Type> parse_structs(const SchemaText& file);

}  // namespace reel::msg
