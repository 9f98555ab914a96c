#include "export/checks.hpp"

#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "input/playlist.hpp"
#include "os/causes.hpp"
#include "os/error.hpp"
#include "store/read/between_parts.hpp"
#include "store/read/selection_filter.hpp"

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
  if (!store::SelectionFilter(options.select).has_window()) return;
  throw Error(Errc::invalid_argument, fmt::format("{} takes no window; cut the recording first", work));
}

std::optional<std::string> describe_shortfall(const Report& report) {
  constexpr std::size_t seams_max = 3;
  std::vector<std::string> clauses;
  if (report.state == State::recording) clauses.emplace_back("is still being recorded");
  if (report.state == State::unclean) {
    clauses.emplace_back(store::lacks_last_parts(report) ? "lacks its end"
                                                         : "lacks its end, because its recorder vanished");
  }
  if (report.state == State::failed) clauses.emplace_back("is from a run that failed");
  if (report.state == State::closed && !report.error.empty()) clauses.emplace_back("is from a run that was cut short");
  if (report.lost > 0) clauses.push_back(fmt::format("lacks {} messages that its recorder lost", report.lost));
  for (const auto& [cause, count] : report.causes) {
    if (count > 0) continue;
    clauses.push_back(cause == cause::run_unfinished
                          ? "lacks the end of a run that was still being recorded"
                          : fmt::format("lacks an unknown number of messages ({})", os::printable(cause)));
  }
  std::vector<std::string> seams;
  for (const RunEvent& event : report.events) {
    if (store::is_seam(event) && seams.size() <= seams_max) {
      seams.push_back(seams.size() < seams_max ? os::printable(event.text) : "and more");
    }
  }
  if (!seams.empty()) clauses.push_back(fmt::format("is not one whole run ({})", fmt::join(seams, "; ")));
  if (clauses.empty()) return std::nullopt;
  return fmt::format("{}", fmt::join(clauses, ", and "));
}

std::optional<std::string> shortfall_notice(const std::filesystem::path& input, const Report& report) {
  const std::optional<std::string> shortfall = describe_shortfall(report);
  if (!shortfall) return std::nullopt;
  return fmt::format("{} {}; `reel info` has the details", os::printable(input.native()), *shortfall);
}

}  // namespace reel::replay
