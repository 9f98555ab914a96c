// Whatever goes wrong on DDS, stored plus counted equals sent, and no publisher waits for the disk.

#include <csignal>
#include <map>
#include <string>

#include "sqlite/database.hpp"
#include "support/cdr.hpp"
#include "tools/ros2/robot.hpp"

namespace reel::test {
namespace {

using testing::ElementsAre;
using testing::Pair;

class Ros2Loss : public BesideNodes {};
REEL_WITH_BOTH_LIBRARIES(Ros2Loss);

TEST_P(Ros2Loss, WritersThatGoOnAfterAStallAreAccountedFor) {
  ::setenv("CYCLONEDDS_URI", R"(<Internal><SocketReceiveBufferSize min="default" max="256KiB"/></Internal>)", 1);
  RecordProcess recorder(from_ros2());
  Node robot(program(), {"pub /reliable", "pub /lossy best-effort", "pub /latched transient-local"});
  settle(robot);
  robot.run({"send /reliable 1", "send /lossy 1", "send /latched 1"});
  ASSERT_TRUE(rows_reach(3));
  recorder.freeze();
  std::map<std::string, std::uint64_t> sent{{"/reliable", 201}, {"/lossy", 201}, {"/latched", 201}};
  for (const auto& [topic, count] : sent) robot.run({"send " + topic + " 200 size=8000"});
  recorder.signal(SIGCONT);
  ASSERT_TRUE(accounts_settle(robot, sent)) << recorder.err();
  ASSERT_EQ(recorder.interrupt(), 3) << recorder.err();
  for (const auto& [topic, count] : sent) {
    const Counters counters = stored()[topic];
    EXPECT_THAT(counters, Rises());
    EXPECT_EQ(counters.back(), count - 1);
    EXPECT_THAT(stream_of(topic).causes, ElementsAre(Pair("sequence_gap", count - counters.size()))) << topic;
  }
  EXPECT_EQ(field(recorder.out(), "loss_exact"), "false");
  EXPECT_EQ(run_reel({"verify", output_file()}).status, 3);
}

// Each gives the other up, in either order, and discovers it anew.
TEST_P(Ros2Loss, AStallThatOutlastsTheLeasesKeepsTheNumbering) {
  ::setenv("CYCLONEDDS_URI", "<Discovery><LeaseDuration>2s</LeaseDuration></Discovery>", 1);
  RecordProcess recorder(from_ros2());
  Node robot(program(), {"pub /reliable", "pub /lossy best-effort", "pub /latched transient-local"},
             {"NODE_LEASE_MS=1500"});
  settle(robot);
  robot.run({"send /reliable 1", "send /lossy 1", "send /latched 1"});
  ASSERT_TRUE(rows_reach(3));
  recorder.freeze();
  robot.run({"await /reliable 0", "await /lossy 0", "send /reliable 30", "send /lossy 30", "send /latched 5"});
  recorder.signal(SIGCONT);
  std::map<std::string, std::uint64_t> sent{{"/reliable", 31}, {"/lossy", 31}, {"/latched", 6}};
  ASSERT_TRUE(accounts_settle(robot, sent)) << recorder.err();
  ASSERT_EQ(recorder.interrupt(), 3) << recorder.err();
  for (const auto& [topic, count] : sent) {
    EXPECT_THAT(stored()[topic], Rises());
    EXPECT_EQ(stored()[topic].size() + stream_of(topic).lost, count) << topic;
  }
  EXPECT_EQ(stream_of("/latched").lost, 0);
}

// The recorder gives the node up, which still knows the recorder, and so sees no reason to repeat anything.
TEST_P(Ros2Loss, ANodeThatWasSilentBeyondItsLeaseIsHeardAgain) {
  ::setenv("CYCLONEDDS_URI", "<Discovery><LeaseDuration>10 min</LeaseDuration></Discovery>", 1);
  RecordProcess recorder(from_ros2({"--ros2-qos", "/live=volatile"}));
  Node robot(program(),
             {"pub /reliable depth=1000", "pub /lossy best-effort", "pub /latched transient-local depth=1000",
              "pub /live transient-local depth=1000", tell_tale},
             {"NODE_LEASE_MS=1500", "CYCLONEDDS_URI="});
  settle(robot);
  robot.run({"send /reliable 1", "send /lossy 1", "send /latched 1", "send /live 1"});
  robot.run({"flush /reliable", "flush /latched", "flush /live"});
  ASSERT_TRUE(rows_reach(4));
  std::map<std::string, std::uint64_t> sent{{"/reliable", 1}, {"/lossy", 1}, {"/latched", 1}, {"/live", 1}};
  // The first time, the recorder may not have acknowledged the node's announcements yet.
  for (int round = 0; round < 2; ++round) {
    ASSERT_TRUE(freeze_until_given_up(robot, recorder)) << recorder.err();
    robot.signal(SIGCONT);
    for (auto& [topic, count] : sent) {
      robot.run({"send " + topic + " 30"});
      count += 30;
    }
    ASSERT_TRUE(accounts_settle(robot, sent)) << recorder.err();
  }
  recorder.interrupt();
  for (const auto& [topic, count] : sent) {
    EXPECT_THAT(stored()[topic], Rises());
    EXPECT_EQ(stored()[topic].size() + stream_of(topic).lost, count) << topic;
  }
  EXPECT_EQ(stream_of("/latched").lost, 0);
}

TEST_P(Ros2Loss, AFullBudgetHoldsUpNotEvenAKeepAllWriter) {
  RecordProcess recorder({"--from", "ros2", "--memory", "1MiB", "--queue-size", "1MiB"});
  Node robot(program(), {"pub /a keep-all"});
  settle(robot);
  {
    const sqlite::Database lock(output_file(), {.access = sqlite::Access::create});
    lock.execute("PRAGMA busy_timeout = 60000; BEGIN IMMEDIATE");
    robot.run({"send /a 600 size=10000", "flush /a"});
    // It never comes again, so it gets room that others do not.
    robot.run({"pub /map transient-local", "send /map 1 size=20000", "await /map", "flush /map", "drop /a"});
  }
  EXPECT_TRUE(eventually([] { return accounted("/a") == 600 && accounted("/map") == 1; })) << accounted("/a");
  ASSERT_EQ(recorder.interrupt(), 3) << recorder.err();
  const Counters counters = stored()["/a"];
  EXPECT_THAT(counters, Rises());
  EXPECT_THAT(stream_of("/a").causes, ElementsAre(Pair("queue_overflow", 600 - counters.size())));
  EXPECT_THAT(stored()["/map"], ElementsAre(0));
}

TEST_P(Ros2Loss, AMessageThatIsTooLargeIsCountedOnceAndItsWriterGoesOn) {
  RecordProcess recorder({"--from", "ros2", "--memory", "1MiB", "--queue-size", "3MiB"});
  Node robot(program(), {"pub /a keep-all"});
  settle(robot);
  std::uint64_t sent = 0;
  // Beyond the budget, and then beyond the queue too.
  for (const int size : {100, 1'500'000, 100, 4'000'000, 100}) {
    robot.run({fmt::format("send /a 1 size={}", size), "flush /a"});
    ++sent;
    ASSERT_TRUE(eventually([&] { return accounted("/a") == sent; })) << size << recorder.err();
  }
  ASSERT_EQ(recorder.interrupt(), 3) << recorder.err();
  EXPECT_THAT(stored()["/a"], ElementsAre(0, 2, 4));
  EXPECT_THAT(stream_of("/a").causes, ElementsAre(Pair("too_large", 2)));
}

TEST(Ros2Malformed, MessagesAreStoredAsTheyCameOrCounted) {
  REEL_NEEDS_NODE(fastdds);
  const std::string imu = node::hex_of(text(cdr_imu(1'700'000'000'000'000'000, "imu", 1)));
  // Cut short, with a length that never ends, big-endian, and nothing but the header.
  const Arguments odd{imu.substr(0, 40), "000100000000000000000000ffffffff", "00000000ffffffff", "00010000", imu};
  const std::map<std::string, std::string> types{{"/imu", "sensor_msgs/msg/Imu"},
                                                 {"/tf", "tf2_msgs/msg/TFMessage"},
                                                 {"/image", "sensor_msgs/msg/Image"},
                                                 {"/unknown", "nobody_msgs/msg/Knows"}};
  RecordProcess recorder(from_ros2());
  Node robot(fastdds, {"pub /lossy best-effort", "pub /reliable"});
  for (const auto& [topic, type] : types) robot.run({fmt::format("pub {} type={}", topic, type)});
  settle(robot);
  for (const auto& [topic, type] : types) {
    for (const std::string& hex : odd) robot.run({fmt::format("raw {} {}", topic, hex)});
    EXPECT_TRUE(eventually([&, name = topic] { return accounted(name) == odd.size(); })) << topic;
  }
  // No encoding has this header, so Cyclone refuses the packet. A reliable writer is stuck until it has forgotten it.
  std::map<std::string, std::uint64_t> sent{{"/lossy", 14}, {"/reliable", 14}};
  robot.run({"send /lossy 1", "send /reliable 1"});
  ASSERT_TRUE(eventually([] { return accounted("/lossy") + accounted("/reliable") == 2; }));
  for (const auto& [topic, count] : sent)
    robot.run({"raw " + topic + " 7f7f000001020304", "send " + topic + " 12 hz=200"});
  EXPECT_TRUE(accounts_settle(robot, sent));
  EXPECT_EQ(recorder.interrupt(), 3) << recorder.err();

  std::map<std::string, Arguments> kept;
  const auto keep = [&](const Row& row) {
    kept[std::string(row.topic)].push_back(node::hex_of(text(row.message)));
    return true;
  };
  Recording(output_file()).read(keep, {.decode = true, .set_aside = true});
  for (const auto& [topic, type] : types) EXPECT_EQ(kept[topic], odd) << topic;
  EXPECT_THAT(Recording(output_file()).verify().problems, testing::IsEmpty());
}

}  // namespace
}  // namespace reel::test
