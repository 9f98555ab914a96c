#include "files/file_work.hpp"

namespace reel::cli {
namespace {

struct Arguments {
  std::filesystem::path input;
  ExportFlags flags;
};

}  // namespace

Command cut_command() {
  const auto arguments = std::make_shared<Arguments>();
  ExportFlags& flags = arguments->flags;
  return {
      .name = "cut",
      .summary = "Copy a stretch of a recording, or some of its streams, to a new one",
      .examples =
          "  reel cut run.db -o fall.db --start 4min --duration 30s\n"
          "  reel cut run.db -o light.db --exclude 'camera*'\n"
          "  reel cut run/ -o whole.db        a folder of parts becomes one file",
      .options = join(
          {{{"FILE", "", "A recording, or a folder of its parts", store(arguments->input, parse_text), Occurs::once},
            {"-o,--output", "FILE", "The new recording", store(flags.output, parse_text), Occurs::once}},
           flags.selection.window_options(),
           flags.selection.stream_options(),
           flags.options()}),
      .run =
          [arguments] {
            return arguments->flags.run_and_print(
                [&](const ExportOptions& options) { return cut(arguments->input, arguments->flags.output, options); });
          },
  };
}

}  // namespace reel::cli
