#include <fstream>

#include <fmt/format.h>

#include "cli/console.hpp"
#include "cli/json.hpp"
#include "files/file_work.hpp"
#include "os/error.hpp"

namespace reel::cli {
namespace {

namespace fs = std::filesystem;

/// In the current folder, since the recording's may be read-only, or somebody's archive.
fs::path default_output(const fs::path& input) {
  std::error_code ignored;
  fs::path path = fs::weakly_canonical(input, ignored);
  if (path.filename() == "metadata.yaml") path = path.parent_path();  // It stands for its bag.
  return (fs::is_directory(path, ignored) ? path.filename() : input.stem()) += ".html";
}

/// Such a page can always be made again, so it needs no --force.
bool is_earlier_report(const fs::path& file) {
  std::error_code ignored;
  if (file.extension() != ".html" || !fs::is_regular_file(file, ignored)) return false;
  std::string start(256, '\0');
  std::ifstream(file).read(start.data(), std::ssize(start));
  return start.find(R"(<meta name="generator" content="reel">)") != std::string::npos;
}

Exit report(ExportFlags& flags) {
  if (flags.output.empty()) flags.output = default_output(flags.input);
  flags.force = flags.force || is_earlier_report(flags.output);
  Assessment assessment;
  flags.run([&](const ExportOptions& options) { assessment = write_report(flags.input, flags.output, options); });

  const Verdict verdict = assessment.verdict;
  const char* word = verdict == Verdict::good ? "good" : verdict == Verdict::bad ? "bad" : "doubtful";
  std::string text = fmt::format("Wrote {}. The run is {}.\n", os::printable(flags.output.string()), word);
  for (const std::string& finding : assessment.findings) text += fmt::format("  {}\n", finding);
  for (const std::string& note : assessment.notes) text += fmt::format("Note: {}\n", note);
  print_result(flags.json ? Json::line_of({{"file", flags.output.string()},
                                           {"verdict", word},
                                           {"findings", assessment.findings},
                                           {"notes", assessment.notes}})
                          : text);
  return assessment.input_damaged ? Exit::lossy : Exit::complete;
}

}  // namespace

Command report_command() {
  const auto flags = std::make_shared<ExportFlags>();
  return {
      .name = "report",
      .summary = "Write one HTML page that shows how the run went",
      .examples = "  reel report run.db && xdg-open run.html",
      .options = join({{recording_option(flags->input),
                        {"-o,--output", "FILE", "The page to write (default: NAME.html in the current folder)",
                         store(flags->output)},
                        types_option(flags->types)},
                       flags->selection.stream_options(),
                       flags->options()}),
      .run = [flags] { return report(*flags); },
  };
}

}  // namespace reel::cli
