#include "files/file_work.hpp"

namespace reel::cli {

Command cut_command() {
  const auto flags = std::make_shared<ExportFlags>();
  return {
      .name = "cut",
      .summary = "Copy a time range of a recording or a bag, or some of its streams, to a new recording",
      .examples =
          "  reel cut run.db -o fall.db --start 4min --duration 30s\n"
          "  reel cut run.db -o fall.db --around 'fell over' --before 20s\n"
          "  reel cut run.db -o light.db --exclude 'camera*'\n"
          "  reel cut bag/ -o fall.db --start 4min --duration 30s\n"
          "  reel cut run/ -o whole.db        a folder of parts becomes one file",
      .options = join({{recording_option(flags->input),
                        {"-o,--output", "FILE", "The new recording", store(flags->output), Occurs::once},
                        types_option(flags->types)},
                       flags->selection.window_options(),
                       flags->selection.stream_options(),
                       flags->options()}),
      .run = [flags] { return flags->run_and_print(cut); },
  };
}

}  // namespace reel::cli
