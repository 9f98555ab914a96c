#include "store/write/row_feed.hpp"

#include <array>
#include <new>
#include <optional>

#include "os/prefetch.hpp"
#include "store/format/checksum.hpp"
#include "store/format/tags.hpp"
#include "store/read/cursor.hpp"

namespace reel::store {
namespace {

constexpr const char* table_name = "_reel_feed";
constexpr const char* declaration =
    "CREATE TABLE x (id, ts, value, tags, reel_arrival, reel_checksum, pose_x, pose_y, pose_z, pose_qx, pose_qy, "
    "pose_qz, pose_qw, reel_pose_checksum, reception_ts, cause, reason, publisher, sequence, pose_missing, data)";
/// The other columns are numbered as a Cursor's, so that a copy finds its values there.
enum Column : int { id, ts, arrival = 4, checksum, data = 20 };
static_assert(Cursor::value == 2 && Cursor::pose == 6 && Cursor::pose_sum == 13 && Cursor::pose_missing == 19);
constexpr std::array pose_parts{&Pose::x, &Pose::y, &Pose::z, &Pose::qx, &Pose::qy, &Pose::qz, &Pose::qw};

struct Table : sqlite3_vtab {
  const RowFeed::Content* content = nullptr;
};

struct FeedCursor : sqlite3_vtab_cursor {
  RowFeed::Content rest;
  std::optional<TagsText> tags;  ///< Of the current row, once a column has needed them.

  void move_to(const RowFeed::Content& content) {
    rest = content;
    tags.reset();
  }
  std::string_view tags_text() { return (tags ? *tags : tags.emplace(rest.rows.front()->reception_ts)).view(); }
};

FeedCursor& cursor_of(sqlite3_vtab_cursor* cursor) { return *static_cast<FeedCursor*>(cursor); }

int connect(sqlite3* database, void* content, int /*count*/, const char* const* /*arguments*/, sqlite3_vtab** table,
            char** /*error*/) {
  if (const int result = sqlite3_declare_vtab(database, declaration); result != SQLITE_OK) return result;
  *table = new (std::nothrow) Table{{}, static_cast<const RowFeed::Content*>(content)};
  return *table != nullptr ? SQLITE_OK : SQLITE_NOMEM;
}

// An empty view may have a null pointer, which would give NULL.
void give(sqlite3_context* result, ByteView bytes) {
  sqlite3_result_blob64(result, bytes.empty() ? static_cast<const void*>("") : bytes.data(), bytes.size(),
                        SQLITE_STATIC);
}
void give(sqlite3_context* result, std::string_view text) {
  sqlite3_result_text64(result, text.empty() ? "" : text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8);
}
void give(sqlite3_context* result, std::uint64_t number) {
  sqlite3_result_int64(result, static_cast<std::int64_t>(number));
}

void give_data(const RowFeed::Content& rest, sqlite3_context* result) {
  const ByteView payload = rest.rows.front()->payload;
  if (rest.data == RowFeed::Data::zeros) return static_cast<void>(sqlite3_result_zeroblob64(result, payload.size()));
  if (constexpr std::size_t ahead = 4; ahead < rest.rows.size()) os::prefetch(rest.rows[ahead]->payload);
  give(result, payload);
}

/// A column that is given nothing is NULL.
void give_column(FeedCursor& cursor, sqlite3_context* result, int column) {
  const NewRow& row = *cursor.rest.rows.front();
  switch (column) {
      // clang-format off
    case id: return sqlite3_result_int64(result, cursor.rest.first_id);
    case ts: return sqlite3_result_double(result, row.ts);
    case arrival: return give(result, row.arrival);
    case checksum: return give(result, row.checksum);
    case data: return give_data(cursor.rest, result);
    case Cursor::reception_ts: return sqlite3_result_double(result, row.reception_ts);
    case Cursor::cause: return give(result, row.set_aside_cause);
    default: break;
      // clang-format on
  }
  if (row.copy_of != nullptr) {
    if (column == Cursor::pose_sum) return give(result, row.copy_of->pose_checksum());
    return sqlite3_result_value(result, row.copy_of->columns().value(column));
  }
  switch (column) {
      // clang-format off
    case Cursor::value: return;
    case Cursor::tags: return give(result, cursor.tags_text());
    case Cursor::pose_sum: return give(result, pose_checksum(columns_of(row.pose), cursor.tags_text()));
    case Cursor::reason: return give(result, row.set_aside_reason);
    case Cursor::publisher: return row.origin ? give(result, row.origin->publisher) : void();
    case Cursor::sequence: return row.origin ? give(result, row.origin->sequence) : void();
    case Cursor::pose_missing: return sqlite3_result_int(result, row.pose_missing && !row.pose ? 1 : 0);
    default: if (row.pose) sqlite3_result_double(result, *row.pose.*pose_parts[column - Cursor::pose]);
      // clang-format on
  }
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
          *cursor = new (std::nothrow) FeedCursor{};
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
          cursor_of(cursor).move_to({rest.rows.subspan(1), rest.first_id + 1, rest.data});
          return SQLITE_OK;
        },
    .xEof = [](sqlite3_vtab_cursor* cursor) { return cursor_of(cursor).rest.rows.empty() ? 1 : 0; },
    .xColumn =
        [](sqlite3_vtab_cursor* cursor, sqlite3_context* result, int column) {
          give_column(cursor_of(cursor), result, column);
          return SQLITE_OK;
        },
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

void RowFeed::run(sqlite::Statement& statement, std::span<const NewRow* const> rows, std::int64_t first_id, Data data) {
  content_ = {rows, first_id, data};
  statement.run();
}

}  // namespace reel::store
