// `reel record` in parts, and as a black box.

#include <csignal>

#include "replay/scenes.hpp"
#include "support/footprint.hpp"
#include "tools/operate/operating.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

/// Ten of its messages fill a part of 10,000 bytes.
Counting tenths() { return Counting("/a", 880); }

std::vector<std::uint64_t> part_numbers() {
  std::vector<std::uint64_t> numbers;
  for (const auto& [number, file] : store::numbered_files(output_file())) numbers.push_back(number);
  return numbers;
}

/// "stream" of each row, with a star for a repeat.
std::vector<std::string> streams_in(const fs::path& file) {
  std::vector<std::string> rows;
  Recording(file).read(
      [&](const Row& row) { return rows.push_back((row.repeat ? "*" : "") + std::string(row.stream)), true; });
  return rows;
}

class SplitIn : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Storage, SplitIn, testing::Values("shared", "exclusive"),
                         [](const auto& test) { return test.param; });

TEST_P(SplitIn, PartsFollowOneAnotherAndEachIsOneClosedFile) {
  RecordProcess recorder({"--split-size", "10000", "--storage", GetParam()});
  Counting source = tenths();
  for (int i = 0; i < 3; ++i) {
    source.send(10);
    ASSERT_TRUE(status_reaches("stored", static_cast<double>(source.sent)));
  }
  source.send(5);
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
  EXPECT_THAT(files_in(), Not(Contains(testing::AnyOf("run.db", HasSubstr(".db-"), StartsWith(".reel")))));
  ASSERT_THAT(part_numbers(), ElementsAre(1, 2, 3, 4));
  for (const std::uint64_t number : part_numbers()) {
    expect_success({"verify", part(number)});
    EXPECT_EQ(stored_counters(part(number), "a").front(), (number - 1) * 10);
  }
  EXPECT_THAT(events_in(part(1)), ElementsAre("split the run goes on in run_part00000002.db"));
  for (const std::string& whole : {output_file(), scratch().string()}) {
    EXPECT_EQ(stored_counters(whole, "a"), first_counters(35));
    const std::string json = expect_success({"verify", whole, "--json"});
    for (const char* path : {"streams", "parts", "lost", "loss_exact"})
      EXPECT_EQ(field(json, path), field(recorder.out(), path));
    EXPECT_THAT(events_in(whole), testing::Each(StartsWith("alarm")));  // Of silence, if a status was slow to come.
  }
  fs::remove(part(2));
  EXPECT_THAT(expect_success({"info", output_file()}),
              AllOf(HasSubstr("part 2 is not here"), HasSubstr("More may be missing")));
}

TEST(Split, ByTime) {
  RecordProcess recorder({"--split-time", "100ms"});
  expect_success({"pub", "/a", "--rate", "100", "--count", "40"});
  ASSERT_EQ(recorder.interrupt(), 0);
  EXPECT_GE(part_numbers().size(), 2);
  EXPECT_EQ(stored_counters(output_file(), "a"), first_counters(40));
}

TEST(Split, EachPartStartsWithTheContextAsRepeats) {
  Publisher map("/map", {.latched = true});
  map.publish(bytes("old"));
  RecordProcess recorder;
  Publisher transforms(tf_channel);
  Publisher info("/info#sensor_msgs.CameraInfo");
  Publisher plain("/a");
  transforms.publish(tf_message({{"world", "base", 1, {.x = 1}}, {"base", "arm", 1, {}}}));
  info.publish(camera_info(1, "left"));
  map.publish(bytes("new"));
  const Bytes latest = tf_message({{"world", "base", 2, {.x = 2}}}, 1);
  transforms.publish(latest);
  plain.publish(counted(0));
  ASSERT_TRUE(status_reaches("accepted", 6));
  EXPECT_EQ(expect_success({"ctl", "split"}), part(1).string() + '\n');
  EXPECT_EQ(field(expect_success({"ctl", "split", "--json"}), "file"), part(2));
  plain.publish(counted(1));
  ASSERT_EQ(recorder.interrupt(), 0);

  EXPECT_THAT(streams_in(part(2)), ElementsAre("*tf", "*info", "*map", "*tf"));
  EXPECT_THAT(streams_in(part(3)), ElementsAre("*tf", "*info", "*map", "*tf", "a"));
  std::vector<std::string> payloads;
  Recording(part(3)).read([&](const Row& row) { return payloads.push_back(text(row.payload)), true; });
  EXPECT_EQ(payloads.at(2), "new");
  EXPECT_EQ(payloads.at(3), text(latest));
  EXPECT_EQ(Foreign(part(3)).query("SELECT name FROM _streams ORDER BY 1"), "info;tf");
  EXPECT_THAT(streams_in(output_file()), ElementsAre("map", "tf", "tf", "info", "map", "tf", "a", "a"));
  EXPECT_EQ(field(expect_success({"verify", scratch(), "--json"}), "streams"), field(recorder.out(), "streams"));
}

TEST(Split, ContextAndPublishersOutliveARestartAlsoWithoutARowInTheLastPart) {
  const Arguments settings{"--split-time", "1h", "--on-existing", "append"};
  Publisher map("/map", {.latched = true});
  map.publish(bytes("map"));
  std::optional<RecordProcess> recorder(settings);
  Publisher("/info#sensor_msgs.CameraInfo").publish(camera_info(1, "left"));
  Counting source;
  source.send(2);
  ASSERT_TRUE(status_reaches("stored", 4));
  expect_success({"ctl", "split"});
  ASSERT_TRUE(eventually([] { return Recording(part(2)).report().streams.size() == 3; }));
  recorder.reset();
  source.send(5);
  recorder.emplace(settings);
  ASSERT_TRUE(status_reaches("lost", 5));
  expect_success({"ctl", "split"});
  EXPECT_EQ(recorder->interrupt(), 3);
  EXPECT_THAT(streams_in(part(3)), testing::UnorderedElementsAre("*map", "*info"));
  EXPECT_EQ(Recording(output_file()).report().causes.at("recorder_down"), 5);
  EXPECT_THAT(Recording(output_file()).verify().problems, IsEmpty());
}

TEST(Split, ARunThatBeganAsOneFileIsFollowedRecoveredAndContinuedByItsName) {
  std::optional<RecordProcess> recorder(std::in_place);
  Process follower(reel_command({"cat", output_file(), "--follow"}));
  Counting source;
  source.send(1);
  ASSERT_TRUE(follower.prints(R"("arrival":0,)"));
  expect_success({"ctl", "pause"});
  expect_success({"ctl", "split"});
  expect_success({"ctl", "resume"});
  source.send(1);
  ASSERT_TRUE(follower.prints(R"("arrival":1,)")) << follower.err();
  EXPECT_THAT(events_in(part(2)), ElementsAre("pause still paused", StartsWith("resume")));
  recorder.reset();
  EXPECT_EQ(run_reel({"recover", output_file()}).status, 3);
  recorder.emplace(Arguments{"--on-existing", "append"});
  source.send(1);
  EXPECT_EQ(recorder->interrupt(), 0);
  EXPECT_THAT(stored_counters(part(2), "a"), ElementsAre(1, 2));
  EXPECT_EQ(stored_counters(output_file(), "a"), first_counters(3));
}

TEST(Split, ADamagedPartKeepsNoOtherFromBeingRecoveredOrFollowed) {
  const Arguments settings{"--split-size", "1", "--on-existing", "append"};
  std::optional<RecordProcess> recorder(settings);
  Counting source;
  source.send(2);
  ASSERT_TRUE(status_reaches("stored", 2) && recorder->prints("closed "));
  recorder.reset();
  fs::resize_file(part(1), 5000);
  EXPECT_EQ(run_reel({"recover", output_file()}).status, 1);
  EXPECT_EQ(Recording(part(2)).report().state, State::closed);
  fs::resize_file(part(2), 5000);
  recorder.emplace(settings);
  source.send(1);
  EXPECT_EQ(recorder->interrupt(), 0);
  EXPECT_THAT(stored_counters(part(3), "a"), ElementsAre(2));
}

TEST(Split, AReaderThatSlowsACloseCausesNoGap) {
  RecordProcess recorder({"--split-size", "10000"});
  std::optional<Foreign> reader(part(1));
  reader->execute("BEGIN; SELECT * FROM _streams");
  tenths().send(45);
  ASSERT_TRUE(recorder.prints("files remain"));
  reader.reset();
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
  EXPECT_EQ(stored_counters(output_file(), "a"), first_counters(45));
}

TEST(Split, AThousandTimesUnderLoadKeepCountersMemoryAndDescriptorsLevel) {
  // A sanitizer would otherwise keep what is freed.
  ::setenv("ASAN_OPTIONS", "quarantine_size_mb=0:thread_local_quarantine_size_kb=0:malloc_context_size=2", 1);
  RecordProcess recorder({"--split-size", "10000"});
  Publisher map("/map", {.latched = true});
  map.publish(counted(0, 2000));
  Counting source = tenths();
  std::vector<bench::Footprint> footprints;
  for (int parts = 100; parts <= 100 + 100 * sampled(10); parts += 100) {
    while (number(recorder_status(), "parts") < parts) {
      source.send(250);
      ASSERT_TRUE(status_reaches("stored", static_cast<double>(source.sent)));
    }
    expect_success({"ctl", "split"});  // Which waits for the closes.
    footprints.push_back(bench::footprint_of(recorder.pid()));
  }
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
  EXPECT_EQ(stored_counters(output_file(), "a"), first_counters(source.sent));
  EXPECT_THAT(stored_counters(output_file(), "map"), ElementsAre(0));
  // The last few callers may not be let go yet.
  EXPECT_LE(footprints.back().descriptors, footprints.front().descriptors + 20);
  EXPECT_LT(footprints.back().private_bytes, footprints.front().private_bytes * 11 / 10 + (4 << 20));
}

TEST(Keep, DeletesTheOldestPartsButNoneWithAMarkAndNoOtherFile) {
  record(scratch() / "other.db", 1);
  write_file(part(1), bytes("only its name is that of a part"));
  RecordProcess recorder({"--split-size", "1GiB", "--keep", "1500KiB"});
  Counting source("/a", 50'000);
  for (int number = 2; number <= 9; ++number) {
    source.send(4);
    ASSERT_TRUE(status_reaches("accepted", static_cast<double>(source.sent)));
    if (number == 3) expect_success({"ctl", "mark", "keep this"});
    expect_success({"ctl", "split"});
    if (number != 4) continue;
    fs::rename(part(4), scratch() / "saved");
    fs::copy_file(scratch() / "other.db", part(4));
  }
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
  EXPECT_THAT(part_numbers(), ElementsAre(1, 3, 4, 9, 10));
  EXPECT_THAT(files_in(), Contains("other.db"));
  EXPECT_LE(fs::file_size(part(3)) + fs::file_size(part(9)) + fs::file_size(part(10)), 1500 << 10);
  EXPECT_THAT(recorder.err(), HasSubstr("deleted " + part(2).string()));
}

TEST(Split, ARestartAfterACrashGoesOnWithTheSameRecording) {
  const Arguments settings{"--split-size", "10000", "--on-existing", "append"};
  std::optional<RecordProcess> recorder(settings);
  Counting source = tenths();
  source.send(15);
  ASSERT_TRUE(status_reaches("stored", 15) && recorder->prints("closed "));
  recorder.reset();
  source.send(4);
  recorder.emplace(settings);
  source.send(3);
  ASSERT_TRUE(status_reaches("stored", 3) && recorder->prints("closed "));
  recorder.reset();

  const Finished recovery = run_reel({"recover", output_file(), "--json"});
  EXPECT_EQ(recovery.status, 3) << recovery.err;
  EXPECT_EQ(field(recovery.out, "causes"), R"({"recorder_died":0,"recorder_down":4})");
  EXPECT_EQ(number(recovery.out, "streams[0].count"), 18);
  EXPECT_THAT(events_in(output_file(), "parts"), IsEmpty());
  EXPECT_THAT(files_in(), Not(Contains(HasSubstr(".db-"))));

  // The size to keep covers the earlier runs' parts.
  recorder.emplace(Arguments{"--split-size", "10000", "--on-existing", "append", "--keep", "1"});
  source.send(1);
  recorder->interrupt();
  EXPECT_THAT(part_numbers(), ElementsAre(3));
}

TEST(Split, AnEarlierRecordingOfItsNameIsBackedUpRefusedOrOverwritten) {
  const auto run = [](const char* choice, int messages) {
    RecordProcess recorder({"--split-size", "1", "--on-existing", choice});
    EXPECT_THAT(run_reel(record_arguments({"--split-time", "1h"})).err, HasSubstr("another recorder"));
    Counting().send(messages);
    EXPECT_EQ(recorder.interrupt(), 0);
    EXPECT_EQ(stored_counters(output_file(), "a"), first_counters(messages));
  };
  record(output(), 1);
  record(scratch() / "run_20260314.db", 1);
  run("backup", 3);
  run("backup", 2);
  EXPECT_EQ(run_reel(record_arguments({"--split-size", "1", "--on-existing", "error"})).status, 1);
  run("overwrite", 1);
  EXPECT_THAT(files_in(), Contains("run_20260314.db"));
  std::vector<std::uint64_t> backups;
  for (const std::string& name : files_in()) {
    if (name.starts_with("run.2")) backups.push_back(rows_in(scratch() / name));
  }
  EXPECT_THAT(backups, testing::UnorderedElementsAre(1, 3));
  for (const Arguments& mistake : {Arguments{"--keep", "1GiB"},
                                   {"--snapshot", "1", "--split-time", "1"},
                                   {"--meta", "x"},
                                   {"--meta", "host=x"},
                                   {"--split-size", "1", "--on-existing", "replace-streams"}}) {
    EXPECT_EQ(run_reel(record_arguments(mistake)).status, 2) << mistake[0];
  }
}

TEST(BlackBox, WritesOnlyWhenTriggeredAndGoesOnListening) {
  Publisher map("/map", {.latched = true});
  map.publish(counted(42));
  RecordProcess recorder({"--snapshot", "6s"});
  Counting source;
  source.send(5);
  ASSERT_TRUE(status_reaches("accepted", 6));
  ASSERT_TRUE(status_reaches("elapsed_s", 6));
  ASSERT_TRUE(eventually([] { return number(recorder_status(), "held_bytes") == 0; }));
  EXPECT_EQ(field(recorder_status(), "state"), "armed");
  EXPECT_THAT(files_in(), Not(Contains(HasSubstr(".db"))));

  for (const std::uint64_t number : {1, 2}) {
    source.send(2);
    ASSERT_TRUE(status_reaches("accepted", static_cast<double>(source.sent + 1)));
    EXPECT_EQ(expect_success({"ctl", "snapshot"}), part(number).string() + '\n');
    expect_success({"verify", part(number)});
    EXPECT_THAT(streams_in(part(number)), ElementsAre("*map", "a", "a"));
  }
  source.send(1);
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
  EXPECT_THAT(stored_counters(output_file(), "a"), ElementsAre(5, 6, 7, 8));
  EXPECT_EQ(number(recorder.out(), "parts"), 2);
}

TEST(BlackBox, SaysSoIfItWasNeverTriggered) {
  RecordProcess recorder({"--snapshot", "1min"});
  Counting().send(1);
  EXPECT_EQ(recorder.interrupt(), 0);
  EXPECT_THAT(recorder.err(), HasSubstr("no file was written"));
  EXPECT_THAT(files_in(), Not(Contains(HasSubstr(".db"))));
}

}  // namespace
}  // namespace reel::test
