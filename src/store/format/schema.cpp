#include "store/format/schema.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include <fmt/format.h>

namespace reel::store {
namespace {

constexpr const char* common_tables = R"(
CREATE TABLE IF NOT EXISTS _streams (name TEXT PRIMARY KEY, config TEXT NOT NULL);
CREATE TABLE _reel_meta (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
CREATE TABLE _reel_runs (
  id INTEGER PRIMARY KEY, reel_version TEXT NOT NULL, start_ts REAL NOT NULL,
  state TEXT NOT NULL DEFAULT 'recording', error TEXT NOT NULL DEFAULT '', loss_exact INTEGER NOT NULL DEFAULT 1,
  duration_s REAL NOT NULL DEFAULT 0, end_arrival INTEGER NOT NULL DEFAULT 0, removed INTEGER NOT NULL DEFAULT 0,
  sync_lag_max_s REAL NOT NULL DEFAULT 0, error_code TEXT NOT NULL DEFAULT '');
CREATE TABLE _reel_events (
  id INTEGER PRIMARY KEY, run INTEGER NOT NULL, arrival INTEGER NOT NULL, ts REAL NOT NULL, kind TEXT NOT NULL,
  value REAL, text TEXT NOT NULL);
CREATE TABLE _reel_streams (
  id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, topic TEXT NOT NULL, type TEXT NOT NULL, codec TEXT NOT NULL,
  python_class TEXT NOT NULL, expected_rate_hz REAL,
  count INTEGER NOT NULL DEFAULT 0, messages INTEGER NOT NULL DEFAULT 0, bytes INTEGER NOT NULL DEFAULT 0,
  first_ts REAL NOT NULL DEFAULT 0, last_ts REAL NOT NULL DEFAULT 0, poses_missing INTEGER NOT NULL DEFAULT 0,
  last_id INTEGER NOT NULL DEFAULT 0, adopted INTEGER NOT NULL DEFAULT 0, adopted_s REAL NOT NULL DEFAULT 0,
  message_bytes INTEGER NOT NULL DEFAULT 0, measured_bytes INTEGER NOT NULL DEFAULT 0);
CREATE TABLE _reel_schemas (
  stream INTEGER NOT NULL, run INTEGER NOT NULL, text TEXT NOT NULL, PRIMARY KEY (stream, run)) WITHOUT ROWID;
CREATE TABLE _reel_causes (
  stream INTEGER NOT NULL, cause TEXT NOT NULL, lost INTEGER NOT NULL, uncounted INTEGER NOT NULL,
  set_aside INTEGER NOT NULL, PRIMARY KEY (stream, cause)) WITHOUT ROWID;
CREATE TABLE _reel_losses (
  id INTEGER PRIMARY KEY, run INTEGER NOT NULL, stream INTEGER NOT NULL, cause TEXT NOT NULL, count INTEGER,
  first_ts REAL NOT NULL, last_ts REAL NOT NULL, publisher INTEGER, first_sequence INTEGER);
CREATE TABLE _reel_publishers (
  stream INTEGER NOT NULL, publisher INTEGER NOT NULL, last_sequence INTEGER NOT NULL, run INTEGER NOT NULL,
  PRIMARY KEY (stream, publisher)) WITHOUT ROWID;
CREATE TABLE _reel_set_aside (
  arrival INTEGER PRIMARY KEY, stream INTEGER NOT NULL, ts REAL NOT NULL, reception_ts REAL NOT NULL,
  cause TEXT NOT NULL, reason TEXT NOT NULL, publisher INTEGER, sequence INTEGER, checksum INTEGER NOT NULL,
  pose_x REAL, pose_y REAL, pose_z REAL, pose_qx REAL, pose_qy REAL, pose_qz REAL, pose_qw REAL,
  pose_missing INTEGER NOT NULL DEFAULT 0, pose_checksum INTEGER, data BLOB NOT NULL);
)";

/// The columns above that release 0.1.0 did not write.
struct LateColumn {
  const char* table;
  const char* name;
  const char* type;
};
constexpr std::array late_columns{
    LateColumn{"_reel_streams", "message_bytes", "INTEGER NOT NULL DEFAULT 0"},
    LateColumn{"_reel_streams", "measured_bytes", "INTEGER NOT NULL DEFAULT 0"},
    LateColumn{"_reel_set_aside", "pose_checksum", "INTEGER"},
};

constexpr const char* row_table = R"(
CREATE TABLE {} (
  id INTEGER PRIMARY KEY, ts REAL NOT NULL, value NUMERIC,
  pose_x REAL, pose_y REAL, pose_z REAL, pose_qx REAL, pose_qy REAL, pose_qz REAL, pose_qw REAL,
  tags BLOB DEFAULT '{{}}', reel_arrival INTEGER, reel_checksum INTEGER, reel_pose_checksum INTEGER))";

constexpr const char* rtree_table = "CREATE VIRTUAL TABLE {} USING rtree(id, x_min, x_max, y_min, y_max, z_min, z_max)";

constexpr const char* fill_rtree =
    "INSERT INTO {} SELECT id, pose_x, pose_x, pose_y, pose_y, pose_z, pose_z FROM {} WHERE pose_x IS NOT NULL";

// Byte for byte what dimos writes.
constexpr const char* register_stream = R"(
INSERT INTO _streams (name, config) VALUES (?,
  '{"payload_module": ' || json_quote(?) || ', "codec_id": ' || json_quote(?) ||
  ', "eager_blobs": false, "page_size": 256, ' ||
  '"blob_store": {"class": "dimos.memory.blobstore.sqlite.SqliteBlobStore", "config": {"path": null}}, ' ||
  '"vector_store": {"class": "dimos.memory.vectorstore.sqlite.SqliteVectorStore", "config": {"path": null}}, ' ||
  '"notifier": {"class": "dimos.memory.notifier.subject.SubjectNotifier", "config": {}}}')
)";

void add_column(const sqlite::Database& database, const std::string& table, const std::string& name,
                std::string_view type) {
  if (database.has_column(table, name)) return;
  database.execute(
      fmt::format("ALTER TABLE {} ADD COLUMN {} {}", sqlite::identifier(table), sqlite::identifier(name), type));
}

void add_late_columns(const sqlite::Database& database, std::string_view table) {
  for (const LateColumn& late : late_columns) {
    if (late.table == table) add_column(database, late.table, late.name, late.type);
  }
}

/// Each ALTER TABLE reads the whole schema again, which for hundreds of streams would hold up their rows for seconds.
/// So this makes the same edit to all the tables of release 0.1.0 at once, as SQLite's manual for that statement
/// allows.
void add_pose_checksums(const sqlite::Database& database) {
  database.execute(fmt::format(R"sql(
PRAGMA writable_schema = ON;
UPDATE sqlite_master SET sql = substr(sql, 1, length(sql) - 1) || ', reel_pose_checksum INTEGER)'
  WHERE type = 'table' AND name IN (SELECT name FROM _reel_streams) AND sql GLOB '*, reel_checksum INTEGER)';
PRAGMA schema_version = {};
PRAGMA writable_schema = RESET)sql",
                               std::stoll(database.pragma("schema_version")) + 1));
}

void add_blobs_and_index(const sqlite::Database& database, const std::string& name) {
  database.execute(fmt::format(
      "CREATE TABLE IF NOT EXISTS {} (id INTEGER PRIMARY KEY, data BLOB NOT NULL); "
      "CREATE INDEX IF NOT EXISTS {} ON {} (ts)",
      sqlite::identifier(name + "_blob"), sqlite::identifier("_reel_ts_" + name), sqlite::identifier(name)));
}

/// An early dimos made `ts` unique, which would refuse the second transform of a tf message. SQLite drops a constraint
/// only with its table. The tag indexes go too, since SQLite before 3.45 cannot compute them; dimos makes them anew.
void allow_equal_times(const sqlite::Database& database, const std::string& name) {
  constexpr int origin = 3;  // "u" for a UNIQUE constraint.
  const std::string indexes = fmt::format("PRAGMA index_list({})", sqlite::identifier(name));
  if (std::ranges::count(database.texts(indexes, origin), "u") == 0) return;
  const std::vector<std::string> columns = database.columns(name);
  database.execute(
      fmt::format("CREATE TABLE _reel_rows AS SELECT * FROM {0}; DROP TABLE {0}", sqlite::identifier(name)));
  database.execute(fmt::format(row_table, sqlite::identifier(name)));
  std::string list;
  for (const std::string& column : columns) {
    add_column(database, name, column, "");
    list += (list.empty() ? "" : ", ") + sqlite::identifier(column);
  }
  database.execute(fmt::format("INSERT INTO {} ({}) SELECT * FROM _reel_rows; DROP TABLE _reel_rows",
                               sqlite::identifier(name), list));
}

/// dimos keeps embeddings in a virtual table of sqlite-vec, which DROP TABLE refuses without that extension.
void drop_embeddings(const sqlite::Database& database, const std::string& name) {
  const std::string table = name + "_vec";
  if (!sqlite::Statement(database, "SELECT 1 FROM sqlite_master WHERE name = ? AND rootpage = 0").with(table).next())
    return;
  database.execute("PRAGMA writable_schema = ON");
  database.run("DELETE FROM sqlite_master WHERE name = ?", table);
  database.execute("PRAGMA writable_schema = RESET");
  for (const char* part : {"_info", "_chunks", "_rowids", "_vector_chunks00"}) {
    database.execute("DROP TABLE IF EXISTS " + sqlite::identifier(table + part));
  }
}

void create_tables(const sqlite::Database& database, const std::string& name) {
  database.execute(fmt::format(row_table, sqlite::identifier(name)));
  add_blobs_and_index(database, name);
  database.execute(fmt::format(rtree_table, sqlite::identifier(name + "_rtree")));
}

/// A row of `sqlite_master`.
struct SchemaRow {
  std::string type;
  std::string name;
  std::string table;
  std::int64_t root_page = 0;
  std::optional<std::string> sql;
};

/// Moves all of `sqlite_master` to the end of `hidden`, and has the connection forget it. The tables keep their pages.
void hide_schema(const sqlite::Database& database, std::vector<SchemaRow>& hidden) {
  for (sqlite::Statement rows(database, "SELECT type, name, tbl_name, rootpage, sql FROM sqlite_master");
       rows.next();) {
    hidden.push_back({std::string(rows.text(0)), std::string(rows.text(1)), std::string(rows.text(2)), rows.integer(3),
                      rows.is_null(4) ? std::nullopt : std::optional<std::string>(rows.text(4))});
  }
  database.execute("PRAGMA writable_schema = ON; DELETE FROM sqlite_master; PRAGMA writable_schema = RESET");
}

/// Each CREATE takes time in proportion to the schema that is already there, which for hundreds of streams would hold
/// up their rows for seconds. So SQLite is shown only a few streams at a time. The result is the same, and as all this
/// is one transaction, nobody else sees a step of it.
void create_tables_in_bulk(const sqlite::Database& database, std::span<const Stream* const> streams) {
  constexpr std::size_t shown_at_once = 8;
  std::vector<SchemaRow> hidden;
  for (std::size_t i = 0; i < streams.size(); ++i) {
    if (i % shown_at_once == 0) hide_schema(database, hidden);
    create_tables(database, streams[i]->name);
  }
  hide_schema(database, hidden);
  database.execute("PRAGMA writable_schema = ON");
  sqlite::Statement restore(database, "INSERT INTO sqlite_master VALUES (?, ?, ?, ?, ?)");
  for (const SchemaRow& row : hidden) restore.run(row.type, row.name, row.table, row.root_page, row.sql);
  // Loading the schema again refuses a name that is there twice, while the transaction can still be undone.
  database.execute("PRAGMA writable_schema = RESET; SELECT 1 FROM sqlite_master LIMIT 1");
}

}  // namespace

void create_schema(const sqlite::Database& database) {
  database.execute(common_tables);
  database.run("INSERT INTO _reel_meta (key, value) VALUES ('format_version', ?)", format_version);
}

void create_stream_tables(const sqlite::Database& database, std::span<const Stream* const> streams) {
  // A table that another program has just made is better reported by the plain way.
  const auto is_taken = [&](const Stream* stream) { return database.has_table(stream->name); };
  if (streams.size() >= bulk_streams_min && std::ranges::none_of(streams, is_taken)) {
    create_tables_in_bulk(database, streams);
  } else {
    for (const Stream* stream : streams) create_tables(database, stream->name);
  }
  sqlite::Statement list(database, register_stream);
  for (const Stream* stream : streams) {
    if (!stream->python_class.empty()) list.run(stream->name, stream->python_class, stream->codec);
  }
}

void complete_stream_tables(const sqlite::Database& database, const std::string& name) {
  allow_equal_times(database, name);
  if (database.has_column(name, "reel_checksum") && !database.has_column(name, "reel_pose_checksum")) {
    add_pose_checksums(database);
  }
  add_column(database, name, "value", "NUMERIC");
  for (const char* own : {"reel_arrival", "reel_checksum", "reel_pose_checksum"})
    add_column(database, name, own, "INTEGER");
  add_blobs_and_index(database, name);
  if (const std::string rtree = name + "_rtree"; !database.has_table(rtree)) {
    database.execute(fmt::format(rtree_table, sqlite::identifier(rtree)));
    database.execute(fmt::format(fill_rtree, sqlite::identifier(rtree), sqlite::identifier(name)));
  }
}

void complete_streams_table(const sqlite::Database& database) { add_late_columns(database, "_reel_streams"); }

void complete_set_aside_table(const sqlite::Database& database) { add_late_columns(database, "_reel_set_aside"); }

bool is_late_column(std::string_view table, std::string_view column) {
  return std::ranges::any_of(late_columns,
                             [&](const LateColumn& late) { return late.table == table && late.name == column; });
}

void fit_cache(const sqlite::Database& database, std::size_t streams, std::uint64_t other_bytes) {
  // The pages that each stream's next row goes into, or comes from, must not be pushed out by the others'.
  constexpr std::uint64_t bytes_per_stream = 16 * page_bytes;
  constexpr std::size_t streams_max = 1024;  // A file that is not ours may have any number.
  database.execute(
      fmt::format("PRAGMA cache_size = -{}", (other_bytes + std::min(streams, streams_max) * bytes_per_stream) / 1024));
}

void drop_stream_tables(const sqlite::Database& database, const std::string& name) {
  drop_embeddings(database, name);
  for (const char* part : {"", "_blob", "_rtree"}) {
    // IF EXISTS would also find a built-in table, such as `dbstat`, and fail.
    if (database.has_table(name + part)) database.execute("DROP TABLE " + sqlite::identifier(name + part));
  }
  database.run("DELETE FROM _streams WHERE name = ?", name);
}

StreamReport scan_rows(const sqlite::Database& database, const std::string& name, std::int64_t after,
                       std::int64_t before) {
  const auto select = [&](const char* what, const std::string& table) {
    sqlite::Statement result(database,
                             fmt::format("SELECT {} FROM {} WHERE id > ? AND id < ?", what, sqlite::identifier(table)));
    result.with(after, before).next();
    return result;
  };
  const sqlite::Statement rows = select("count(*), min(ts), max(ts)", name);
  const bool has_blobs = rows.number(0) > 0 && database.has_table(name + "_blob");
  return {.count = rows.number(0),
          .messages = rows.number(0),
          .bytes = has_blobs ? select("sum(length(data))", name + "_blob").number(0) : 0,
          .first_ts = rows.real(1),
          .last_ts = rows.real(2)};
}

}  // namespace reel::store
