#include <csignal>

#include "store/files/durable_files.hpp"
#include "store/fixtures.hpp"
#include "support/fault_vfs.hpp"
#include "support/process.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using store::Writer;
using testing::ElementsAre;
using testing::IsEmpty;
using Kind = FileOperation::Kind;

const store::WriterOptions exclusive{.storage = Storage::exclusive};

TEST(Exclusive, LocksOthersOutAndLeavesOneFile) {
  Writer writer(output(), exclusive);
  EXPECT_THAT([] { Foreign().execute("SELECT * FROM _streams"); }, FailsWith(Errc::write_failed, "locked"));
  Feed feed;
  feed_sample(feed);
  feed.commit(writer);
  EXPECT_THAT(files_in(), ElementsAre("run.db", "run.db-journal"));
  EXPECT_FALSE(sqlite::has_pending_sidecar(output()));
  EXPECT_FALSE(writer.maintain());
  feed.close(writer);

  EXPECT_FALSE(writer.sidecars_remain());
  EXPECT_THAT(files_in(), ElementsAre("run.db"));
  const Verification found = Recording(output()).verify();
  EXPECT_THAT(found.problems, IsEmpty());
  EXPECT_EQ(describe(found.report), describe(writer.report()));
}

TEST(Exclusive, WritesEachByteOnceAndSyncsOnlyInCommits) {
  FaultVfs vfs;
  Writer writer(output(), {.vfs = vfs.name(), .storage = Storage::exclusive});
  std::uint64_t written = 0;
  int syncs = 0;
  vfs.set_hook([&](const FileOperation& op) {
    written += op.kind == Kind::write ? op.bytes : 0;
    syncs += op.kind == Kind::sync ? 1 : 0;
    return SQLITE_OK;
  });
  constexpr std::uint64_t payload_bytes = 4 << 20;
  Feed feed;
  feed.add(raw, payload_bytes);
  feed.commit(writer);
  EXPECT_GT(std::exchange(syncs, 0), 0);
  writer.sync();
  EXPECT_EQ(syncs, 0);
  feed.close(writer);
  EXPECT_LT(written, payload_bytes * 11 / 10);
}

enum class Ending { closed, killed_idle, killed_in_commit };

/// Leaves a file with three rows.
void record_and_end(const fs::path& file, Storage storage, Ending ending) {
  Process child([&] {
    FaultVfs vfs;
    Writer writer(file, {.vfs = vfs.name(), .storage = storage});
    Feed feed;
    for (int i = 0; i < 3; ++i) feed.add(imu);
    ending == Ending::closed ? feed.close(writer) : feed.commit(writer);
    if (ending == Ending::killed_idle) return std::raise(SIGKILL);
    if (ending == Ending::closed) return 0;
    vfs.set_hook([written = std::uint64_t{0}](const FileOperation& op) mutable {
      written += op.bytes;
      return written > 500'000 ? std::raise(SIGKILL) : SQLITE_OK;
    });
    feed.add(imu, 1'000'000);
    feed.commit(writer);
    return 0;
  });
  EXPECT_EQ(child.wait() == 0, ending == Ending::closed);
  EXPECT_EQ(sqlite::has_hot_journal(file), storage == Storage::exclusive && ending == Ending::killed_in_commit);
}

TEST(Exclusive, EitherModeAppendsToEitherHoweverItEnded) {
  int number = 0;
  for (const Storage first : {Storage::shared, Storage::exclusive}) {
    for (const Ending ending : {Ending::closed, Ending::killed_idle, Ending::killed_in_commit}) {
      for (const Storage second : {Storage::shared, Storage::exclusive}) {
        const fs::path file = scratch() / std::to_string(number++) / "run.db";
        SCOPED_TRACE(file);
        record_and_end(file, first, ending);
        Writer writer(file, {.on_existing = OnExisting::append, .storage = second});
        Feed feed;
        feed.next_arrival = writer.first_arrival();
        feed.add(imu);
        feed.close(writer);
        EXPECT_THAT(files_in(file.parent_path()), ElementsAre("run.db"));
        const Verification found = Recording(file).verify();
        EXPECT_THAT(found.problems, IsEmpty());
        EXPECT_EQ(found.rows_checked, 4);
      }
    }
  }
}

TEST(Exclusive, NamesTheProgramThatIsInItsWay) {
  record(output(), 3);
  const Foreign reader;
  reader.execute("BEGIN; SELECT * FROM _streams");
  EXPECT_THAT([] { Writer(output(), {.on_existing = OnExisting::append, .storage = Storage::exclusive}); },
              FailsWith(Errc::in_use, "another program has it open"));
  EXPECT_THAT(files_in(), ElementsAre("run.db"));
  EXPECT_EQ(Recording(output()).report().state, State::closed);
}

TEST(Exclusive, FailsIfTheFileIsMovedAwayFromItsJournal) {
  Writer writer(output(), exclusive);
  fs::rename(output(), scratch() / "moved.db");
  Feed feed;
  feed.add(imu);
  feed.commit(writer);
  EXPECT_THAT([&] { writer.sync(); }, FailsWith(Errc::write_failed, "deleted or moved"));
  EXPECT_THAT([&] { (void)writer.close({}, ""); }, FailsWith(Errc::write_failed, "deleted or moved"));
  EXPECT_EQ(rows_in(scratch() / "moved.db"), 1);
}

}  // namespace
}  // namespace reel::test
