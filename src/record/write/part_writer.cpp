#include "record/write/part_writer.hpp"

#include <cassert>

#include "store/format/checksum.hpp"
#include "store/read/joined_report.hpp"

namespace reel::record {

PartWriter::PartWriter(std::unique_ptr<store::Writer> file, std::uint64_t first, Start start)
    : file_(std::move(file)),
      first_(first),
      offset_(file_->first_arrival() + start.repeats.size() - first),
      start_(std::move(start)) {
  for (const store::NewRow& row : start_.repeats) repeated_[row.stream->name].push_back(row.payload.size());
}

void PartWriter::add_to(Report& whole, Report report) const {
  constexpr std::size_t events_max = 1000;
  // Until the first commit, which has all the repeats, the report has no streams.
  for (StreamReport& stream : report.streams) {
    const auto sizes = repeated_.find(stream.name);
    // No earlier part has the rows that a first snapshot repeats, so they count, as they do for a reader.
    if (sizes == repeated_.end() || whole.parts == 0) continue;
    for (const std::uint64_t bytes : sizes->second) store::leave_out_repeat(stream, bytes);
  }
  store::add_part(whole, std::move(report), -offset_);
  // The parts have them all, and a run of months must not grow.
  if (whole.events.size() > events_max) whole.events.erase(whole.events.begin(), whole.events.end() - events_max);
}

void PartWriter::begin(std::span<const Entry> losses) {
  rows_ = start_.repeats;
  losses_.clear();
  for (const Entry& loss : losses) add(loss, {});
}

void PartWriter::add(const Entry& entry, const PoseResolver::Placement& placement) {
  if (entry.is_clue()) return;
  assert(entry.ready());
  if (entry.is_loss()) {
    const store::Stream* stream = entry.stream != nullptr ? &entry.stream->latest() : nullptr;
    return losses_.push_back({stream, entry.loss_cause, entry.loss_count, entry.reception_ts, entry.origin});
  }
  const Encoding& encoding = *entry.encoding;
  const auto add_row = [&](double ts, ByteView payload, std::uint64_t checksum) {
    rows_.push_back({.stream = &entry.stream->latest(),
                     .arrival = offset_ + entry.arrival,
                     .ts = ts,
                     .reception_ts = entry.reception_ts,
                     .payload = payload,
                     .checksum = checksum,
                     .origin = entry.origin,
                     .pose = placement.pose,
                     .pose_missing = placement.missing,
                     .set_aside_cause = encoding.cause,
                     .set_aside_reason = encoding.reason,
                     .envelope = entry.envelope,
                     .latched = entry.latched,
                     .repeat = entry.repeat,
                     .writer = entry.latched && entry.origin ? entry.origin->publisher : 0});
  };
  for (const EncodedRow& row : encoding.rows) add_row(row.ts, row.payload.bytes, row.checksum);
  if (encoding.rows.empty()) add_row(entry.ts, entry.raw.bytes, store::checksum(entry.ts, entry.raw.bytes));
}

void PartWriter::add(const store::NewLoss& loss) { losses_.push_back(loss); }

store::Batch PartWriter::batch(const Progress& progress) {
  events_.assign(progress.events.begin(), progress.events.end());
  for (RunEvent& event : events_) event.arrival = in_file(event.arrival);
  return {.rows = rows_,
          .losses = losses_,
          .duration_s = progress.duration_s,
          .events = events_,
          .sync_lag_max_s = progress.sync_lag_max_s,
          .positions = start_.positions,
          .streams = start_.streams};
}

store::Commit PartWriter::commit(const Progress& progress) {
  const store::Commit result = file_->commit(batch(progress));
  if (result == store::Commit::done) drop_start();
  return result;
}

store::Commit PartWriter::close(const Progress& progress, std::string_view error, std::string_view cut_short,
                                Errc code) {
  return file_->close(batch(progress), error, cut_short, code);
}

}  // namespace reel::record
