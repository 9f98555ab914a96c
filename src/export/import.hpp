#pragma once

#include <filesystem>

#include "input/input.hpp"
#include "reel/export.hpp"

namespace reel::exports {

/// What an import does if its selection holds no message.
enum class IfEmpty { fail, write };

/// Writes a selection of a bag or a log as the new recording `file`, with the context of its window, and with the
/// input's damage, losses, events and notes in the ledger. The caller checks the selection's patterns, and whether a
/// stop was requested. Throws Error.
[[nodiscard]] ExportReport import_log(input::Input& input, const std::filesystem::path& file,
                                      const ExportOptions& options, IfEmpty if_empty);

}  // namespace reel::exports
