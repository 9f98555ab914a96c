#include <optional>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>

#include "os/units.hpp"
#include "sqlite/journal.hpp"
#include "sqlite/sidecars.hpp"
#include "sqlite/wal_index.hpp"

namespace reel::sqlite {
namespace {

/// What the WAL shrinks to after a long reader has made it grow.
constexpr std::uint64_t wal_bytes_kept = 64 * os::mib;
/// How much of that one checkpoint copies. All at once could keep the writer from its commits for minutes.
constexpr std::uint64_t step_bytes = 32 * os::mib;
/// How much it shrinks at a time. Freeing gigabytes takes seconds.
constexpr std::uint64_t shrink_bytes = 32 * os::mib;
constexpr std::chrono::milliseconds lock_pause{5};

class WalJournal final : public Journal {
 public:
  WalJournal(const Database& database, std::uint64_t checkpoint_bytes) : database_(database) {
    database.execute(fmt::format("PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = {}", wal_bytes_kept));
    if (database.pragma("journal_mode") != "wal") enter_wal(database);
    database.execute("PRAGMA schema_version");  // Reading creates the WAL, in time for the sync of its folder.
    page_bytes_ = std::stoul(database.pragma("page_size"));
    checkpoint_at_ = checkpoint_frames_ = static_cast<int>(checkpoint_bytes / page_bytes_);
    // This replaces the automatic checkpoint, which swallows I/O errors.
    sqlite3_wal_hook(database.get(), &WalJournal::on_commit, this);
  }
  ~WalJournal() override { sqlite3_wal_hook(database_.get(), nullptr, nullptr); }

  [[nodiscard]] std::string_view suffix() const override { return "-wal"; }

  void sync() override {
    sqlite3_file* wal = database_.journal_file();
    database_.check(wal != nullptr ? wal->pMethods->xSync(wal, SQLITE_SYNC_NORMAL) : SQLITE_IOERR_FSYNC);
  }

  [[nodiscard]] Backlog backlog() const override {
    return {.bytes = (frames_ - copied_) * page_bytes_,
            .due = frames_ >= checkpoint_at_,
            .held_by_reader = held_by_reader_};
  }

  void checkpoint() override {
    const int before = copied_;
    // No less than has gathered since the last, so that the steps keep up.
    const std::uint64_t end = step_bytes / page_bytes_ + copied_ + last_commit_frames_;
    std::optional<ReadMark> mark;
    if (end < static_cast<std::uint64_t>(frames_) && descriptor_of(database_.main_file(), database_.path()) >= 0) {
      mark.emplace(database_.path(), static_cast<std::uint32_t>(end));
    }
    // With no busy handler it waits for nobody, but its hold on the write lock lets its writes be gathered.
    copy(SQLITE_CHECKPOINT_FULL);
    const bool busy = std::exchange(last_commit_frames_, 0) > 0;
    if (!held_by_reader_) plan_shrinking(busy);
    if (copied_ <= before) return;
    // SQLite syncs only a checkpoint that is complete, which would then have to wait for all the steps' pages.
    sqlite3_file* file = database_.main_file();
    database_.check(file->pMethods->xSync(file, SQLITE_SYNC_NORMAL));
    // These pages will not be read again, and shrinking the WAL would otherwise have to drop them all.
    const int wal_fd = descriptor_of(database_.journal_file(), sidecar(database_.path(), suffix()));
    ::posix_fadvise(wal_fd, 0, static_cast<off_t>(copied_ * page_bytes_), POSIX_FADV_DONTNEED);
  }

  void leave() override {
    // Copying what a long reader has left could hold up the close for minutes. It is as safe where it is.
    if (held_by_reader_ && backlog().bytes > 2 * step_bytes) return;
    copy(SQLITE_CHECKPOINT_TRUNCATE);
    static_cast<void>(leave_wal(database_, close_patience));
  }

  void leave_sidecars() override {}  // The connection never checkpoints on closing, so it keeps the WAL.

 private:
  static int on_commit(void* self, sqlite3* /*database*/, const char* /*schema*/, int frames) {
    WalJournal& wal = *static_cast<WalJournal*>(self);
    if (frames <= wal.frames_) wal.frames_ = wal.copied_ = 0;  // Another connection has emptied it.
    wal.last_commit_frames_ = frames - std::exchange(wal.frames_, frames);
    return SQLITE_OK;
  }

  /// The next commit starts the WAL over, and cuts it to the limit. Without commits, no further step would come.
  void plan_shrinking(bool in_steps) {
    sqlite3_file* wal = database_.journal_file();
    sqlite3_int64 size = 0;
    if (in_steps) database_.check(wal->pMethods->xFileSize(wal, &size));
    const std::uint64_t limit = std::max<std::uint64_t>(size, wal_bytes_kept + shrink_bytes) - shrink_bytes;
    if (std::exchange(size_limit_, limit) != limit)
      database_.execute(fmt::format("PRAGMA journal_size_limit = {}", limit));
  }

  void copy(int mode) {
    int frames = 0;
    int copied = 0;
    const int result = sqlite3_wal_checkpoint_v2(database_.get(), "main", mode, &frames, &copied);
    if (!is_busy(result)) database_.check(result);
    held_by_reader_ = frames < 0 || copied != frames;
    if (!held_by_reader_) frames_ = 0;
    if (frames >= 0) copied_ = std::min(copied, frames_);
    // What a reader has left is due only as fast as the WAL grows, by a step, so a busy disk gets no extra work.
    checkpoint_at_ = frames_ + checkpoint_frames_ * (held_by_reader_ ? 2 : 1);
  }

  const Database& database_;
  std::uint64_t page_bytes_ = 0;
  std::uint64_t size_limit_ = wal_bytes_kept;
  int frames_ = 0;
  int copied_ = 0;              ///< Of those.
  int last_commit_frames_ = 0;  ///< 0 if there was none since the last checkpoint.
  int checkpoint_frames_ = 0;
  int checkpoint_at_ = 0;
  bool held_by_reader_ = false;
};

}  // namespace

// Entering and leaving change only the header's first bytes. That needs no journal file, which would take room on a
// full disk, and keep readers out if a crash left it behind.

void enter_wal(const Database& database) {
  database.execute("PRAGMA journal_mode = MEMORY");
  if (!database.try_execute("PRAGMA journal_mode = WAL")) {
    throw Error(Errc::in_use,
                fmt::format("cannot add to {}: another program is in the middle of reading it; close that program",
                            database.name()));
  }
  if (database.pragma("journal_mode") != "wal") {
    throw Error(Errc::write_failed,
                fmt::format("cannot write {}: SQLite cannot keep a WAL there; use a local disk", database.name()));
  }
}

bool leave_wal(const Database& database, std::chrono::milliseconds patience) {
  // SQLite calls no busy handler for this lock.
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!database.try_execute("PRAGMA journal_mode = MEMORY")) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(lock_pause);
  }
  return true;
}

std::unique_ptr<Journal> use_wal(const Database& database, std::uint64_t checkpoint_bytes) {
  return std::make_unique<WalJournal>(database, checkpoint_bytes);
}

}  // namespace reel::sqlite
