#include "export/checks.hpp"
#include "export/report/page.hpp"
#include "input/recording_input.hpp"
#include "os/error.hpp"
#include "os/file/output_file.hpp"
#include "os/text.hpp"
#include "reel/export.hpp"
#include "store/files/atomic_output.hpp"

namespace reel {

Assessment write_report(const std::filesystem::path& input, const std::filesystem::path& output,
                        const ExportOptions& options) {
  exports::require_no_window(options, "a report");
  input::require_recording(input);
  store::AtomicOutput draft(output, {&input, 1}, options.force);
  input::RecordingInput recording(input);
  const exports::Survey survey = exports::survey(recording, options);
  exports::require_unstopped(options, output);
  const std::vector<exports::Finding> findings = exports::find_faults(survey);
  const std::string page = exports::render_page(survey, findings);
  os::OutputFile file(draft.path(), draft.output());
  file.write(os::bytes_of(page));
  file.flush();
  draft.publish();

  Assessment assessment{.verdict = exports::verdict_of(findings), .notes = exports::find_notes(survey)};
  for (const exports::Finding& finding : findings) assessment.findings.push_back(os::printable(finding.text));
  return assessment;
}

}  // namespace reel
