#include "store/format/provenance/envelopes.hpp"

#include <array>
#include <span>

#include <fmt/format.h>

#include "store/format/checksum.hpp"

namespace reel::store {
namespace {

/// Makes the tables first, without which the statement cannot be prepared.
sqlite::Statement prepare_insert(const sqlite::Database& database) {
  database.execute(
      "CREATE TABLE IF NOT EXISTS _reel_envelopes (stream INTEGER NOT NULL, arrival INTEGER NOT NULL, "
      "reception_ns INTEGER, publish_ns INTEGER, sequence INTEGER, writer INTEGER NOT NULL, checksum INTEGER NOT NULL, "
      "PRIMARY KEY (stream, arrival)) WITHOUT ROWID; "
      "CREATE TABLE IF NOT EXISTS _reel_envelope_counts (stream INTEGER PRIMARY KEY, count INTEGER NOT NULL)");
  return {database, "INSERT OR FAIL INTO _reel_envelopes VALUES (?, ?, ?, ?, ?, ?, ?)"};
}

}  // namespace

std::uint64_t StoredEnvelope::compute_checksum(double reception_ts) const noexcept {
  const Envelope times = envelope.value_or(Envelope{});
  const std::array<std::uint64_t, 4> numbers{writer, static_cast<std::uint64_t>(times.reception_ns),
                                             static_cast<std::uint64_t>(times.publish_ns), times.sequence};
  return store::checksum(reception_ts, std::as_bytes(std::span(numbers).first(envelope ? numbers.size() : 1)));
}

EnvelopeWriter::EnvelopeWriter(const sqlite::Database& database)
    : insert_(prepare_insert(database)),
      count_(database,
             "INSERT INTO _reel_envelope_counts VALUES (?1, ?2) ON CONFLICT DO UPDATE SET count = count + ?2") {}

void EnvelopeWriter::add(std::int64_t stream, std::uint64_t arrival, const StoredEnvelope& stored) {
  const auto part = [&](auto member) {
    return stored.envelope ? std::optional<std::int64_t>(*stored.envelope.*member) : std::nullopt;
  };
  insert_.run(stream, arrival, part(&Envelope::reception_ns), part(&Envelope::publish_ns), part(&Envelope::sequence),
              stored.writer, stored.checksum);
  ++uncounted_[stream];
}

void EnvelopeWriter::count() {
  for (const auto& [stream, added] : uncounted_) count_.run(stream, added);
  uncounted_.clear();
}

EnvelopeReader::EnvelopeReader(const sqlite::Database& database, std::int64_t stream)
    : select_(database,
              "SELECT reception_ns, publish_ns, sequence, writer, checksum FROM _reel_envelopes "
              "WHERE stream = ? AND arrival = ?"),
      stream_(stream) {}

std::optional<EnvelopeReader> EnvelopeReader::open(const sqlite::Database& database, std::int64_t stream) {
  if (!database.has_table("_reel_envelopes") ||
      !sqlite::Statement(database, "SELECT 1 FROM _reel_envelopes WHERE stream = ?").with(stream).next()) {
    return std::nullopt;
  }
  return EnvelopeReader(database, stream);
}

std::optional<StoredEnvelope> EnvelopeReader::find(std::uint64_t arrival) {
  if (!select_.with(stream_, arrival).next()) return std::nullopt;
  StoredEnvelope stored{.writer = select_.number(3), .checksum = select_.number(4)};
  if (!select_.is_null(0))
    stored.envelope = Envelope{select_.integer(0), select_.integer(1), static_cast<std::uint32_t>(select_.number(2))};
  select_.reset();  // It would keep the file locked.
  return stored;
}

EnvelopeCounts count_envelopes(const sqlite::Database& database, std::int64_t stream) {
  const auto total = [&](const char* table, const char* sum) -> std::uint64_t {
    if (!database.has_table(table)) return 0;
    sqlite::Statement select(database, fmt::format("SELECT {} FROM {} WHERE stream = ?", sum, table));
    return select.with(stream).only_number();
  };
  return {.written = total("_reel_envelope_counts", "sum(count)"), .present = total("_reel_envelopes", "count(*)")};
}

}  // namespace reel::store
