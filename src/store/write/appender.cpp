#include "store/write/appender.hpp"

#include <algorithm>

#include "store/format/provenance/descriptions.hpp"
#include "store/format/schema.hpp"

namespace reel::store {
namespace {

/// Keeps memory flat while lossy publishers come and go.
constexpr std::size_t open_losses_max = 4096;

}  // namespace

Appender::Appender(const sqlite::Database& database, std::int64_t run, const ExistingFile& previous, Report empty)
    : database_(database),
      run_(run),
      previous_(previous),
      inserter_(database),
      insert_loss_(database,
                   "INSERT INTO _reel_losses (run, stream, cause, count, first_ts, last_ts, publisher, first_sequence) "
                   "VALUES (?, ?, ?, ?, ?, ?, ?, ?)"),
      extend_loss_(database, "UPDATE _reel_losses SET count = count + ?, last_ts = ? WHERE id = ?"),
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
    for (const RunEvent& event : batch.events) add_event(database_, run_, event);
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
  std::vector<std::pair<std::int64_t, const Stream*>> namesakes;
  const Stream* last = nullptr;
  const auto note = [&](const Stream* stream) {
    if (stream == std::exchange(last, stream) || stream == nullptr) return;
    const auto [entry, is_new] = places_.try_emplace(stream->name, std::ssize(places_) + 1);
    if (is_new) return streams.push_back(stream);
    const std::int64_t fresh = entry->second - 1 - std::ssize(tables_);
    if (stream == (fresh < 0 ? tables_[entry->second - 1].described_by : streams[fresh])) return;
    const std::pair namesake(entry->second, stream);
    if (std::ranges::count(namesakes, namesake) == 0) namesakes.push_back(namesake);
  };
  for (const Stream* stream : batch.streams) note(stream);
  for (const NewRow& row : batch.rows) note(row.stream);
  for (const NewLoss& loss : batch.losses) note(loss.stream);
  for (const Position& position : batch.positions) note(position.stream);
  if (streams.empty() && namesakes.empty()) return;
  const std::vector<StreamEntry> entries = open_streams(database_, run_, streams, previous_);
  for (std::size_t i = 0; i < streams.size(); ++i) {
    const Stream& stream = *streams[i];
    tables_.push_back({.entry = entries[i],
                       .statements = inserter_.open(stream.name, RowInserter::Ids::next),
                       .message_size = MessageSizer(stream.codec),
                       .described_by = &stream});
    changes.new_streams.push_back({.name = stream.name,
                                   .topic = stream.topic,
                                   .type = stream.type,
                                   .codec = stream.codec,
                                   .expected_rate_hz = stream.expected_rate_hz});
    identify(changes.new_streams.back(), stream.description);
  }
  for (const auto& [place, stream] : namesakes) {
    describe_stream(database_, run_, id_at(place), *stream);
    tables_[place - 1].described_by = stream;
  }
}

std::int64_t Appender::id_at(std::int64_t place) const {
  return place == unknown_stream ? unknown_stream : tables_[place - 1].entry.id;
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
    if (starts_message) inserter_.add_envelope(row, tables.entry.id);
    if (row.latched) changes.latched.insert(tables.entry.id);
    if (!row.set_aside_cause.empty()) {
      inserter_.set_aside(row, tables.entry.id);
      changes.causes[{place, std::string(row.set_aside_cause)}].set_aside += 1;
      continue;
    }
    if (row.repeat)
      mark_repeat(database_, row.arrival, {tables.entry.id, row.payload.size(), Original{row.ts, row.checksum}});
    changes.restamper.note(row.arrival, row.ts, row.repeat);
    NewRows& added = changes.rows[place];
    added.rows.push_back(&row);
    add_row(added.totals, row.ts, row.payload.size(), starts_message, tables.message_size(row.payload));
    if (starts_message && !row.repeat) added.span.add(ArrivalSpan::Arrival{row.arrival, row.reception_ts});
    if (row.pose_missing && !row.pose) ++added.totals.poses_missing;
  }
  for (auto& [stream, added] : changes.rows) {
    const StreamEntry& entry = tables_[stream - 1].entry;
    added.last_id = inserter_.insert(tables_[stream - 1].statements, added.rows);
    inserter_.adopt(entry.id, added.rows.front()->stream->name, entry.last_id,
                    added.last_id - std::ssize(added.rows) + 1);
    inserter_.count(entry.id, added.totals, added.last_id);
  }
  inserter_.count_envelopes();
  for (const std::int64_t stream : changes.latched) mark_latched(database_, stream);
}

void Appender::store_loss(const NewLoss& loss, Changes& changes) {
  const std::int64_t place = loss.stream != nullptr ? places_.at(loss.stream->name) : unknown_stream;
  const std::int64_t id = id_at(place);
  const bool counted = loss.count > 0;
  CauseTotals& totals = changes.causes[{place, std::string(loss.cause)}];
  totals.lost += loss.count;
  totals.uncounted += counted ? 0 : 1;

  const auto insert = [&] {
    insert_loss_.run(run_, id, loss.cause, counted ? std::optional(loss.count) : std::nullopt, loss.ts,
                     loss.last_ts.value_or(loss.ts), loss.first ? std::optional(loss.first->publisher) : std::nullopt,
                     loss.first ? std::optional(loss.first->sequence) : std::nullopt);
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
    ArrivalSpan& span = tables_[place - 1].span;
    span.add(rows.span);
    report_.streams[place - 1].rate_hz = span.rate_over(span.seconds(report_.events));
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
  for (Tables& tables : tables_) tables.described_by = nullptr;
  std::erase_if(places_, [&](const auto& entry) { return entry.second > committed; });
  inserter_.rolled_back();
  open_losses_.clear();
}

}  // namespace reel::store
