// `reel record --from ros2` beside real nodes: what it subscribes to, and what it keeps of it.

#include <csignal>
#include <optional>
#include <string>

#include "formats/mcap/reader.hpp"
#include "store/files/part_names.hpp"
#include "tools/ros2/robot.hpp"

namespace reel::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const std::string string_hash = "RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18";

class Ros2Record : public BesideNodes {};
REEL_WITH_BOTH_LIBRARIES(Ros2Record);

// Each writer brings a new reader, which also hears the stronger writers that were there before it.
TEST_P(Ros2Record, WritersOfEveryQosOnOneTopicAreEachStoredOnce) {
  RecordProcess recorder(from_ros2());
  Node robot(program());
  std::vector<std::string> writers;
  std::uint64_t total = 0;
  for (const char* qos : {"transient-local", "", "best-effort transient-local", "best-effort", "keep-all"}) {
    const std::string writer = fmt::format("/a@{}", writers.size());
    robot.run({fmt::format("pub {} {} depth=100", writer, qos)});
    for (const std::string& earlier : writers) robot.run({"send " + earlier + " 5 hz=500"});
    settle(robot);
    total += 5 * writers.size();
    writers.push_back(writer);
    for (const std::string& each : writers) robot.run({"send " + each + " 5"});
    total += 5 * writers.size();
  }
  EXPECT_TRUE(rows_reach(total));
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
  Stored expected;
  for (std::size_t i = 0; i < writers.size(); ++i) expected[writers[i]] = first_counters(45 - 10 * i);
  EXPECT_EQ(stored(), expected);
  EXPECT_EQ(field(recorder.out(), "loss_exact"), "false");
  EXPECT_EQ(Recording(output_file()).report().streams.size(), 1);
  expect_success({"verify", output_file()});
}

TEST_P(Ros2Record, KeyedAndFragmentedMessagesArriveWholeAndInOrder) {
  Node robot(program(), {"pub /keyed keyed keep-all", "pub /camera keep-all"});
  RecordProcess recorder(from_ros2());
  settle(robot);
  robot.run({"send /keyed 100", "send /keyed 5 size=70000"});
  // Every remainder of the padding, around the sizes at which the libraries begin to fragment.
  for (const int size : {1332, 1333, 1334, 1335, 1336, 14'000, 65'400, 65'537, 1'000'001, 1'000'002})
    robot.run({fmt::format("send /camera 1 size={}", size)});
  robot.run({"flush /keyed", "flush /camera"});
  EXPECT_TRUE(rows_reach(115));
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
  EXPECT_EQ(stored(), (Stored{{"/keyed", first_counters(105)}, {"/camera", first_counters(10)}}));
}

TEST_P(Ros2Record, WhatWasSentBeforeTheStartIsNoLossAndRestartsKeepTheStream) {
  std::optional<Node> robot(std::in_place, program(), Arguments{"pub /a", "send /a 50"});
  RecordProcess recorder(from_ros2());
  settle(*robot);
  robot->run({"send /a 10", "flush /a", "drop /a", "pub /a from=60"});
  settle(*robot);
  robot->run({"send /a 10", "flush /a"});
  ASSERT_EQ(robot->quit(), 0);
  for (const int from : {70, 80}) {
    robot.emplace(program(), Arguments{fmt::format("pub /a from={}", from)});  // Which kills the last.
    settle(*robot);
    robot->run({"send /a 10", "flush /a"});
  }
  EXPECT_TRUE(rows_reach(40));
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
  Counters expected = first_counters(90);
  expected.erase(expected.begin(), expected.begin() + 50);
  EXPECT_EQ(stored(), (Stored{{"/a", expected}}));
}

// As `ros2 topic pub --once` does. From the second on, the reader exists before it knows of the writer.
TEST_P(Ros2Record, AWriterThatSendsAtItsFirstMatchAndLeavesIsHeard) {
  RecordProcess recorder(from_ros2());
  Node robot(program());
  for (int i = 0; i < 20; ++i)
    robot.start({fmt::format("pub /once from={}", i), "await /once", "send /once 1", "flush /once", "drop /once"});
  robot.run();
  EXPECT_TRUE(rows_reach(20));
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
  EXPECT_THAT(stored()["/once"], testing::UnorderedElementsAreArray(first_counters(20)));
}

TEST_P(Ros2Record, TwoHundredTopics) {
  Node robot(program());
  Stored expected;
  std::optional<RecordProcess> recorder;
  for (int i = 0; i < 200; ++i) {
    if (i == 100) recorder.emplace(from_ros2());
    const std::string topic = fmt::format("/robot/t{}", i);
    robot.start({fmt::format("pub {} {}", topic, i % 4 == 0 ? "transient-local" : "")});
    expected[topic] = first_counters(3);
  }
  settle(robot);
  for (const auto& [topic, counters] : expected) robot.run({"send " + topic + " 3"});
  EXPECT_TRUE(rows_reach(600));
  ASSERT_EQ(recorder->interrupt(), 0) << recorder->err();
  EXPECT_EQ(stored(), expected);
}

TEST_P(Ros2Record, EachWritersLatchedMessageIsCarriedIntoPartsAndCuts) {
  Node robot(program(), {"pub /map@a transient-local depth=2", "pub /map@b transient-local depth=1", "pub /plain",
                         "send /map@a 5", "send /map@b 3"});
  RecordProcess recorder(from_ros2());
  settle(robot);
  ASSERT_TRUE(rows_reach(3));
  robot.run({"send /plain 1"});
  ASSERT_TRUE(rows_reach(4));
  expect_success({"ctl", "split"});
  robot.run({"send /plain 1", "flush /plain"});
  ASSERT_TRUE(rows_reach(5));
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
  EXPECT_EQ(stored(), (Stored{{"/map@a", {3, 4}}, {"/map@b", {2}}, {"/plain", {0, 1}}}));
  const Stored tail{{"/map@a", {4}}, {"/map@b", {2}}, {"/plain", {1}}};
  EXPECT_EQ(stored(store::part_file(output_file(), 2)), tail);

  std::vector<double> times;
  Recording(output_file()).read([&](const Row& row) { return times.push_back(row.reception_ts), true; });
  const std::string cut = scratch() / "tail.db";
  const double start = (times.at(3) + times.at(4)) / 2 - times.at(0);
  expect_success({"cut", output_file(), "-o", cut, "--start", fmt::format("{:.6f}", start)});
  EXPECT_EQ(stored(cut), tail);
}

TEST_P(Ros2Record, AnExportHasTheHashTheDefinitionAndEveryWritersQos) {
  Node robot(program(), {"pub /a@first transient-local hash=" + string_hash, "send /a@first 1"});
  RecordProcess recorder(from_ros2());
  ASSERT_TRUE(rows_reach(1));
  robot.run({"pub /a@late best-effort hash=" + string_hash, "pub /a@other hash=RIHS01_" + std::string(64, '7')});
  settle(robot);
  robot.run({"send /a@late 1", "send /a@other 1"});
  ASSERT_TRUE(rows_reach(3));
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();

  const std::string mcap = scratch() / "run.mcap";
  expect_success({"convert", output_file(), mcap});
  const auto log = formats::open_mcap(mcap, {});
  std::map<std::string, msg::Description> by_hash;
  for (const formats::Channel& channel : log->contents().channels) {
    EXPECT_EQ(channel.topic + ' ' + channel.type, "/a std_msgs/msg/String");
    by_hash[channel.description.type_hash] = channel.description;
  }
  EXPECT_EQ(by_hash.size(), 2);
  EXPECT_THAT(by_hash[string_hash].schema, HasSubstr("string data"));
  EXPECT_THAT(by_hash[string_hash].qos,
              AllOf(HasSubstr("reliability: 1\n  durability: 1\n"), HasSubstr("reliability: 2\n  durability: 2\n")));
  // Fast DDS may not announce a depth, for which Cyclone would give its own default.
  EXPECT_THAT(by_hash[string_hash].qos, Not(HasSubstr("depth: 1\n")));
  EXPECT_EQ(stored(mcap), stored());
}

TEST_P(Ros2Record, AnOverrideReplacesTheWritersQosOrSaysWhyItCannot) {
  Node robot(program(), {"pub /history transient-local", "send /history 3", "pub /lossy best-effort aside",
                         "pub /relaxed keep-all"});
  RecordProcess recorder(from_ros2({"--ros2-qos", "/history=reliable,volatile", "--ros2-qos", "/lossy=reliable",
                                    "--ros2-qos", "/rel*=best-effort", "--ros2-qos", "/typo=reliable"}));
  settle(robot);
  robot.run({"send /history 1", "send /lossy 1"});
  ASSERT_TRUE(eventually([] { return accounted("/history") > 0; }));
  // Only a reliable reader could make it wait.
  recorder.freeze();
  robot.run({"send /relaxed 3", "flush /relaxed"});
  recorder.signal(SIGCONT);
  ASSERT_TRUE(eventually([] { return accounted("/relaxed") == 3; }));
  EXPECT_TRUE(recorder.prints("/lossy"));
  recorder.interrupt();
  EXPECT_EQ(stored(), (Stored{{"/history", {3}}, {"/relaxed", {0, 1, 2}}}));
  EXPECT_THAT(recorder.err(), HasSubstr("/typo"));
  EXPECT_THAT(field(recorder.out(), "events"), HasSubstr("/lossy"));
}

TEST_F(OverDds, AnAppendAfterACrashNeitherRepeatsTheLatchedNorHidesWhatWasSentMeanwhile) {
  Node robot(cyclone, {"pub /map transient-local", "send /map 1", "pub /a"});
  // So that the dead recorder's reader is sure to count among the matches.
  ::setenv("CYCLONEDDS_URI", "<Discovery><LeaseDuration>10 min</LeaseDuration></Discovery>", 1);
  for (const std::uint64_t rows : {3, 5}) {
    RecordProcess recorder(from_ros2({"--on-existing", "append"}));
    settle(robot);
    robot.run({rows == 3 ? "await /a 1" : "await /a 2", "send /a 2"});
    EXPECT_TRUE(rows_reach(rows));
    recorder.signal(rows == 3 ? SIGKILL : SIGINT);
    recorder.wait();
    robot.run({"send /a 10"});
  }
  EXPECT_EQ(stored(), (Stored{{"/map", {0}}, {"/a", {0, 1, 12, 13}}}));
  EXPECT_THAT(stream_of("/a").causes, ElementsAre(testing::Pair("recorder_down", 10)));
}

TEST_F(OverDds, HiddenTopicsNeedAPatternAndWhatIsNoTopicIsNeverTaken) {
  Node robot(cyclone);
  for (const char* name : {"/_secret", "/arm/_action/status", "rq/addRequest", "ros_discovery_info", "/left_out", "/a"})
    robot.run({fmt::format("pub {} transient-local aside", name), fmt::format("send {} 1", name)});
  const std::vector<std::pair<Arguments, std::set<std::string>>> cases{
      {{"--exclude", "/left_out"}, {"/a"}},
      {{"*"}, {"/a", "/left_out"}},
      {{"/settle*", "/arm/_action/*", "/_secret"}, {"/_secret", "/arm/_action/status"}}};
  for (const auto& [patterns, topics] : cases) {
    RecordProcess recorder(from_ros2(patterns));
    settle(robot);
    EXPECT_TRUE(rows_reach(topics.size()));
    ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
    EXPECT_EQ(stored_topics(), topics);
  }
}

TEST_F(OverDds, OneTopicWithTwoTypesIsTwoStreamsAndAPartitionIsNotPassedOverInSilence) {
  Node robot(cyclone, {"pub /a@plain", "pub /a@keyed keyed", "pub /apart partition=lab aside"});
  RecordProcess recorder(from_ros2());
  settle(robot);
  robot.run({"send /a@plain 2", "send /a@keyed 2", "send /apart 1"});
  EXPECT_TRUE(
      eventually([&] { return accounted("/apart") == 1 || recorder.err().find("/apart") != std::string::npos; }));
  EXPECT_TRUE(eventually([] { return stored()["/a@plain"].size() + stored()["/a@keyed"].size() == 4; }));
  recorder.interrupt();
  EXPECT_THAT(stored()["/a@plain"], ElementsAre(0, 1));
  EXPECT_THAT(stored()["/a@keyed"], ElementsAre(0, 1));
}

}  // namespace
}  // namespace reel::test
