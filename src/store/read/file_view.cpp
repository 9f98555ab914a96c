#include "store/read/file_view.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <sys/stat.h>

#include "os/error.hpp"
#include "os/units.hpp"
#include "sqlite/sidecars.hpp"
#include "sqlite/vfs/overlay_vfs.hpp"
#include "store/files/first_part.hpp"
#include "store/files/output_lock.hpp"
#include "store/files/receipts.hpp"
#include "store/format/message_sizes.hpp"
#include "store/format/notes.hpp"
#include "store/format/provenance/descriptions.hpp"
#include "store/format/repeats.hpp"
#include "store/format/schema.hpp"
#include "store/format/totals.hpp"

namespace reel::store {
namespace {

namespace fs = std::filesystem;

/// A recorder locks readers out for a moment as it closes.
constexpr int lock_wait_ms = 5000;
/// One that keeps a journal does so until it closes.
constexpr int journal_wait_ms = 250;

void require_regular_file(const fs::path& file) {
  const std::string what = fmt::format("cannot read {}", os::printable(file.native()));
  struct stat status{};
  if (::stat(file.c_str(), &status) != 0) {
    const int error = errno;
    if (error == ENOENT) refuse_offloaded(file);
    throw os::system_error(what, error);
  }
  if (!S_ISREG(status.st_mode)) {
    throw Error(Errc::invalid_argument, what + ": it is a folder or a special file; name a recording");
  }
  // SQLite would take it for a new database, and delete any WAL beside it.
  if (status.st_size <= 1) throw Error(Errc::damaged, what + ": it is empty, so not a recording; check the path");
  for (const char* suffix : {"-wal", "-shm", "-journal"}) {
    // SQLite would wait for ever to open a FIFO.
    if (::stat(sqlite::sidecar(file, suffix).c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
      throw Error(Errc::damaged,
                  fmt::format("{}: its {} file is a folder or a special file; move that away", what, suffix));
    }
  }
}

/// `sensor_msgs.Image` for `dimos.msgs.sensor_msgs.Image.Image`; empty for a class that is no LCM message.
std::string type_of(std::string_view python_class) {
  for (const std::string_view prefix : {"dimos.msgs.", "dimos_lcm."}) {
    if (!python_class.starts_with(prefix)) continue;
    const std::string_view rest = python_class.substr(prefix.size());
    return fmt::format("{}.{}", rest.substr(0, rest.find('.')), rest.substr(rest.rfind('.') + 1));
  }
  return "";
}

void add_rates(const FileView& view, Report& report) {
  const bool has_breaks = view.has_ledger() && view.database().last_id("_reel_runs") > 1 && report.duration_s > 0;
  for (std::size_t i = 0; const ArrivalSpan& span : read_arrival_spans(view, report)) {
    StreamReport& stream = report.streams[i++];
    const double seconds = span.seconds(report.events);
    // Nobody listened between two runs. Of dimos's streams the duration knows only the stamps.
    stream.rate_hz =
        span.rate_over(has_breaks && !stream.topic.empty() ? std::min(seconds, report.duration_s) : seconds);
  }
}

void read_runs(const FileView& view, bool has_recorder, Report& report) {
  constexpr std::array states{State::recording, State::closed, State::failed, State::unclean};
  sqlite::Statement runs(
      view.database(), "SELECT state, error, loss_exact, duration_s, sync_lag_max_s FROM _reel_runs ORDER BY id DESC");
  bool is_last = true;
  for (; runs.next(); is_last = false) {
    const auto state = std::ranges::find(states, runs.text(0), [](State one) { return to_string(one); });
    if (state == states.end()) throw view.damaged(fmt::format("a run has the unknown state '{}'", runs.text(0)));
    const bool vanished = *state == State::recording && !(is_last && has_recorder);
    if (is_last) {
      report.state = vanished ? State::unclean : *state;
      report.error = runs.text(1);
    }
    report.loss_exact = report.loss_exact && runs.integer(2) != 0 && !vanished;
    report.duration_s += runs.real(3);
    report.sync_lag_max_s = std::max(report.sync_lag_max_s, runs.real(4));
  }
  if (is_last) throw view.damaged("its ledger lists no run");
}

void read_causes(const FileView& view, Report& report) {
  sqlite::Statement causes(view.database(), "SELECT stream, cause, lost, uncounted, set_aside FROM _reel_causes");
  while (causes.next()) {
    StreamReport* stream = nullptr;
    if (view.dropped().contains(causes.integer(0))) continue;
    if (const std::int64_t id = causes.integer(0); id != unknown_stream) {
      const auto found = std::ranges::find(view.streams(), std::optional(id), &StoredStream::id);
      if (found == view.streams().end())
        throw view.damaged(fmt::format("its ledger counts losses of an unknown stream {}", id));
      stream = &report.streams[found - view.streams().begin()];
    }
    add_cause(report, stream, std::string(causes.text(1)),
              {.lost = causes.number(2), .uncounted = causes.number(3), .set_aside = causes.number(4)});
  }
}

void read_events(const FileView& view, Report& report) {
  sqlite::Statement events(view.database(), "SELECT kind, text, ts, arrival, value FROM _reel_events ORDER BY id");
  while (events.next()) {
    report.events.push_back({std::string(events.text(0)), std::string(events.text(1)), events.real(2), events.number(3),
                             events.optional_real(4)});
  }
}

StreamReport scan(const FileView& view, const StoredStream& stream, FileView::OnDamage on_damage) {
  try {
    return scan_rows(view.database(), stream.totals.name, stream.last_id);
  } catch (const sqlite::SqliteError& error) {
    // The ledger still says what a damaged table should hold, and verifying says what is wrong with it.
    if (on_damage == FileView::OnDamage::fail || !stream.id || error.code() != Errc::damaged) throw;
    return {};
  }
}

}  // namespace

FileView::FileView(const fs::path& file, Claim claim) : file_(file), claim_(claim) {
  try {
    open();
  } catch (const Error&) {
    file_ = name_now(file);
    if (file_ == file || claim == Claim::ours) throw;  // A claim is on a name.
    absent_.clear();
    streams_.clear();
    open();
  }
}

void FileView::open() {
  require_regular_file(file_);
  connect();
  undisturbed([this] { begin(); });
}

void FileView::begin() {
  try {
    database_->execute("PRAGMA cell_size_check = ON; BEGIN");
    check_format();
  } catch (const sqlite::SqliteError& error) {
    // In place of the advice after the last semicolon, which is for any database.
    const auto advise = [&](std::string_view advice) {
      const std::string_view what = error.what();
      return sqlite::SqliteError(error.code(), fmt::format("{}; {}", what.substr(0, what.rfind(';')), advice),
                                 error.result());
    };
    const int primary = error.result() & 0xff;
    if (primary == SQLITE_NOTADB) throw advise("it is not a recording, or its start is damaged; check the path");
    if (primary == SQLITE_READONLY) throw advise("try again, or run `reel recover` on it");
    if (!sqlite::is_busy(error.result()) || !has_recorder()) throw;
    throw Error(Errc::in_use,
                fmt::format("cannot read {}: it is being recorded with `--storage exclusive`, or recovered; wait for "
                            "its close, or record with `--storage shared`",
                            database_->name()));
  }
  check_length();
  // Asked before and after the snapshot began, so that neither a start nor a close in between looks like a crash.
  claimed_ = claimed_ || has_recorder();
  list_streams();
  fit_cache(*database_, streams_.size(), 2 * os::mib);
}

// The overlay has no read mark, so nothing keeps a checkpoint from changing pages under it. But a writer needs both of
// a WAL's files first, and cannot delete them while we hold our lock.
bool FileView::is_undisturbed() const { return std::ranges::none_of(absent_, sqlite::is_present); }

void FileView::require_undisturbed() const {
  if (is_undisturbed()) return;
  throw Error(Errc::in_use, fmt::format("cannot read {}: another program opened it meanwhile, and may have changed it; "
                                        "try again",
                                        database_->name()));
}

void FileView::undisturbed(const std::function<void()>& read) const {
  try {
    read();
  } catch (const Error&) {
    require_undisturbed();
    throw;
  }
  require_undisturbed();
}

bool FileView::has_recorder() const { return claim_ == Claim::unknown && is_claimed(file_); }

bool FileView::is_in_wal_mode() const {
  constexpr int read_version_offset = 19;
  unsigned char version = 0;
  sqlite3_file* file = database_->main_file();
  return file != nullptr && file->pMethods->xRead(file, &version, 1, read_version_offset) == SQLITE_OK && version == 2;
}

void FileView::connect() {
  database_.emplace(file_, sqlite::OpenOptions{});
  const bool has_wal = sqlite::is_present(sqlite::sidecar(file_, "-wal"));
  const bool has_index = sqlite::is_present(sqlite::sidecar(file_, "-shm"));
  const bool has_journal = sqlite::is_present(sqlite::sidecar(file_, "-journal"));
  // With both of a WAL's files, another program may have it open, and only an ordinary connection keeps in step with
  // that. Otherwise one would create whichever is missing, and could not roll back a journal.
  const bool needs_overlay = sqlite::has_hot_journal(file_) || (has_wal ? !has_index : is_in_wal_mode());
  claimed_ = has_recorder();  // Last, since a recorder claims the file before it makes any of them.
  if (needs_overlay && !claimed_) {
    database_.emplace(file_, sqlite::OpenOptions{.vfs = sqlite::overlay_vfs()});
    database_->execute("PRAGMA locking_mode = EXCLUSIVE");
    if (!has_wal) absent_.push_back(sqlite::sidecar(file_, "-wal"));
    if (!has_index) absent_.push_back(sqlite::sidecar(file_, "-shm"));
  }
  sqlite3_busy_timeout(database_->get(), claimed_ && has_journal && !has_wal ? journal_wait_ms : lock_wait_ms);
  // A view in the place of a table could run for ever.
  database_->check(sqlite3_db_config(database_->get(), SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr));
}

void FileView::check_format() {
  sqlite::Statement table(*database_, "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?");
  has_ledger_ = table.with(std::string_view("_reel_meta")).next();
  if (!has_ledger_) {
    if (table.with(std::string_view("_streams")).next()) return;
    throw Error(Errc::damaged, fmt::format("cannot read {}: it is a SQLite database, but not a recording made by reel "
                                           "or dimos; check the path",
                                           database_->name()));
  }
  sqlite::Statement version(*database_, "SELECT value FROM _reel_meta WHERE key = 'format_version'");
  if (!version.next() || version.integer(0) < 1) throw damaged("it has no format version");
  if (version.integer(0) > format_version) {
    throw Error(Errc::version_mismatch,
                fmt::format("cannot read {}: it has format version {}, and this reel reads up to {}; upgrade reel",
                            database_->name(), version.integer(0), format_version));
  }
}

/// SQLite misses a cut within the last page, and any cut of a file that has a WAL.
void FileView::check_length() const {
  if (claimed_) return;
  // As in SQLite's checkpoint, since a WAL lacks the page of the lock bytes. It goes first: its pages move to the file.
  const std::uint64_t wal_bytes = sqlite::size_of(sqlite::sidecar(file_, "-wal"));
  const std::uint64_t elsewhere = wal_bytes > 0 ? wal_bytes + 65536 : 0;
  sqlite3_int64 bytes = 0;
  database_->check(database_->main_file()->pMethods->xFileSize(database_->main_file(), &bytes));
  if (static_cast<std::uint64_t>(bytes) + elsewhere < static_cast<std::uint64_t>(database_->bytes())) {
    throw Error(Errc::damaged, fmt::format("cannot read {}: it is cut short, and so incomplete; copy it again, "
                                           "together with any -wal or -journal file",
                                           database_->name()));
  }
}

void FileView::list_streams() {
  std::vector<StoredStream> listed;
  sqlite::Statement rows(*database_,
                         "SELECT name, json_extract(config, '$.payload_module'), json_extract(config, '$.codec_id'), "
                         "json_extract(config, '$.blob_store.class') NOT GLOB '*.SqliteBlobStore' OR "
                         "json_extract(config, '$.blob_store.config.path') IS NOT NULL FROM _streams ORDER BY rowid");
  while (rows.next()) {
    const std::string codec(rows.text(2));
    const std::string type = codec.ends_with("pickle") ? "" : type_of(rows.text(1));
    listed.push_back({.totals = {.name = std::string(rows.text(0)), .type = type, .codec = codec},
                      .python_class = std::string(rows.text(1)),
                      .blobs_elsewhere = rows.integer(3) != 0});
  }
  if (has_ledger_) list_ledger_streams(listed);
  streams_.insert(streams_.end(), listed.begin(), listed.end());
  for (StoredStream& stream : streams_) {
    try {
      identify(stream.totals, description(stream));
    } catch (const sqlite::SqliteError& error) {
      // The ledger's totals can still be told, and verifying says what is wrong.
      if (error.code() != Errc::damaged) throw;
    }
  }
}

/// Takes the streams that it finds out of `listed`.
void FileView::list_ledger_streams(std::vector<StoredStream>& listed) {
  // Release 0.1.0 measures none of the rows that it writes.
  const bool has_sizes = database_->has_column("_reel_streams", "measured_bytes");
  sqlite::Statement rows(
      *database_,
      fmt::format("SELECT id, name, topic, type, codec, count, messages, bytes, first_ts, last_ts, poses_missing, "
                  "expected_rate_hz, python_class, last_id, adopted, adopted_s, {} FROM _reel_streams ORDER BY id",
                  has_sizes ? "iif(measured_bytes = bytes, message_bytes, 0)" : "0"));
  while (rows.next()) {
    StoredStream stream{.id = rows.integer(0),
                        .totals = {.name = std::string(rows.text(1)),
                                   .topic = std::string(rows.text(2)),
                                   .type = std::string(rows.text(3)),
                                   .codec = std::string(rows.text(4)),
                                   .count = rows.number(5),
                                   .messages = rows.number(6),
                                   .bytes = rows.number(7),
                                   .first_ts = rows.real(8),
                                   .last_ts = rows.real(9),
                                   .poses_missing = rows.number(10),
                                   .expected_rate_hz = rows.optional_real(11),
                                   .message_bytes = rows.number(16)},
                        .python_class = std::string(rows.text(12)),
                        .last_id = rows.integer(13),
                        .adopted = rows.number(14),
                        .adopted_s = rows.real(15)};
    const std::string& name = stream.totals.name;
    const auto in_list = std::ranges::find_if(listed, [&](const StoredStream& s) { return s.totals.name == name; });
    // dimos drops a stream's table together with its place in the list. One without the other is damage.
    const bool dropped = in_list == listed.end()
                             ? !stream.python_class.empty() && !database_->has_table(name)
                             : database_->has_table(name) && !database_->has_column(name, "reel_arrival");
    if (dropped) {
      dropped_[*stream.id] = stream.totals.messages - stream.adopted;
      continue;
    }
    if (in_list != listed.end()) listed.erase(in_list);
    streams_.push_back(std::move(stream));
  }
}

std::uint64_t FileView::end_arrival() const {
  return has_ledger_ ? sqlite::Statement(*database_, "SELECT max(end_arrival) FROM _reel_runs").only_number() : 0;
}

msg::Description FileView::description(const StoredStream& stream) const {
  return stream.id ? read_description(*database_, *stream.id) : msg::Description{};
}

Report FileView::ledger() const {
  Report report;
  for (const StoredStream& stream : streams_) report.streams.push_back(stream.totals);
  if (has_ledger_) {
    read_runs(*this, claimed_, report);
    read_causes(*this, report);
    read_events(*this, report);
    report.meta = read_notes(*database_);
  } else {
    report.loss_exact = false;
    report.state = sqlite::has_pending_sidecar(file_) ? State::unclean : State::closed;
  }
  return report;
}

Report FileView::report(OnDamage on_damage) const {
  Report report = ledger();
  // dimos notes neither its losses nor its end, and its streams' stamps need not share a clock.
  double dimos_s = 0;
  for (std::size_t i = 0; i < streams_.size(); ++i) {
    const StoredStream& stream = streams_[i];
    const StreamReport more = scan(*this, stream, on_damage);
    add_rows(report.streams[i], more);
    infer_message_bytes(report.streams[i]);
    if (!stream.id || stream.adopted + more.count > 0) report.loss_exact = false;
    dimos_s = std::max(dimos_s, stream.adopted_s + more.last_ts - more.first_ts);
  }
  report.duration_s += dimos_s;
  add_rates(*this, report);
  return report;
}

Error FileView::damaged(const std::string& what) const {
  return {Errc::damaged, fmt::format("cannot read {}: it is damaged ({}); use another copy if there is one",
                                     database_->name(), os::printable(what))};
}

}  // namespace reel::store
