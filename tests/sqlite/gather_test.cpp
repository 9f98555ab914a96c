// Gathered writes, seen from outside: by another connection, and by a VFS below.

#include "sqlite/vfs/write_shims.hpp"
#include "store/fixtures.hpp"
#include "support/fault_vfs.hpp"

namespace reel::test {
namespace {

using Kind = FileOperation::Kind;
using File = FileOperation::File;

constexpr int page_bytes = 1024;

/// A connection through the gathering shims, whose cache is so small that any transaction here spills.
struct Gathered {
  explicit Gathered(const std::filesystem::path& path = output())
      : file(path), database(path, {.access = sqlite::Access::create, .vfs = vfs.name()}) {
    database.execute(
        fmt::format("PRAGMA page_size = {}; PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL; "
                    "CREATE TABLE t (id INTEGER PRIMARY KEY, data); PRAGMA synchronous = NORMAL; "
                    "PRAGMA cache_size = 10; PRAGMA wal_autocheckpoint = 0",
                    page_bytes));
  }

  /// Whether all of the WAL was copied.
  [[nodiscard]] bool checkpoint() const {
    int frames = 0;
    int copied = 0;
    const int result = sqlite3_wal_checkpoint_v2(database.get(), "main", SQLITE_CHECKPOINT_FULL, &frames, &copied);
    if (!sqlite::is_busy(result)) database.check(result);
    return copied == frames;
  }

  std::filesystem::path file;
  FaultVfs disk;
  sqlite::ShimVfs vfs{disk.name(), sqlite::gather_writes(file)};
  sqlite::Database database;
};

/// SQL that adds rows of about a page, filled with `letter`.
std::string add(int rows, char letter) {
  return fmt::format(
      "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {}) "
      "INSERT INTO t (data) SELECT printf('%.900c', '{}') FROM n;",
      rows, letter);
}

/// What a new connection finds: "ok", and for each letter the number of its rows.
std::string content(const std::filesystem::path& file = output()) {
  return Foreign(file).query("PRAGMA integrity_check; SELECT substr(data, 1, 1), count(*) FROM t GROUP BY data");
}

/// The same after a crash that cost the WAL's index, so that every frame's checksum counts.
std::string recovered(const std::filesystem::path& file = output()) {
  const std::filesystem::path copy = scratch() / "copy.db";
  for (const char* suffix : {"", "-wal"}) write_file(copy.native() + suffix, read_file(file.native() + suffix));
  return content(copy);
}

TEST(Gather, JoinsPagesInCommitsAndCheckpoints) {
  Gathered gathered;
  std::map<File, int> writes;
  gathered.disk.set_hook([&](const FileOperation& op) {
    writes[op.file] += op.kind == Kind::write ? 1 : 0;
    return SQLITE_OK;
  });
  gathered.database.execute("PRAGMA cache_size = 1000;" + add(300, 'a'));
  EXPECT_TRUE(gathered.checkpoint());
  EXPECT_LT(writes[File::wal], 10);
  EXPECT_LT(writes[File::database], 10);
  EXPECT_EQ(content(), "ok;a|300");
}

TEST(Gather, CommitsATransactionThatRereadsAndRewritesWhatItSpilled) {
  const Gathered gathered;
  // Reading backwards meets the pages that were spilled last, and are still held.
  gathered.database.execute("BEGIN;" + add(200, 'a') + "SELECT data FROM t ORDER BY id DESC");
  gathered.database.execute("UPDATE t SET data = replace(data, 'a', 'b') WHERE id % 2;");
  EXPECT_EQ(content(), "ok");
  gathered.database.execute(add(20, 'c') + "COMMIT");
  EXPECT_EQ(content(), "ok;a|100;b|100;c|20");
  EXPECT_EQ(recovered(), "ok;a|100;b|100;c|20");
}

TEST(Gather, KeepsARolledBackTransactionOffTheNextWritersFrames) {
  const Gathered gathered;
  gathered.database.execute("BEGIN;" + add(30, 'a') + "ROLLBACK");
  Foreign().execute(add(40, 'b'));
  EXPECT_EQ(gathered.database.journal_file()->pMethods->xSync(gathered.database.journal_file(), SQLITE_SYNC_NORMAL),
            SQLITE_OK);
  gathered.database.execute(add(1, 'c'));
  EXPECT_EQ(content(), "ok;b|40;c|1");
  EXPECT_EQ(recovered(), "ok;b|40;c|1");
}

TEST(Gather, HoldsNothingBackFromACheckpointThatAReaderCutsShort) {
  const Gathered gathered;
  gathered.database.execute(add(30, 'a'));
  {
    const Foreign reader;
    reader.execute("BEGIN; SELECT count(*) FROM t");
    gathered.database.execute(add(30, 'b'));
    EXPECT_FALSE(gathered.checkpoint());
    // SQLite now counts the first frames as copied, and reads their pages from the database.
    EXPECT_EQ(content(), "ok;a|30;b|30");
    EXPECT_EQ(reader.query("SELECT count(*) FROM t"), "30");
  }
  EXPECT_TRUE(gathered.checkpoint());
  gathered.database.execute(add(1, 'c'));
  EXPECT_EQ(content(), "ok;a|30;b|30;c|1");
}

/// Commits, checkpoints and commits again while write number `faulty` fails. False if there is no such write.
bool run_with_failed_write(int faulty) {
  SCOPED_TRACE(faulty);
  Gathered gathered(scratch() / fmt::format("{}.db", faulty));
  int writes = 0;
  gathered.disk.set_hook([&](const FileOperation& op) {
    return op.kind == Kind::write && writes++ == faulty ? SQLITE_IOERR_WRITE : SQLITE_OK;
  });
  std::string expected = "ok";
  int failures = 0;
  const auto attempt = [&](const std::function<void()>& step, const char* adds) {
    try {
      step();
      expected += adds;
    } catch (const Error&) {
      ++failures;
      sqlite3_exec(gathered.database.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    }
    EXPECT_EQ(content(gathered.file), expected);
  };
  attempt(
      [&] {
        gathered.database.execute("BEGIN;" + add(70, 'x') +
                                  "UPDATE t SET data = replace(data, 'x', 'a') WHERE id < 4;"
                                  "COMMIT");
      },
      ";a|3;x|67");
  attempt([&] { EXPECT_TRUE(gathered.checkpoint()); }, "");
  attempt([&] { gathered.database.execute(add(5, 'z')); }, ";z|5");
  EXPECT_EQ(failures, writes > faulty ? 1 : 0);
  EXPECT_EQ(recovered(gathered.file), expected);
  return writes > faulty;
}

TEST(Gather, ReportsEveryFailedWriteAndLosesNothingThatWasCommitted) {
  int faulty = 0;
  while (run_with_failed_write(faulty)) ++faulty;
  EXPECT_GT(faulty, 6);
}

}  // namespace
}  // namespace reel::test
