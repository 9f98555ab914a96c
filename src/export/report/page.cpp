// The report as one HTML page.

#include <algorithm>
#include <array>
#include <memory>

#include <fmt/format.h>

#include "export/checks.hpp"
#include "export/report/findings.hpp"
#include "export/report/plots.hpp"
#include "input/input.hpp"
#include "os/error.hpp"
#include "os/file/output_file.hpp"
#include "os/text.hpp"
#include "os/units.hpp"
#include "reel/export.hpp"
#include "store/files/atomic_output.hpp"
#include "store/format/event_kinds.hpp"

namespace reel {
namespace exports {
namespace {

// The policy is a second guard: even text that got past escape() could neither run nor fetch anything.
constexpr std::string_view head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="generator" content="reel">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; --page: #fff; --ink: #1d2430; --faint: #5d6879; --panel: #f1f3f6; --rule: #d9dde4;
  --data: #6f9bd1; --line: #2a62ab; --good: #1a7f4b; --doubtful: #a96200; --bad: #c22a2a; --gap: #f2b544; }
@media (prefers-color-scheme: dark) { :root { --page: #14171c; --ink: #e3e7ee; --faint: #98a2b3; --panel: #1f242c;
  --rule: #333a46; --data: #476f9f; --line: #7fb0ee; --good: #2c9a60; --doubtful: #c07a14; --bad: #e04848; } }
body { font: 14px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--page); max-width: 1180px;
  margin: 0 auto; padding: 20px 24px 40px; print-color-adjust: exact; }
h1 { font-size: 22px; margin: 0; } h2 { font-size: 16px; margin: 28px 0 6px; } h3 { font-size: 14px; margin: 12px 0 4px; }
h1, h3, li, td:first-child, figcaption { overflow-wrap: anywhere; }
.note, small, th, figcaption, .axis { color: var(--faint); font-size: 12px; font-weight: normal; }
.note { margin: 4px 0; } small { display: block; }
.good { --tone: var(--good); } .doubtful { --tone: var(--doubtful); } .bad { --tone: var(--bad); }
#verdict { margin-top: 14px; border: 2px solid var(--tone); border-radius: 8px; overflow: hidden; }
#verdict > strong { display: block; padding: 10px 16px; font-size: 19px; color: #fff; background: var(--tone); }
#verdict ul { margin: 10px 0; padding: 0 16px; list-style: none; } details { margin: 0 0 10px; } summary { margin: 0 16px; }
b.mark { color: var(--tone); display: inline-block; width: 1.3em; }
.scroll { overflow-x: auto; } table { border-collapse: collapse; width: 100%; }
th, td { padding: 3px 0 3px 14px; text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
td { border-top: 1px solid var(--rule); } td.bad, td.doubtful { color: var(--tone); font-weight: bold; }
th:first-child, td:first-child { text-align: left; padding-left: 0; white-space: normal; min-width: 9em; }
td small { padding-left: 1.5em; } .wide { width: 56%; min-width: 260px; } .half { width: 34%; min-width: 100px; }
.lane { display: block; width: 100%; height: 30px; background: var(--panel); }
.axis { position: relative; height: 18px; }
.axis span { position: absolute; padding-left: 3px; border-left: 1px solid var(--faint); }
.rate { fill: var(--data); background: var(--data); } .gap { fill: var(--gap); background: var(--gap); }
.loss { fill: var(--bad); background: var(--bad); } .event { fill: var(--faint); background: var(--faint); }
.note i { display: inline-block; width: 10px; height: 10px; margin: 0 4px 0 12px; } .note i:first-child { margin-left: 0; }
.line { fill: none; stroke: var(--line); stroke-width: 1.5; stroke-linejoin: round; vector-effect: non-scaling-stroke; }
.pair { display: flex; flex-wrap: wrap; gap: 0 40px; } .pair > * { flex: 3 1 460px; min-width: 0; }
.pair > :last-child { flex: 2 1 280px; } .map { width: 100%; max-width: 340px; background: var(--panel); }
.map .line { stroke-width: 2.5; } .grid { stroke: var(--rule); } .end { fill: var(--ink); }
.start { fill: none; stroke: var(--ink); stroke-width: 2; }
.frames { display: grid; grid-template-columns: repeat(auto-fill, minmax(170px, 1fr)); gap: 8px; }
figure { margin: 0; } img { display: block; width: 100%; max-height: 240px; object-fit: contain; background: var(--panel); }
</style>
)";

struct Tone {
  const char* style;
  const char* mark;  ///< So that it does not rest on colour alone.
};

Tone tone_of(Verdict verdict) {
  if (verdict == Verdict::good) return {"good", "✓"};
  return verdict == Verdict::bad ? Tone{"bad", "✕"} : Tone{"doubtful", "!"};
}

std::string mark(Verdict verdict) {
  return fmt::format(R"(<b class="mark {}">{}</b>)", tone_of(verdict).style, tone_of(verdict).mark);
}

std::string base64(ByteView bytes) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::size_t size = std::min<std::size_t>(3, bytes.size() - at);
    unsigned group = 0;
    for (std::size_t i = 0; i < 3; ++i) group = group << 8U | (i < size ? std::to_integer<unsigned>(bytes[at + i]) : 0);
    for (std::size_t i = 0; i < 4; ++i) text += i <= size ? digits[group >> (18 - 6 * i) & 63U] : '=';
  }
  return text;
}

std::string heading(const Survey& survey) {
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
  for (const StreamSurvey& stream : survey.streams) {
    messages += stream.messages;
    bytes += stream.totals.bytes;
  }
  const std::size_t left_out =
      survey.report.streams.size() - std::min(survey.streams.size(), survey.report.streams.size());
  return fmt::format(
      R"(<title>{0}</title></head><body><h1>{0}</h1><p class="note">{1}{2} · {3} in {4}{5} · {6} · {7}{8}</p>)",
      escape(survey.name), messages > 0 ? os::format_date(survey.start_ts) + " · " : "",
      seconds_text(survey.duration_s), os::format_count(messages, "message"),
      os::format_count(survey.streams.size(), "stream"),
      left_out > 0 ? fmt::format(", and {} that this page leaves out", left_out) : "", os::format_size(bytes),
      to_string(survey.report.state),
      survey.report.parts > 1 ? " · " + os::format_count(survey.report.parts, "part") : "");
}

std::string verdict_box(const std::vector<Finding>& findings, const Survey& survey) {
  constexpr std::size_t shown = 8;
  const Verdict verdict = verdict_of(findings);
  const char* headline = verdict == Verdict::bad        ? "Incomplete run: messages are missing or unusable"
                         : verdict == Verdict::doubtful ? "Nothing is known to be lost, but check this"
                         : survey.report.loss_exact     ? "Good run: nothing is lost, and no stream has a gap"
                                                    : "Good run: nothing is known to be lost, and no stream has a gap";
  std::array<std::string, 2> lists;
  for (std::size_t i = 0; i < findings.size(); ++i) {
    lists[i >= shown ? 1 : 0] += fmt::format("<li>{}{}</li>\n", mark(findings[i].weight), escape(findings[i].text));
  }
  std::string html = fmt::format(R"(<section id="verdict" class="{}"><strong>{} {}</strong>)", tone_of(verdict).style,
                                 tone_of(verdict).mark, headline);
  if (!lists[0].empty()) html += fmt::format("<ul>{}</ul>", lists[0]);
  if (!lists[1].empty()) {
    html += fmt::format("<details><summary>{} more</summary><ul>{}</ul></details>", findings.size() - shown, lists[1]);
  }
  html += "</section>\n";
  for (const std::string& note : find_notes(survey)) html += fmt::format(R"(<p class="note">{}</p>)", escape(note));
  return html;
}

std::string count_cell(std::uint64_t count, const char* style, bool uncounted = false) {
  if (count == 0 && !uncounted) return "<td>–</td>";
  return fmt::format(R"(<td class="{}">{}{}</td>)", style, count > 0 ? os::format_count(count) : "",
                     !uncounted  ? ""
                     : count > 0 ? "+"
                                 : "?");
}

std::string misses_cell(const std::vector<Misses>& all) {
  std::uint64_t count = 0;
  for (const Misses& misses : all) count += misses.count;
  return count_cell(count, "bad", std::ranges::any_of(all, &Misses::uncounted));
}

std::string timeline(const Survey& survey) {
  std::string html = fmt::format(
      R"(<h2>Timeline</h2><p class="note"><i class="rate"></i>rate, by time of arrival<i class="gap"></i>gap)"
      R"(<i class="loss"></i>lost or set aside<i class="event"></i>event. Point at a mark for its cause.</p>)"
      R"(<div class="scroll"><table><tr><th>Stream</th><th class="wide">{}</th><th>Hz</th><th>Messages</th>)"
      "<th>Size</th><th>Gaps</th><th>Missing</th></tr>\n",
      time_axis(survey.duration_s));
  for (const StreamSurvey& stream : survey.streams) {
    const StreamReport& totals = stream.totals;
    const std::optional<double> rate = stream.rate_hz();
    html += fmt::format(
        R"(<tr><td title="{}">{}{}<small>{}</small></td><td>{}</td><td>{}</td><td>{}</td><td>{}</td>{}{}</tr>)"
        "\n",
        escape(totals.topic), mark(verdict_of(find_faults(stream))), escape(totals.name),
        escape(totals.type.empty() ? totals.codec : totals.type), stream_lane(stream, survey.duration_s),
        rate ? fmt::format("{:.1f}", *rate) : "–", os::format_count(stream.messages), os::format_size(totals.bytes),
        count_cell(stream.gap_count + (stream.initial_silence ? 1 : 0) + (stream.final_silence ? 1 : 0), "doubtful"),
        misses_cell(stream.misses));
  }
  if (!survey.events.empty() || !survey.unattributed.empty()) {
    html +=
        fmt::format(R"(<tr><td><b class="mark"></b><em>the recorder</em></td><td>{}</td><td colspan="4"></td>{}</tr>)",
                    recorder_lane(survey), misses_cell(survey.unattributed));
  }
  return html + "</table></div>\n";
}

std::string skew(const Survey& survey) {
  std::string rows;
  for (const StreamSurvey& stream : survey.streams) {
    if (stream.skew.empty()) continue;
    const auto [lowest, highest] = std::ranges::minmax(stream.skew, {}, &Point::y);
    const double off = stream.skew_to_others;
    rows += fmt::format(R"(<tr><td>{}</td><td class="{}">{}</td><td>{}</td><td>{}</td><td>{}</td></tr>)"
                        "\n",
                        escape(stream.totals.name), std::abs(off) > skew_max_s ? "doubtful" : "", seconds_text(off),
                        seconds_text(stream.skew_to_recorder), seconds_text(highest.y - lowest.y),
                        skew_line(stream, survey.duration_s));
  }
  if (rows.empty()) return R"(<section><h2>Clock skew</h2><p class="note">No stream has stamps.</p></section>)";
  return fmt::format(
      R"(<section><h2>Clock skew</h2><p class="note">A stamp less its time of arrival, which includes the latency. )"
      R"(Negative is behind; a slope is drift.</p><div class="scroll"><table><tr><th>Stream</th><th>To the others</th>)"
      R"(<th>To the recorder</th><th>Spread</th><th class="half">Over the run</th></tr>{}</table></div></section>)",
      rows);
}

std::string trajectory(const Survey& survey) {
  return fmt::format("<section><h2>Trajectory</h2>{}</section>",
                     survey.trajectory ? trajectory_plot(*survey.trajectory)
                                       : R"(<p class="note">No poses: record odometry or tf to get one.</p>)");
}

std::string pictures(const Survey& survey) {
  std::string html;
  for (const StreamSurvey& stream : survey.streams) {
    if (stream.thumbnails.empty()) continue;
    html += fmt::format(R"(<h3>{}</h3><div class="frames">)", escape(stream.totals.name));
    for (const Thumbnail& frame : stream.thumbnails) {
      html += "<figure>";
      if (!frame.jpeg.empty()) {
        html += fmt::format(R"(<img alt="{}" src="data:image/jpeg;base64,{}">)", escape(stream.totals.name),
                            base64(frame.jpeg));
      }
      html +=
          fmt::format("<figcaption>{} · {}</figcaption></figure>\n", seconds_text(frame.time), escape(frame.caption));
    }
    html += "</div>";
  }
  return html.empty() ? html : "<h2>Cameras</h2>" + html;
}

std::string events(const Survey& survey) {
  constexpr std::size_t shown_max = 500;
  std::string items;
  for (const auto& [time, event] : std::span(survey.events).first(std::min(shown_max, survey.events.size()))) {
    items += fmt::format("<li>{}: {}</li>\n", seconds_text(time),
                         escape(event.kind == event_kind::mark ? "mark: " + event.text : event.text));
  }
  if (survey.events.size() > shown_max) items += "<li>And more, which <code>reel info --json</code> lists.</li>";
  return items.empty() ? items : fmt::format("<h2>Events</h2><ul>{}</ul>", items);
}

std::string render_page(const Survey& survey, const std::vector<Finding>& findings) {
  return fmt::format(
      R"({}{}{}{}<div class="pair">{}{}</div>{}{})"
      R"(<p class="note" style="margin-top:28px">Made by reel from every row and a sample of the payloads. )"
      "<code>reel verify</code> checks them all.</p></body></html>\n",
      head, heading(survey), verdict_box(findings, survey), timeline(survey), skew(survey), trajectory(survey),
      pictures(survey), events(survey));
}

}  // namespace
}  // namespace exports

Assessment write_report(const std::filesystem::path& input, const std::filesystem::path& output,
                        const ExportOptions& options) {
  exports::require_no_window(options, "a report");
  const std::unique_ptr<input::Input> opened = input::open(input, {.types = options.types, .stop = options.stop});
  store::AtomicOutput draft(output, {&input, 1}, options.force);
  const exports::Survey survey = exports::survey(*opened, options);
  exports::require_unstopped(options, output);
  const std::vector<exports::Finding> findings = exports::find_faults(survey);
  const std::string page = exports::render_page(survey, findings);
  os::OutputFile file(draft.path(), draft.output());
  file.write(os::bytes_of(page));
  file.flush();
  draft.publish();

  Assessment assessment{.verdict = exports::verdict_of(findings), .input_damaged = opened->is_damaged()};
  for (const exports::Finding& finding : findings) assessment.findings.push_back(os::printable(finding.text));
  for (const std::string& note : exports::find_notes(survey)) assessment.notes.push_back(os::printable(note));
  return assessment;
}

}  // namespace reel
