#include "files/summary.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "cli/console.hpp"
#include "cli/table.hpp"
#include "input/times/window_finder.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "record/control/fields.hpp"
#include "sqlite/sidecars.hpp"
#include "store/files/output_lock.hpp"
#include "store/format/event_kinds.hpp"
#include "store/format/unmet.hpp"
#include "store/read/between_parts.hpp"

namespace reel::cli {
namespace {

std::optional<double> ratio_of(const StreamReport& stream) {
  if (stream.message_bytes == 0 || stream.bytes == 0) return std::nullopt;
  return static_cast<double>(stream.message_bytes) / static_cast<double>(stream.bytes);
}

template <typename Struct>
Json fields_json(const Struct& value) {
  Json::Members members;
  record::each_field(value, [&](const char* name, const auto& field) { members.emplace_back(name, field); });
  if constexpr (std::is_same_v<Struct, StreamReport>) members.emplace_back("ratio", ratio_of(value));
  return Json::object(members);
}

std::string seconds_text(double seconds) {
  // It comes from the file, which may hold anything.
  return os::format_seconds(seconds > 0 ? std::min(seconds, 1e9) : 0);
}

/// The index of a bag may count messages, and tell nothing else of them.
bool is_unmeasured(const StreamReport& stream, Holder holder) {
  return holder == Holder::log && stream.count > 0 && stream.bytes == 0;
}

/// With the encoding, where the codec does not tell it.
std::string codec_text(const StreamReport& stream) {
  return stream.codec == "raw" && !stream.encoding.empty() ? fmt::format("raw ({})", stream.encoding) : stream.codec;
}

/// A stream that came all at once, as a latched publisher's history does, has no rate worth showing.
std::string rate_text(const StreamReport& stream) {
  constexpr double burst_s = 0.05;
  if (!stream.rate_hz || static_cast<double>(stream.messages) - 1 < *stream.rate_hz * burst_s) return "-";
  return fmt::format("{:.1f}", *stream.rate_hz);
}

std::string streams_table(const Report& report, Holder holder) {
  std::vector<TableRow> rows{
      {"STREAM", "TYPE", "CODEC", "ROWS", "HZ", "SIZE", "RATIO", "SET ASIDE", "LOST", "NO POSE", "EXPECTED HZ"}};
  for (const StreamReport& stream : report.streams) {
    rows.push_back(
        {stream.name, stream.type.empty() ? "-" : stream.type, codec_text(stream), os::format_count(stream.count),
         rate_text(stream), is_unmeasured(stream, holder) ? "-" : os::format_size(stream.bytes),
         ratio_of(stream) ? fmt::format("{:.2f}", *ratio_of(stream)) : "-", os::format_count(stream.set_aside),
         os::format_count(stream.lost), stream.poses_missing > 0 ? os::format_count(stream.poses_missing) : "-",
         stream.expected_rate_hz ? fmt::format("{:g}", *stream.expected_rate_hz) : "-"});
  }
  const auto keep_column_if = [&](int column, const auto& has_something_to_say) {
    if (std::ranges::any_of(report.streams, has_something_to_say)) return;
    for (TableRow& row : rows) row.erase(row.begin() + column);
  };
  keep_column_if(10, [](const StreamReport& stream) { return stream.expected_rate_hz.has_value(); });
  keep_column_if(9, [](const StreamReport& stream) { return stream.poses_missing > 0; });
  keep_column_if(6, [](const StreamReport& stream) { return ratio_of(stream).value_or(1) != 1; });
  return format_table(std::move(rows), 3);
}

std::string losses_text(const Report& report, Holder holder) {
  std::string text;
  if (report.lost + report.set_aside > 0) {
    text = fmt::format("{} lost and {} set aside.\n", os::format_count(report.lost, "message"),
                       os::format_count(report.set_aside));
  }
  const auto add_line = [&](std::string_view stream, const std::string& cause, std::uint64_t count) {
    text += fmt::format("  {}: {} by {}\n", os::printable(stream),
                        count > 0 ? os::format_count(count) : "an unknown number", os::printable(cause));
  };
  auto unattributed = report.causes;
  for (const StreamReport& stream : report.streams) {
    for (const auto& [cause, count] : stream.causes) {
      add_line(stream.name, cause, count);
      unattributed[cause] -= count;
      if (unattributed[cause] == 0) unattributed.erase(cause);
    }
  }
  for (const auto& [cause, count] : unattributed) add_line("unknown streams", cause, count);
  if (report.state == State::failed) text += fmt::format("The run failed: {}\n", os::printable(report.error));
  const bool lacks_parts = store::lacks_last_parts(report);
  if (lacks_parts) text += "The run goes on in parts that are not here, so its end is missing.\n";
  const bool vanished = report.state == State::unclean && !lacks_parts;
  if (vanished) text += "The recorder vanished, so the end of the run is missing.\n";
  if (holder == Holder::recording && (report.state == State::failed || vanished)) {
    text += "`reel recover` makes it one closed file; until then, keep any -wal or -journal file with it.\n";
  }
  const bool live = report.state == State::recording;
  if (totals(report).rows == 0 && report.causes.empty())
    text += live ? "No message so far.\n" : "No message was recorded.\n";
  if (!report.loss_exact) text += "More may be missing than the file can tell.\n";
  if (!text.empty()) return text;
  if (!report.error.empty()) return "The run was cut short, so it lacks what came after.\n";
  if (std::ranges::count(report.events, event_kind::parts_offloaded, &RunEvent::kind) > 0) {
    return "Nothing lost in the parts that are here; `reel ls` on the remote tells of the others.\n";
  }
  return live ? "Nothing lost so far.\n" : "Nothing lost.\n";
}

/// The first few of each kind, so that a frequent one does not hide a rare one.
std::string events_text(const Report& report) {
  constexpr int shown_of_kind = 3;
  constexpr std::size_t shown_max = 20;
  std::string text;
  std::map<std::string_view, int> counts;
  std::size_t shown = 0;
  std::size_t hidden = 0;
  for (const RunEvent& event : report.events) {
    if (event.kind == event_kind::unmet || event.kind == event_kind::met || event.kind == event_kind::mark) continue;
    if (++counts[event.kind] > shown_of_kind || (shown >= shown_max && !store::is_seam(event))) {
      ++hidden;
      continue;
    }
    ++shown;
    text += fmt::format("After {}: {}\n", os::format_count(event.arrival, "message"), os::printable(event.text));
  }
  if (hidden > 0) text += fmt::format("And {}, which --json lists.\n", os::format_count(hidden, "more event"));
  for (const RunEvent& event : store::standing_unmet(report.events)) {
    text += fmt::format("Warning: {}\n", os::printable(event.text));
  }
  return text;
}

std::string marks_text(const Report& report, std::optional<double> start_ts) {
  constexpr std::size_t shown_max = 100;
  std::string text;
  std::size_t number = 0;
  for (const RunEvent& event : report.events) {
    if (event.kind != event_kind::mark || ++number > shown_max) continue;
    const std::optional<double> place = start_ts ? input::quick_place_of(event, report, *start_ts) : std::nullopt;
    text += fmt::format("#{} at {}{}, mark: {}\n", number, place ? seconds_text(*place) + ", " : "",
                        input::format_instant(event.ts), os::printable(event.text));
  }
  if (number <= shown_max) return text;
  return text + fmt::format("And {}, which --json lists.\n", os::format_count(number - shown_max, "more mark"));
}

std::string notes_text(const Report& report) {
  std::string text;
  for (const auto& [key, value] : report.meta) {
    if (key == "recording" || (key == "part" && value == "1")) continue;
    text += fmt::format("{}{}={}", text.empty() ? "" : "  ", os::printable(key), os::printable(value));
  }
  return text.empty() ? text : text + '\n';
}

std::string lag_text(const Report& report) {
  if (!(report.sync_lag_max_s > 0)) return "";
  return fmt::format("The worst lag from arrival to the device was {}{}.\n",
                     report.state == State::unclean ? "at least " : "", seconds_text(report.sync_lag_max_s));
}

}  // namespace

Totals totals(const Report& report) {
  Totals sum;
  for (const StreamReport& stream : report.streams) {
    sum.rows += stream.count;
    sum.messages += stream.messages;
    sum.bytes += stream.bytes;
  }
  return sum;
}

std::string summary_json(const std::filesystem::path& file, const Report& report, const Json::Members& more) {
  Json::Members members{{"file", file.string()},
                        {"state", to_string(report.state)},
                        {"error", report.error},
                        {"duration_s", report.duration_s},
                        {"lost", report.lost},
                        {"lost_unattributed", report.lost_unattributed},
                        {"set_aside", report.set_aside},
                        {"loss_exact", report.loss_exact},
                        {"causes", report.causes},
                        {"sync_lag_max_s", report.sync_lag_max_s},
                        {"parts", report.parts},
                        {"meta", report.meta},
                        {"events", Json::array(report.events, fields_json<RunEvent>)},
                        {"streams", Json::array(report.streams, fields_json<StreamReport>)}};
  members.insert(members.end(), more.begin(), more.end());
  return Json::line_of(members);
}

std::string summary_text(const std::filesystem::path& file, const Report& report, Holder holder,
                         std::optional<double> start_ts) {
  const Totals sum = totals(report);
  const bool has_size = sum.bytes > 0 || sum.rows == 0 || holder == Holder::recording;
  std::string text =
      fmt::format("{}: {}, {}, {} in {}{}{}\n", os::printable(file.string()), to_string(report.state),
                  seconds_text(report.duration_s), os::format_count(sum.rows, "row"),
                  os::format_count(report.streams.size(), "stream"), has_size ? ", " + os::format_size(sum.bytes) : "",
                  report.parts != 1 ? ", " + os::format_count(report.parts, "part") : "");
  text += notes_text(report);
  if (!report.streams.empty()) text += fmt::format("\n{}\n", streams_table(report, holder));
  return text + marks_text(report, start_ts) + events_text(report) + lag_text(report) + losses_text(report, holder);
}

void warn_of_sidecars(const std::filesystem::path& file, const Report& report) {
  if (report.state != State::closed || !sqlite::has_pending_sidecar(store::resolve(file))) return;
  log(LogLevel::warning, fmt::format("part of {} is in the -wal or -journal file beside it; keep them together, or "
                                     "make them one with `reel recover`",
                                     file.string()));
}

bool heard_anything(const RecorderStatus& status) {
  // A declared stream is in the report although nothing was heard of it.
  const auto has_news = [](const StreamReport& stream) { return stream.count > 0 || !stream.causes.empty(); };
  return status.accepted > 0 || status.report.lost > 0 || std::ranges::any_of(status.report.streams, has_news) ||
         std::ranges::any_of(status.streams, &StreamStatus::heard);
}

Exit exit_status(const Report& report) {
  if (report.state == State::failed || report.state == State::unclean) return Exit::failed;
  return report.causes.empty() ? Exit::complete : Exit::lossy;
}

}  // namespace reel::cli
