#include "store/read/verify.hpp"

#include <map>
#include <utility>

#include <fmt/format.h>

#include "msg/message_type.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "store/format/checksum.hpp"
#include "store/format/schema.hpp"
#include "store/format/tags.hpp"
#include "store/format/totals.hpp"
#include "store/read/cursor.hpp"

namespace reel::store {
namespace {

/// Progress counts payload bytes, and each row as this many more.
constexpr std::uint64_t row_weight = os::kib;
constexpr std::uint64_t progress_step = 16 * os::mib;
/// The rest is for SQLite's own check, which cannot say how far it is.
constexpr double rows_share = 0.7;

constexpr int first_sqlite_with_jsonb = 3'045'000;

/// SQL for whether a box misses its pose on `axis`. Its bounds are floats, rounded outwards where a float has the
/// range.
std::string is_off(char axis) {
  return fmt::format(
      "(abs(pose_{0}) < 1e38 AND max(abs({0}_min - pose_{0}), abs({0}_max - pose_{0})) > 1e-6 * abs(pose_{0}) + 1e-37)",
      axis);
}

/// Recounts a recording from its rows and entries, and holds the result against the ledger.
class Verifier {
 public:
  Verifier(const FileView& view, const std::function<void(double)>& progress)
      : view_(view), progress_(progress), result_{.report = view.report(FileView::OnDamage::skip)} {
    for (const StreamReport& stream : result_.report.streams) work_ += stream.bytes + stream.count * row_weight;
  }

  Verification run() && {
    if (progress_) progress_(0);
    attempt([&] { check_messages(); });
    for (const StoredStream& stream : view_.streams()) {
      attempt([&] { check_orphans(stream.totals.name); });
      attempt([&] { check_rtree(stream); });
    }
    if (progress_) progress_(rows_share);
    if (view_.has_ledger()) attempt([&] { check_ledger_columns(); });
    attempt([&] { check_structure(); });
    if (unlisted_ > 0) result_.problems.push_back(fmt::format("and {} more problems", unlisted_));
    if (progress_) progress_(1);
    return std::move(result_);
  }

 private:
  struct Recount {
    StreamReport totals;
    std::optional<std::uint64_t> last_arrival;
    std::uint64_t unposed = 0;
    std::uint64_t envelopes = 0;
    bool is_tf = false;  ///< The rows of one message then share its arrival number.
  };
  using CauseKey = std::pair<std::int64_t, std::string>;

  template <typename... Arguments>
  void problem(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    if (result_.problems.size() >= problems_max) {
      ++unlisted_;
      return;
    }
    result_.problems.push_back(os::printable(fmt::format(format, std::forward<Arguments>(arguments)...)));
  }

  /// Damage that stops one check is a finding, and no reason to skip the others.
  void attempt(const std::function<void()>& check) {
    try {
      check();
    } catch (const sqlite::SqliteError& error) {
      if (error.code() != Errc::damaged) throw;
      // The cause alone, from between the file's name and the advice.
      std::string_view cause = error.what();
      cause.remove_prefix(fmt::format("cannot read {}: ", view_.database().name()).size());
      problem("{}", cause.substr(0, cause.find("; ")));
    }
  }

  [[nodiscard]] std::string stream_name(std::int64_t id) const {
    for (const StoredStream& stream : view_.streams()) {
      if (stream.id == id) return stream.totals.name;
    }
    return id == unknown_stream ? "unattributed" : fmt::format("unknown stream {}", id);
  }

  void check_messages() {
    std::vector<Cursor> cursors;
    for (const StoredStream& stream : view_.streams()) {
      recounts_[&stream].is_tf = msg::MessageType(stream.totals.type, stream.totals.encoding).is_tf();
      attempt([&] { cursors.emplace_back(view_, stream); });
    }
    if (view_.has_ledger()) start_ledger();
    for (ArrivalMerge merge(cursors); Cursor* cursor = merge.next();) check_row(*cursor);
    if (!view_.has_ledger()) return;
    check_set_aside_through(UINT64_MAX);
    check_end();
    for (std::size_t i = 0; i < view_.streams().size(); ++i) {
      if (const StoredStream& stream = view_.streams()[i]; stream.id) {
        check_totals(result_.report.streams[i], recounts_[&stream]);
        check_other_envelopes(stream);
      }
    }
    check_causes();
  }

  void start_ledger() {
    end_arrival_ = view_.end_arrival();
    removed_ = sqlite::Statement(view_.database(), "SELECT sum(removed) FROM _reel_runs").only_number();
    for (const auto& [id, messages] : view_.dropped()) removed_ += messages;
    const bool has_second = view_.database().has_column("_reel_set_aside", "pose_checksum");
    set_aside_.emplace(
        view_.database(),
        fmt::format("SELECT arrival, stream, cause, ts, checksum, data, pose_x, pose_y, pose_z, pose_qx, "
                    "pose_qy, pose_qz, pose_qw, reception_ts, {} FROM _reel_set_aside ORDER BY arrival",
                    has_second ? "pose_checksum" : "NULL"));
    if (!set_aside_->next()) set_aside_.reset();
  }

  void check_row(Cursor& cursor) {
    const Row& row = cursor.row();
    if (!cursor.load_payload()) {
      problem("{}: row {} has no payload", row.stream, cursor.id());
    } else if (cursor.checksum() || row.arrival) {
      ++result_.rows_checked;
      if (cursor.checksum() != checksum(row.ts, row.payload)) {
        problem("{}: row {} does not match its checksum", row.stream, cursor.id());
      } else if (!cursor.matches_original()) {
        problem("{}: row {} is a repeat, and does not match the checksum of its original", row.stream, cursor.id());
      }
    }
    if (!cursor.matches_pose_checksum()) {
      problem("{}: the pose or the tags of row {} do not match their checksum", row.stream, cursor.id());
    }
    Recount& recount = recounts_[&cursor.stream()];
    const bool starts_message = !row.arrival || row.arrival != recount.last_arrival;
    if (starts_message) check_envelope(cursor);
    add_row(recount.totals, row.ts, cursor.is_scalar() ? 0 : row.payload.size(), starts_message);
    if (!row.pose) ++recount.unposed;
    if (row.arrival) check_order(cursor, std::exchange(recount.last_arrival, row.arrival));
    advance(row.payload.size() + row_weight);
  }

  void check_envelope(const Cursor& cursor) {
    if (cursor.stored_envelope()) ++recounts_[&cursor.stream()].envelopes;
    if (cursor.matches_envelope()) return;
    problem("{}: the envelope of arrival {} does not match its checksum", cursor.row().stream, *cursor.row().arrival);
  }

  /// After the stream's rows.
  void check_other_envelopes(const StoredStream& stream) {
    const auto [written, count] = count_envelopes(view_.database(), *stream.id);
    compare(stream.totals.name, "envelope count", written, count);
    if (count == 0) return;
    for (Cursor cursor(view_, stream, {.set_aside = true}); cursor.next();) check_envelope(cursor);
    if (const std::uint64_t found = recounts_[&stream].envelopes; count > found)
      problem("{}: {} of its envelopes have no message", stream.totals.name, count - found);
  }

  void check_order(const Cursor& cursor, std::optional<std::uint64_t> previous) {
    const Row& row = cursor.row();
    if (!previous && !cursor.stream().id) problem("{}: the ledger does not list this stream", row.stream);
    if (row.arrival < previous) {
      problem("{}: row {} is out of order: arrival {} follows {}", row.stream, cursor.id(), *row.arrival, *previous);
      return;
    }
    if (row.arrival == previous && recounts_[&cursor.stream()].is_tf) return;
    check_set_aside_through(*row.arrival);
    check_arrival(*row.arrival);
  }

  void check_set_aside_through(std::uint64_t arrival) {
    while (set_aside_ && set_aside_->number(0) <= arrival) {
      sqlite::Statement& message = *set_aside_;
      check_arrival(message.number(0));
      causes_[{message.integer(1), std::string(message.text(2))}].set_aside += 1;
      ++result_.rows_checked;
      if (message.number(4) != checksum(message.real(3), message.blob(5))) {
        problem("{}: the set-aside message with arrival {} does not match its checksum",
                stream_name(message.integer(1)), message.number(0));
      }
      const std::uint64_t second = pose_checksum(pose_columns(message, 6), TagsText(message.real(13)).view());
      if (message.optional_number(14).value_or(second) != second) {
        problem("{}: the pose or the arrival time of the set-aside message with arrival {} do not match their checksum",
                stream_name(message.integer(1)), message.number(0));
      }
      if (!message.next()) set_aside_.reset();
    }
  }

  void check_arrival(std::uint64_t arrival) {
    if (arrival < next_arrival_) return problem("arrival {} is used twice", arrival);
    skip_to(arrival);
    next_arrival_ = arrival + 1;
  }

  void skip_to(std::uint64_t arrival) {
    if (arrival == next_arrival_) return;
    absent_ += arrival - next_arrival_;
    // Where some were removed on purpose, only their number is known.
    if (removed_ == 0) problem("arrivals {} to {} are missing", next_arrival_, arrival - 1);
  }

  void check_end() {
    if (next_arrival_ > end_arrival_) {
      problem("arrival {} lies beyond the {} that the ledger counts", next_arrival_ - 1, end_arrival_);
    } else {
      skip_to(end_arrival_);
    }
    if (removed_ != 0 && absent_ != removed_) {
      problem("{} arrivals are missing, but the ledger says that {} were removed", absent_, removed_);
    }
  }

  template <typename Value>
  void compare(const std::string& subject, std::string_view what, Value in_ledger, Value found) {
    if (in_ledger != found) problem("{}: the ledger has {} {}, but the file has {}", subject, what, in_ledger, found);
  }

  void check_totals(const StreamReport& ledger, const Recount& recount) {
    const StreamReport& found = recount.totals;
    compare(ledger.name, "row count", ledger.count, found.count);
    compare(ledger.name, "message count", ledger.messages, found.messages);
    compare(ledger.name, "byte count", ledger.bytes, found.bytes);
    compare(ledger.name, "first time", ledger.first_ts, found.first_ts);
    compare(ledger.name, "last time", ledger.last_ts, found.last_ts);
    if (ledger.poses_missing > recount.unposed) {
      compare(ledger.name, "count of missing poses", ledger.poses_missing, recount.unposed);
    }
  }

  void check_causes() {
    sqlite::Statement entries(view_.database(), "SELECT stream, cause, count FROM _reel_losses");
    while (entries.next()) {
      CauseTotals& found = causes_[{entries.integer(0), std::string(entries.text(1))}];
      found.lost += entries.number(2);
      found.uncounted += entries.is_null(2) ? 1 : 0;
    }
    std::map<CauseKey, CauseTotals> ledger;
    sqlite::Statement totals(view_.database(), "SELECT stream, cause, lost, uncounted, set_aside FROM _reel_causes");
    while (totals.next()) {
      const CauseKey key(totals.integer(0), totals.text(1));
      ledger[key] = {.lost = totals.number(2), .uncounted = totals.number(3), .set_aside = totals.number(4)};
      causes_.try_emplace(key);
    }
    for (const auto& [key, found] : causes_) {
      const std::string subject = fmt::format("{} ({})", stream_name(key.first), key.second);
      compare(subject, "lost count", ledger[key].lost, found.lost);
      compare(subject, "count of uncounted losses", ledger[key].uncounted, found.uncounted);
      compare(subject, "set-aside count", ledger[key].set_aside, found.set_aside);
    }
  }

  void check_orphans(const std::string& stream) {
    if (!view_.database().has_table(stream + "_blob")) return;
    sqlite::Statement orphans(view_.database(),
                              fmt::format("SELECT id FROM {} WHERE id NOT IN (SELECT id FROM {})",
                                          sqlite::identifier(stream + "_blob"), sqlite::identifier(stream)));
    while (orphans.next()) problem("{}: payload {} has no row", stream, orphans.integer(0));
  }

  void check_rtree(const StoredStream& stream) {
    const sqlite::Database& database = view_.database();
    const std::string& name = stream.totals.name;
    const std::string rtree = name + "_rtree";
    if (!database.has_table(rtree)) {
      if (stream.id) problem("{}: it has no R-tree", name);
      return;
    }
    sqlite::Statement structure(database, "SELECT replace(rtreecheck(?), char(10), ' ')");
    if (structure.with(rtree).next() && structure.text(0) != "ok") {
      problem("{}: its R-tree is damaged: {}", name, structure.text(0));
    }
    sqlite::Statement misplaced(
        database,
        fmt::format("SELECT s.id FROM {} s LEFT JOIN {} r USING (id) WHERE pose_x IS NOT NULL "
                    "AND (r.id IS NULL OR {} OR {} OR {})",
                    sqlite::identifier(name), sqlite::identifier(rtree), is_off('x'), is_off('y'), is_off('z')));
    while (misplaced.next()) problem("{}: the R-tree lacks the pose of row {}", name, misplaced.integer(0));
    sqlite::Statement extra(database,
                            fmt::format("SELECT r.id FROM {} r LEFT JOIN {} s USING (id) WHERE pose_x IS NULL",
                                        sqlite::identifier(rtree), sqlite::identifier(name)));
    while (extra.next()) problem("{}: the R-tree has row {}, which has no pose", name, extra.integer(0));
  }

  /// Reading does not need every column, but adding to the file does.
  void check_ledger_columns() {
    const sqlite::Database fresh(fmt::format("/reel-{}", static_cast<void*>(this)),
                                 {.access = sqlite::Access::create, .vfs = "memdb"});
    create_schema(fresh);
    for (sqlite::Statement tables(fresh, "SELECT name FROM sqlite_master WHERE type = 'table'"); tables.next();) {
      const std::string table(tables.text(0));
      const std::vector<std::string> found = view_.database().columns(table);
      for (const std::string& column : fresh.columns(table)) {
        if (is_late_column(table, column)) continue;
        if (std::ranges::count(found, column) == 0) problem("the ledger lacks the column {}.{}", table, column);
      }
    }
  }

  void check_structure() {
    // SQLite reads such a file, and only refuses to write it.
    constexpr int write_version_offset = 18;
    unsigned char version = 0;
    sqlite3_file* file = view_.database().main_file();
    view_.database().check(file->pMethods->xRead(file, &version, 1, write_version_offset));
    if (version > 2) problem("SQLite's header is damaged: it has the write version {}", version);
    // Only the full check compares indexes with their tables, but an old SQLite cannot compute dimos's tag indexes.
    const bool full =
        sqlite3_libversion_number() >= first_sqlite_with_jsonb ||
        !sqlite::Statement(view_.database(), "SELECT 1 FROM sqlite_master WHERE sql LIKE '%json_extract(%'").next();
    sqlite::Statement findings(view_.database(), full ? "PRAGMA integrity_check" : "PRAGMA quick_check");
    while (findings.next()) {
      std::string text(findings.text(0));
      std::ranges::replace(text, '\n', ' ');
      if (text != "ok") problem("SQLite's structure is damaged: {}", text);
    }
  }

  void advance(std::uint64_t work) {
    const bool due = (done_ + work) / progress_step != done_ / progress_step;
    done_ += work;
    if (due && progress_ && done_ < work_) {
      progress_(rows_share * static_cast<double>(done_) / static_cast<double>(work_));
    }
  }

  const FileView& view_;
  const std::function<void(double)>& progress_;
  Verification result_;
  std::uint64_t unlisted_ = 0;
  std::uint64_t work_ = 0;
  std::uint64_t done_ = 0;

  // What the ledger says of the arrival numbers.
  std::uint64_t end_arrival_ = 0;
  std::uint64_t removed_ = 0;

  // What the file holds.
  std::optional<sqlite::Statement> set_aside_;  ///< At the next unchecked message, if there is one.
  std::uint64_t next_arrival_ = 0;
  std::uint64_t absent_ = 0;
  std::map<const StoredStream*, Recount> recounts_;
  std::map<CauseKey, CauseTotals> causes_;
};

}  // namespace

Verification verify(const FileView& view, const std::function<void(double)>& progress) {
  Verification result;
  view.undisturbed([&] { result = Verifier(view, progress).run(); });
  return result;
}

}  // namespace reel::store
