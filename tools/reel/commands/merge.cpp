#include "files/file_work.hpp"

namespace reel::cli {

Command merge_command() {
  const auto flags = std::make_shared<ExportFlags>();
  const auto inputs = std::make_shared<std::vector<std::filesystem::path>>();
  return {
      .name = "merge",
      .summary = "Merge recordings or bags into a new recording, in the order in which their messages arrived",
      .examples = "  reel merge robot.db base.db -o both.db",
      .options = join({{{"FILE", "", "Recordings, folders of their parts, ROS 2 bags or LCM logs", add_to(*inputs),
                         Occurs::any_number},
                        {"-o,--output", "FILE", "The new recording", store(flags->output), Occurs::once},
                        types_option(flags->types)},
                       flags->selection.stream_options(),
                       flags->options()}),
      .run =
          [flags, inputs] {
            return flags->run_and_print(
                [&](const auto& /*input*/, const auto&... rest) { return merge(*inputs, rest...); });
          },
  };
}

}  // namespace reel::cli
