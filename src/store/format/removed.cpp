#include "store/format/removed.hpp"

#include <algorithm>
#include <iterator>

namespace reel::store {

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
