#include "store/format/notes.hpp"

#include <charconv>

#include "sqlite/vfs/overlay_vfs.hpp"

namespace reel::store {

void add_notes(const sqlite::Database& database, std::int64_t run, const Notes& notes) {
  if (notes.empty()) return;
  database.execute(
      "CREATE TABLE IF NOT EXISTS _reel_notes (run INTEGER NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, "
      "PRIMARY KEY (run, key)) WITHOUT ROWID");
  sqlite::Statement insert(database, "INSERT INTO _reel_notes VALUES (?, ?, ?)");
  for (const auto& [key, value] : notes) insert.run(run, key, value);
}

Notes read_notes(const sqlite::Database& database, std::optional<std::int64_t> run) {
  Notes notes;
  if (!database.has_table("_reel_notes")) return notes;
  sqlite::Statement rows(database, "SELECT key, value FROM _reel_notes WHERE run = coalesce(?, run) ORDER BY run");
  for (rows.with(run); rows.next();) notes[std::string(rows.text(0))] = rows.text(1);
  return notes;
}

std::optional<Notes> notes_of(const std::filesystem::path& file) {
  try {
    if (!sqlite::is_database(file)) return Notes();
    const sqlite::Database database(file, {.vfs = sqlite::overlay_vfs()});
    database.execute("PRAGMA locking_mode = EXCLUSIVE");  // So that a WAL needs no index file.
    database.check(sqlite3_db_config(database.get(), SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr));
    return read_notes(database);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::uint64_t part_number(const Notes& notes) {
  const auto note = notes.find(part_note);
  std::uint64_t number = 0;
  if (note != notes.end()) std::from_chars(note->second.data(), note->second.data() + note->second.size(), number);
  return number;
}

}  // namespace reel::store
