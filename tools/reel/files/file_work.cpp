#include "files/file_work.hpp"

#include <fmt/format.h>

#include "cli/console.hpp"
#include "cli/json.hpp"
#include "cli/stop_signal.hpp"
#include "input/times/window_finder.hpp"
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
      {"--start", "TIME", "Start so long after the first message (90s, 1:30), or at a time (14:05:30, ISO 8601, Unix)",
       store(window.start)},
      {"--duration", "TIME", "End this long after the start", store(window.duration)},
      {"--end", "TIME", "End at this time, given as for --start, instead of --duration", store(window.end)},
      {"--around", "MARK", "Take the window around a mark, by its text or number, or around a time",
       store(window.around)},
      {"--before", "TIME", "Start this long before the mark (default 10s)", store(window.before)},
      {"--after", "TIME", "End this long after the mark (default 10s)", store(window.after)}};
}

Selection SelectionFlags::get(const std::filesystem::path& input, const std::stop_token& stop) const {
  input::WindowFinder finder(input);
  finder.stop = stop;
  finder.progress = [](double done) { show_status(fmt::format("finding the window: {:.0f}%", done * 100)); };
  Selection selection = finder.find(window);
  selection.streams = given.streams;
  selection.exclude = given.exclude;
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
  work({.select = selection.get(input, relay.token()),
        .force = force,
        .types = types,
        .progress = progress,
        .stop = relay.token()});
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
