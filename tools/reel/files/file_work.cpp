#include "files/file_work.hpp"

#include <fmt/format.h>

#include "cli/console.hpp"
#include "cli/json.hpp"
#include "cli/stop_signal.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "store/format/world_frame.hpp"

namespace reel::cli {

std::vector<Option> SelectionFlags::stream_options() {
  return {{"-s,--stream", "STREAM", "Only this stream, by name, topic or glob; repeatable", add_to(given.streams),
           Occurs::any_number},
          {"--exclude", "STREAM", "Leave this stream out; repeatable", add_to(given.exclude), Occurs::any_number}};
}

std::vector<Option> SelectionFlags::window_options() {
  return {
      {"--start", "TIME", "Start this long after the first message arrived", store(given.start, os::parse_duration)},
      {"--duration", "TIME", "End this long after the start", store(given.duration, parse_positive_duration)},
      {"--end", "TIME", "End this long after the first message, instead of --duration",
       store(end, parse_positive_duration)}};
}

Selection SelectionFlags::get() const {
  Selection selection = given;
  if (!end) return selection;
  if (given.duration) reject("give --duration or --end, not both");
  if (*end <= given.start) reject("--end must be after --start");
  selection.duration = *end - given.start;
  return selection;
}

std::vector<Option> ExportFlags::options() {
  return {{"--force", "", "Overwrite the output if it exists", enable(force)}, json_option(json)};
}

void ExportFlags::run(const std::function<void(const ExportOptions&)>& work) const {
  const StopRelay relay;
  const auto progress = [this](double done) {
    show_status(fmt::format("writing {}: {:.0f}%", output.string(), done * 100));
  };
  work({.select = selection.get(), .force = force, .types = types, .progress = progress, .stop = relay.token()});
}

Exit ExportFlags::run_and_print(const std::function<decltype(cut)>& work) const {
  ExportReport report;
  run([&](const ExportOptions& options) { report = work(input, output, options); });
  for (const std::string& notice : report.notices) {
    // What `auto` has chosen is news, but nothing is wrong.
    log(notice.find(store::world_frame_prefix) != std::string::npos ? LogLevel::info : LogLevel::warning, notice);
  }
  print_result(json ? Json::line_of({{"file", output.string()},
                                     {"messages", report.messages},
                                     {"bytes", report.bytes},
                                     {"left_out", report.left_out},
                                     {"notices", report.notices},
                                     {"input_damaged", report.input_damaged}})
                    : fmt::format("Wrote {} to {} ({}).\n", os::format_count(report.messages, "message"),
                                  os::printable(output.string()), os::format_size(report.bytes)));
  return report.left_out > 0 || report.input_damaged ? Exit::lossy : Exit::complete;
}

}  // namespace reel::cli
