#pragma once

#include <string>
#include <string_view>

#include "msg/schema/description.hpp"

namespace reel::msg {

/// StreamReport::type_version for a stream of the type `name`.
[[nodiscard]] std::string type_version(std::string_view name, const Description& description);

}  // namespace reel::msg
