#include "files/file_work.hpp"

namespace reel::cli {
namespace {

struct Arguments {
  std::vector<std::filesystem::path> inputs;
  ExportFlags flags;
};

}  // namespace

Command merge_command() {
  const auto arguments = std::make_shared<Arguments>();
  ExportFlags& flags = arguments->flags;
  return {
      .name = "merge",
      .summary = "Interleave recordings into a new one, by time of arrival",
      .examples = "  reel merge robot.db base.db -o both.db",
      .options =
          join({{{"FILE", "", "Recordings, or folders of their parts", add_to(arguments->inputs), Occurs::any_number},
                 {"-o,--output", "FILE", "The new recording", store(flags.output, parse_text), Occurs::once}},
                flags.selection.stream_options(),
                flags.options()}),
      .run =
          [arguments] {
            return arguments->flags.run_and_print([&](const ExportOptions& options) {
              return merge(arguments->inputs, arguments->flags.output, options);
            });
          },
  };
}

}  // namespace reel::cli
