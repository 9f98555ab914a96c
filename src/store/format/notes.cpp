#include "store/format/notes.hpp"

#include <algorithm>
#include <charconv>
#include <iterator>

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

PartNumbers::PartNumbers(const Ranges& ranges) {
  for (const auto& [first, last] : ranges) add(first, last);
}

void PartNumbers::add(std::uint64_t first, std::uint64_t last) {
  if (first == 0 || last < first) return;  // Parts count from 1.
  auto range = ranges_.lower_bound(first);
  if (range != ranges_.begin() && std::prev(range)->second >= first - 1) --range;
  for (; range != ranges_.end() && range->first - 1 <= last; range = ranges_.erase(range)) {
    first = std::min(first, range->first);
    last = std::max(last, range->second);
  }
  ranges_[first] = last;
}

void PartNumbers::add(const PartNumbers& others) {
  for (const auto& [first, last] : others.ranges_) add(first, last);
}

void PartNumbers::erase(std::uint64_t number) {
  if (!contains(number)) return;
  const auto [first, last] = *std::prev(ranges_.upper_bound(number));
  ranges_.erase(first);
  add(first, number - 1);
  add(number + 1, last);
}

bool PartNumbers::contains(std::uint64_t number) const {
  const auto after = ranges_.upper_bound(number);
  return after != ranges_.begin() && std::prev(after)->second >= number;
}

void promise_to_note_removed(const sqlite::Database& database) {
  database.execute("INSERT INTO _reel_meta VALUES ('notes_removed', 1)");
}

bool notes_removed(const sqlite::Database& database) {
  return sqlite::Statement(database, "SELECT 1 FROM _reel_meta WHERE key = 'notes_removed'").next();
}

void add_removed(const sqlite::Database& database, const PartNumbers& parts) {
  if (parts.empty()) return;
  PartNumbers all = read_removed(database);
  all.add(parts);
  database.execute(
      "CREATE TABLE IF NOT EXISTS _reel_removed (first_part INTEGER PRIMARY KEY, last_part INTEGER NOT NULL); "
      "DELETE FROM _reel_removed");
  sqlite::Statement insert(database, "INSERT INTO _reel_removed VALUES (?, ?)");
  for (const auto& [first, last] : all.ranges()) insert.run(first, last);
}

PartNumbers read_removed(const sqlite::Database& database) {
  PartNumbers parts;
  if (!database.has_table("_reel_removed")) return parts;
  for (sqlite::Statement rows(database, "SELECT first_part, last_part FROM _reel_removed"); rows.next();) {
    parts.add(rows.number(0), rows.number(1));
  }
  return parts;
}

}  // namespace reel::store
