#include "store/write/appender.hpp"

#include <fmt/format.h>

#include "store/format/checksum.hpp"
#include "store/format/schema.hpp"
#include "store/format/tags.hpp"

namespace reel::store {
namespace {

/// Keeps memory flat while lossy publishers come and go.
constexpr std::size_t open_losses_max = 4096;

template <typename Whole, typename Part>
std::optional<Part> field(const std::optional<Whole>& whole, Part Whole::* member) {
  return whole ? std::optional(*whole.*member) : std::nullopt;
}

}  // namespace

Appender::Appender(const sqlite::Database& database, std::int64_t run, const ExistingFile& previous, Report empty)
    : database_(database),
      run_(run),
      previous_(previous),
      feed_(database),
      insert_loss_(database,
                   "INSERT INTO _reel_losses (run, stream, cause, count, first_ts, last_ts, publisher, first_sequence) "
                   "VALUES (?, ?, ?, ?, ?, ?, ?, ?)"),
      extend_loss_(database, "UPDATE _reel_losses SET count = count + ?, last_ts = ? WHERE id = ?"),
      insert_event_(database,
                    "INSERT INTO _reel_events (run, arrival, ts, kind, value, text) VALUES (?, ?, ?, ?, ?, ?)"),
      update_stream_(database,
                     "UPDATE _reel_streams SET first_ts = iif(count, min(first_ts, ?1), ?1), "
                     "last_ts = iif(count, max(last_ts, ?2), ?2), count = count + ?3, messages = messages + ?4, "
                     "bytes = bytes + ?5, poses_missing = poses_missing + ?6, last_id = ?7, "
                     "adopted = adopted + iif(?8, ?3, 0), adopted_s = adopted_s + iif(?8, ?2 - ?1, 0) WHERE id = ?9"),
      update_cause_(database,
                    "INSERT INTO _reel_causes (stream, cause, lost, uncounted, set_aside) VALUES (?1, ?2, ?3, ?4, ?5) "
                    "ON CONFLICT DO UPDATE SET lost = lost + ?3, uncounted = uncounted + ?4, "
                    "set_aside = set_aside + ?5"),
      update_publisher_(database,
                        "INSERT INTO _reel_publishers (stream, publisher, last_sequence, run) VALUES (?1, ?2, ?3, ?4) "
                        "ON CONFLICT DO UPDATE SET last_sequence = max(last_sequence, ?3), run = ?4"),
      update_run_(database,
                  "UPDATE _reel_runs SET state = ?, error = ?, loss_exact = ?, duration_s = ?, end_arrival = ?, "
                  "sync_lag_max_s = ?, error_code = ? WHERE id = ?"),
      report_(std::move(empty)),
      restamper_(database),
      end_arrival_(previous.end_arrival) {}

Commit Appender::commit(const Batch& batch, const RunStatus& status) {
  if (!database_.try_execute("BEGIN IMMEDIATE")) return Commit::locked;
  Changes changes{.restamper = restamper_,
                  .end_arrival = end_arrival_,
                  .duration_s = std::max(batch.duration_s, report_.duration_s),
                  .sync_lag_max_s = std::max(batch.sync_lag_max_s, report_.sync_lag_max_s)};
  try {
    // The R-tree swallows some read errors, by which SQLite has rolled back. What follows must not commit by itself.
    sqlite3_commit_hook(database_.get(), [](void*) { return 1; }, nullptr);
    open_new_streams(batch, changes);
    for (const auto& [stream, last] : batch.positions) {
      changes.last_sequences[{id_at(places_.at(stream->name)), last.publisher}] = last.sequence;
    }
    store_rows(batch.rows, changes);
    for (const NewLoss& loss : batch.losses) store_loss(loss, changes);
    for (const RunEvent& event : batch.events)
      insert_event_.run(run_, event.arrival, event.ts, event.kind, event.value, event.text);
    store_totals(changes, status);
    changes.restamper.write(database_);
    sqlite3_commit_hook(database_.get(), nullptr, nullptr);
    database_.execute("COMMIT");
  } catch (...) {
    roll_back();
    throw;
  }
  report_.events.insert(report_.events.end(), batch.events.begin(), batch.events.end());
  apply(std::move(changes), status);
  return Commit::done;
}

// All of them before any row or statement, because each change of the schema has every statement prepared anew.
void Appender::open_new_streams(const Batch& batch, Changes& changes) {
  std::vector<const Stream*> streams;
  const Stream* last = nullptr;
  const auto note = [&](const Stream* stream) {
    if (stream == std::exchange(last, stream)) return;
    if (stream != nullptr && places_.try_emplace(stream->name, std::ssize(places_) + 1).second)
      streams.push_back(stream);
  };
  for (const Stream* stream : batch.streams) note(stream);
  for (const NewRow& row : batch.rows) note(row.stream);
  for (const NewLoss& loss : batch.losses) note(loss.stream);
  for (const Position& position : batch.positions) note(position.stream);
  if (streams.empty()) return;
  const std::vector<StreamEntry> entries = open_streams(database_, run_, streams, previous_);
  for (std::size_t i = 0; i < streams.size(); ++i) add_stream(*streams[i], entries[i], changes);
}

void Appender::add_stream(const Stream& stream, const StreamEntry& entry, Changes& changes) {
  // OR FAIL spares SQLite a copy of each page, with which to undo one statement. The whole batch is undone anyway.
  const auto insert_into = [&](const char* suffix, const char* rest) {
    return sqlite::Statement(database_,
                             fmt::format("INSERT OR FAIL INTO {} {}", sqlite::identifier(stream.name + suffix), rest));
  };
  tables_.push_back(
      {.entry = entry,
       .insert_rows =
           insert_into("",
                       "(ts, tags, reel_arrival, reel_checksum, reel_pose_checksum, pose_x, pose_y, pose_z, pose_qx, "
                       "pose_qy, pose_qz, pose_qw) SELECT ts, tags, arrival, checksum, pose_checksum, x, y, z, qx, qy, "
                       "qz, qw FROM _reel_feed"),
       .insert_blobs = insert_into("_blob", "(id, data) SELECT id, data FROM _reel_feed"),
       .insert_box = insert_into("_rtree", "VALUES (?1, ?2, ?2, ?3, ?3, ?4, ?4)")});
  changes.new_streams.push_back({.name = stream.name,
                                 .topic = stream.topic,
                                 .type = stream.type,
                                 .codec = stream.codec,
                                 .expected_rate_hz = stream.expected_rate_hz});
}

std::int64_t Appender::id_at(std::int64_t place) const {
  return place == unknown_stream ? unknown_stream : tables_[place - 1].entry.id;
}

void Appender::count_rows(std::int64_t id, const NewRows& rows, bool adopted) {
  const StreamReport& totals = rows.totals;
  if (totals.count == 0) return;
  update_stream_.run(totals.first_ts, totals.last_ts, totals.count, totals.messages, totals.bytes, totals.poses_missing,
                     rows.last_id, std::int64_t{adopted}, id);
}

void Appender::store_rows(std::span<const NewRow> rows, Changes& changes) {
  const NewRow* before = nullptr;
  std::int64_t place = unknown_stream;
  for (const NewRow& row : rows) {
    if (before == nullptr || before->stream != row.stream) place = places_.at(row.stream->name);
    before = &row;
    Tables& tables = tables_[place - 1];
    const bool starts_message = row.arrival + 1 != changes.end_arrival;
    changes.end_arrival = row.arrival + 1;
    if (row.origin) {
      std::uint64_t& last = changes.last_sequences[{tables.entry.id, row.origin->publisher}];
      last = std::max(last, row.origin->sequence);  // Zenoh may send a number again.
    }
    if (row.latched) changes.latched.insert(tables.entry.id);
    if (!row.set_aside_cause.empty()) {
      set_aside(row, tables.entry.id);
      changes.causes[{place, std::string(row.set_aside_cause)}].set_aside += 1;
      continue;
    }
    if (row.repeat)
      mark_repeat(database_, row.arrival, {tables.entry.id, row.payload.size(), Original{row.ts, row.checksum}});
    changes.restamper.note(row.arrival, row.ts, row.repeat);
    NewRows& added = changes.rows[place];
    added.rows.push_back(&row);
    add_row(added.totals, row.ts, row.payload.size(), starts_message);
    if (starts_message && !row.repeat) added.pace.add(Pace::Arrival{row.arrival, row.reception_ts});
    if (row.pose_missing && !row.pose) ++added.totals.poses_missing;
  }
  for (auto& [stream, added] : changes.rows) insert_rows(tables_[stream - 1], added);
  for (const std::int64_t stream : changes.latched) mark_latched(database_, stream);
}

void Appender::insert_rows(Tables& tables, NewRows& added) {
  feed_.run(tables.insert_rows, added.rows, 0);
  added.last_id = sqlite3_last_insert_rowid(database_.get());
  const std::int64_t first_id = added.last_id - std::ssize(added.rows) + 1;
  feed_.run(tables.insert_blobs, added.rows, first_id);
  for (std::int64_t id = first_id; const NewRow* row : added.rows) {
    if (row->pose) tables.insert_box.run(id, row->pose->x, row->pose->y, row->pose->z);
    ++id;
  }
  // Any rows in between are dimos's. Counted once here, they need no scan by each reader.
  if (first_id > tables.entry.last_id + 1) {
    const std::string& name = added.rows.front()->stream->name;
    count_rows(tables.entry.id,
               {.totals = scan_rows(database_, name, tables.entry.last_id, first_id), .last_id = first_id}, true);
  }
}

void Appender::set_aside(const NewRow& row, std::int64_t stream) {
  if (!insert_set_aside_) {
    complete_set_aside_table(database_);
    insert_set_aside_.emplace(
        database_,
        "INSERT INTO _reel_set_aside (arrival, stream, ts, reception_ts, cause, reason, publisher, "
        "sequence, checksum, data, pose_x, pose_y, pose_z, pose_qx, pose_qy, pose_qz, pose_qw, "
        "pose_missing, pose_checksum) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
  }
  const auto part = [&](double Pose::* member) { return field(row.pose, member); };
  insert_set_aside_->run(row.arrival, stream, row.ts, row.reception_ts, row.set_aside_cause, row.set_aside_reason,
                         field(row.origin, &Origin::publisher), field(row.origin, &Origin::sequence), row.checksum,
                         row.payload, part(&Pose::x), part(&Pose::y), part(&Pose::z), part(&Pose::qx), part(&Pose::qy),
                         part(&Pose::qz), part(&Pose::qw), std::int64_t{row.pose_missing && !row.pose},
                         pose_checksum(columns_of(row.pose), TagsText(row.reception_ts).view()));
}

void Appender::store_loss(const NewLoss& loss, Changes& changes) {
  const std::int64_t place = loss.stream != nullptr ? places_.at(loss.stream->name) : unknown_stream;
  const std::int64_t id = id_at(place);
  const bool counted = loss.count > 0;
  CauseTotals& totals = changes.causes[{place, std::string(loss.cause)}];
  totals.lost += loss.count;
  totals.uncounted += counted ? 0 : 1;

  const auto insert = [&] {
    insert_loss_.run(run_, id, loss.cause, counted ? std::optional(loss.count) : std::nullopt, loss.ts, loss.ts,
                     field(loss.first, &Origin::publisher), field(loss.first, &Origin::sequence));
    return sqlite3_last_insert_rowid(database_.get());
  };
  if (!counted || !loss.first) {
    insert();
    return;
  }
  if (open_losses_.size() >= open_losses_max) open_losses_.clear();
  const auto [entry, is_new] = open_losses_.try_emplace({id, std::string(loss.cause), loss.first->publisher});
  OpenLoss& open = entry->second;
  if (!is_new && open.end_sequence == loss.first->sequence) {
    extend_loss_.run(loss.count, loss.ts, open.id);
  } else {
    open.id = insert();
  }
  open.end_sequence = loss.first->sequence + loss.count;
}

void Appender::store_totals(const Changes& changes, const RunStatus& status) {
  for (const auto& [place, rows] : changes.rows) count_rows(id_at(place), rows, false);
  for (const auto& [key, totals] : changes.causes) {
    update_cause_.run(id_at(key.first), key.second, totals.lost, totals.uncounted, totals.set_aside);
  }
  for (const auto& [key, sequence] : changes.last_sequences)
    update_publisher_.run(key.first, key.second, sequence, run_);
  update_run_.run(to_string(status.state), status.error, std::int64_t{status.loss_exact}, changes.duration_s,
                  changes.end_arrival, changes.sync_lag_max_s, status.error_code, run_);
}

void Appender::apply(Changes changes, const RunStatus& status) {
  for (StreamReport& stream : changes.new_streams) report_.streams.push_back(std::move(stream));
  for (const auto& [place, rows] : changes.rows) {
    add_rows(report_.streams[place - 1], rows.totals);
    tables_[place - 1].entry.last_id = rows.last_id;
    Pace& pace = tables_[place - 1].pace;
    pace.add(rows.pace);
    report_.streams[place - 1].rate_hz = pace.rate_over(pace.seconds(report_.events));
  }
  for (const auto& [key, totals] : changes.causes) {
    add_cause(report_, key.first == unknown_stream ? nullptr : &report_.streams[key.first - 1], key.second, totals);
  }
  report_.state = status.state;
  report_.error = status.error;
  report_.loss_exact = report_.loss_exact && status.loss_exact;
  report_.duration_s = changes.duration_s;
  report_.sync_lag_max_s = changes.sync_lag_max_s;
  restamper_ = std::move(changes.restamper);
  end_arrival_ = changes.end_arrival;
}

void Appender::roll_back() noexcept {
  sqlite3_commit_hook(database_.get(), nullptr, nullptr);
  // After most I/O errors SQLite has rolled back already, and then this fails harmlessly.
  sqlite3_exec(database_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
  // A rollback does not make SQLite forget a schema that was edited by hand.
  if (places_.size() > report_.streams.size()) {
    sqlite3_exec(database_.get(), "PRAGMA writable_schema = RESET", nullptr, nullptr, nullptr);
  }
  const std::int64_t committed = std::ssize(report_.streams);
  tables_.erase(tables_.begin() + committed, tables_.end());
  std::erase_if(places_, [&](const auto& entry) { return entry.second > committed; });
  insert_set_aside_.reset();
  open_losses_.clear();
}

}  // namespace reel::store
