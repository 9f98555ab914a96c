#include "store/parts.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>

#include "store/notes.hpp"
#include "store/part_names.hpp"
#include "store/repeats.hpp"
#include "store/totals.hpp"

namespace reel::store {
namespace {

namespace fs = std::filesystem;

void leave_out_repeats(const Snapshot& snapshot, Report& report) {
  for (const auto& [arrival, repeat] : read_repeats(snapshot.database())) {
    const auto found = std::ranges::find(snapshot.streams(), std::optional(repeat.stream), &StoredStream::id);
    if (found == snapshot.streams().end()) continue;
    leave_out_repeat(report.streams[found - snapshot.streams().begin()], repeat.bytes);
  }
}

void add_streams(std::vector<StreamReport>& streams, std::vector<StreamReport> more) {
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
    add_rows(stream, one);
    stream.set_aside += one.set_aside;
    stream.lost += one.lost;
    for (const auto& [cause, count] : one.causes) stream.causes[cause] += count;
    if (one.expected_rate_hz) stream.expected_rate_hz = one.expected_rate_hz;
  }
}

}  // namespace

bool is_same_stream(const StreamReport& first, const StreamReport& second) {
  // dimos notes no topic.
  const bool same_topic = first.topic == second.topic || first.topic.empty() || second.topic.empty();
  return first.name == second.name && same_topic && first.type == second.type && first.codec == second.codec;
}

void leave_out_repeat(StreamReport& stream, std::uint64_t bytes) {
  stream.count -= std::min<std::uint64_t>(stream.count, 1);
  stream.messages -= std::min<std::uint64_t>(stream.messages, 1);
  stream.bytes -= std::min(stream.bytes, bytes);
}

void add_part(Report& whole, Report part, std::uint64_t first_arrival) {
  // As among the runs of one file, the state is the last one's, and an earlier bad end is a loss of unknown size.
  if (whole.state == State::unclean) add_cause(whole, nullptr, "recorder_died", {.uncounted = 1});
  if (whole.state == State::failed) add_cause(whole, nullptr, "run_failed", {.uncounted = 1});
  whole.state = part.state;
  whole.error = part.error;
  whole.lost += part.lost;
  whole.lost_unattributed += part.lost_unattributed;
  whole.set_aside += part.set_aside;
  whole.loss_exact = whole.loss_exact && part.loss_exact;
  whole.duration_s += part.duration_s;
  whole.sync_lag_max_s = std::max(whole.sync_lag_max_s, part.sync_lag_max_s);
  for (const auto& [cause, count] : part.causes) whole.causes[cause] += count;
  add_streams(whole.streams, std::move(part.streams));
  if (!whole.events.empty() && whole.events.back().kind == "split") whole.events.pop_back();  // It points to this part.
  for (RunEvent& event : part.events) {
    event.arrival += first_arrival;
    whole.events.push_back(std::move(event));
  }
  for (auto& [key, value] : part.meta) whole.meta[key] = std::move(value);
  whole.meta.erase(part_note);
  whole.parts += part.parts;
}

void PartsReport::check_number(Report& part) {
  const std::uint64_t number = part_number(part.meta);
  if (number == 0) return;
  const std::uint64_t last = std::exchange(last_numbers_[part.meta[recording_note]], number);
  if (number == last + 1) return;
  const std::string text = number <= last
                               ? fmt::format("part {} comes twice, or out of order; remove or rename the copy", number)
                           : number == last + 2 ? fmt::format("part {} is not here", last + 1)
                                                : fmt::format("parts {} to {} are not here", last + 1, number - 1);
  double ts = 0;
  for (const StreamReport& stream : part.streams) ts = std::max(ts, stream.first_ts);
  part.events.insert(part.events.begin(), {.kind = "parts_missing", .text = text, .ts = ts});
  part.loss_exact = part.loss_exact && last == 0;  // A later start is only a shorter recording.
}

void PartsReport::add(const Snapshot& snapshot, Report part) {
  const std::uint64_t first_arrival = std::exchange(first_arrival_, first_arrival_ + snapshot.end_arrival());
  if (of_all_) check_number(part);
  if (std::exchange(is_first_, false)) {
    whole_ = std::move(part);
    return;
  }
  leave_out_repeats(snapshot, part);
  add_part(whole_, std::move(part), first_arrival);
}

Report report_of(const fs::path& path) {
  PartsReport whole(stands_for_parts(path));
  for (const fs::path& part : list_parts(path)) {
    const Snapshot snapshot(part);
    snapshot.undisturbed([&] { whole.add(snapshot, snapshot.report()); });
  }
  return whole.get();
}

}  // namespace reel::store
