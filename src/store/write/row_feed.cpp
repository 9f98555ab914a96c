#include "store/write/row_feed.hpp"

#include <array>
#include <new>
#include <optional>

#include "store/format/checksum.hpp"
#include "store/format/tags.hpp"

namespace reel::store {
namespace {

constexpr const char* table_name = "_reel_feed";
constexpr const char* declaration =
    "CREATE TABLE x (id, ts, tags, arrival, checksum, pose_checksum, data, x, y, z, qx, qy, qz, qw)";
enum Column { id, ts, tags, arrival, checksum, pose_sum, data, first_of_pose };
constexpr std::array pose_parts{&Pose::x, &Pose::y, &Pose::z, &Pose::qx, &Pose::qy, &Pose::qz, &Pose::qw};

struct Table : sqlite3_vtab {
  const RowFeed::Content* content = nullptr;
};

struct Cursor : sqlite3_vtab_cursor {
  RowFeed::Content rest;
  std::optional<TagsText> tags;  ///< Of the current row, once a column has needed them.

  void move_to(const RowFeed::Content& content) {
    rest = content;
    tags.reset();
  }
  std::string_view tags_text() { return (tags ? *tags : tags.emplace(rest.rows.front()->reception_ts)).view(); }
};

Cursor& cursor_of(sqlite3_vtab_cursor* cursor) { return *static_cast<Cursor*>(cursor); }

int connect(sqlite3* database, void* content, int /*count*/, const char* const* /*arguments*/, sqlite3_vtab** table,
            char** /*error*/) {
  if (const int result = sqlite3_declare_vtab(database, declaration); result != SQLITE_OK) return result;
  *table = new (std::nothrow) Table{{}, static_cast<const RowFeed::Content*>(content)};
  return *table != nullptr ? SQLITE_OK : SQLITE_NOMEM;
}

int give_column(sqlite3_vtab_cursor* base, sqlite3_context* result, int column) {
  Cursor& cursor = cursor_of(base);
  const NewRow& row = *cursor.rest.rows.front();
  switch (column) {
    case id:
      sqlite3_result_int64(result, cursor.rest.first_id);
      break;
    case ts:
      sqlite3_result_double(result, row.ts);
      break;
    case tags: {
      const std::string_view text = cursor.tags_text();
      sqlite3_result_text(result, text.data(), static_cast<int>(text.size()), SQLITE_STATIC);
      break;
    }
    case arrival:
      sqlite3_result_int64(result, static_cast<std::int64_t>(row.arrival));
      break;
    case checksum:
      sqlite3_result_int64(result, static_cast<std::int64_t>(row.checksum));
      break;
    case pose_sum:
      sqlite3_result_int64(result, static_cast<std::int64_t>(pose_checksum(columns_of(row.pose), cursor.tags_text())));
      break;
    case data:
      // An empty view may have a null pointer, which would give NULL.
      sqlite3_result_blob64(result, row.payload.empty() ? static_cast<const void*>("") : row.payload.data(),
                            row.payload.size(), SQLITE_STATIC);
      break;
    default:
      if (row.pose) sqlite3_result_double(result, *row.pose.*pose_parts[column - first_of_pose]);
  }
  return SQLITE_OK;
}

// Without xCreate it is a table under the module's own name, and cannot enter a schema.
constexpr sqlite3_module module{
    .xConnect = connect,
    .xBestIndex = [](sqlite3_vtab*, sqlite3_index_info*) { return SQLITE_OK; },
    .xDisconnect =
        [](sqlite3_vtab* table) {
          delete static_cast<Table*>(table);
          return SQLITE_OK;
        },
    .xOpen =
        [](sqlite3_vtab*, sqlite3_vtab_cursor** cursor) {
          *cursor = new (std::nothrow) Cursor{};
          return *cursor != nullptr ? SQLITE_OK : SQLITE_NOMEM;
        },
    .xClose =
        [](sqlite3_vtab_cursor* cursor) {
          delete &cursor_of(cursor);
          return SQLITE_OK;
        },
    .xFilter =
        [](sqlite3_vtab_cursor* cursor, int, const char*, int, sqlite3_value**) {
          cursor_of(cursor).move_to(*static_cast<Table*>(cursor->pVtab)->content);
          return SQLITE_OK;
        },
    .xNext =
        [](sqlite3_vtab_cursor* cursor) {
          const RowFeed::Content& rest = cursor_of(cursor).rest;
          cursor_of(cursor).move_to({rest.rows.subspan(1), rest.first_id + 1});
          return SQLITE_OK;
        },
    .xEof = [](sqlite3_vtab_cursor* cursor) { return cursor_of(cursor).rest.rows.empty() ? 1 : 0; },
    .xColumn = give_column,
    .xRowid =
        [](sqlite3_vtab_cursor* cursor, sqlite3_int64* rowid) {
          *rowid = cursor_of(cursor).rest.first_id;
          return SQLITE_OK;
        },
};

}  // namespace

RowFeed::RowFeed(const sqlite::Database& database) : database_(database) {
  database.check(sqlite3_create_module(database.get(), table_name, &module, &content_));
}

RowFeed::~RowFeed() { sqlite3_create_module(database_.get(), table_name, nullptr, nullptr); }

void RowFeed::run(sqlite::Statement& statement, std::span<const NewRow* const> rows, std::int64_t first_id) {
  content_ = {rows, first_id};
  statement.run();
}

}  // namespace reel::store
