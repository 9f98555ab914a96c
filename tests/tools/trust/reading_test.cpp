// What an input lacks shows in all that reads it, and in all that is made from it.

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "os/clock.hpp"
#include "replay/scenes.hpp"
#include "store/format/notes.hpp"
#include "tools/operate/operating.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Key;
using testing::Not;

fs::path made(const std::string& name) { return scratch() / "made" / name; }

/// Adds `count` messages that arrive a second apart, from `first_ts` on.
void feed_from(Feed& feed, double first_ts, int count, const store::Stream& stream = imu) {
  for (int i = 0; i < count; ++i) feed.add(stream).reception_ts = first_ts + i;
}

store::WriterOptions as_part(std::uint64_t number, const std::string& id = "a") {
  return {.notes = {{store::recording_note, id}, {store::part_note, std::to_string(number)}}};
}

/// Parts of four messages, a second apart throughout.
void record_parts(std::uint64_t count) {
  for (std::uint64_t number = 1; number <= count; ++number) {
    store::Writer writer(part(number), as_part(number));
    Feed feed;
    feed_from(feed, 1000 + 4 * static_cast<double>(number - 1), 4);
    if (number < count) feed.note({.kind = "split", .text = "it goes on", .arrival = 4});
    feed.close(writer);
  }
}

fs::path cut_of(const fs::path& input, const Selection& selection = {}) {
  static int count = 0;
  fs::path file = made(fmt::format("cut{}.db", ++count));
  std::ignore = cut(input, file, {.select = selection});
  EXPECT_THAT(Recording(file).verify().problems, IsEmpty());
  return file;
}

fs::path merge_of(const std::vector<fs::path>& inputs) {
  static int count = 0;
  fs::path file = made(fmt::format("merge{}.db", ++count));
  std::ignore = merge(inputs, file);
  EXPECT_THAT(Recording(file).verify().problems, IsEmpty());
  return file;
}

/// Its causes, and whether its loss is exact.
std::string lack_of(const fs::path& file) {
  const Report report = Recording(file).report();
  std::string text;
  for (const auto& [cause, count] : report.causes) text += cause + ' ';
  return text + (report.loss_exact ? "exact" : "inexact");
}

struct Hole {
  std::uint64_t part;
  std::string text;
  int status;
};

class MissingPart : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(FirstMiddleLast, MissingPart, testing::Values(0, 1, 2));

TEST_P(MissingPart, ShowsInEveryReaderAndSurvivesEveryExport) {
  const Hole hole = std::vector<Hole>{{1, "part 1 is not here", 3},
                                      {2, "part 2 is not here", 3},
                                      {3, "part 3 and any later ones are not here", 1}}[GetParam()];
  record_parts(3);
  EXPECT_EQ(lack_of(output()), "exact");
  fs::remove(part(hole.part));
  EXPECT_EQ(lack_of(scratch()), "parts_missing inexact");
  const Finished verified = run_reel({"verify", output()});
  EXPECT_EQ(verified.status, hole.status);
  EXPECT_THAT(verified.out, AllOf(HasSubstr(hole.text), Not(HasSubstr("Nothing lost")), Not(HasSubstr("vanished"))));
  const Finished followed = run_reel({"cat", output(), "--follow"});
  EXPECT_EQ(followed.status, hole.status);
  EXPECT_THAT(followed.err, HasSubstr(hole.text));

  EXPECT_THAT(convert(output(), made("out.lcm")).notices, ElementsAre(HasSubstr(hole.text)));
  std::ignore = convert(output(), made("out.mcap"));
  EXPECT_THAT(text(read_file(made("out.mcap"))), AllOf(HasSubstr("cause.parts_missing"), HasSubstr(hole.text)));
  const fs::path piece = cut_of(output());
  for (const fs::path& copy : {piece, cut_of(piece), merge_of({piece, part(hole.part == 1 ? 2 : 1)})}) {
    EXPECT_EQ(lack_of(copy), "parts_missing inexact");
    EXPECT_THAT(events_in(copy), ElementsAre("parts_missing " + hole.text));
  }
}

TEST(Holes, CountOnlyForAWindowThatReachesThem) {
  record_parts(4);
  fs::remove(part(2));  // Seconds 4 to 7.
  for (const fs::path& input : {output(), cut_of(output())}) {
    EXPECT_EQ(lack_of(cut_of(input, {.duration = 2s})), "exact");
    EXPECT_EQ(lack_of(cut_of(input, {.start = 10s})), "exact");
    EXPECT_EQ(lack_of(cut_of(input, {.duration = 5s})), "parts_missing inexact");
    EXPECT_EQ(lack_of(cut_of(input, {.start = 6s, .duration = 3s})), "parts_missing inexact");
  }
}

TEST(Holes, OnePartStandsForItselfButSeveralForTheirRecording) {
  record_parts(3);
  EXPECT_THAT(expect_success({"verify", part(2)}), HasSubstr("Nothing lost."));
  EXPECT_EQ(lack_of(cut_of(part(2))), "exact");
  EXPECT_EQ(lack_of(merge_of({part(3), part(1), part(2)})), "exact");
  EXPECT_THAT(events_in(merge_of({part(3), part(1)})), ElementsAre("parts_missing part 2 is not here"));
  EXPECT_EQ(lack_of(merge_of({part(1), part(2)})), "parts_missing inexact");
  EXPECT_EQ(lack_of(merge_of({part(2), part(3)})), "parts_missing inexact");
}

TEST(Holes, PartsThatKeepRemovedAreNamedAndNoLoss) {
  record_parts(5);
  store::PartNumbers removed;
  removed.add(1, 3);  // The third was noted, and then could not be deleted.
  store::add_removed(sqlite::Database(part(5), {.access = sqlite::Access::write}), removed);
  for (const int number : {1, 2}) fs::remove(part(number));
  EXPECT_THAT(expect_success({"verify", output()}), HasSubstr("parts 1 to 2 were removed by --keep"));
  const fs::path piece = cut_of(output());
  EXPECT_EQ(lack_of(piece), "exact");
  EXPECT_THAT(events_in(piece), ElementsAre("parts_removed parts 1 to 2 were removed by --keep"));
  for (const int number : {3, 4}) fs::remove(part(number));
  EXPECT_THAT(events_in(output()),
              ElementsAre("parts_removed parts 1 to 3 were removed by --keep", "parts_missing part 4 is not here"));
  EXPECT_EQ(run_reel({"verify", output()}).status, 3);
}

TEST(Holes, FirstPartsFromBeforeKeepLeftNotesAreOnlyADoubt) {
  record_parts(2);
  fs::remove(part(1));
  Foreign(part(2)).execute("DELETE FROM _reel_meta WHERE key = 'notes_removed'");
  EXPECT_THAT(expect_success({"verify", output()}),
              AllOf(HasSubstr("part 1 is not here, perhaps because of --keep"), HasSubstr("More may be missing")));
  EXPECT_EQ(lack_of(cut_of(output())), "inexact");
}

TEST(Holes, ARunAddedToAPartDoesNotStandInForThoseThatFollowedIt) {
  record_parts(2);
  fs::remove(part(2));
  store::WriterOptions options = as_part(1);
  options.on_existing = OnExisting::append;
  store::Writer writer(part(1), options);
  Feed feed;
  feed.next_arrival = writer.first_arrival();
  feed_from(feed, 1100, 2);
  feed.close(writer);
  EXPECT_EQ(run_reel({"verify", output()}).status, 3);
  EXPECT_EQ(lack_of(cut_of(output())), "parts_missing inexact");
}

TEST(Ends, ACutOfALiveRunLacksItsEndAlsoIfThatComesMeanwhile) {
  store::Writer writer(output(), {});
  Feed feed;
  feed_from(feed, 1000, 4);
  feed.commit(writer);
  EXPECT_EQ(lack_of(cut_of(output())), "run_unfinished inexact");
  EXPECT_EQ(lack_of(cut_of(output(), {.duration = 2s})), "exact");
  record(scratch() / "z.db", 1);
  EXPECT_THAT(Recording(scratch()).report().causes, Contains(Key("run_unfinished")));

  const auto close = [&](double) {
    if (writer.report().state != State::recording) return;
    feed_from(feed, 1004, 1);
    feed.close(writer);
  };
  EXPECT_EQ(cut(output(), made("during.db"), {.progress = close}).messages, 4);
  EXPECT_EQ(lack_of(made("during.db")), "run_unfinished inexact");
}

TEST(Ends, LastForAsLongAsTheOtherInputsOfAMerge) {
  const double now = os::wall_now();
  const auto record_from = [&](const fs::path& file, const store::Stream& stream, int count, bool close) {
    store::Writer writer(file, {});
    Feed feed;
    feed_from(feed, now, count, stream);
    close ? feed.close(writer) : feed.commit(writer);
  };
  record_from(made("crashed.db"), imu, 3, false);
  record_from(made("other.db"), raw, 60, true);
  for (const fs::path& input : {made("crashed.db"), cut_of(made("crashed.db"))}) {
    const fs::path both = merge_of({input, made("other.db")});
    EXPECT_EQ(lack_of(cut_of(both, {.start = 50s, .duration = 5s})), "recorder_died inexact");
  }
}

TEST(Ends, ACrashAfterTheClockWasSetSurvivesASecondCut) {
  {
    store::Writer writer(output(), {});
    Feed feed;
    feed_from(feed, os::wall_now() + 86400, 6);
    feed.commit(writer);
  }
  EXPECT_EQ(lack_of(cut_of(cut_of(output()), {.start = 3s})), "recorder_died inexact");
}

TEST(Ends, AFollowerFailsIfTheRecorderVanishes) {
  std::optional<RecordProcess> recorder(std::in_place);
  Process follower(reel_command({"cat", output_file(), "--follow"}));
  Counting().send(1);
  ASSERT_TRUE(follower.prints(R"("arrival":0,)"));
  recorder.reset();
  EXPECT_EQ(follower.wait(), 1);
  EXPECT_THAT(follower.err(), HasSubstr("its recorder vanished"));
  EXPECT_EQ(run_reel({"cat", output_file(), "--follow", "--count", "1"}).status, 0);
}

TEST(Ends, AFollowerOnlyWarnsOfCountedLosses) {
  store::Writer writer(output(), {});
  Feed feed;
  feed.add(imu);
  feed.add(imu).set_aside_cause = "codec_failed";
  feed.lose({.stream = &imu, .cause = "queue_overflow", .count = 2});
  feed.close(writer);
  const Finished followed = run_reel({"cat", output(), "--follow"});
  EXPECT_EQ(followed.status, 0);
  EXPECT_THAT(followed.err, HasSubstr("lacks 2 messages"));
}

TEST(Folders, FilesThatDoNotBelongTogetherAreNamed) {
  for (const char* day : {"monday", "tuesday"}) {
    store::Writer writer(scratch() / "runs" / fmt::format("{}.db", day), as_part(1, day));
    Feed feed;
    feed.add(imu);
    feed.close(writer);
  }
  const fs::path runs = scratch() / "runs";
  const auto names_both = HasSubstr("tuesday.db only shares a folder with monday.db");
  EXPECT_THAT(expect_success({"verify", runs}), AllOf(names_both, Not(HasSubstr("Nothing lost"))));
  EXPECT_THAT(cut(runs, made("both.db")).notices, ElementsAre(names_both));
  EXPECT_EQ(lack_of(made("both.db")), "inexact");
  EXPECT_EQ(lack_of(merge_of({runs / "monday.db", runs / "tuesday.db"})), "exact");
  fs::copy_file(runs / "tuesday.db", runs / "tuesday copy.db");
  EXPECT_THAT(events_in(runs), Contains(HasSubstr("part 1 comes twice")));
}

TEST(Folders, NumbersSortByValue) {
  const std::vector<std::string> names{"a.db", "a02.db", "a2.db", "a10.db", "a10_9.db", "a10_11.db", "a_1.db", "b1.db"};
  for (const std::string& name : names) write_file(scratch() / name, {});
  std::vector<fs::path> parts = store::list_parts(scratch());
  write_file(scratch() / "b10.db", {});
  write_file(scratch() / "b9.db", {});
  store::add_new_parts(scratch(), parts);
  std::vector<std::string> listed;
  listed.reserve(parts.size());
  for (const fs::path& file : parts) listed.push_back(file.filename());
  EXPECT_THAT(listed, ElementsAre("a.db", "a02.db", "a2.db", "a10.db", "a10_9.db", "a10_11.db", "a_1.db", "b1.db",
                                  "b9.db", "b10.db"));
}

TEST(Outputs, NeitherHideNorJoinARunInParts) {
  record_parts(2);
  const fs::path other = made("other.db");
  record(other, 1);
  const auto before = files_in();
  const auto cutting = [](const fs::path& input, const fs::path& file) {
    return [=] { return cut(input, file, {.force = true}); };
  };
  for (const fs::path& input : {output(), part(1), other}) {
    EXPECT_THAT(cutting(input, output()), FailsWith(Errc::invalid_argument, "would hide them"));
    EXPECT_THAT(cutting(input, part(3)), FailsWith(Errc::invalid_argument, "would become a part of run.db"));
  }
  EXPECT_THAT([&] { return write_report(other, output()); }, FailsWith(Errc::invalid_argument, "would hide them"));
  EXPECT_THAT(cutting(other, store::part_file(other, 2)), FailsWith(Errc::invalid_argument, "a part of other.db"));
  EXPECT_EQ(files_in(), before);
  for (const int number : {1, 2}) std::ignore = cut(part(number), made(part(number).filename()));
  EXPECT_EQ(rows_in(made("run.db")), 8);
}

TEST(Outputs, DoNotTakeTheNameOfABlackBoxThatHasYetToWrite) {
  record(made("other.db"), 1);
  const RecordProcess recorder({"--snapshot", "1min"});
  EXPECT_THAT([] { return cut(made("other.db"), output()); }, FailsWith(Errc::in_use, "running recorder"));
}

TEST(Rates, ComeFromArrivalsWhateverTheStampsAndTheClockDo) {
  store::Writer writer(output(), {});
  Feed feed;
  store::NewRow& old = feed.add(imu);
  old.reception_ts = 1;
  old.repeat = true;
  for (int i = 0; i < 9; ++i) feed.add(imu).reception_ts = 1000 + i / 4.0 - (i >= 5 ? 600 : 0);
  feed.note({.kind = "clock_step", .arrival = 6, .value = -600});
  feed.add(raw);
  feed.close(writer);
  for (const Report& report : {writer.report(), Recording(output()).report()}) {
    EXPECT_EQ(report.streams.at(0).rate_hz, 4);
    EXPECT_EQ(report.streams.at(1).rate_hz, std::nullopt);
  }
  EXPECT_THAT(expect_success({"info", output()}), HasSubstr(" 4.0 "));
}

TEST(Rates, AreNotLoweredByAHole) {
  record_parts(3);
  fs::remove(part(2));
  EXPECT_EQ(Recording(output()).report().streams.at(0).rate_hz, 1);
}

TEST(Rates, CountTheTimeBetweenBurstsThatFallIntoDifferentParts) {
  for (std::uint64_t number = 1; number <= 2; ++number) {
    store::Writer writer(part(number), as_part(number));
    Feed feed;
    for (int i = 0; i < 2; ++i) {
      store::NewRow& row = feed.add(imu);
      row.ts = row.reception_ts = 1000 + 2.75 * static_cast<double>(number) + i / 4.0;
    }
    feed.close(writer);
  }
  EXPECT_EQ(Recording(output()).report().streams.at(0).rate_hz, 1);
}

TEST(Silence, IsNotCalledNothingLost) {
  RecordProcess recorder;
  EXPECT_THAT(expect_success({"info", output_file()}), HasSubstr("No message so far."));
  EXPECT_THAT(run_reel({"ctl", "stop"}).out, AllOf(HasSubstr("No message was"), Not(HasSubstr("Nothing lost"))));
  EXPECT_EQ(recorder.wait(), 1);
  EXPECT_THAT(run_reel({"verify", output_file()}).out, Not(HasSubstr("Nothing lost")));
}

TEST(Exclusions, ThatMatchNothingAreNamed) {
  record(output(), 1);
  for (Arguments command : {Arguments{"cat", output()},
                            {"cat", output(), "--follow"},
                            {"play", output()},
                            {"cut", output(), "-o", made("cut.db")},
                            {"merge", output(), "-o", made("merge.db")},
                            {"convert", output(), made("out.lcm")}}) {
    command.insert(command.end(), {"--exclude", "cam.*"});
    const Finished finished = run_reel(command);
    EXPECT_EQ(finished.status, 0) << command[0];
    EXPECT_THAT(finished.err, AllOf(HasSubstr("'cam.*', which matches no stream"), HasSubstr("not regular")));
  }
  EXPECT_THAT(run_reel({"play", output(), "--allow", "imu"}).err, HasSubstr("--allow imu has no effect"));
}

}  // namespace
}  // namespace reel::test
