// `topics`, `echo` and what `record` says, beside a Fast DDS node.

#include <csignal>
#include <string>

#include "tools/program.hpp"
#include "tools/ros2/node.hpp"

namespace reel::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

TEST(LiveBesideFastDds, ShowsSilentAndLatchedTopicsAndNoHiddenOne) {
  REEL_NEEDS_NODE(fastdds);
  Node node(fastdds, {"pub /idle@a", "pub /idle@b best-effort", "sub /idle@c best-effort",
                      "pub /_secret transient-local", "pub /map transient-local", "send /map 1", "send /_secret 1"});
  Process hidden(reel_command({"echo", "/_secret", "--from", "ros2", "--count", "1", "--json"}));
  EXPECT_THAT(expect_success({"echo", "map", "--from", "ros2", "--count", "1"}),
              AllOf(HasSubstr(" latched  "), HasSubstr(R"(std_msgs/msg/String: {"data":"/map 0 "})")));
  ASSERT_EQ(hidden.wait(), 0) << hidden.err();
  EXPECT_EQ(field(hidden.out(), "message.data"), "/_secret 0 ");

  // The latched message is no rate. On a busy machine discovery may outlast the wait for it.
  const auto listed = AllOf(ContainsRegex("\n/idle +std_msgs/msg/String +0.0 Hz +2 +1 +-\n"),
                            ContainsRegex("\n/map +std_msgs/msg/String +0.0 Hz +1 +0 +-\n"));
  Finished topics;
  EXPECT_TRUE(eventually([&] {
    topics = run_reel({"topics", "--from", "ros2", "--window", "50ms", "--ros2-qos", "/typo=best-effort", "--ros2-qos",
                       "/map=reliable"});
    return testing::Value(topics.out, listed);
  })) << topics.out
      << topics.err;
  EXPECT_EQ(topics.status, 0);
  EXPECT_THAT(topics.out, Not(HasSubstr("_secret")));
  EXPECT_THAT(topics.err, AllOf(HasSubstr("'/typo' has applied to no"), Not(HasSubstr("'/map'"))));
}

TEST(LiveBesideFastDds, HistoryThatComesWithinTheWindowIsNoRate) {
  REEL_NEEDS_NODE(fastdds);
  Node node(fastdds, {"pub /map transient-local", "send /map 3"});
  node.freeze();
  Process topics(reel_command({"topics", "--from", "ros2", "--window", "1h", "--json"}));
  expect_success({"topics", "--from", "ros2", "--window", "1ms"});  // By its end, the other's window has begun.
  node.signal(SIGCONT);
  node.run({"await /map", "flush /map"});
  topics.signal(SIGINT);
  EXPECT_EQ(topics.wait(), 0) << topics.err();
  // Null if a busy machine has kept the window from beginning.
  EXPECT_THAT(topics.out(), ContainsRegex(R"("/map".*"rate_hz":(0\.0|null),)"));
}

TEST(LiveBesideFastDds, APublisherThatCannotBeHeardIsSaidAndHasNoRate) {
  REEL_NEEDS_NODE(fastdds);
  const Node node(fastdds, {"pub /scan best-effort"});
  Process echo(reel_command({"echo", "/scan", "--from", "ros2", "--ros2-qos", "scan=reliable"}));
  Finished topics;
  ASSERT_TRUE(eventually([&] {
    topics = run_reel({"topics", "--from", "ros2", "--window", "1ms", "--ros2-qos", "scan=reliable", "--json"});
    return topics.out.find("/scan") != std::string::npos;
  }));
  EXPECT_EQ(topics.status, 1);
  EXPECT_THAT(topics.out, HasSubstr(R"("rate_hz":null,"publishers":1)"));
  ASSERT_TRUE(echo.prints("error")) << echo.err();
  echo.signal(SIGINT);
  EXPECT_EQ(echo.wait(), 3);
  EXPECT_THAT(echo.err(), HasSubstr("/scan has 1 publisher on ros2"));
}

TEST(LiveBesideFastDds, AMisspeltTopicGetsTheNamesOfOthers) {
  REEL_NEEDS_NODE(fastdds);
  const Node node(fastdds, {"pub /chatter"});
  std::string said;
  ASSERT_TRUE(eventually([&] {
    said = run_reel({"echo", "/chater", "--from", "ros2", "--duration", "500ms"}).err;
    return said.find("such as /chatter;") != std::string::npos;
  })) << said;
  EXPECT_THAT(said, Not(HasSubstr("multicast")));
}

TEST(LiveBesideFastDds, APublisherThatCannotBeHeardFailsARecording) {
  REEL_NEEDS_NODE(fastdds);
  const Node node(fastdds, {"pub /scan best-effort"});
  Process recorder(
      reel_command({"record", "--from", "ros2", "-o", scratch() / "x.mcap", "--ros2-qos", "/scan=reliable"}));
  ASSERT_TRUE(recorder.prints("'/scan' cannot be heard")) << recorder.err();
  recorder.signal(SIGINT);
  EXPECT_EQ(recorder.wait(), 3) << recorder.err();
  EXPECT_THAT(recorder.out(), HasSubstr("scan: an unknown number by source_failed"));
  EXPECT_THAT(recorder.err(),
              AllOf(HasSubstr("`reel convert"), Not(HasSubstr("applied to no")), Not(HasSubstr("dimos"))));
}

TEST(LiveBesideFastDds, ABurstOfHistoryHasNoRateInTheSummary) {
  REEL_NEEDS_NODE(fastdds);
  const Node node(fastdds, {"pub /map transient-local", "send /map 3"});
  // A busy machine may spread the burst.
  Finished run;
  EXPECT_TRUE(eventually([&] {
    run = run_reel({"record", "--from", "ros2", "-o", output_file(), "--on-existing", "overwrite", "--duration", "1s"});
    return testing::Value(run.out, ContainsRegex("\nmap +std_msgs/msg/String +cdr +3 +- "));
  })) << run.out;
}

TEST(LiveBesideFastDds, ALatchedRowThatSnapshotsRepeatCountsOnce) {
  REEL_NEEDS_NODE(fastdds);
  const Node node(fastdds, {"pub /map transient-local", "send /map 1"});
  Process recorder(reel_command({"record", "--from", "ros2", "-o", output_file(), "--snapshot", "1ms", "--json"}));
  ASSERT_TRUE(recorder.prints("new stream map")) << recorder.err();
  for (int i = 0; i < 2; ++i) expect_success({"ctl", "snapshot"});
  recorder.signal(SIGINT);
  EXPECT_EQ(recorder.wait(), 0) << recorder.err();
  EXPECT_EQ(field(recorder.out(), "streams[0].count"), "1");
}

TEST(FlagsOfRos2Bag, GetAPointerToTheirTable) {
  EXPECT_THAT(run_reel({"play", "x.db", "--to", "ros2", "--rate", "2"}).err,
              HasSubstr("not expected: --rate 2; docs/ros2.md"));
  EXPECT_THAT(run_reel({"record", "--from=ros2-zenoh", "--storage", "mcap"}).err, HasSubstr("docs/ros2.md"));
  EXPECT_THAT(run_reel({"record", "-a"}).err, HasSubstr("not expected: -a (see"));
}

}  // namespace
}  // namespace reel::test
