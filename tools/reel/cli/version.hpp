#pragma once

#include <string_view>

namespace reel::cli {

/// Such as "1.2.3".
[[nodiscard]] std::string_view program_version();

}  // namespace reel::cli
