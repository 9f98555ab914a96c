#pragma once

#include <span>

#include "export/report/survey.hpp"

namespace reel::exports {

/// Sets each stream's `skew_to_recorder` and `skew_to_others` from its samples.
void compare_clocks(std::span<StreamSurvey> streams, double duration_s);

}  // namespace reel::exports
