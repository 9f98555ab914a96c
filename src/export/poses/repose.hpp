#pragma once

#include <string>
#include <vector>

#include "input/input.hpp"
#include "reel/export.hpp"
#include "store/files/atomic_output.hpp"

namespace reel::exports {

/// Gives the rows of `draft`, a finished recording of what `options` select from `input`, new poses by the rules in
/// `options` and by all of the input's tf. Returns what to tell the user. Throws Error.
[[nodiscard]] std::vector<std::string> repose(const store::AtomicOutput& draft, input::Input& input,
                                              const ExportOptions& options);

}  // namespace reel::exports
