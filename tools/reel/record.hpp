#pragma once

#include "command.hpp"
#include "reel/report.hpp"
#include "settings.hpp"

namespace reel::cli {

using ShowSummary = void (*)(const RecordSettings&, const Report&);

/// Records until a signal or the settings end the run, and logs how it goes. Throws Error if it cannot start.
/// After a drain timeout it exits, with the status that it would have returned.
[[nodiscard]] Exit record(const RecordSettings& settings, ShowSummary show_summary);

}  // namespace reel::cli
