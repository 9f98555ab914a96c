#include "export/checks.hpp"
#include "export/report/page.hpp"
#include "os/error.hpp"
#include "os/file/output_file.hpp"
#include "reel/export.hpp"
#include "store/files/atomic_output.hpp"

namespace reel {

Assessment write_report(const std::filesystem::path& input, const std::filesystem::path& output,
                        const ExportOptions& options) {
  replay::require_no_window(options, "a report");
  replay::require_recording(input);
  store::AtomicOutput draft(output, {&input, 1}, options.force);
  const replay::Survey survey = replay::survey(input, options);
  replay::require_unstopped(options, output);
  const std::vector<replay::Finding> findings = replay::find_faults(survey);
  const std::string page = replay::render_page(survey, findings);
  os::OutputFile file(draft.path(), draft.output());
  file.write(std::as_bytes(std::span(page)));
  file.flush();
  draft.publish();

  Assessment assessment{.verdict = replay::verdict_of(findings), .notes = replay::find_notes(survey)};
  for (const replay::Finding& finding : findings) assessment.findings.push_back(os::printable(finding.text));
  return assessment;
}

}  // namespace reel
