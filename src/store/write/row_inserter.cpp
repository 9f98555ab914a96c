#include "store/write/row_inserter.hpp"

#include <algorithm>
#include <array>
#include <cassert>

#include <fmt/format.h>

#include "os/units.hpp"
#include "store/format/schema.hpp"
#include "store/read/cursor.hpp"

namespace reel::store {
namespace {

constexpr const char* bare_columns = "ts, tags, reel_arrival, reel_checksum, reel_pose_checksum";
constexpr const char* and_pose = ", pose_x, pose_y, pose_z, pose_qx, pose_qy, pose_qz, pose_qw";

/// An R-tree keeps a cursor open until its transaction ends or has a savepoint, and each write of SQLite's looks at all
/// that are open.
constexpr int open_boxes_max = 64;

/// Whether a payload goes straight into its pages, without the record that an INSERT would first copy it into. That
/// does not pay for a small one, and the pages of a very large one would leave the cache while they are still empty.
bool goes_straight(const NewRow* row) {
  return row->payload.size() >= 64 * os::kib && row->payload.size() <= 4 * os::mib;
}

/// The feed's `id` carries that of the stream.
constexpr const char* insert_set_aside = R"(
INSERT OR FAIL INTO _reel_set_aside (stream, arrival, checksum, pose_checksum, {0})
  SELECT id, reel_arrival, reel_checksum, reel_pose_checksum, {0} FROM _reel_feed)";
constexpr const char* set_aside_columns =
    "ts, reception_ts, cause, reason, publisher, sequence, pose_missing, data, pose_x, pose_y, pose_z, pose_qx, "
    "pose_qy, pose_qz, pose_qw";

constexpr const char* add_totals = R"(
UPDATE _reel_streams SET first_ts = iif(count, min(first_ts, ?1), ?1), last_ts = iif(count, max(last_ts, ?2), ?2),
  count = count + ?3, messages = messages + ?4, bytes = bytes + ?5, poses_missing = poses_missing + ?6, last_id = ?7,
  adopted = adopted + iif(?8, ?3, 0), adopted_s = adopted_s + iif(?8, ?2 - ?1, 0),
  message_bytes = message_bytes + ?10, measured_bytes = measured_bytes + iif(?10, ?5, 0) WHERE id = ?9)";

}  // namespace

RowInserter::RowInserter(const sqlite::Database& database)
    : database_(database), feed_(database), count_(database, add_totals) {}

RowInserter::Tables RowInserter::open(const std::string& stream, Ids ids) const {
  // OR FAIL spares SQLite a copy of each page, with which to undo one statement. The whole batch is undone anyway.
  const auto insert_into = [&](const char* suffix, const std::string& rest) {
    return sqlite::Statement(database_, "INSERT OR FAIL INTO " + sqlite::identifier(stream + suffix) + rest);
  };
  const auto insert_rows = [&](const char* more_columns) {
    return insert_into("", fmt::format(" ({0}{1}{2}) SELECT {0}{1}{2} FROM _reel_feed",
                                       ids == Ids::given ? "id, value, " : "", bare_columns, more_columns));
  };
  return {.stream = stream,
          .rows = insert_rows(and_pose),
          .bare_rows = insert_rows(""),
          .blobs = insert_into("_blob", " (id, data) SELECT id, data FROM _reel_feed"),
          .boxes = insert_into("_rtree", " VALUES (?1, ?2, ?2, ?3, ?3, ?4, ?4)")};
}

// In slices, so that each statement finds the rows in the cache, and the disk takes the payloads of one slice while the
// rows of the next are made.
std::int64_t RowInserter::insert(Tables& tables, std::span<const NewRow* const> rows, std::int64_t first_id) {
  assert(!rows.empty());
  constexpr std::size_t slice_rows = 512;
  for (; rows.size() > slice_rows; rows = rows.subspan(slice_rows))
    first_id = insert_slice(tables, rows.first(slice_rows), first_id) + 1;
  return insert_slice(tables, rows, first_id);
}

std::int64_t RowInserter::insert_slice(Tables& tables, std::span<const NewRow* const> rows, std::int64_t first_id) {
  const Cursor* source = rows.front()->copy_of;
  assert(source == nullptr || rows.size() == 1);  // A cursor stands at one row.
  const bool has_poses = source != nullptr
                             ? !source->columns().is_null(Cursor::pose)
                             : std::ranges::any_of(rows, [](const NewRow* row) { return row->pose.has_value(); });
  feed_.run(has_poses || source != nullptr ? tables.rows : tables.bare_rows, rows, first_id);
  const std::int64_t last_id = sqlite3_last_insert_rowid(database_.get());
  std::int64_t id = last_id - std::ssize(rows) + 1;
  if (source == nullptr || !source->is_scalar()) insert_blobs(tables, rows, id);
  if (source != nullptr && has_poses) {
    const sqlite::Statement& from = source->columns();
    tables.boxes.run(id, from.value(Cursor::pose), from.value(Cursor::pose + 1), from.value(Cursor::pose + 2));
  }
  for (const NewRow* row : rows) {
    if (row->pose) tables.boxes.run(id, row->pose->x, row->pose->y, row->pose->z);
    ++id;
  }
  if (has_poses && ++open_boxes_ >= open_boxes_max) {
    database_.execute("SAVEPOINT _reel; RELEASE _reel");
    open_boxes_ = 0;
  }
  return last_id;
}

void RowInserter::insert_blobs(Tables& tables, std::span<const NewRow* const> rows, std::int64_t first_id) {
  while (!rows.empty()) {
    const std::size_t usual = std::ranges::find_if(rows, goes_straight) - rows.begin();
    if (usual > 0) {
      feed_.run(tables.blobs, rows.first(usual), first_id);
    } else {
      feed_.run(tables.blobs, rows.first(1), first_id, RowFeed::Data::zeros);
      database_.fill_blob(tables.stream + "_blob", "data", first_id, rows.front()->payload);
    }
    const std::size_t done = std::max<std::size_t>(usual, 1);
    rows = rows.subspan(done);
    first_id += static_cast<std::int64_t>(done);
  }
}

void RowInserter::set_aside(const NewRow& row, std::int64_t stream) {
  if (!set_aside_) {
    complete_set_aside_table(database_);
    set_aside_.emplace(database_, fmt::format(insert_set_aside, set_aside_columns));
  }
  feed_.run(*set_aside_, std::array{&row}, stream);
}

void RowInserter::add_envelope(const NewRow& row, std::int64_t stream) {
  std::optional<StoredEnvelope> stored;
  if (row.copy_of != nullptr) {
    stored = row.copy_of->stored_envelope();
  } else if (row.envelope || row.writer != 0) {
    stored = StoredEnvelope{row.envelope, row.writer};
    stored->checksum = stored->compute_checksum(row.reception_ts);
  }
  if (!stored) return;
  if (!envelopes_) envelopes_.emplace(database_);
  envelopes_->add(stream, row.arrival, *stored);
}

void RowInserter::count(std::int64_t stream, const StreamReport& totals, std::int64_t last_id, bool adopted) {
  if (totals.count == 0) return;
  count_.run(totals.first_ts, totals.last_ts, totals.count, totals.messages, totals.bytes, totals.poses_missing,
             last_id, std::int64_t{adopted}, stream, totals.message_bytes);
}

void RowInserter::adopt(std::int64_t stream, const std::string& name, std::int64_t after, std::int64_t before) {
  if (before > after + 1) count(stream, scan_rows(database_, name, after, before), before - 1, true);
}

}  // namespace reel::store
