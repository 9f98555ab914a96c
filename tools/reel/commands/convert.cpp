#include <algorithm>
#include <iterator>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "files/file_work.hpp"
#include "record/record_flags.hpp"

namespace reel::cli {
namespace {

constexpr std::string_view tf_keys = "tf.";

struct ConvertFlags : ExportFlags {
  [[nodiscard]] ExportReport convert_with_settings(ExportOptions wanted) const {
    const config::RecordSettings settings = recording.given();
    const RecorderOptions recorder = settings.options();
    wanted.streams = recorder.streams;
    wanted.tf = settings.recorder.tf;  // As it was given, whatever the file listens to.
    if (!settings.given.contains("tf.world_frame")) wanted.tf.world_frame.clear();
    if (wanted.types.empty()) wanted.types = recorder.types;
    wanted.repose = repose;
    wanted.compact = compact || recorder.compact;
    ExportReport report = convert(input, output, wanted);

    std::vector<std::string> idle;
    std::ranges::copy_if(settings.given, std::back_inserter(idle), [](const std::string& key) {
      return key != "types" && key != "compact" && !key.starts_with(tf_keys);
    });
    if (idle.empty()) return report;
    report.notices.push_back(fmt::format(
        "the config file's `{}` had no effect, because convert takes only its `types`, `compact`, [tf] and [streams]",
        fmt::join(idle, "`, `")));
    return report;
  }

  RecordFlags recording;
  bool repose = false;
  bool compact = false;
};

}  // namespace

Command convert_command() {
  const auto flags = std::make_shared<ConvertFlags>();
  return {
      .name = "convert",
      .summary = "Translate between recordings, ROS 2 bags or MCAP (for Foxglove and Rerun too), and LCM logs",
      .examples =
          "  reel convert run.db run.mcap\n"
          "  reel convert run.db run.lcm --start 10s --duration 1min\n"
          "  reel convert bag/ run.db --codec camera_image=jpeg --pose scan=latest:odom\n"
          "  reel convert run.db small.db --compact\n"
          "  reel convert small.db for_dimos.db --codec camera_image=lz4+lcm --codec lidar=lcm\n"
          "  reel convert run.db posed.db --repose\n"
          "  reel convert lcmlog-2026-05-01.00 run.db",
      .options = join(
          {{{"IN", "", "A recording, a folder of its parts, a ROS 2 bag, an MCAP file or an LCM log",
             store(flags->input), Occurs::once},
            {"OUT", "", "The file to write; its extension names the format: .mcap, .lcm or .db", store(flags->output),
             Occurs::once},
            types_option(flags->types)},
           flags->selection.window_options(),
           flags->selection.stream_options(),
           flags->recording.options(tf_keys),
           {{"--compact", "", "Store images and point clouds in the bit-exact codec delta, which dimos cannot read",
             enable(flags->compact)},
            {"--repose", "", "Compute all poses anew from the whole tf history, with interpolation",
             enable(flags->repose)}},
           flags->options()}),
      .run =
          [flags] {
            return flags->run_and_print(
                [&](const auto& /*input*/, const auto& /*output*/, const ExportOptions& options) {
                  return flags->convert_with_settings(options);
                });
          },
  };
}

}  // namespace reel::cli
