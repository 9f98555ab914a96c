#include "store/edit/repair.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "os/clock.hpp"
#include "os/error.hpp"
#include "sqlite/journal.hpp"
#include "store/files/durable_files.hpp"
#include "store/format/event_kinds.hpp"
#include "store/format/ledger.hpp"

namespace reel::store {
namespace {

namespace fs = std::filesystem;

/// For a passing reader, but not for one that stays.
constexpr int lock_wait_ms = 2000;

/// SQLite would open it for reading instead, or fail with half of the work done.
fs::path require_writable(const fs::path& file) {
  for (const fs::path& path :
       {file, file.parent_path(), sqlite::sidecar(file, "-wal"), sqlite::sidecar(file, "-journal")}) {
    if (::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) == 0) continue;
    const std::error_code error(errno, std::generic_category());
    if (error.value() == ENOENT) continue;
    throw Error(
        Errc::system,
        fmt::format("cannot recover {}, since {} cannot be written: {}; copy it, with any -wal or -journal "
                    "file, to a writable place and recover the copy",
                    os::printable(file.native()), path == file ? "it" : os::printable(path.native()), error.message()));
  }
  return file;
}

}  // namespace

Repair::Repair(const fs::path& file, const std::string& vfs)
    : file_(file),
      had_hot_journal_(sqlite::has_hot_journal(file)),
      database_(require_writable(file), {.access = sqlite::Access::write, .vfs = vfs}) {
  sqlite3_busy_timeout(database_.get(), lock_wait_ms);
  // Neither is part of the format, and either could run for ever.
  for (const int feature : {SQLITE_DBCONFIG_ENABLE_VIEW, SQLITE_DBCONFIG_ENABLE_TRIGGER}) {
    database_.check(sqlite3_db_config(database_.get(), feature, 0, nullptr));
  }
  // Before 3.51.3, a checkpoint beside another writer can corrupt the file. This mode admits no other connection to a
  // WAL, and keeps the WAL's index in memory.
  if (!database_.try_execute("PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF; "
                             "PRAGMA temp_store = MEMORY; BEGIN EXCLUSIVE")) {
    throw Error(Errc::in_use, fmt::format("cannot recover {}: another program has it open; close that, and try again",
                                          database_.name()));
  }
  sqlite::renew_journal(database_);
}

void Repair::admit_early_end() {
  if (!database_.has_table("_reel_meta")) {
    // All that told of a crash was a sidecar, and dimos may have closed the file while we waited for the lock.
    if (!had_hot_journal_ && !sqlite::has_pending_sidecar(file_)) return;
    start_run(database_, 0, false);
  }
  const std::uint64_t end = sqlite::Statement(database_, "SELECT max(end_arrival) FROM _reel_runs").only_number();
  // A run without messages, whose start enters the loss just as a recorder's would.
  const std::int64_t run = start_run(database_, end, true);
  database_.run("UPDATE _reel_runs SET state = 'closed' WHERE id = ?", run);
}

bool Repair::withdraw_failure() {
  database_.execute(
      fmt::format("UPDATE _reel_runs SET state = 'closed', error = '', error_code = '' "
                  "WHERE {} AND id = (SELECT max(id) FROM _reel_runs)",
                  stopped_on_purpose));
  return sqlite3_changes(database_.get()) > 0;
}

void Repair::note(const std::string& text, std::uint64_t encoded) {
  if (!database_.has_table("_reel_meta")) return;
  add_last_event(
      database_,
      {.kind = event_kind::recovered, .text = text, .ts = os::wall_now(), .value = static_cast<double>(encoded)});
}

void Repair::finish() {
  sync_folder_of(file_);  // SQLite does so for a new journal too, but ignores a failure.
  database_.execute("COMMIT");
  database_.check(sqlite3_wal_checkpoint_v2(database_.get(), "main", SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr));
  // Only the header's first bytes change, which needs no journal file, and so no room on a full disk.
  database_.execute("PRAGMA journal_mode = MEMORY");
  sqlite::cut_after_last_page(database_);
  // The lock is still ours, so nobody has made new ones.
  remove_sidecars(file_);
}

}  // namespace reel::store
