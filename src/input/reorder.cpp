// A first pass learns the earliest stamp that is still to come at each point. The second then holds a row back only
// until none can precede it, so the usual input, whose stamps are nearly in order, never touches the disk.

#include "input/reorder.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <optional>
#include <tuple>
#include <type_traits>
#include <vector>

#include <fmt/format.h>

#include "sqlite/database.hpp"

namespace reel::input {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// A lower bound for the stamps from any row on. Its blocks of rows grow, so that its memory does not.
class Floors {
 public:
  void add(double ts) {
    if (rows_ == floors_.size() * block_rows_) {
      if (floors_.size() == blocks_max) halve();
      floors_.push_back(ts);
    }
    floors_.back() = std::min(floors_.back(), ts);
    ++rows_;
  }

  /// After the last add().
  void close() {
    for (std::size_t i = floors_.size(); i > 1; --i) floors_[i - 2] = std::min(floors_[i - 2], floors_[i - 1]);
  }

  [[nodiscard]] double from(std::uint64_t row) const { return row < rows_ ? floors_[row / block_rows_] : infinity; }

 private:
  static constexpr std::size_t blocks_max = std::size_t{1} << 16;

  void halve() {
    for (std::size_t i = 0; i < blocks_max / 2; ++i) floors_[i] = std::min(floors_[2 * i], floors_[2 * i + 1]);
    floors_.resize(blocks_max / 2);
    block_rows_ *= 2;
  }

  std::vector<double> floors_;
  std::uint64_t block_rows_ = 1;
  std::uint64_t rows_ = 0;
};

/// Rows by `ts`, in a database without a name, which SQLite writes out only when its cache is full.
class Waiting {
 public:
  Waiting()
      : database_("", {.access = sqlite::Access::create, .shown_as = "the temporary file for sorting by time"}),
        insert_(prepare_insert(database_)),
        select_(database_, "SELECT ts, place, row, payload FROM rows ORDER BY ts, rowid"),
        erase_(database_, "DELETE FROM rows WHERE ts <= ?") {}

  void add(const Row& row, std::uint64_t place) {
    static_assert(std::is_trivially_copyable_v<Row>);
    try {
      insert_.run(row.ts, place, ByteView(std::as_bytes(std::span(&row, 1))), row.payload);
    } catch (const Error& error) {
      const std::string_view what = error.what();
      throw Error(error.code(), fmt::format("{}; set TMPDIR to a folder with room, or select fewer streams",
                                            what.substr(0, what.rfind(';'))));
    }
    earliest_ = std::min(earliest_.value_or(infinity), row.ts);
  }

  /// Gives out those up to `ts_max`. False once `visit` is.
  [[nodiscard]] bool release(double ts_max, const store::RowVisitor& visit) {
    if (!earliest_ || *earliest_ > ts_max) return true;
    earliest_.reset();
    while (!earliest_ && select_.next()) {
      if (select_.real(0) > ts_max) {
        earliest_ = select_.real(0);
        continue;
      }
      Row row;
      std::memcpy(&row, select_.blob(2).data(), sizeof row);
      row.payload = select_.blob(3);
      if (!visit(row, select_.number(1))) return false;
    }
    select_.reset();
    erase_.run(ts_max);
    return true;
  }

  [[nodiscard]] bool has_any_up_to(double ts) const { return earliest_ && *earliest_ <= ts; }

 private:
  /// Makes the table first, without which the statement cannot be prepared.
  static sqlite::Statement prepare_insert(const sqlite::Database& database) {
    database.execute(fmt::format(
        "PRAGMA journal_mode = OFF; PRAGMA secure_delete = OFF; PRAGMA cache_size = -{}; BEGIN; "
        "CREATE TABLE rows (ts REAL, place INTEGER, row BLOB, payload BLOB); CREATE INDEX by_ts ON rows (ts)",
        reorder_memory_bytes / 1024));
    return {database, "INSERT INTO rows VALUES (?, ?, ?, ?)"};
  }

  sqlite::Database database_;
  sqlite::Statement insert_;
  sqlite::Statement select_;
  sqlite::Statement erase_;
  std::optional<double> earliest_;
};

}  // namespace

void read_reordered(Input& input, const ReadOptions& options, const store::RowVisitor& visit) {
  const auto start_pass = [&](double done) {
    const auto progress = [&options, done](double share) {
      if (options.progress) options.progress(done + share / 2);
    };
    return input.read(options.select, {.set_aside = options.set_aside, .stop = options.stop, .progress = progress});
  };
  Floors floors;
  for (const auto reader = start_pass(0); const store::Item* item = reader->next();) {
    if (store::is_in_range(options, item->row->ts)) floors.add(item->row->ts);
  }
  floors.close();

  const store::RowVisitor give = [&](Row& row, std::size_t place) {
    return !options.stop.stop_requested() && visit(row, place);
  };
  Waiting waiting;
  std::uint64_t passed = 0;
  for (const auto reader = start_pass(0.5); const store::Item* item = reader->next();) {
    if (!store::is_in_range(options, item->row->ts)) continue;
    Row row = reader->load();
    const double floor = floors.from(++passed);
    if (row.ts > floor || waiting.has_any_up_to(row.ts)) {
      waiting.add(row, item->key.stream);
    } else if (!give(row, item->key.stream)) {
      return;
    }
    if (!waiting.release(floor, give)) return;
  }
  std::ignore = waiting.release(infinity, give);
}

}  // namespace reel::input
