#include "store/read/cursor.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "store/format/tags.hpp"

namespace reel::store {
namespace {

constexpr const char* select_set_aside =
    "SELECT arrival, ts, NULL, NULL, arrival, checksum, pose_x, pose_y, pose_z, pose_qx, pose_qy, pose_qz, pose_qw, "
    "{}, reception_ts, cause, reason, publisher, sequence, pose_missing FROM _reel_set_aside "
    "WHERE stream = {} AND arrival BETWEEN ? AND ? ORDER BY {}arrival";

std::string select_rows(const FileView& view, const StoredStream& stream, const Stretch& stretch) {
  const char* by_time = stretch.by_time ? "ts, " : "";
  if (stretch.set_aside) {
    const char* sum = view.database().has_column("_reel_set_aside", "pose_checksum") ? "pose_checksum" : "NULL";
    return fmt::format(fmt::runtime(select_set_aside), sum, stream.id.value_or(0), by_time);
  }
  const std::string& table = stream.totals.name;
  const std::vector<std::string> columns = view.database().columns(table);
  std::string list = "id, ts";
  // dimos writes none of our columns, its oldest files have no `value`, and release 0.1.0 wrote one checksum.
  for (const char* name : {"value", "tags", "reel_arrival", "reel_checksum", "pose_x", "pose_y", "pose_z", "pose_qx",
                           "pose_qy", "pose_qz", "pose_qw", "reel_pose_checksum"}) {
    list += fmt::format(", {}", std::ranges::count(columns, name) > 0 ? name : "NULL");
  }
  return fmt::format("SELECT {} FROM {} WHERE {}id BETWEEN ? AND ? ORDER BY {}id", list, sqlite::identifier(table),
                     // The plus has SQLite walk the index on `ts`, where there is one, instead of sorting.
                     stretch.by_time ? "+" : "", by_time);
}

}  // namespace

PoseColumns pose_columns(const sqlite::Statement& row, int first) {
  PoseColumns columns{};
  for (int i = 0; i < std::ssize(columns); ++i) {
    columns[i] = row.optional_real(first + i).value_or(std::numeric_limits<double>::quiet_NaN());
  }
  return columns;
}

std::optional<Pose> pose_of(const PoseColumns& columns) {
  if (std::ranges::any_of(columns, [](double part) { return std::isnan(part); })) return std::nullopt;
  return Pose{columns[0], columns[1], columns[2], columns[3], columns[4], columns[5], columns[6]};
}

Cursor::Cursor(const FileView& view, const StoredStream& stream, const Stretch& stretch)
    : stream_(&stream),
      set_aside_(stretch.set_aside),
      is_brief_(stretch.brief),
      delay_s_(stretch.delay_s),
      rows_(view.database(), select_rows(view, stream, stretch)) {
  rows_.with(stretch.first_id, stretch.last_id);
  if (!set_aside_ && stream.id) repeats_ = read_repeats(view.database(), stream.id);
  if (stream.id && !stretch.brief) envelopes_ = EnvelopeReader::open(view.database(), *stream.id);
  blobs_ =
      set_aside_ ? BlobWalk::of_set_aside(view.database()) : BlobWalk::of_stream(view.database(), stream.totals.name);
}

bool Cursor::next() {
  const bool more = rows_.next();
  // The blobs are walked along with the rows, but a walk that stays open holds on to its blob.
  constexpr std::size_t held_bytes_max = 8192;
  if (blobs_ && blobs_->holds_blob() &&
      (!more || set_aside_ || !blobs_->is_just_before(id()) || row_.payload.size() > held_bytes_max))
    blobs_->leave();
  if (!more) return false;
  const bool reads_pose = !is_brief_ || !rows_.is_null(pose);
  if (reads_pose) pose_ = pose_columns(rows_, pose);
  // Reading the tags as bytes leaves their type as it is, which a copy of the row keeps.
  const std::optional<double> reception = set_aside_ ? rows_.real(reception_ts) : reception_ts_of(rows_.text(tags));
  knows_reception_ = reception.has_value();
  row_ = {.stream = stream_->totals.name,
          .topic = stream_->totals.topic,
          .type = stream_->totals.type,
          .codec = set_aside_ ? std::string_view("raw") : stream_->totals.codec,
          .arrival = rows_.optional_number(4),
          .ts = rows_.real(1),
          .pose = reads_pose ? pose_of(pose_) : std::nullopt,
          .set_aside = set_aside_ ? rows_.text(cause) : ""};
  if (row_.arrival) place_ = row_.arrival;
  const auto repeat = row_.arrival ? repeats_.find(*row_.arrival) : repeats_.end();
  row_.repeat = repeat != repeats_.end();
  original_ = row_.repeat ? repeat->second.original : std::nullopt;
  row_.reception_ts = reception.value_or(original_ts());
  if (envelopes_) {
    envelope_ = row_.arrival ? envelopes_->find(*row_.arrival) : std::nullopt;
    if (envelope_) row_.envelope = envelope_->envelope;
  }
  return true;
}

void Cursor::seek(std::int64_t id) {
  if (blobs_) blobs_->leave();
  rows_.with(id, std::int64_t{INT64_MAX});
}

// SQLite stores NaN as NULL. All that gives such a row of dimos's away is that its stream holds numbers, or no blobs.
bool Cursor::is_nan() const {
  if (row_.arrival) return checksum() == store::checksum(row_.ts, std::as_bytes(std::span(std::string_view("nan"))));
  return stream_->python_class == "builtins.float" || (!blobs_ && stream_->totals.codec == "pickle");
}

bool Cursor::load_payload() {
  is_scalar_ = !rows_.is_null(value);
  if (!is_scalar_ && blobs_ && blobs_->reach(id())) {
    row_.payload = blobs_->payload();
    return true;
  }
  is_scalar_ = is_scalar_ || is_nan();
  if (!is_scalar_) return false;
  // SQLite's own text for a real has only 15 digits.
  scalar_ = rows_.is_null(value)                  ? "nan"
            : rows_.type(value) == SQLITE_FLOAT   ? fmt::format("{}", rows_.real(value))
            : rows_.type(value) == SQLITE_INTEGER ? fmt::format("{}", rows_.integer(value))
                                                  : std::string(rows_.text(value));
  row_.codec = "raw";
  row_.is_number = rows_.type(value) != SQLITE_TEXT && rows_.type(value) != SQLITE_BLOB;
  row_.payload = std::as_bytes(std::span(scalar_));
  return true;
}

void Cursor::compare_checksum() {
  const bool matches = !checksum() || checksum() == store::checksum(row_.ts, row_.payload);
  row_.damaged = !matches || !matches_original() || !matches_pose_checksum() || !matches_envelope();
}

bool Cursor::matches_original() const {
  return !original_ || original_->checksum == store::checksum(original_->ts, row_.payload);
}

bool Cursor::matches_pose_checksum() const {
  return rows_.is_null(pose_sum) || rows_.number(pose_sum) == compute_pose_checksum();
}

bool Cursor::matches_envelope() const {
  return !envelope_ || envelope_->checksum == envelope_->compute_checksum(row_.reception_ts);
}

std::uint64_t Cursor::pose_checksum() const {
  return rows_.is_null(pose_sum) ? compute_pose_checksum() : rows_.number(pose_sum);
}

std::uint64_t Cursor::compute_pose_checksum() const {
  if (set_aside_) return store::pose_checksum(pose_, TagsText(row_.reception_ts).view());
  return store::pose_checksum(pose_, rows_.text(tags));
}

Original Cursor::original() const {
  if (original_) return *original_;
  const std::optional<std::uint64_t> stored = checksum();
  return {row_.ts, stored ? *stored : store::checksum(row_.ts, row_.payload)};
}

Cursor* ArrivalMerge::next() {
  const auto key = [](const Cursor* cursor) { return std::tuple(cursor->place(), cursor->time(), cursor); };
  if (!std::exchange(started_, true)) {
    for (Cursor& cursor : cursors_) {
      if (cursor.next()) heap_.push_back(&cursor);
    }
    std::ranges::make_heap(heap_, std::greater(), key);
  } else if (!heap_.empty() && heap_.back()->next()) {
    std::ranges::push_heap(heap_, std::greater(), key);
  } else if (!heap_.empty()) {
    heap_.pop_back();
  }
  if (heap_.empty()) return nullptr;
  std::ranges::pop_heap(heap_, std::greater(), key);
  return heap_.back();
}

}  // namespace reel::store
