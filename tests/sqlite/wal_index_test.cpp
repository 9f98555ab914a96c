#include "sqlite/wal_index.hpp"

#include "store/fixtures.hpp"

namespace reel::test {
namespace {

/// A database with a few commits in its WAL.
struct WalIndex : testing::Test {
  WalIndex() {
    database.execute("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL; CREATE TABLE t (x)");
    first_commit = sqlite::read_wal_index(database).frames();
    database.execute("INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)");
  }

  [[nodiscard]] std::uint32_t checkpoint() const {
    int copied = 0;
    sqlite3_wal_checkpoint_v2(database.get(), "main", SQLITE_CHECKPOINT_PASSIVE, nullptr, &copied);
    return copied;
  }

  sqlite::Database database{output(), {.access = sqlite::Access::create}};
  std::uint32_t first_commit = 0;
};

TEST_F(WalIndex, CountsTheFramesThatACheckpointCopies) {
  const sqlite::WalIndexHeader header = sqlite::read_wal_index(database);
  EXPECT_TRUE(header.is_consistent());
  EXPECT_GT(first_commit, 0U) << "SQLite " << sqlite3_libversion() << " has an index of another version";
  EXPECT_GT(header.frames(), first_commit);
  EXPECT_EQ(checkpoint(), header.frames());
}

TEST_F(WalIndex, AReadMarkBoundsACheckpoint) {
  {
    const sqlite::ReadMark mark(output(), first_commit);
    EXPECT_EQ(checkpoint(), first_commit);
  }
  EXPECT_GT(checkpoint(), first_commit);
}

TEST_F(WalIndex, OneOfAnotherVersionIsLeftAlone) {
  volatile std::uint32_t* index = sqlite::map_wal_index(database);
  ASSERT_NE(index, nullptr);
  const std::uint32_t known = index[0];
  index[0] = known + 1;
  EXPECT_EQ(sqlite::map_wal_index(database), nullptr);
  EXPECT_EQ(sqlite::read_wal_index(database), sqlite::WalIndexHeader());
  index[0] = known;
  EXPECT_GT(sqlite::read_wal_index(database).frames(), 0U);
}

}  // namespace
}  // namespace reel::test
