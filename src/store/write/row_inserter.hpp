#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "sqlite/database.hpp"
#include "store/format/provenance/envelopes.hpp"
#include "store/write/row_feed.hpp"

namespace reel::store {

/// The one way into a stream's tables, for recording, copying and repair alike. Call it inside a write transaction,
/// and roll that back after a failure. Failures throw Error.
class RowInserter {
 public:
  /// Whether rows follow the last of their table, which is quicker, or go where the caller says.
  enum class Ids { next, given };
  /// The statements for one stream. The inserter must outlive them.
  struct Tables {
    std::string stream;
    sqlite::Statement rows;
    sqlite::Statement bare_rows;  ///< For rows without a pose. Each column that it leaves out is time saved.
    sqlite::Statement blobs;
    sqlite::Statement boxes;
  };

  /// `database` has a ledger, and must outlive it.
  explicit RowInserter(const sqlite::Database& database);

  [[nodiscard]] Tables open(const std::string& stream, Ids ids) const;
  /// Stores `rows`, their payloads and their places in the R-tree, and returns the id of the last. Their ids count up
  /// from `first_id`, which only Ids::given heeds.
  std::int64_t insert(Tables& tables, std::span<const NewRow* const> rows, std::int64_t first_id = 0);
  /// Stores `row` in `_reel_set_aside`. Here and below, `stream` is an id in the ledger.
  void set_aside(const NewRow& row, std::int64_t stream);
  /// Stores the envelope and the writer of the message that `row` starts, if it has either.
  void add_envelope(const NewRow& row, std::int64_t stream);
  /// Enters their number in the ledger. Call it before the commit.
  void count_envelopes() {
    if (envelopes_) envelopes_->count();
  }

  /// Adds `totals` to those of the ledger, which then counts the stream's rows up to `last_id`.
  void count(std::int64_t stream, const StreamReport& totals, std::int64_t last_id, bool adopted = false);
  /// Counts the rows that dimos has added to the table `name` between two ids, so that no reader has to scan them.
  void adopt(std::int64_t stream, const std::string& name, std::int64_t after, std::int64_t before);
  /// Call it after a rollback, which may have taken back a change to the schema.
  void rolled_back() noexcept {
    set_aside_.reset();
    envelopes_.reset();
  }

 private:
  std::int64_t insert_slice(Tables& tables, std::span<const NewRow* const> rows, std::int64_t first_id);
  void insert_blobs(Tables& tables, std::span<const NewRow* const> rows, std::int64_t first_id);

  const sqlite::Database& database_;
  RowFeed feed_;
  sqlite::Statement count_;
  std::optional<sqlite::Statement> set_aside_;  ///< Once the table is known to have all its columns.
  std::optional<EnvelopeWriter> envelopes_;
  int open_boxes_ = 0;  ///< No fewer than the R-trees that have a cursor open.
};

}  // namespace reel::store
