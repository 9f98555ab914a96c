#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bench/experiment.hpp"

namespace reel::bench {

/// `wait_path` is how the recorder awaited messages.
[[nodiscard]] std::string results_json(const std::vector<Result>& results, std::string_view wait_path);
/// A table with a column for each run, and a verdict.
[[nodiscard]] std::string results_text(const std::vector<Result>& results, std::string_view wait_path);

}  // namespace reel::bench
