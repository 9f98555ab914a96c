#include "record/write/part_writer.hpp"

#include "record/write/rows.hpp"
#include "store/read/joined_report.hpp"

namespace reel::record {

void PartBatch::start_part(std::uint64_t first, std::uint64_t first_in_file, std::vector<store::NewRow> repeats,
                           std::vector<store::Position> positions) {
  positions_ = std::move(positions);
  first_ = first;
  offset_ = first_in_file + repeats.size() - first;
  repeats_ = std::move(repeats);
  repeated_.clear();
  declared_due_ = !declared_.empty();
}

void PartBatch::declare(std::vector<const store::Stream*> streams) {
  declared_ = std::move(streams);
  declared_due_ = !declared_.empty();
}

void PartBatch::add_to(Report& whole, Report report) const {
  constexpr std::size_t events_max = 1000;
  for (StreamReport& stream : report.streams) {
    const auto sizes = repeated_.find(stream.name);
    if (sizes == repeated_.end()) continue;
    for (const std::uint64_t bytes : sizes->second) store::leave_out_repeat(stream, bytes);
  }
  store::add_part(whole, std::move(report), -offset_);
  // The parts have them all, and a run of months must not grow.
  if (whole.events.size() > events_max) whole.events.erase(whole.events.begin(), whole.events.end() - events_max);
}

void PartBatch::begin() {
  rows_ = repeats_;
  losses_.clear();
}

void PartBatch::add(const Entry& entry, const PoseResolver::Placement& placement) {
  if (entry.is_clue()) return;
  if (!entry.is_loss()) return add_rows(entry, placement, offset_, rows_);
  const store::Stream* stream = entry.stream != nullptr ? &entry.stream->stored : nullptr;
  losses_.push_back({stream, entry.loss_cause, entry.loss_count, entry.reception_ts, entry.origin});
}

store::Batch PartBatch::finish(std::span<const RunEvent> events, double duration_s, double sync_lag_max_s) {
  events_.assign(events.begin(), events.end());
  for (RunEvent& event : events_) event.arrival = in_file(event.arrival);
  return {.rows = rows_,
          .losses = losses_,
          .duration_s = duration_s,
          .events = events_,
          .sync_lag_max_s = sync_lag_max_s,
          .positions = positions_,
          .streams = declared_due_ ? std::span(declared_) : std::span<const store::Stream*>()};
}

void PartBatch::committed() {
  for (const store::NewRow& row : repeats_) repeated_[row.stream->name].push_back(row.payload.size());
  repeats_.clear();
  positions_.clear();
  declared_due_ = false;
}

}  // namespace reel::record
