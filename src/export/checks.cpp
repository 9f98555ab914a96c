#include "export/checks.hpp"

#include <fmt/format.h>

#include "os/error.hpp"
#include "store/read/selection_filter.hpp"

namespace reel::exports {

std::optional<Extension> extension_of(const std::filesystem::path& file) {
  const std::filesystem::path extension = file.extension();
  if (extension == ".db") return Extension::recording;
  if (extension == ".mcap") return Extension::mcap;
  if (extension == ".lcm" || extension == ".lcmlog" || extension == ".log") return Extension::lcm;
  return std::nullopt;
}

void require_unstopped(const ExportOptions& options, const std::filesystem::path& output) {
  if (!options.stop.stop_requested()) return;
  throw Error(Errc::cancelled,
              fmt::format("stopped before {} was whole, so it was not written", os::printable(output.native())));
}

void require_no_window(const ExportOptions& options, std::string_view work) {
  if (!store::SelectionFilter(options.select).has_window()) return;
  throw Error(Errc::invalid_argument, fmt::format("{} takes no window; cut the recording first", work));
}

}  // namespace reel::exports
