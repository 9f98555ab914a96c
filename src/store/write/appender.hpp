#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "sqlite/database.hpp"
#include "store/format/ledger.hpp"
#include "store/format/message_sizes.hpp"
#include "store/format/repeats.hpp"
#include "store/format/totals.hpp"
#include "store/write/row_inserter.hpp"
#include "store/write/writer.hpp"

namespace reel::store {

/// What `_reel_runs` says of a run.
struct RunStatus {
  State state = State::recording;
  std::string error;
  std::string_view error_code;  ///< to_string(Errc), if there is an error.
  bool loss_exact = true;
};

/// Turns batches into transactions of rows and ledger entries, and mirrors the run's committed totals. There a
/// repeat counts with the time of its original, so that the reports of a run's parts add up.
class Appender {
 public:
  /// `database` and `previous` must outlive it. report() starts as `empty`.
  Appender(const sqlite::Database& database, std::int64_t run, const ExistingFile& previous, Report empty);

  /// All or nothing, in the file and in report().
  [[nodiscard]] Commit commit(const Batch& batch, const RunStatus& status);
  [[nodiscard]] const Report& report() const { return report_; }

 private:
  struct Tables {
    StreamEntry entry;
    RowInserter::Tables statements;
    MessageSizer message_size;
    ArrivalSpan span;
    /// The last that has spoken for it. A part's repeats may come with an earlier run's description.
    const Stream* described_by = nullptr;
  };
  struct NewRows {
    StreamReport totals;
    std::int64_t last_id = 0;
    std::vector<const NewRow*> rows;
    ArrivalSpan span;
  };
  /// What the open transaction adds. Streams go by their place in report() from 1, or by `unknown_stream`.
  struct Changes {
    std::vector<StreamReport> new_streams;
    std::map<std::int64_t, NewRows> rows;
    std::map<std::pair<std::int64_t, std::string>, CauseTotals> causes;
    /// By the stream's id in the ledger, and publisher.
    std::map<std::pair<std::int64_t, std::uint64_t>, std::uint64_t> last_sequences;
    std::set<std::int64_t> latched;  ///< By their ids in the ledger.
    Restamper restamper;
    std::uint64_t end_arrival = 0;
    double duration_s = 0;
    double sync_lag_max_s = 0;
  };
  /// An entry of `_reel_losses` that the next loss may extend.
  struct OpenLoss {
    std::int64_t id = 0;
    std::uint64_t end_sequence = 0;
  };

  void open_new_streams(const Batch& batch, Changes& changes);
  [[nodiscard]] std::int64_t id_at(std::int64_t place) const;
  /// Stream by stream, so that each table's last pages are found, and written, once.
  void store_rows(std::span<const NewRow> rows, Changes& changes);
  void store_loss(const NewLoss& loss, Changes& changes);
  void store_totals(const Changes& changes, const RunStatus& status);
  void apply(Changes changes, const RunStatus& status);
  void roll_back() noexcept;

  const sqlite::Database& database_;
  std::int64_t run_;
  const ExistingFile& previous_;
  RowInserter inserter_;
  sqlite::Statement insert_loss_;
  sqlite::Statement extend_loss_;
  sqlite::Statement update_cause_;
  sqlite::Statement update_publisher_;
  sqlite::Statement update_run_;

  Report report_;
  Restamper restamper_;
  std::uint64_t end_arrival_;
  // These two run ahead of report_ while a transaction is open.
  std::unordered_map<std::string, std::int64_t> places_;
  std::vector<Tables> tables_;
  /// By stream, cause and publisher. Forgetting one only costs an entry.
  std::map<std::tuple<std::int64_t, std::string, std::uint64_t>, OpenLoss> open_losses_;
};

}  // namespace reel::store
