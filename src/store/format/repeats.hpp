#pragma once

// The table `_reel_repeats`, which marks rows that are copies of earlier messages, and `_reel_latched`, which lists the
// streams whose last message is to be repeated. A file lacks a table that would be empty.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "sqlite/database.hpp"
#include "store/format/totals.hpp"
#include "store/read/file_view.hpp"

namespace reel::store {

/// The time and checksum with which a message was first stored.
struct Original {
  double ts = 0;
  std::uint64_t checksum = 0;
};

/// A repeat is one row, with an arrival number of its own.
struct Repeat {
  std::int64_t stream = 0;  ///< Its id in the ledger.
  std::uint64_t bytes = 0;
  std::optional<Original> original;  ///< Release 0.1.0 left them in the row instead.
};

/// By arrival number: all, or those of one stream.
[[nodiscard]] std::map<std::uint64_t, Repeat> read_repeats(const sqlite::Database& database,
                                                           std::optional<std::int64_t> stream = {});
/// Call it in the transaction that stores the row, with its original time and checksum.
void mark_repeat(const sqlite::Database& database, std::uint64_t arrival, const Repeat& repeat);
/// Narrows the times of the streams in `report`, which is that of `view`, to those of their ordinary rows.
void leave_out_repeat_times(const FileView& view, Report& report);
/// One for each stream of `report`, which is that of `view`, from two rows of each. It is empty where those do not
/// say when they arrived. Throws Error.
[[nodiscard]] std::vector<ArrivalSpan> read_arrival_spans(const FileView& view, const Report& report);

/// Gives repeats the `ts` of the first ordinary row after them. dimos replays a file from its earliest `ts`, and would
/// otherwise wait for as long as the oldest original lies back.
class Restamper {
 public:
  Restamper() = default;
  /// For adding to a file, which may hold nothing but repeats so far.
  explicit Restamper(const sqlite::Database& database);

  /// Call it for each row, in arrival order.
  void note(std::uint64_t arrival, double ts, bool repeat);
  /// Changes the rows that are due, and their streams' times in the ledger. Call it in a transaction, once the rows
  /// that were noted and their totals are stored.
  void write(const sqlite::Database& database);

 private:
  struct Span {
    std::uint64_t first = 0;
    std::uint64_t end = 0;
    double ts = 0;
  };

  std::optional<std::uint64_t> waiting_from_;
  std::vector<Span> due_;
};

/// By their ids in the ledger.
[[nodiscard]] std::set<std::int64_t> read_latched(const sqlite::Database& database);
void mark_latched(const sqlite::Database& database, std::int64_t stream);

}  // namespace reel::store
