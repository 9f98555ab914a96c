#include "replay/exporting.hpp"

#include <fmt/format.h>

#include "os/error.hpp"
#include "replay/playlist.hpp"
#include "store/chooser.hpp"

namespace reel::replay {

std::optional<Extension> extension_of(const std::filesystem::path& file) {
  const std::filesystem::path extension = file.extension();
  if (extension == ".db") return Extension::recording;
  if (extension == ".mcap") return Extension::mcap;
  if (extension == ".lcm" || extension == ".lcmlog" || extension == ".log") return Extension::lcm;
  return std::nullopt;
}

void require_recording(const std::filesystem::path& input) {
  if (!std::filesystem::is_regular_file(input) || !is_lcm_log(input)) return;
  throw Error(Errc::damaged, fmt::format("{} is not a recording; if it is an LCM log, `reel convert` makes one of it",
                                         os::printable(input.native())));
}

void require_unstopped(const ExportOptions& options, const std::filesystem::path& output) {
  if (!options.stop.stop_requested()) return;
  throw Error(Errc::cancelled,
              fmt::format("stopped before {} was whole, so it was not written", os::printable(output.native())));
}

void require_no_window(const ExportOptions& options, std::string_view work) {
  if (!store::Chooser(options.select).has_window()) return;
  throw Error(Errc::invalid_argument, fmt::format("{} takes no window; cut the recording first", work));
}

std::optional<std::string> describe_shortfall(const Report& report) {
  if (report.state == State::recording) return "is still being recorded";
  if (report.state == State::unclean) return "lacks its end, because its recorder vanished";
  if (report.state == State::failed) return "is from a run that failed";
  if (report.lost > 0) return fmt::format("lacks {} messages that its recorder lost", report.lost);
  for (const auto& [cause, count] : report.causes) {
    if (count == 0) return fmt::format("lacks an unknown number of messages ({})", os::printable(cause));
  }
  return std::nullopt;
}

}  // namespace reel::replay
