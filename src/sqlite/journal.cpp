#include "sqlite/journal.hpp"

#include <algorithm>

#include "os/units.hpp"
#include "sqlite/sidecars.hpp"

namespace reel::sqlite {
namespace {

void write_over_itself(const Database& database, sqlite3_file* file) {
  sqlite3_int64 size = 0;
  database.check(file->pMethods->xFileSize(file, &size));
  Bytes chunk(64 * os::kib);
  for (sqlite3_int64 at = 0; at < size; at += std::ssize(chunk)) {
    const int bytes = static_cast<int>(std::min<sqlite3_int64>(size - at, std::ssize(chunk)));
    database.check(file->pMethods->xRead(file, chunk.data(), bytes, at));
    database.check(file->pMethods->xWrite(file, chunk.data(), bytes, at));
  }
  if (size > 0) database.check(file->pMethods->xSync(file, SQLITE_SYNC_NORMAL));
}

}  // namespace

void renew_journal(const Database& database) {
  const bool has_wal = database.pragma("journal_mode") == "wal";
  if (has_wal) write_over_itself(database, database.journal_file());
  // A journal that is open has just been rolled back, and synced.
  const bool is_unused = has_wal || database.journal_file() == nullptr;
  if (is_unused && !has_hot_journal(database.path())) remove_if_present(sidecar(database.path(), "-journal"));
}

void cut_after_last_page(const Database& database) {
  const sqlite3_int64 end = database.bytes();
  sqlite3_file* file = database.main_file();
  sqlite3_int64 size = 0;
  database.check(file->pMethods->xFileSize(file, &size));
  if (size <= end) return;
  database.check(file->pMethods->xTruncate(file, end));
  database.check(file->pMethods->xSync(file, SQLITE_SYNC_NORMAL));
}

}  // namespace reel::sqlite
