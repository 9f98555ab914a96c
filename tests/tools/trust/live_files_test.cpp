// What other programs do to the files of a live recording.

#include <csignal>
#include <functional>
#include <map>

#include <fmt/format.h>

#include "store/files/part_names.hpp"
#include "store/fixtures.hpp"
#include "tools/operate/operating.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using store::Writer;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class LiveFile : public testing::TestWithParam<Storage> {
 protected:
  [[nodiscard]] static store::WriterOptions options(const std::string& id, OnExisting choice = OnExisting::overwrite) {
    return {.on_existing = choice, .storage = GetParam(), .notes = {{"recording", id}}};
  }
  [[nodiscard]] static Arguments settings(Arguments more = {}) {
    more.insert(more.end(), {"--storage", GetParam() == Storage::shared ? "shared" : "exclusive"});
    return more;
  }
  /// Into the database itself.
  static void fill(Writer& writer, Feed& feed, int rows) {
    for (; rows > 0; --rows) feed.add(raw, 20'000);
    feed.commit(writer);
    writer.maintain(true);
    writer.sync();
  }
};

INSTANTIATE_TEST_SUITE_P(In, LiveFile, testing::Values(Storage::shared, Storage::exclusive),
                         [](const auto& test) { return test.param == Storage::shared ? "shared" : "exclusive"; });

void empty_and_regrow(std::uintmax_t size) {
  fs::resize_file(output(), 0);
  fs::resize_file(output(), size + 1);
}

TEST_P(LiveFile, ThatIsTruncatedOrOverwrittenTakesNothingMore) {
  const fs::path other = scratch() / "other.db";
  {
    Writer writer(other, options("another recording"));
    Feed feed;
    fill(writer, feed, 100);
    feed.close(writer);
  }
  const std::map<std::string, std::function<void(std::uintmax_t)>> harms{
      {"emptied", [](std::uintmax_t) { fs::resize_file(output(), 0); }},
      {"shortened", [](std::uintmax_t) { fs::resize_file(output(), 300'000); }},
      {"grown again", empty_and_regrow},
      {"now a larger recording", [&](std::uintmax_t) { write_file(output(), read_file(other)); }}};
  for (const auto& [name, harm] : harms) {
    SCOPED_TRACE(name);
    Writer writer(output(), options("this recording"));
    Feed feed;
    fill(writer, feed, 20);
    harm(fs::file_size(output()));
    const std::uintmax_t size = fs::file_size(output());
    feed.add(raw);
    const auto says_so = FailsWith(Errc::write_failed, "run.db was truncated or overwritten");
    EXPECT_THAT([&] { (void)writer.commit(feed.batch()); }, says_so);
    EXPECT_THAT([&] { (void)writer.close({}, ""); }, says_so);
    EXPECT_EQ(fs::file_size(output()), size);
  }
}

TEST(LiveWal, ThatIsTruncatedIsNeverCopiedIntoTheDatabase) {
  for (const std::uintmax_t left : {0, 100'000}) {
    for (const bool grows_again : {false, true}) {
      SCOPED_TRACE(fmt::format("{} bytes left, grows again: {}", left, grows_again));
      const fs::path wal = output() += "-wal";
      {
        Writer writer(output(), {.on_existing = OnExisting::overwrite});
        Feed feed;
        feed.add(raw);
        feed.commit(writer);
        writer.maintain(true);
        for (int commit = 0; commit < 2; ++commit) {
          feed.add(raw, 200'000);
          feed.commit(writer);
        }
        const std::uintmax_t size = fs::file_size(wal);
        fs::resize_file(wal, left);
        if (grows_again) fs::resize_file(wal, size);
        const auto says_so = FailsWith(Errc::write_failed, "run.db-wal was truncated");
        EXPECT_THAT([&] { writer.maintain(true); }, says_so);
        EXPECT_THAT([&] { (void)writer.close({}, ""); }, says_so);
      }
      const Report left_over = Recording(output()).verify().report;
      EXPECT_EQ(left_over.state, State::unclean);
      EXPECT_EQ(rows_in(output()), 1);
      EXPECT_EQ(Foreign().query("PRAGMA integrity_check"), "ok");
    }
  }
}

TEST(LiveWal, MayBeWrittenAndEmptiedThroughSqlite) {
  for (const char* id : {"the first run", "an appended run"}) {
    Writer writer(output(), {.on_existing = OnExisting::append, .notes = {{"recording", id}}});
    Feed feed;
    feed.next_arrival = writer.first_arrival();
    for (const char* sql :
         {"PRAGMA wal_checkpoint(TRUNCATE)", "CREATE TABLE mine AS SELECT zeroblob(900000)",
          "PRAGMA wal_checkpoint(RESTART)", "DROP TABLE mine; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)"}) {
      feed.add(raw, 20'000);
      feed.commit(writer);
      Foreign().execute(sql);
      writer.sync();
    }
    feed.close(writer);
  }
  EXPECT_THAT(Recording(output()).verify().problems, IsEmpty());
  EXPECT_EQ(rows_in(output()), 8);
}

TEST_P(LiveFile, ThatIsEmptiedFailsAQuietRunWhichClaimsNoExactCount) {
  RecordProcess recorder(settings());
  fs::resize_file(output_file(), 0);
  EXPECT_EQ(recorder.wait(), 1);
  EXPECT_THAT(recorder.err(), HasSubstr("truncated or overwritten"));
  EXPECT_EQ(field(recorder.out(), "state"), "failed");
  EXPECT_EQ(field(recorder.out(), "loss_exact"), "false");
}

TEST_P(LiveFile, ThatIsMovedTogetherWithItsJournalFails) {
  Writer writer(output(), options("this recording"));
  const std::string suffix = GetParam() == Storage::shared ? "-wal" : "-journal";
  fs::rename(output(), scratch() / "moved.db");
  fs::rename(output() += suffix, scratch() / ("moved.db" + suffix));
  EXPECT_THAT([&] { writer.sync(); }, FailsWith(Errc::write_failed, "deleted or moved"));
}

TEST_P(LiveFile, IsRefusedThroughAHardLink) {
  RecordProcess recorder(settings());
  const std::string link = scratch() / "link.db";
  fs::create_hard_link(output_file(), link);
  record(scratch() / "other.db", 1);
  for (const Arguments& command : {Arguments{"record", "-o", link, "--on-existing", "append", "--duration", "1ms"},
                                   {"record", "-o", link, "--on-existing", "overwrite", "--duration", "1ms"},
                                   {"recover", link},
                                   {"cut", scratch() / "other.db", "-o", link, "--force"}}) {
    const Finished refused = run_reel(command);
    EXPECT_EQ(refused.status, 1) << command[0];
    EXPECT_THAT(refused.err, HasSubstr("is writing")) << command[0];
  }
  Counting().send(3);
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
  EXPECT_EQ(stored_counters(link, "a"), first_counters(3));
  EXPECT_NO_THROW(Writer(link, options("a later run", OnExisting::append)));
}

TEST(EarlyEnd, IsDatedByTheClockAsItWasSet) {
  {
    Writer writer(output(), {});
    Feed feed;
    feed.note({.kind = "clock_step", .value = 86'400});
    feed.commit(writer);
  }
  const Writer next(output(), {.on_existing = OnExisting::append});
  EXPECT_EQ(Foreign().query("SELECT round(first_ts - start_ts, 1) FROM _reel_losses, _reel_runs r WHERE r.id = run"),
            "86402.5");
}

TEST(HardLink, ToACrashedFileTakesNoRowsBehindTheBackOfItsWal) {
  const fs::path link = scratch() / "link.db";
  {
    Writer writer(output(), {});
    fs::create_hard_link(output(), link);
    EXPECT_THAT([&] { Writer(link, {}); }, FailsWith(Errc::in_use, "under another name"));
    Feed feed;
    feed.add(raw);
    feed.commit(writer);
  }
  EXPECT_THAT([&] { Writer(link, {.on_existing = OnExisting::append}); },
              FailsWith(Errc::invalid_argument, "hard link to a crashed recording"));
  EXPECT_EQ(Writer(output(), {.on_existing = OnExisting::append}).first_arrival(), 1);
}

TEST_P(LiveFile, WhoseFolderIsRenamedIsFollowedAndSaidToBe) {
  const fs::path before = scratch() / "before";
  const fs::path after = scratch() / "after";
  Process recorder(reel_command(settings({"record", "-o", before / "run.db"})));
  ASSERT_TRUE(recorder.prints("ready"));
  Counting source;
  source.send(2);
  fs::rename(before, after);
  ASSERT_TRUE(recorder.prints("look for the recording in " + after.string()));
  ASSERT_TRUE(status_reaches("accepted", 2));
  EXPECT_EQ(expect_success({"ctl", "split"}), store::part_file(after / "run.db", 1).string() + '\n');
  source.send(2);
  recorder.signal(SIGINT);
  ASSERT_EQ(recorder.wait(), 0) << recorder.err();
  EXPECT_FALSE(fs::exists(before));
  EXPECT_THAT(files_in(after), ElementsAre("run_part00000001.db", "run_part00000002.db"));
  EXPECT_EQ(stored_counters(after / "run.db", "a"), first_counters(4));
  EXPECT_THAT(events_in(after / "run.db", "unmet"), testing::Contains(HasSubstr("was renamed")));
}

TEST_P(LiveFile, WhoseFolderWasRenamedLeavesANewRecordingOfItsOldNameAlone) {
  const fs::path file = scratch() / "before" / "run.db";
  Writer first(file, options("the first"));
  Feed feed;
  feed.add(raw);
  feed.commit(first);
  fs::rename(file.parent_path(), scratch() / "after");
  Writer second(file, options("the second"));
  feed.close(first);
  EXPECT_EQ(first.file(), scratch() / "after" / "run.db");
  EXPECT_EQ(rows_in(first.file()), 1);
  EXPECT_EQ(Recording(first.file()).report().state, State::closed);
  EXPECT_NO_THROW(second.sync());
}

}  // namespace
}  // namespace reel::test
