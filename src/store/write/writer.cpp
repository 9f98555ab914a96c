#include "store/write/writer.hpp"

#include <fmt/format.h>
#include <sys/statvfs.h>

#include "os/error.hpp"
#include "os/units.hpp"
#include "sqlite/journal.hpp"
#include "sqlite/vfs/write_shims.hpp"
#include "store/files/durable_files.hpp"
#include "store/files/file_watch.hpp"
#include "store/files/output_lock.hpp"
#include "store/format/ledger.hpp"
#include "store/format/notes.hpp"
#include "store/format/schema.hpp"
#include "store/write/appender.hpp"
#include "store/write/on_existing.hpp"

namespace reel::store {
namespace {

namespace fs = std::filesystem;

/// Holds a usual batch, so that no page reaches the WAL twice in one transaction.
constexpr std::uint64_t cache_bytes_min = 8 * os::mib;

/// Writes an empty recording under another name, so that no reader and no crash ever finds half of one.
std::int64_t create_draft(const fs::path& draft, const fs::path& file, const WriterOptions& options) {
  remove_database(draft);
  const sqlite::Database database(draft, {.access = sqlite::Access::create, .vfs = options.vfs, .shown_as = file});
  database.execute(fmt::format(
      "PRAGMA page_size = {}; PRAGMA journal_mode = MEMORY; PRAGMA synchronous = NORMAL; BEGIN", page_bytes));
  const std::int64_t run = start_run(database, 0, options.loss_exact, options.start_ts);
  add_notes(database, run, options.notes);
  promise_to_note_removed(database);
  database.execute("COMMIT");
  if (options.storage == Storage::shared) sqlite::enter_wal(database);
  return run;
}

std::unique_ptr<sqlite::Journal> open_journal(const sqlite::Database& database, const WriterOptions& options) {
  const bool shared = options.storage == Storage::shared;
  try {
    return shared ? sqlite::use_wal(database, options.checkpoint_bytes) : sqlite::use_rollback_journal(database);
  } catch (const Error& error) {
    if (error.code() != Errc::in_use) throw;
    throw Error(Errc::in_use, fmt::format("{}, or record with {}", error.what(),
                                          shared ? "the default `--on-existing backup`" : "shared storage"));
  }
}

}  // namespace

struct Writer::Impl {
  Impl(const fs::path& output, const WriterOptions& options)
      : file(resolve(output)),
        gathering(options.vfs,
                  options.storage == Storage::shared ? sqlite::gather_writes(file) : sqlite::write_exclusively(file)),
        vfs(gathering.name(), sqlite::guard_commit_point()),
        loss_exact(options.loss_exact) {
    prepare_output(file);
    lock = claim_output(file);
    const bool continues = adds_to_file(file, options.on_existing);
    previous = continues
                   ? read_existing(file, options.on_existing == OnExisting::replace_streams, options.earlier_publishers)
                   : ExistingFile{.publishers = options.earlier_publishers};
    std::int64_t run = continues ? 0 : create(options);
    database.emplace(file, sqlite::OpenOptions{.access = sqlite::Access::write, .vfs = vfs.name()});
    sqlite3_busy_timeout(database->get(), sqlite::start_patience.count());
    database->execute("PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY");
    fit_cache(0);
    if (continues) {
      database->execute("BEGIN IMMEDIATE");
      sqlite::renew_journal(*database);
      if (database->pragma("journal_mode") != "wal") sqlite::cut_after_last_page(*database);
      database->execute("ROLLBACK");  // It changed no page, and a COMMIT would wait for readers.
    }
    journal = open_journal(*database, options);
    inode_claim.emplace(sqlite::descriptor_of(database->main_file(), file), file);
    // SQLite syncs the folder for a new journal too, but ignores a failure. A power cut must neither take that journal
    // nor bring back the other mode's.
    sync_folder_of(file);
    if (continues) {
      database->execute("BEGIN IMMEDIATE");
      run = start_run(*database, previous.end_arrival, loss_exact, options.start_ts);
      add_notes(*database, run, options.notes);
      database->execute("COMMIT");
      unsynced = true;
    }
    appender.emplace(*database, run, previous, Report{.loss_exact = loss_exact, .meta = options.notes});
    sqlite3_busy_timeout(database->get(), 0);
    watch.emplace(*database, file, journal->suffix(), lock.get(), options.notes);
    sync();
  }

  void fit_cache(std::size_t streams) {
    if (std::exchange(cached_streams, streams) != streams) store::fit_cache(*database, streams, cache_bytes_min);
  }

  std::int64_t create(const WriterOptions& options) {
    const std::vector<fs::path> kept = discard_existing(file, {file}, options.on_existing);
    const fs::path draft = temporary_name(file);
    try {
      const std::int64_t run = create_draft(draft, file, options);
      backup = back_up_existing(file, kept, options.keep_backups);
      rename_database(draft, file);
      return run;
    } catch (const Error&) {
      std::error_code ignored;
      fs::remove(draft, ignored);
      throw;
    }
  }

  void require_open() const {
    if (database) return;
    throw Error(Errc::stopped, fmt::format("{} is closed; start a new recording", os::printable(file.native())));
  }

  /// Runs a transaction.
  template <typename Write>
  Commit transact(const Write& write) {
    require_whole();
    try {
      const Commit result = write();
      unsynced = unsynced || result == Commit::done;
      return result;
    } catch (const sqlite::SqliteError& failure) {
      // A rollback journal syncs in every commit, and a WAL in the first after a checkpoint.
      if (failure.result() == SQLITE_IOERR_FSYNC && !sync_failure) sync_failure = failure;
      require_whole();  // That is the cause, if SQLite has found the file malformed.
      throw;
    }
  }

  Commit commit(const Batch& batch, State state, std::string_view error, Errc code = Errc::write_failed) {
    return transact([&] {
      fit_cache(appender->report().streams.size());
      return appender->commit(batch, {.state = state,
                                      .error = std::string(error),
                                      .error_code = error.empty() ? "" : to_string(code),
                                      .loss_exact = loss_exact && !sync_failure});
    });
  }

  /// Writing on would spoil what is left: a checkpoint would copy a WAL's holes into a sound database.
  void require_whole() {
    if (watch && !damage) damage = watch->damage();
    if (damage) throw sqlite::SqliteError(*damage);
  }

  /// Closing then still saves all it can into the database.
  [[nodiscard]] std::optional<sqlite::SqliteError> displacement() const {
    return watch ? watch->displacement() : std::nullopt;
  }

  /// The kernel reports a failed write-back once and then forgets the data, so a later success would mean nothing.
  void try_sync() {
    if (sync_failure || !unsynced) return;
    try {
      journal->sync();
    } catch (const sqlite::SqliteError& failure) {
      sync_failure = failure;
    }
    unsynced = false;
  }

  void sync() {
    try_sync();
    if (sync_failure) throw sqlite::SqliteError(*sync_failure);
  }

  /// Takes a step that copies the journal into the database.
  void settle(void (sqlite::Journal::*step)()) {
    sync();
    require_whole();
    try {
      (*journal.*step)();
    } catch (const sqlite::SqliteError& failure) {
      // A failed write leaves the journal as good as it was. Any other failure may have been a sync.
      if (failure.result() != SQLITE_FULL && failure.result() != SQLITE_IOERR_WRITE) sync_failure = failure;
      throw;
    }
  }

  Commit close(const Batch& last, std::string_view error, std::string_view cut_short, Errc code) {
    try_sync();  // A disk that fails this may take no retraction, so find out before writing `closed`.
    const std::optional<sqlite::SqliteError> known = sync_failure ? sync_failure : displacement();
    const std::string reason(error.empty() && known ? known->what() : error);
    if (known) code = known->code();
    const Commit result =
        reason.empty() ? commit(last, State::closed, cut_short, code) : commit(last, State::failed, reason, code);
    if (result == Commit::locked) return result;
    close_failure = known;
    // SQLite deletes the sidecars by their old names, which a new recording may have taken if the folder was renamed.
    const fs::path here = follow_folder(lock, file);
    const bool names_taken =
        here != file && (sqlite::is_present(file) || sqlite::is_present(sqlite::sidecar(file, journal->suffix())));
    try {
      require_whole();
      watch.reset();
      settle(names_taken ? &sqlite::Journal::leave_sidecars : &sqlite::Journal::leave);
    } catch (const sqlite::SqliteError& failure) {
      close_failure = failure;
      retract_close(reason.empty() ? failure.what() : reason, failure.code());
    }
    const bool are_spare = here != file && !close_failure && database->pragma("journal_mode") != "wal";
    file = here;
    final_report = appender->report();
    const fs::path journal_path = sqlite::sidecar(file, journal->suffix());
    watch.reset();
    appender.reset();
    journal.reset();
    inode_claim.reset();
    database.reset();
    unsynced = false;
    try {
      are_spare ? remove_sidecars(file) : sync_folder_of(file);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a sidecar that a power cut brings back changes no row.
    }
    sidecars_remain = sqlite::is_present(journal_path);
    lock = {};
    return Commit::done;
  }

  /// Marks a run as failed after its end was committed, if the disk still takes that.
  void retract_close(const std::string& reason, Errc code) {
    try {
      sqlite3_busy_timeout(database->get(), sqlite::close_patience.count());
      if (commit({}, State::failed, reason, code) == Commit::done) sync();
    } catch (const sqlite::SqliteError&) {  // NOLINT(bugprone-empty-catch): the caller is told of the first failure.
    }
  }

  fs::path file;
  sqlite::ShimVfs gathering;
  sqlite::ShimVfs vfs;
  bool loss_exact;
  os::LockFile lock;
  std::optional<fs::path> backup;
  ExistingFile previous;
  // All five are empty once the run's end is committed.
  std::optional<sqlite::Database> database;
  std::optional<InodeLock> inode_claim;
  std::unique_ptr<sqlite::Journal> journal;
  std::optional<Appender> appender;
  std::optional<FileWatch> watch;

  std::optional<std::size_t> cached_streams;
  bool unsynced = false;
  std::optional<sqlite::SqliteError> sync_failure;
  std::optional<sqlite::SqliteError> damage;

  Report final_report;
  std::optional<sqlite::SqliteError> close_failure;
  bool sidecars_remain = false;
};

Writer::Writer(const fs::path& file, const WriterOptions& options) : impl_(std::make_unique<Impl>(file, options)) {}

Writer::~Writer() = default;

const ExistingFile& Writer::existing() const { return impl_->previous; }

Commit Writer::commit(const Batch& batch) {
  impl_->require_open();
  return impl_->commit(batch, State::recording, "");
}

Commit Writer::note_removed(const PartNumbers& parts) {
  impl_->require_open();
  if (parts.empty()) return Commit::done;
  const sqlite::Database& database = *impl_->database;
  return impl_->transact([&] {
    if (!database.try_execute("BEGIN IMMEDIATE")) return Commit::locked;
    try {
      add_removed(database, parts);
      database.execute("COMMIT");
    } catch (const Error&) {
      sqlite3_exec(database.get(), "ROLLBACK", nullptr, nullptr, nullptr);
      throw;
    }
    return Commit::done;
  });
}

void Writer::sync() {
  impl_->sync();
  check_files();
}

void Writer::check_files() {
  impl_->require_whole();
  if (const auto displaced = impl_->displacement()) throw sqlite::SqliteError(*displaced);
}

bool Writer::is_damaged() const { return impl_->damage.has_value(); }

bool Writer::checkpoint_due() const { return impl_->journal && impl_->journal->backlog().due; }

bool Writer::maintain(bool anyway) {
  if (!impl_->journal || !(anyway || checkpoint_due())) return false;
  impl_->settle(&sqlite::Journal::checkpoint);
  return true;
}

Commit Writer::close(const Batch& last, std::string_view error, std::string_view cut_short, Errc code) {
  const Commit result = impl_->database ? impl_->close(last, error, cut_short, code) : Commit::done;
  if (impl_->close_failure) throw sqlite::SqliteError(*impl_->close_failure);
  return result;
}

const Report& Writer::report() const { return impl_->appender ? impl_->appender->report() : impl_->final_report; }

DiskUse Writer::disk_use() const {
  struct statvfs disk{};
  if (::fstatvfs(impl_->lock.get(), &disk) != 0) disk = {};
  const sqlite::Journal::Backlog backlog = impl_->journal ? impl_->journal->backlog() : sqlite::Journal::Backlog{};
  return {.free_bytes = std::uint64_t{disk.f_bavail} * disk.f_frsize +
                        (impl_->database ? sqlite::allocated_ahead(*impl_->database) : 0),
          .total_bytes = std::uint64_t{disk.f_blocks} * disk.f_frsize,
          .wal_bytes = backlog.bytes,
          .held_by_reader = backlog.held_by_reader};
}

std::uint64_t Writer::database_bytes() const {
  impl_->require_open();
  return impl_->database->bytes();
}

std::uint64_t Writer::journal_bytes() const {
  impl_->require_open();
  sqlite3_file* journal = impl_->database->journal_file();
  sqlite3_int64 size = 0;
  if (journal != nullptr) impl_->database->check(journal->pMethods->xFileSize(journal, &size));
  return size;
}

fs::path Writer::file() const { return impl_->lock ? follow_folder(impl_->lock, impl_->file) : impl_->file; }

const std::optional<fs::path>& Writer::backup() const { return impl_->backup; }

bool Writer::sidecars_remain() const { return impl_->sidecars_remain; }

}  // namespace reel::store
