#pragma once

// The table `_reel_envelopes`, which has what came with a message besides its payload. It goes by arrival numbers, so
// it serves rows and set-aside messages alike. `_reel_envelope_counts` says how many each stream has, since nothing
// else shows that one is gone. A file lacks both if they would be empty.

#include <cstdint>
#include <map>
#include <optional>

#include "reel/envelope.hpp"
#include "sqlite/database.hpp"

namespace reel::store {

/// A row of the first.
struct StoredEnvelope {
  std::optional<Envelope> envelope;
  std::uint64_t writer = 0;
  std::uint64_t checksum = 0;

  /// What `checksum` should be for a message that arrived at `reception_ts`.
  [[nodiscard]] std::uint64_t compute_checksum(double reception_ts) const noexcept;
};

/// Use it inside a write transaction. If that is rolled back, make another. The database must outlive it.
class EnvelopeWriter {
 public:
  explicit EnvelopeWriter(const sqlite::Database& database);
  /// Here and below, `stream` is an id in the ledger.
  void add(std::int64_t stream, std::uint64_t arrival, const StoredEnvelope& stored);
  /// Call it before the commit.
  void count();

 private:
  sqlite::Statement insert_;
  sqlite::Statement count_;
  std::map<std::int64_t, std::uint64_t> uncounted_;  ///< By stream.
};

/// Finds the envelopes of one stream. The database must outlive it.
class EnvelopeReader {
 public:
  /// Nothing if the stream has none, so that its rows cost no look-up.
  [[nodiscard]] static std::optional<EnvelopeReader> open(const sqlite::Database& database, std::int64_t stream);
  [[nodiscard]] std::optional<StoredEnvelope> find(std::uint64_t arrival);

 private:
  EnvelopeReader(const sqlite::Database& database, std::int64_t stream);

  sqlite::Statement select_;
  std::int64_t stream_;
};

struct EnvelopeCounts {
  std::uint64_t written = 0;
  std::uint64_t present = 0;
};
[[nodiscard]] EnvelopeCounts count_envelopes(const sqlite::Database& database, std::int64_t stream);

}  // namespace reel::store
