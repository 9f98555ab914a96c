#include "store/edit/set_aside.hpp"

#include <ranges>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "store/format/message_sizes.hpp"
#include "store/format/schema.hpp"
#include "store/format/tags.hpp"
#include "store/format/totals.hpp"
#include "store/read/cursor.hpp"
#include "store/write/row_inserter.hpp"

namespace reel::store {
namespace {

/// A row that may have to make way for those that are being restored.
struct LaterRow {
  std::int64_t id = 0;
  std::optional<std::uint64_t> arrival;  ///< If dimos wrote it, that of our last such row before it.
  std::optional<double> dimos_ts;        ///< When dimos received it.

  [[nodiscard]] bool follows(const NewRow& row) const { return arrival > row.arrival || dimos_ts > row.reception_ts; }
};

/// All rows after our last one before `arrival`, in the order of their ids.
std::vector<LaterRow> rows_after(const sqlite::Database& database, const std::string& name, std::uint64_t arrival) {
  sqlite::Statement rows(database,
                         fmt::format("SELECT id, reel_arrival, ts, tags FROM {0} WHERE id > coalesce((SELECT id "
                                     "FROM {0} WHERE reel_arrival < ? ORDER BY id DESC LIMIT 1), 0) ORDER BY id",
                                     sqlite::identifier(name)));
  std::vector<LaterRow> later;
  LaterRow row;
  for (rows.with(arrival); rows.next(); later.push_back(row)) {
    row.id = rows.integer(0);
    if (rows.is_null(1)) {
      row.dimos_ts = reception_ts_of(rows.text(3)).value_or(rows.real(2));
    } else {
      row = {.id = row.id, .arrival = rows.number(1)};
    }
  }
  return later;
}

/// SQLite before 3.45 cannot move a row with dimos's tags in an index. dimos makes them anew when it next writes a tag.
void drop_tag_indexes(const sqlite::Database& database, const std::string& name) {
  for (const std::string& index : database.texts(fmt::format("PRAGMA index_list({})", sqlite::identifier(name)), 1)) {
    if (index.starts_with(name + "_tag_")) database.execute("DROP INDEX " + sqlite::identifier(index));
  }
}

/// Inserts `rows` from the last to the first, and moves each later row once, to an id that is free by then.
void insert_in_order(const sqlite::Database& database, RowInserter& inserter, const std::string& name,
                     std::span<const NewRow* const> rows, std::int64_t last_id) {
  std::vector<LaterRow> later = rows_after(database, name, rows.front()->arrival);
  if (!later.empty() && later.back().follows(*rows.front())) drop_tag_indexes(database, name);
  std::vector<sqlite::Statement> moves;
  for (const char* part : {"", "_blob", "_rtree"}) {
    moves.emplace_back(database, fmt::format("UPDATE {} SET id = ? WHERE id = ?", sqlite::identifier(name + part)));
  }
  RowInserter::Tables tables = inserter.open(name, RowInserter::Ids::given);
  std::int64_t shift = std::ssize(rows);
  std::int64_t before = last_id + 1;  // The old id of the row that the next one goes before.
  for (const NewRow* row : std::views::reverse(rows)) {
    for (; !later.empty() && later.back().follows(*row); later.pop_back()) {
      before = later.back().id;
      for (sqlite::Statement& move : moves) move.run(before + shift, before);
    }
    inserter.insert(tables, std::span(&row, 1), before + --shift);
  }
}

void add_to_stream(const sqlite::Database& database, const StoredStream& stream, std::span<const NewRow* const> rows) {
  const std::string& name = stream.totals.name;
  complete_stream_tables(database, name);
  complete_streams_table(database);
  RowInserter inserter(database);
  const std::int64_t last_id = database.last_id(name);
  // The ledger counts the rows up to an id, so it must now take in those that dimos has added.
  inserter.adopt(*stream.id, name, stream.last_id, last_id + 1);
  StreamReport totals;
  const MessageSizer message_size(stream.totals.codec);
  std::optional<std::uint64_t> previous;
  for (const NewRow* row : rows) {
    add_row(totals, row->ts, row->payload.size(), std::exchange(previous, row->arrival) != row->arrival,
            message_size(row->payload));
    if (row->pose_missing) ++totals.poses_missing;
  }
  insert_in_order(database, inserter, name, rows, last_id);
  inserter.count(*stream.id, totals, last_id + std::ssize(rows));
}

void recount_causes(const sqlite::Database& database, std::int64_t id) {
  for (const char* sql :
       {"UPDATE _reel_causes SET set_aside = 0 WHERE stream = ?",
        "INSERT INTO _reel_causes (stream, cause, lost, uncounted, set_aside) SELECT stream, cause, 0, 0, count(*) "
        "FROM _reel_set_aside WHERE stream = ? GROUP BY cause ON CONFLICT DO UPDATE SET set_aside = excluded.set_aside",
        "DELETE FROM _reel_causes WHERE stream = ? AND lost = 0 AND uncounted = 0 AND set_aside = 0"}) {
    database.run(sql, id);
  }
}

}  // namespace

void read_set_aside(const sqlite::Database& database, const StoredStream& stream, std::string_view cause,
                    const std::function<void(const NewRow&)>& visit) {
  sqlite::Statement messages(
      database,
      "SELECT arrival, ts, reception_ts, data, pose_missing, pose_x, pose_y, pose_z, pose_qx, pose_qy, "
      "pose_qz, pose_qw FROM _reel_set_aside WHERE stream = ? AND cause = ? ORDER BY arrival");
  for (messages.with(stream.id, cause); messages.next();) {
    visit({.arrival = messages.number(0),
           .ts = messages.real(1),
           .reception_ts = messages.real(2),
           .payload = messages.blob(3),
           .pose = pose_of(pose_columns(messages, 5)),
           .pose_missing = messages.integer(4) != 0});
  }
}

std::uint64_t count_set_aside(const sqlite::Database& database, const StoredStream& stream, std::string_view cause) {
  sqlite::Statement count(database, "SELECT count(*) FROM _reel_set_aside WHERE stream = ? AND cause = ?");
  return count.with(stream.id, cause).only_number();
}

Bytes neighbour_payload(const sqlite::Database& database, const StoredStream& stream, std::string_view cause) {
  sqlite::Statement nearest(
      database,
      fmt::format("WITH _reel_first(arrival) AS (SELECT min(arrival) FROM _reel_set_aside WHERE stream = ? AND "
                  "cause = ?) SELECT data FROM {} WHERE id = (SELECT id FROM {}, _reel_first "
                  "WHERE reel_arrival NOT NULL ORDER BY "
                  "EXISTS (SELECT 1 FROM _reel_runs WHERE (end_arrival > arrival) != (end_arrival > reel_arrival)), "
                  "abs(reel_arrival - arrival) LIMIT 1)",
                  sqlite::identifier(stream.totals.name + "_blob"), sqlite::identifier(stream.totals.name)));
  const ByteView payload = nearest.with(stream.id, cause).next() ? nearest.blob(0) : ByteView();
  return {payload.begin(), payload.end()};
}

bool is_pinned(const sqlite::Database& database, const StoredStream& stream, std::string_view cause) {
  const std::string embeddings = stream.totals.name + "_vec";
  if (!sqlite::Statement(database, "SELECT 1 FROM sqlite_master WHERE name = ?").with(embeddings).next()) return false;
  std::optional<std::vector<LaterRow>> later;
  bool pinned = false;
  read_set_aside(database, stream, cause, [&](const NewRow& message) {
    if (!later) later = rows_after(database, stream.totals.name, message.arrival);
    pinned = pinned || (!later->empty() && later->back().follows(message));
  });
  return pinned;
}

void restore_rows(const sqlite::Database& database, const StoredStream& stream, std::span<const NewRow> rows) {
  std::vector<const NewRow*> encoded;
  sqlite::Statement reject(database, "UPDATE _reel_set_aside SET cause = ?, reason = ? WHERE arrival = ?");
  for (const NewRow& row : rows) {
    if (row.set_aside_cause.empty()) {
      encoded.push_back(&row);
    } else {
      reject.run(row.set_aside_cause, row.set_aside_reason, row.arrival);
    }
  }
  if (!encoded.empty()) add_to_stream(database, stream, encoded);
  sqlite::Statement remove(database, "DELETE FROM _reel_set_aside WHERE arrival = ?");
  for (const NewRow* row : encoded) remove.run(row->arrival);
  recount_causes(database, *stream.id);
}

}  // namespace reel::store
