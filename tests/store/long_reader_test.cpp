#include "os/units.hpp"
#include "store/files/output_lock.hpp"
#include "store/fixtures.hpp"
#include "store/read/verify.hpp"

namespace reel::test {
namespace {

using os::mib;

TEST(LongReader, ItsWalIsCopiedInBoundedStepsBetweenCommitsAndThenShrinks) {
  store::Writer writer(output(), {});
  Feed feed;
  const Bytes payload = counted(0, 4 * mib);
  const std::uint64_t checksum = store::checksum(1, payload);
  const auto commit = [&] {
    store::NewRow& row = feed.add(raw);
    row.ts = 1;
    row.payload = payload;
    row.checksum = checksum;
    feed.commit(writer);
  };
  commit();
  {
    const Foreign reader;
    reader.execute("BEGIN; SELECT count(*) FROM _reel_runs");
    for (int i = 0; i < 28; ++i, writer.maintain()) commit();
    EXPECT_TRUE(writer.disk_use().held_by_reader);
    EXPECT_GE(writer.disk_use().wal_bytes, 112 * mib);
    EXPECT_EQ(reader.query("SELECT count(*) FROM \"order\""), "1");
  }

  int steps = 0;
  for (; writer.disk_use().held_by_reader && steps < 10; ++steps, commit()) {
    const std::uintmax_t before = std::filesystem::file_size(output());
    ASSERT_TRUE(writer.maintain(true));
    EXPECT_LE(std::filesystem::file_size(output()) - before, 38 * mib);
    EXPECT_EQ(Foreign().query("SELECT count(*) FROM \"order\""), std::to_string(feed.next_arrival));
  }
  EXPECT_EQ(steps, 4);
  const auto wal_bytes = [] { return std::filesystem::file_size(output() += "-wal"); };
  EXPECT_GT(wal_bytes(), 96 * mib) << "it shrinks in steps too";
  for (int i = 0; i < 2; ++i, commit()) writer.maintain(true);
  EXPECT_EQ(wal_bytes(), 64 * mib);
  feed.close(writer);
  EXPECT_THAT(Recording(output()).verify().problems, testing::IsEmpty());
  EXPECT_THAT(files_in(), testing::ElementsAre("run.db"));
}

/// Closes with `mebibytes` in the WAL, after a reader has held it or not, and says whether the sidecars remain.
bool close_leaves_sidecars(std::uint64_t mebibytes, bool held) {
  store::Writer writer(output(), {.on_existing = OnExisting::overwrite});
  Feed feed;
  const Bytes payload = counted(0, mib);
  const std::uint64_t checksum = store::checksum(1, payload);
  for (std::uint64_t i = 0; i < mebibytes; ++i) {
    store::NewRow& row = feed.add(raw);
    row.ts = 1;
    row.payload = payload;
    row.checksum = checksum;
  }
  if (held) {
    const Foreign reader;
    reader.execute("BEGIN; SELECT count(*) FROM _reel_runs");
    feed.commit(writer);
    writer.maintain(true);
  }
  feed.close(writer);
  EXPECT_EQ(Recording(output()).report().state, State::closed);
  EXPECT_EQ(rows_in(output()), mebibytes);
  return writer.sidecars_remain();
}

TEST(LongReader, ACloseLeavesItsWalUncopiedOnlyIfThatIsLong) {
  EXPECT_FALSE(close_leaves_sidecars(20, true));
  EXPECT_FALSE(close_leaves_sidecars(66, false));
  EXPECT_TRUE(close_leaves_sidecars(66, true));
  EXPECT_LT(std::filesystem::file_size(output()), mib);
}

TEST(LongReader, OfAClosedFileKeepsAnAppendOutButNotABackup) {
  record(output(), 2);
  const Foreign reader;
  reader.execute("BEGIN; SELECT count(*) FROM _reel_runs");
  EXPECT_THAT([] { store::Writer(output(), {.on_existing = OnExisting::append}); },
              FailsWith(Errc::in_use, "reading it; close that program, or record with the default"));
  EXPECT_THAT(files_in(), testing::ElementsAre("run.db"));
  record(output(), 3);
  EXPECT_EQ(rows_in(output()), 3);
}

/// As dimos closes a file: in WAL mode, without sidecars.
void record_as_closed_by_dimos() {
  record(output(), 2000);
  Foreign().execute("PRAGMA journal_mode = WAL");
}

void change_every_page() {
  Foreign().execute("DELETE FROM imu_blob; DELETE FROM imu; PRAGMA wal_checkpoint(TRUNCATE)");
}

TEST(LateWriter, StopsAReadBeforeItsNextRow) {
  record_as_closed_by_dimos();
  int rows = 0;
  const auto visit = [&](const Row&) {
    if (++rows == 1) change_every_page();
    return true;
  };
  EXPECT_THAT([&] { Recording(output()).read(visit); }, FailsWith(Errc::in_use, "try again"));
  EXPECT_EQ(rows, 1);
}

TEST(LateWriter, IsNotTakenForDamage) {
  record_as_closed_by_dimos();
  const store::FileView view(store::resolve(output()));
  change_every_page();
  EXPECT_THAT([&] { return store::verify(view, {}); }, FailsWith(Errc::in_use, "try again"));
}

}  // namespace
}  // namespace reel::test
