#include "store/format/ledger.hpp"

#include <fmt/format.h>

#include "os/clock.hpp"
#include "os/error.hpp"
#include "store/format/event_kinds.hpp"
#include "store/format/provenance/descriptions.hpp"
#include "store/format/schema.hpp"

namespace reel::store {
namespace {

/// The file's state and error are its last run's, so an earlier run's early end becomes a loss of unknown size, which
/// every report shows. It is dated by the wall clock, which the duration does not follow.
constexpr const char* enter_early_end = R"(
INSERT INTO _reel_losses (run, stream, cause, first_ts, last_ts)
  SELECT id, 0, iif(state IN ('closed', 'failed'), 'run_failed', 'recorder_died'), end_ts, end_ts FROM (
    SELECT id, state, start_ts + duration_s +
      (SELECT total(value) FROM _reel_events WHERE run = _reel_runs.id AND kind IN ('clock_step', 'suspend')) AS end_ts
    FROM _reel_runs WHERE NOT {0} AND id = (SELECT max(id) FROM _reel_runs));
INSERT INTO _reel_causes (stream, cause, lost, uncounted, set_aside)
  SELECT 0, iif(state IN ('closed', 'failed'), 'run_failed', 'recorder_died'), 0, 1, 0
  FROM _reel_runs WHERE NOT {0} AND id = (SELECT max(id) FROM _reel_runs)
  ON CONFLICT DO UPDATE SET uncounted = uncounted + 1;
UPDATE _reel_runs SET state = 'unclean', loss_exact = 0 WHERE state = 'recording';
)";

std::optional<StreamEntry> find_entry(const sqlite::Database& database, const std::string& name) {
  sqlite::Statement entry(database, "SELECT id, last_id FROM _reel_streams WHERE name = ?");
  if (!entry.with(name).next()) return std::nullopt;
  return StreamEntry{.id = entry.integer(0), .last_id = entry.integer(1)};
}

void remove_entry(const sqlite::Database& database, std::int64_t run, std::int64_t id) {
  database.run(
      "UPDATE _reel_runs SET removed = removed + (SELECT messages - adopted FROM _reel_streams WHERE id = ?1) + "
      "(SELECT count(*) FROM _reel_set_aside WHERE stream = ?1) WHERE id = ?2",
      id, run);
  for (const char* table :
       {"_reel_causes", "_reel_descriptions", "_reel_envelope_counts", "_reel_envelopes", "_reel_latched",
        "_reel_losses", "_reel_publishers", "_reel_repeats", "_reel_schemas", "_reel_set_aside"}) {
    if (database.has_table(table)) database.run(fmt::format("DELETE FROM {} WHERE stream = ?", table), id);
  }
  database.run("DELETE FROM _reel_streams WHERE id = ?", id);
}

StreamEntry enter_stream(const sqlite::Database& database, std::int64_t run, const Stream& stream,
                         const ExistingFile& previous) {
  const auto before = previous.continued.find(stream.name);
  const bool continued = before != previous.continued.end();
  if (continued && before->second.codec != stream.codec) {
    throw Error(
        Errc::invalid_argument,
        fmt::format("the stream {} of {} has the codec {}, and cannot take {}; keep its codec, or replace it",
                    stream.name, database.name(), os::printable(before->second.codec), os::printable(stream.codec)));
  }
  std::optional<StreamEntry> entry = find_entry(database, stream.name);
  // An entry also outlives its rows where dimos has dropped the stream, or made it anew without our columns.
  if (entry && !(continued && database.has_column(stream.name, "reel_arrival"))) {
    remove_entry(database, run, entry->id);
    entry.reset();
  }
  if (!entry) {
    database.run("INSERT INTO _reel_streams (name, topic, type, codec, python_class) VALUES (?, ?, ?, ?, ?)",
                 stream.name, stream.topic, stream.type, stream.codec, stream.python_class);
    entry = StreamEntry{.id = sqlite3_last_insert_rowid(database.get())};
  }
  describe_stream(database, run, entry->id, stream);
  return *entry;
}

}  // namespace

void mark_early_end(const sqlite::Database& database) {
  database.execute(fmt::format(enter_early_end, stopped_on_purpose));
}

std::int64_t start_run(const sqlite::Database& database, std::uint64_t first_arrival, bool loss_exact,
                       std::optional<double> start_ts) {
  database.has_table("_reel_meta") ? complete_streams_table(database) : create_schema(database);
  mark_early_end(database);
  database.run("INSERT INTO _reel_runs (reel_version, start_ts, end_arrival, loss_exact) VALUES (?, ?, ?, ?)",
               std::string_view(REEL_VERSION), start_ts.value_or(os::wall_now()), first_arrival,
               std::int64_t{loss_exact});
  return sqlite3_last_insert_rowid(database.get());
}

void add_event(const sqlite::Database& database, std::int64_t run, const RunEvent& event) {
  database.run("INSERT INTO _reel_events (run, arrival, ts, kind, value, text) VALUES (?, ?, ?, ?, ?, ?)", run,
               event.arrival, event.ts, event.kind, event.value, event.text);
}

void add_last_event(const sqlite::Database& database, const RunEvent& event) {
  database.run(
      "INSERT INTO _reel_events (run, arrival, ts, kind, value, text) "
      "SELECT max(id), max(end_arrival), ?, ?, ?, ? FROM _reel_runs",
      event.ts, event.kind, event.value, event.text);
}

RunEvent split_event(const std::filesystem::path& next, std::uint64_t arrival) {
  return {.kind = event_kind::split,
          .text = "the run goes on in " + next.filename().native(),
          .ts = os::wall_now(),
          .arrival = arrival};
}

bool ends_in_split(const sqlite::Database& database) {
  const char* splits = "SELECT 1 FROM _reel_events WHERE kind = ? AND run = (SELECT max(id) FROM _reel_runs)";
  return sqlite::Statement(database, splits).with(event_kind::split).next();
}

void describe_stream(const sqlite::Database& database, std::int64_t run, std::int64_t id, const Stream& stream) {
  database.run("UPDATE _reel_streams SET expected_rate_hz = coalesce(?, expected_rate_hz) WHERE id = ?",
               stream.expected_rate_hz, id);
  write_description(database, run, id, stream.type, stream.description);
}

std::vector<StreamEntry> open_streams(const sqlite::Database& database, std::int64_t run,
                                      std::span<const Stream* const> streams, const ExistingFile& previous) {
  std::vector<StreamEntry> entries;
  std::vector<const Stream*> fresh;
  for (const Stream* stream : streams) {
    entries.push_back(enter_stream(database, run, *stream, previous));
    if (previous.replacing) drop_stream_tables(database, stream->name);
    previous.continued.contains(stream->name) ? complete_stream_tables(database, stream->name)
                                              : fresh.push_back(stream);
  }
  create_stream_tables(database, fresh);
  return entries;
}

}  // namespace reel::store

std::string_view reel::to_string(State state) noexcept {
  switch (state) {
      // clang-format off
    case State::recording: return "recording";
    case State::closed: return "closed";
    case State::failed: return "failed";
    case State::unclean: return "unclean";
      // clang-format on
  }
  return "unknown";
}
