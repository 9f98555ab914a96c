// Recovering the files that crashes and failures leave.

#include "record/recover.hpp"

#include <csignal>

#include "store/endings.hpp"
#include "support/fault_vfs.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

/// Each row as "stream@arrival=counter".
std::string rows_of(const fs::path& file) {
  EXPECT_THAT(Recording(file).verify().problems, IsEmpty());
  std::string rows;
  Recording(file).read([&](const Row& row) {
    rows += fmt::format("{}@{}={} ", row.stream, row.arrival.value_or(99),
                        row.payload.empty() ? 0 : counter_of(row.payload));
    return true;
  });
  return rows;
}

void expect_one_closed_file(const fs::path& file) {
  EXPECT_THAT(files_in(file.parent_path()), ElementsAre("run.db"));
  EXPECT_EQ(Recording(file).report().state, State::closed);
  // Stock SQLite opens a file in WAL mode only where it can create the sidecars.
  EXPECT_EQ(Foreign(file).query("PRAGMA journal_mode; PRAGMA integrity_check"), "delete;ok");
}

TEST(Recover, MakesOneClosedFileOfEveryEndingAndKeepsTheCrashVisible) {
  for (const Ending& ending : endings()) {
    SCOPED_TRACE(ending.name);
    const fs::path file = ending.create();
    const std::string rows = rows_of(file);
    const auto before = fingerprint(file);
    const Recovery recovery = recover(file);
    EXPECT_EQ(rows_of(file), rows);
    EXPECT_EQ(rows_in(file), ending_rows);
    EXPECT_EQ(describe(recovery.report), describe(Recording(file).report()));
    EXPECT_EQ(recovery.changed, ending.name != "closed" && ending.name != "dimos_closed");
    if (recovery.changed) {
      expect_one_closed_file(file);
    } else {
      EXPECT_EQ(fingerprint(file), before);
    }
    if (ending.state == State::closed) {
      EXPECT_THAT(recovery.report.causes, IsEmpty());
    } else {
      const bool failed = ending.state == State::failed;
      EXPECT_THAT(recovery.report.causes, ElementsAre(Pair(failed ? "run_failed" : "recorder_died", 0)));
      EXPECT_FALSE(recovery.report.loss_exact);
      EXPECT_THAT(recovery.report.events.at(0).text, HasSubstr(failed ? "the disk broke" : "vanished"));
    }

    const auto recovered = fingerprint(file);
    EXPECT_FALSE(recover(file).changed);
    EXPECT_EQ(fingerprint(file), recovered);
  }
}

TEST(Recover, AFileCanBeAppendedToAfterwardsAndCountsItsCrashOnce) {
  record(output(), 2, false);
  ASSERT_TRUE(recover(output()).changed);
  store::Writer writer(output(), {.on_existing = OnExisting::append});
  EXPECT_TRUE(writer.publishers().at(7).owed) << "recovering is no stop on purpose";
  Feed feed;
  feed.next_arrival = writer.first_arrival();
  feed.add(imu);
  feed.close(writer);
  EXPECT_EQ(rows_of(output()), "imu@0=0 imu@1=1 imu@2=2 ");
  EXPECT_EQ(Foreign().query("SELECT count(*) FROM _reel_losses WHERE cause = 'recorder_died'"), "1");
}

TEST(Recover, CutsOffTheSpaceThatAKilledRecorderHadReserved) {
  {
    store::Writer writer(output(), {.storage = Storage::exclusive});
    Feed feed;
    feed.add(imu);
    feed.commit(writer);
  }
  const std::uintmax_t size = fs::file_size(output());
  fs::resize_file(output(), size + 1'000'000);
  EXPECT_TRUE(recover(output()).changed);
  EXPECT_EQ(fs::file_size(output()), size);
  EXPECT_EQ(rows_of(output()), "imu@0=0 ");
  expect_one_closed_file(output());
}

TEST(Recover, ARunCutShortForSpaceOwesItsGapWithOrWithoutIt) {
  for (const bool recovered : {false, true}) {
    {
      store::Writer writer(output(), {.on_existing = OnExisting::overwrite});
      Feed feed;
      feed.add(imu);
      ASSERT_EQ(writer.close(feed.batch(), "", "the disk is full", Errc::no_space), store::Commit::done);
    }
    if (recovered) std::ignore = recover(output());
    store::Writer writer(output(), {.on_existing = OnExisting::append});
    EXPECT_TRUE(writer.publishers().at(7).owed);
    Feed().close(writer);
    const Report report = Recording(output()).report();
    EXPECT_THAT(report.causes, ElementsAre(Pair("run_failed", 0)));
    EXPECT_FALSE(report.loss_exact);
  }
}

TEST(Recover, ADrainTimeoutIsAStopOnPurposeWhetherItOrAnAppendComesFirst) {
  for (const bool recovered_first : {false, true}) {
    {
      store::Writer writer(output(), {.on_existing = OnExisting::overwrite});
      Feed feed;
      feed.add(imu).set_aside_cause = "drain_timeout";
      ASSERT_EQ(writer.close(feed.batch(), "in any words", "", Errc::drain_timeout), store::Commit::done);
    }
    if (recovered_first) std::ignore = recover(output());
    store::Writer writer(output(), {.on_existing = OnExisting::append});
    EXPECT_FALSE(writer.publishers().at(7).owed);
    Feed().close(writer);
    const Report report = recover(output()).report;
    EXPECT_THAT(report.causes, IsEmpty());
    EXPECT_TRUE(report.loss_exact);
    EXPECT_EQ(rows_of(output()), "imu@0=0 ");
  }
}

TEST(Recover, RecoversWhatRealDimosWrote) {
  REEL_NEEDS_DIMOS_FILES();
  write_file(output(), read_file(dimos_file("recordings/recording.db")));
  crash_after(output(), "CREATE TABLE only_in_the_wal (x)");
  EXPECT_THAT(recover(output()).report.causes, ElementsAre(Pair("recorder_died", 0)));
  EXPECT_EQ(rows_in(output()), 462);
  EXPECT_EQ(Foreign().query("PRAGMA journal_mode; SELECT count(*) FROM only_in_the_wal"), "delete;0");
}

TEST(Recover, RefusesAFileThatIsBeingWritten) {
  store::Writer writer(output(), {});
  EXPECT_THAT([] { return recover(output()); }, FailsWith(Errc::in_use, "a recorder"));
  Feed feed;
  feed.add(imu);
  feed.close(writer);
  EXPECT_THAT(Recording(output()).report().causes, IsEmpty());

  const fs::path file = scratch() / "dimos.db";
  const Foreign dimos(file);
  dimos.execute(dimos_sql());
  EXPECT_THAT([&] { return recover(file); }, FailsWith(Errc::in_use, "another program has it open"));
  dimos.execute("DELETE FROM imu WHERE id = 3");
  EXPECT_EQ(rows_in(file), 2);
  EXPECT_EQ(dimos.query("SELECT count(*) FROM sqlite_master WHERE name GLOB '_reel*'"), "0");
}

/// `pattern` has a letter for each message: r for a row, s for one that a drain timeout set aside.
void add_run(const store::Stream& stream, std::string_view pattern, Storage storage = Storage::shared,
             bool close = true) {
  store::Writer writer(output(), {.on_existing = OnExisting::append, .storage = storage});
  Feed feed;
  feed.next_arrival = writer.first_arrival();
  for (const char letter : pattern) {
    store::NewRow& row = feed.add(stream, 3000);
    if (row.arrival % 3 != 2) row.pose = Pose{.x = static_cast<double>(row.arrival)};
    row.pose_missing = !row.pose;
    if (letter == 's') row.set_aside_cause = "drain_timeout";
  }
  close ? feed.close(writer) : feed.commit(writer);
}

std::string dump() {
  return Foreign().query(
      "SELECT *, hex(data) FROM imu JOIN imu_blob USING (id) LEFT JOIN imu_rtree USING (id) ORDER BY id; "
      "SELECT * FROM _reel_streams; SELECT * FROM _reel_causes; SELECT count(*) FROM _reel_set_aside");
}

TEST(Recover, PutsSetAsideMessagesWhereTheRecorderWouldHave) {
  for (const char* pattern : {"ssssss", "rrrrss", "ssrrrr", "srsrsr", "rssrsr"}) {
    add_run(imu, "rrrrrr");
    add_run(imu, "rr");
    const std::string undisturbed = dump();
    fs::remove(output());
    add_run(imu, pattern);
    add_run(imu, "rr");
    EXPECT_EQ(recover(output()).encoded, std::ranges::count(std::string_view(pattern), 's'));
    EXPECT_TRUE(dump() == undisturbed) << pattern;
    EXPECT_THAT(Recording(output()).verify().problems, IsEmpty()) << pattern;
    fs::remove(output());
  }
}

TEST(Recover, KeepsTheRowsThatDimosWroteInTheirOrder) {
  Foreign().execute(dimos_sql());
  add_run(imu, "srs");
  // SQLite before 3.45 cannot compute this index for dimos's binary tags.
  Foreign().execute(R"(INSERT INTO imu (ts, tags) VALUES (5000, x'0c');
      INSERT INTO imu_blob VALUES (last_insert_rowid(), x'0700000000000000');
      CREATE INDEX imu_tag_a ON imu (tags); PRAGMA writable_schema = ON;
      UPDATE sqlite_master SET sql = replace(sql, 'tags', 'json_extract(tags, ''$.a'')') WHERE name = 'imu_tag_a')");
  if (sqlite3_libversion_number() >= 3'045'000) Foreign().execute("REINDEX");
  EXPECT_EQ(recover(output()).report.streams.at(0).count, 7);
  EXPECT_EQ(rows_of(output()), "imu@99=0 imu@99=1 imu@99=2 imu@0=0 imu@1=1 imu@2=2 imu@99=7 ");
}

TEST(Recover, RenumbersNoRowThatHasEmbeddings) {
  add_run(imu, "sr");
  Foreign().execute("CREATE TABLE imu_vec (embedding)");
  const Recovery recovery = recover(output());
  EXPECT_FALSE(recovery.changed);
  EXPECT_THAT(recovery.warnings, ElementsAre(HasSubstr("embeddings")));
}

TEST(Recover, LeavesAsideWhatTheCodecRejectsAndSaysSo) {
  add_run({"state", "/state", "", "pickle"}, "ss");
  for (const bool first : {true, false}) {
    const Recovery recovery = recover(output());
    EXPECT_EQ(recovery.changed, first);
    EXPECT_EQ(recovery.encoded, 0);
    EXPECT_THAT(recovery.warnings, ElementsAre(HasSubstr("state: 2 set aside cannot be encoded, as the codec pickle")));
    EXPECT_THAT(recovery.report.causes, ElementsAre(Pair("codec_failed", 2)));
  }
  EXPECT_EQ(rows_of(output()), "");
  EXPECT_THAT(Foreign().query("SELECT reason FROM _reel_set_aside"), HasSubstr("not framed as a pickle"));
}

/// Runs `disturb` with each step, until it says that the recovery had fewer. Each time, the file must hold all that it
/// did, and a second recovery must end as an undisturbed one does.
void disturb_each_step(Storage storage, const std::function<bool(int step)>& disturb) {
  add_run(imu, "rsrsr", storage, false);
  if (storage == Storage::exclusive) {
    Foreign().execute("PRAGMA journal_mode = DELETE");
    crash_with_hot_journal(output());
  }
  std::map<std::string, Bytes> crashed;
  for (const std::string& name : files_in()) {
    if (name.starts_with("run.db")) crashed[name] = read_file(scratch() / name);
  }
  const std::string expected = describe(recover(output()).report);
  int step = 0;
  for (bool disturbed = true; disturbed && !testing::Test::HasFailure(); step += sweep_stride()) {
    SCOPED_TRACE(step);
    for (const auto& [name, content] : crashed) write_file(scratch() / name, content);
    disturbed = disturb(step);
    EXPECT_THAT(rows_of(output()),
                testing::AnyOf("imu@0=0 imu@2=2 imu@4=4 ", "imu@0=0 imu@1=1 imu@2=2 imu@3=3 imu@4=4 "));
    const Report report = recover(output()).report;
    EXPECT_EQ(describe(report), expected);
    EXPECT_EQ(Foreign().query("PRAGMA journal_mode; SELECT uncounted FROM _reel_causes"), "delete;1");
  }
  EXPECT_GT(step, 20);
}

class RecoverIn : public testing::TestWithParam<Storage> {};
INSTANTIATE_TEST_SUITE_P(Either, RecoverIn, testing::Values(Storage::shared, Storage::exclusive),
                         [](const auto& test) { return test.param == Storage::shared ? "wal" : "journal"; });

TEST_P(RecoverIn, SurvivesBeingKilledAtAnyWrite) {
  disturb_each_step(GetParam(), [](int step) {
    Process process([&] {
      FaultVfs vfs;
      vfs.set_hook([&](const FileOperation&) { return step-- == 0 ? std::raise(SIGKILL) : SQLITE_OK; });
      return record::recover(output(), {}, vfs.name()).changed ? 0 : 1;
    });
    EXPECT_THAT(process.wait(), testing::AnyOf(0, 128 + SIGKILL)) << process.err();
    return process.wait() != 0;
  });
}

TEST_P(RecoverIn, SurvivesADiskThatFillsOrFailsAtAnyWrite) {
  disturb_each_step(GetParam(), [](int step) {
    FaultVfs vfs;
    std::optional<Errc> expected;
    bool failed_before_the_end = false;
    vfs.set_hook([&](const FileOperation& operation) {
      if (step-- > 0) return SQLITE_OK;
      failed_before_the_end |= operation.file != FileOperation::File::other || fs::exists(output() += "-journal");
      const bool is_write = operation.kind == FileOperation::Kind::write;
      if (!expected) expected = is_write ? Errc::no_space : Errc::write_failed;
      return is_write ? SQLITE_FULL : FaultVfs::io_error(operation);
    });
    try {
      EXPECT_TRUE(record::recover(output(), {}, vfs.name()).changed);
      // Only as it closes does SQLite ignore a failure, and that is of a journal which is already deleted.
      EXPECT_FALSE(failed_before_the_end);
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), expected) << error.what();
      EXPECT_THAT(error.what(), HasSubstr("recover it again"));
    }
    return expected.has_value();
  });
}

}  // namespace
}  // namespace reel::test
