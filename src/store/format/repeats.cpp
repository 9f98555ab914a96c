#include "store/format/repeats.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "store/format/checksum.hpp"
#include "store/format/tags.hpp"

namespace reel::store {
namespace {

void restamp_row(const sqlite::Database& database, const std::string& stream, std::uint64_t arrival,
                 const Original& original, double ts) {
  const std::string table = sqlite::identifier(stream);
  // By its time, for which there is an index.
  sqlite::Statement row(
      database, fmt::format("SELECT id, data FROM {} JOIN {} USING (id) WHERE ts = ? AND reel_arrival = ?", table,
                            sqlite::identifier(stream + "_blob")));
  // A new checksum would make a damaged row look sound.
  if (!row.with(original.ts, arrival).next() || checksum(original.ts, row.blob(1)) != original.checksum) return;
  const std::int64_t id = row.integer(0);
  const std::uint64_t sum = checksum(ts, row.blob(1));
  row.reset();
  database.run(fmt::format("UPDATE {} SET ts = ?, reel_checksum = ? WHERE id = ?", table), ts, sum, id);
}

/// The first `ts` of a stream's ordinary rows in the order `direction`; 0 if it has none.
double ordinary_ts(const sqlite::Database& database, const std::string& stream, const char* direction) {
  sqlite::Statement rows(database, fmt::format("SELECT ts FROM {} WHERE coalesce(reel_arrival, -1) NOT IN "
                                               "(SELECT arrival FROM _reel_repeats) ORDER BY ts {} LIMIT 1",
                                               sqlite::identifier(stream), direction));
  return rows.next() ? rows.real(0) : 0;
}

ArrivalSpan read_span(const sqlite::Database& database, const StreamReport& stream,
                      const std::map<std::uint64_t, Repeat>& repeats, std::uint64_t messages) {
  const std::vector<std::string> columns = database.columns(stream.name);
  if (std::ranges::count(columns, "tags") == 0) return {};
  const char* number = std::ranges::count(columns, "reel_arrival") > 0 ? "reel_arrival" : "NULL";
  const auto end = [&](const char* direction) -> std::optional<ArrivalSpan::Arrival> {
    sqlite::Statement rows(database, fmt::format("SELECT {}, tags FROM {} ORDER BY id {}", number,
                                                 sqlite::identifier(stream.name), direction));
    while (rows.next()) {
      if (!rows.is_null(0) && repeats.contains(rows.number(0))) continue;
      const std::optional<double> ts = reception_ts_of(rows.text(1));
      return ts && std::isfinite(*ts) ? std::optional(ArrivalSpan::Arrival{rows.number(0), *ts}) : std::nullopt;
    }
    return std::nullopt;
  };
  const std::optional<ArrivalSpan::Arrival> first = end("ASC");
  const std::optional<ArrivalSpan::Arrival> last = end("DESC");
  return first && last ? ArrivalSpan{std::max<std::uint64_t>(messages, 1), *first, *last} : ArrivalSpan{};
}

/// Damage costs only a rate or narrower times here: the ledger still speaks for a damaged table, and reading the rows,
/// or verifying, says what is wrong with it.
void unless_damaged(const auto& read) {
  try {
    read();
  } catch (const sqlite::SqliteError& error) {
    if (error.code() != Errc::damaged) throw;
  }
}

}  // namespace

std::map<std::uint64_t, Repeat> read_repeats(const sqlite::Database& database, std::optional<std::int64_t> stream) {
  std::map<std::uint64_t, Repeat> repeats;
  const std::vector<std::string> columns = database.columns("_reel_repeats");
  if (columns.empty()) return repeats;
  sqlite::Statement rows(database, fmt::format("SELECT arrival, stream, bytes, {} FROM _reel_repeats "
                                               "WHERE stream = coalesce(?, stream)",
                                               std::ranges::count(columns, "ts") > 0 ? "ts, checksum" : "NULL, NULL"));
  for (rows.with(stream); rows.next();) {
    Repeat& repeat = repeats[rows.number(0)] = {.stream = rows.integer(1), .bytes = rows.number(2)};
    if (!rows.is_null(3)) repeat.original = Original{rows.real(3), rows.number(4)};
  }
  return repeats;
}

void mark_repeat(const sqlite::Database& database, std::uint64_t arrival, const Repeat& repeat) {
  database.execute(
      "CREATE TABLE IF NOT EXISTS _reel_repeats (arrival INTEGER PRIMARY KEY, stream INTEGER NOT NULL, "
      "bytes INTEGER NOT NULL, ts REAL, checksum INTEGER)");
  const std::optional<Original>& original = repeat.original;
  database.run("INSERT INTO _reel_repeats VALUES (?, ?, ?, ?, ?)", arrival, repeat.stream, repeat.bytes,
               original ? std::optional(original->ts) : std::nullopt,
               original ? std::optional(original->checksum) : std::nullopt);
}

void leave_out_repeat_times(const FileView& view, Report& report) {
  std::set<std::int64_t> repeated;
  for (const auto& [arrival, repeat] : read_repeats(view.database())) repeated.insert(repeat.stream);
  for (std::size_t i = 0; i < view.streams().size(); ++i) {
    const std::optional<std::int64_t> id = view.streams()[i].id;
    if (!id || !repeated.contains(*id)) continue;
    StreamReport& stream = report.streams[i];
    unless_damaged([&] {
      stream.first_ts = ordinary_ts(view.database(), stream.name, "ASC");
      stream.last_ts = ordinary_ts(view.database(), stream.name, "DESC");
    });
  }
}

std::vector<ArrivalSpan> read_arrival_spans(const FileView& view, const Report& report) {
  std::vector<ArrivalSpan> spans(report.streams.size());
  std::map<std::uint64_t, Repeat> repeats;
  unless_damaged([&] { repeats = read_repeats(view.database()); });
  std::map<std::optional<std::int64_t>, std::uint64_t> repeated;
  for (const auto& [arrival, repeat] : repeats) ++repeated[repeat.stream];
  for (std::size_t i = 0; i < spans.size(); ++i) {
    const StreamReport& stream = report.streams[i];
    const std::uint64_t messages = stream.messages - std::min(stream.messages, repeated[view.streams()[i].id]);
    unless_damaged([&] { spans[i] = read_span(view.database(), stream, repeats, messages); });
  }
  return spans;
}

Restamper::Restamper(const sqlite::Database& database) {
  if (!database.has_column("_reel_repeats", "ts")) return;
  const char* only_repeats =
      "SELECT 1 WHERE (SELECT sum(count) FROM _reel_streams) = (SELECT count(*) FROM _reel_repeats)";
  if (sqlite::Statement(database, only_repeats).next()) waiting_from_ = 0;
}

void Restamper::note(std::uint64_t arrival, double ts, bool repeat) {
  if (repeat) {
    waiting_from_ = waiting_from_.value_or(arrival);
  } else if (waiting_from_) {
    due_.push_back({*waiting_from_, arrival, ts});
    waiting_from_.reset();
  }
}

void Restamper::write(const sqlite::Database& database) {
  std::set<std::string> streams;
  for (const Span& span : std::exchange(due_, {})) {
    sqlite::Statement repeats(database,
                              "SELECT name, arrival, ts, checksum FROM _reel_repeats JOIN _reel_streams ON id = stream "
                              "WHERE arrival >= ? AND arrival < ?");
    for (repeats.with(span.first, span.end); repeats.next();) {
      const std::string stream(repeats.text(0));
      if (!database.has_column(stream, "reel_arrival")) continue;  // dimos has dropped it, or made it anew.
      streams.insert(stream);
      restamp_row(database, stream, repeats.number(1), {repeats.real(2), repeats.number(3)}, span.ts);
    }
  }
  for (const std::string& stream : streams) {
    database.run(fmt::format("UPDATE _reel_streams SET first_ts = (SELECT min(ts) FROM {0}), "
                             "last_ts = (SELECT max(ts) FROM {0}) WHERE name = ?",
                             sqlite::identifier(stream)),
                 stream);
  }
}

std::set<std::int64_t> read_latched(const sqlite::Database& database) {
  std::set<std::int64_t> streams;
  if (!database.has_table("_reel_latched")) return streams;
  for (sqlite::Statement rows(database, "SELECT stream FROM _reel_latched"); rows.next();)
    streams.insert(rows.integer(0));
  return streams;
}

void mark_latched(const sqlite::Database& database, std::int64_t stream) {
  database.execute("CREATE TABLE IF NOT EXISTS _reel_latched (stream INTEGER PRIMARY KEY)");
  database.run("INSERT OR IGNORE INTO _reel_latched VALUES (?)", stream);
}

}  // namespace reel::store
