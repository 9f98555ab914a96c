#include "store/read/joined_report.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>
#include <vector>

#include "os/causes.hpp"
#include "store/files/part_names.hpp"
#include "store/format/event_kinds.hpp"
#include "store/format/notes.hpp"
#include "store/format/repeats.hpp"
#include "store/format/totals.hpp"
#include "store/format/unmet.hpp"
#include "store/format/world_frame.hpp"
#include "store/read/between_parts.hpp"

namespace reel::store {
namespace {

namespace fs = std::filesystem;

/// The totals have only stamps for the one interval from a part to the next. It counts, for the sake of a stream that
/// comes in bursts, if it is at most `between_max_s`.
std::optional<double> joint_rate(const StreamReport& first, const StreamReport& second, double between_max_s) {
  double intervals = 0;
  double seconds = 0;
  bool both_known = true;
  for (const StreamReport* one : {&first, &second}) {
    both_known = both_known && (one->rate_hz || one->messages == 1);
    if (!one->rate_hz) continue;
    const double count = std::max(static_cast<double>(one->messages) - 1, 1.0);
    intervals += count;
    seconds += count / *one->rate_hz;
  }
  if (const double between = second.first_ts - first.last_ts; both_known && between > 0 && between <= between_max_s) {
    intervals += 1;
    seconds += between;
  }
  return seconds > 0 ? std::optional(intervals / seconds) : std::nullopt;
}

void add_seam(Report& part, const Seam& seam) {
  if (!seam.cause.empty()) add_cause(part, nullptr, std::string(seam.cause), {.uncounted = 1});
  part.loss_exact = part.loss_exact && seam.exact;
  if (seam.event.kind.empty()) return;
  const auto is_later = [&](const RunEvent& event) {
    return !seam.ends_run && (event.arrival > seam.event.arrival || (seam.event.arrival == 0 && !is_seam(event)));
  };
  part.events.insert(std::ranges::find_if(part.events, is_later), seam.event);
}

void add_streams(std::vector<StreamReport>& streams, std::vector<StreamReport> more, double between_max_s) {
  // A recorder does this at every commit, perhaps for hundreds of streams.
  streams.reserve(streams.size() + more.size());
  std::unordered_multimap<std::string_view, StreamReport*> by_name;
  for (StreamReport& stream : streams) by_name.emplace(stream.name, &stream);
  for (StreamReport& one : more) {
    const auto [first, end] = by_name.equal_range(one.name);
    const auto same = std::find_if(first, end, [&](const auto& entry) { return is_same_stream(*entry.second, one); });
    if (same == end) {
      streams.push_back(std::move(one));
      continue;
    }
    StreamReport& stream = *same->second;
    stream.rate_hz = joint_rate(stream, one, between_max_s);
    add_rows(stream, one);
    stream.set_aside += one.set_aside;
    stream.lost += one.lost;
    for (const auto& [cause, count] : one.causes) stream.causes[cause] += count;
    if (stream.type_version.empty()) stream.type_version = one.type_version;
    if (one.expected_rate_hz) stream.expected_rate_hz = one.expected_rate_hz;
  }
}

}  // namespace

bool is_same_stream(const StreamReport& first, const StreamReport& second) {
  // dimos notes no topic, and a run may lack a definition.
  const auto agree = [&](std::string StreamReport::* part) {
    return first.*part == second.*part || (first.*part).empty() || (second.*part).empty();
  };
  return first.name == second.name && first.type == second.type && first.codec == second.codec &&
         agree(&StreamReport::topic) && agree(&StreamReport::encoding) && agree(&StreamReport::type_version);
}

void leave_out_repeat(StreamReport& stream, std::uint64_t bytes) {
  stream.count -= std::min<std::uint64_t>(stream.count, 1);
  stream.messages -= std::min<std::uint64_t>(stream.messages, 1);
  // The ledger has only its stored size, so it is taken to have its stream's ratio.
  const double ratio = static_cast<double>(stream.message_bytes) / std::max(static_cast<double>(stream.bytes), 1.0);
  const double message_bytes = std::min(std::round(static_cast<double>(bytes) * ratio), 1e18);
  stream.message_bytes -= std::min(stream.message_bytes, static_cast<std::uint64_t>(message_bytes));
  stream.bytes -= std::min(stream.bytes, bytes);
}

void leave_out_repeats(const FileView& view, Report& report) {
  for (const auto& [arrival, repeat] : read_repeats(view.database())) {
    const auto found = std::ranges::find(view.streams(), std::optional(repeat.stream), &StoredStream::id);
    if (found == view.streams().end()) continue;
    leave_out_repeat(report.streams[found - view.streams().begin()], repeat.bytes);
  }
  leave_out_repeat_times(view, report);
}

void add_part(Report& whole, Report part, std::uint64_t first_arrival) {
  // As among the runs of one file, the state is the last one's, and an earlier bad end is a loss of unknown size.
  if (whole.state == State::unclean) add_cause(whole, nullptr, cause::recorder_died, {.uncounted = 1});
  if (whole.state == State::failed || !whole.error.empty())
    add_cause(whole, nullptr, cause::run_failed, {.uncounted = 1});
  whole.state = part.state;
  whole.error = part.error;
  whole.lost += part.lost;
  whole.lost_unattributed += part.lost_unattributed;
  whole.set_aside += part.set_aside;
  whole.loss_exact = whole.loss_exact && part.loss_exact;
  whole.duration_s += part.duration_s;
  whole.sync_lag_max_s = std::max(whole.sync_lag_max_s, part.sync_lag_max_s);
  for (const auto& [cause, count] : part.causes) whole.causes[cause] += count;
  const auto is_break = [](const RunEvent& event) {
    return event.kind == event_kind::snapshot || (is_seam(event) && event.arrival == 0);
  };
  add_streams(whole.streams, std::move(part.streams),
              std::ranges::any_of(part.events, is_break) ? 0 : whole.duration_s);
  if (!whole.events.empty() && whole.events.back().kind == event_kind::split)
    whole.events.pop_back();  // It points to this part.
  std::vector<RunEvent> standing = standing_unmet(whole.events);
  for (RunEvent& event : part.events) {
    // Each part repeats those that stand.
    if (event.kind == event_kind::unmet && std::ranges::count(standing, event.text, &RunEvent::text) > 0) continue;
    if (event.kind == event_kind::world_frame && world_frame_of({&event, 1}) == world_frame_of(whole.events)) continue;
    follow_unmet(standing, event);
    event.arrival += first_arrival;
    whole.events.push_back(std::move(event));
  }
  for (auto& [key, value] : part.meta) whole.meta[key] = std::move(value);
  whole.meta.erase(part_note);
  whole.parts += part.parts;
}

Report add_up(const fs::path& path, const PartReader& read) {
  std::vector<fs::path> files = list_parts(path);
  std::vector<Report> reports;
  std::vector<PartFacts> facts;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const FileView view(files[i]);
    view.undisturbed([&] {
      Report& report = reports.emplace_back(read(view, files[i], i, files.size()));
      facts.emplace_back(files[i], view, report);
      if (i > 0) leave_out_repeats(view, report);
    });
    // A run that has been split since the listing does not lack its last part.
    if (i + 1 == files.size() && facts.back().goes_on) add_new_parts(path, files);
  }
  facts.front().alone = !stands_for_parts(path);
  return join_parts(std::move(reports), facts);
}

Report join_parts(std::vector<Report> reports, std::span<const PartFacts> facts) {
  bool ends_early = false;
  for (const Seam& seam : find_seams(facts)) {
    const bool is_end = seam.ends_run && seam.file + 1 == facts.size();
    ends_early = ends_early || is_end;
    if (!is_end || seam.cause != cause::run_unfinished)
      add_seam(reports[seam.file], seam);  // Or else the state says it.
  }
  Report whole = std::move(reports.front());
  std::uint64_t first_arrival = 0;
  for (std::size_t i = 1; i < reports.size(); ++i) {
    first_arrival += facts[i - 1].end_arrival;
    add_part(whole, std::move(reports[i]), first_arrival);
  }
  // That part's close was not the run's, so what is here is a prefix, as after a crash.
  if (ends_early && whole.state == State::closed) whole.state = State::unclean;
  return whole;
}

Report report_of(const fs::path& path) {
  return add_up(path, [](const FileView& part, const auto&...) { return part.report(); });
}

}  // namespace reel::store
