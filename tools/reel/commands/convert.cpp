#include "files/file_work.hpp"

namespace reel::cli {

Command convert_command() {
  const auto flags = std::make_shared<ExportFlags>();
  return {
      .name = "convert",
      .summary = "Translate between recordings and LCM logs, or to MCAP for ROS 2, Foxglove and Rerun",
      .examples =
          "  reel convert run.db run.mcap\n"
          "  reel convert run.db run.lcm --start 10s --duration 1min\n"
          "  reel convert lcmlog-2026-05-01.00 run.db",
      .options =
          join({{{"IN", "", "A recording, a folder of its parts, or an LCM log", store(flags->input), Occurs::once},
                 {"OUT", "", "The file to write; its extension names the format: .mcap, .lcm or .db",
                  store(flags->output), Occurs::once},
                 types_option(flags->types)},
                flags->selection.window_options(),
                flags->selection.stream_options(),
                flags->options()}),
      .run = [flags] { return flags->run_and_print(convert); },
  };
}

}  // namespace reel::cli
