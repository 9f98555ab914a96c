// Whom `reel record --from ros2` hears: across a wire that loses packets, and under ROS 2's variables.

#include <csignal>
#include <cstdlib>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include <fcntl.h>
#include <sched.h>

#include "store/fixtures.hpp"
#include "tools/ros2/robot.hpp"

namespace reel::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

/// Two private networks, joined by a wire whose ends are both called `wire`. The test is on the recorder's.
class TwoHosts : public BesideNodes {
 protected:
  void SetUp() override {
    BesideNodes::SetUp();
    if (IsSkipped()) return;
    // Like a real host's, their loopback interfaces have no multicast.
    for (os::Fd* host : {&robot_, &recorder_}) {
      ASSERT_TRUE(test::enter_private_network(MulticastRoute::none));
      *host = os::Fd::open("/proc/thread-self/ns/net", O_RDONLY);
    }
    if (!shell(fmt::format("ip link add wire type veth peer name wire netns /proc/{}/fd/{} && tc qdisc show",
                           ::getpid(), robot_.get()))) {
      GTEST_SKIP() << "needs root, iproute2 and veth";
    }
    const auto raise = [](int host) {
      return shell(
          fmt::format("ip link set lo multicast off && ip address add 10.7.0.{}/24 dev wire && "
                      "ip link set wire up && ip route add default dev wire",
                      host));
    };
    ASSERT_TRUE(raise(1));
    on_robot([&] { ASSERT_TRUE(raise(2)); });
    ASSERT_TRUE(eventually([] { return shell("ip link show wire | grep -q 'state UP'"); }));
    on_robot([] { ASSERT_TRUE(eventually([] { return shell("ip link show wire | grep -q 'state UP'"); })); });
  }

  static bool shell(const std::string& command) {
    return Process({"sh", "-c", "PATH=$PATH:/usr/sbin:/sbin; " + command}).wait() == 0;
  }

  void on_robot(const std::function<void()>& act) const {
    ASSERT_EQ(::setns(robot_.get(), CLONE_NEWNET), 0);
    act();
    ASSERT_EQ(::setns(recorder_.get(), CLONE_NEWNET), 0);
  }

  /// A node with one latched message on `topic`.
  static std::unique_ptr<Node> announcing(const std::string& topic, const Arguments& environment = {}) {
    return std::make_unique<Node>(program(), Arguments{"pub " + topic + " transient-local", "send " + topic + " 1"},
                                  environment);
  }

  /// Records with `environment` until it has heard as many topics as `expected` has, which must be those.
  static void expect_to_hear(const std::set<std::string>& expected, const Arguments& environment) {
    SCOPED_TRACE(testing::PrintToString(environment));
    Arguments command = reel_command(record_arguments(from_ros2()));
    command.insert(command.begin(), environment.begin(), environment.end());
    command.insert(command.begin(), "env");
    Process recorder(command);
    ASSERT_TRUE(recorder.prints("ready")) << recorder.err();
    EXPECT_TRUE(rows_reach(expected.size()));
    recorder.signal(SIGINT);
    EXPECT_EQ(recorder.wait(), 0) << recorder.err();
    EXPECT_EQ(stored_topics(), expected);
  }

 private:
  os::Fd robot_;
  os::Fd recorder_;
};
REEL_WITH_BOTH_LIBRARIES(TwoHosts);

TEST_P(TwoHosts, OverALossyWireReliableIsWholeAndBestEffortIsAccountedFor) {
  RecordProcess recorder(from_ros2());
  std::optional<Node> robot;
  on_robot([&] { robot.emplace(program(), Arguments{"pub /reliable depth=1000", "pub /lossy best-effort"}); });
  settle(*robot);
  robot->run({"send /reliable 1", "send /lossy 1"});
  ASSERT_TRUE(rows_reach(2));
  // The first bucket is too small for any of these messages. The second drops some of a burst, also fragments.
  for (const char* bucket : {"burst 600 limit 600", "burst 70k limit 70k"}) {
    on_robot([&] { ASSERT_TRUE(shell(fmt::format("tc qdisc replace dev wire root tbf rate 20mbit {}", bucket))); });
    for (int i = 0; i < 4; ++i) {
      robot->run({"send /lossy 24 size=1000", "send /reliable 24 size=1000", "send /lossy 1 size=20000",
                  "send /reliable 1 size=20000"});
    }
  }
  std::map<std::string, std::uint64_t> sent{{"/reliable", 201}, {"/lossy", 201}};
  ASSERT_TRUE(accounts_settle(*robot, sent)) << recorder.err();
  ASSERT_EQ(recorder.interrupt(), 3) << recorder.err();
  EXPECT_EQ(stored()["/reliable"], first_counters(sent["/reliable"]));
  EXPECT_THAT(stored()["/lossy"], Rises());
  EXPECT_GE(stream_of("/lossy").lost, 100);
  EXPECT_EQ(stored()["/lossy"].size() + stream_of("/lossy").lost, sent["/lossy"]);
}

TEST_P(TwoHosts, ANodeThatComesBackButCannotHearTheRecorderRaisesAnAlarm) {
  ::setenv("CYCLONEDDS_URI", "<Discovery><LeaseDuration>10 min</LeaseDuration></Discovery>", 1);
  RecordProcess recorder(from_ros2());
  std::optional<Node> robot;
  on_robot([&] {
    robot.emplace(program(), Arguments{"pub /a", tell_tale}, Arguments{"NODE_LEASE_MS=1500", "CYCLONEDDS_URI="});
  });
  settle(*robot);
  robot->run({"send /a 1", "flush /a"});
  ASSERT_TRUE(freeze_until_given_up(*robot, recorder)) << recorder.err();
  // Nobody on the wire has this hardware address.
  ASSERT_TRUE(shell("ip neighbour replace 10.7.0.2 dev wire lladdr 02:00:00:00:00:01"));
  robot->signal(SIGCONT);
  robot->run({"send /a 30"});
  ASSERT_TRUE(eventually([&] { return times_said(recorder, "node is back after a silence") > 0; })) << recorder.err();
  ASSERT_TRUE(shell("ip neighbour delete 10.7.0.2 dev wire"));
  std::map<std::string, std::uint64_t> sent{{"/a", 31}};
  EXPECT_TRUE(accounts_settle(*robot, sent)) << recorder.err();
  EXPECT_TRUE(eventually([&] { return times_said(recorder, "is heard again") > 0; })) << recorder.err();
  EXPECT_EQ(recorder.interrupt(), 3);
  // The tell-tale's own loss has a stream.
  EXPECT_EQ(Foreign(output_file()).query("SELECT DISTINCT cause, count FROM _reel_losses WHERE stream = 0"),
            "source_failed|NULL");
}

TEST_P(TwoHosts, NetworksThatTheOtherHostCannotReachDoNotHideIt) {
  const auto add_network = [](int index, const char* address) {
    ASSERT_TRUE(
        shell(fmt::format("ip link add in{0} index {0} type veth peer name far{0} && ip link set far{0} up && "
                          "ip address add {1}/24 dev in{0} && ip link set in{0} up",
                          index, address)));
  };
  on_robot([&] {
    add_network(100, "172.17.0.1");
    add_network(200, "192.168.55.1");
    add_network(300, "192.168.123.161");
  });
  RecordProcess recorder(from_ros2());
  std::unique_ptr<Node> robot;
  on_robot([&] { robot = announcing("/remote"); });
  EXPECT_TRUE(rows_reach(1));
  robot->run({"flush /remote"});
  EXPECT_EQ(recorder.interrupt(), 0) << recorder.err();
}

TEST_P(TwoHosts, TheLocalhostSettingsOfEitherSideAreHonoured) {
  const std::string humble = "ROS_LOCALHOST_ONLY=1";
  const std::string jazzy = "ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST";
  std::vector<std::unique_ptr<Node>> nodes;
  on_robot([&] { nodes.push_back(announcing("/remote")); });
  nodes.push_back(announcing("/humble", {humble}));
  nodes.push_back(announcing("/jazzy", {jazzy}));
  // Jazzy's announces only the wire's address, which is beyond a node that Humble confines.
  expect_to_hear({"/humble"}, {humble});
  expect_to_hear({"/humble", "/jazzy"}, {jazzy});
  nodes.push_back(announcing("/local"));
  expect_to_hear({"/humble", "/jazzy", "/local", "/remote"}, {});
}

TEST_P(TwoHosts, AStaticPeerOrCyclonesOwnConfigurationReachesARobotWithoutMulticast) {
  const std::string jazzy = "ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST";
  std::unique_ptr<Node> robot;
  on_robot([&] { robot = announcing("/remote", {jazzy}); });
  expect_to_hear({"/remote"}, {jazzy, "ROS_STATIC_PEERS=10.7.0.2"});
  const std::string file = scratch() / "cyclonedds.xml";
  write_file(file, bytes(R"(<?xml version="1.0" encoding="UTF-8" ?>
      <CycloneDDS xmlns="https://cdds.io/config"><Domain Id="any">
        <General><Interfaces><NetworkInterface name="wire"/></Interfaces><AllowMulticast>false</AllowMulticast></General>
        <Discovery><ParticipantIndex>auto</ParticipantIndex><Peers><Peer address="10.7.0.2"/></Peers></Discovery>
      </Domain></CycloneDDS>)"));
  expect_to_hear({"/remote"}, {"CYCLONEDDS_URI=file://" + file});
}

TEST_F(OverDds, OnlyTheChosenDomainIsHeardAndSilenceNamesItsCauses) {
  Node usual(cyclone, {"pub /zero transient-local", "send /zero 1"});
  Node other(cyclone, {"pub /seven transient-local", "send /seven 1"}, {"ROS_DOMAIN_ID=7"});
  ::setenv("ROS_DOMAIN_ID", "7", 1);
  RecordProcess recorder(from_ros2());
  settle(other);
  ASSERT_TRUE(rows_reach(1));
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
  EXPECT_THAT(stored_topics(), ElementsAre("/seven"));

  ::setenv("ROS_DOMAIN_ID", "42", 1);
  ::setenv("ROS_DISCOVERY_SERVER", "127.0.0.1:11811", 1);
  const Finished silent = run_reel(record_arguments(from_ros2({"--duration", "200ms"})));
  EXPECT_EQ(silent.status, 1);
  EXPECT_THAT(field(silent.out, "error"), AllOf(HasSubstr("ROS_DOMAIN_ID"), HasSubstr("42"), HasSubstr("multicast"),
                                                HasSubstr("ROS_DISCOVERY_SERVER"), HasSubstr("ros2-zenoh")));
}

TEST_F(OverDds, AVariableThatCannotBeHonouredIsNamedAndCreatesNothing) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"ROS_DOMAIN_ID", "seven"},
      {"ROS_DOMAIN_ID", "233"},  // Its ports would be beyond 65535.
      {"ROS_AUTOMATIC_DISCOVERY_RANGE", "NEARBY"},
      {"CYCLONEDDS_URI", "<General><Typo>{}</Typo></General>"},
      {"CYCLONEDDS_URI", "file://" + (scratch() / "absent.xml").string()},
      {"CYCLONEDDS_URI", R"(<General><Interfaces><NetworkInterface name="absent0"/></Interfaces></General>)"}};
  for (const auto& [name, value] : cases) {
    clear_ros_environment();
    ::setenv(name.c_str(), value.c_str(), 1);
    const Finished finished = run_reel(record_arguments(from_ros2({"--duration", "100ms"})));
    EXPECT_THAT(finished.status, testing::AnyOf(1, 2)) << value;
    EXPECT_THAT(finished.err, HasSubstr(name)) << value;
    EXPECT_FALSE(std::filesystem::exists(output_file())) << value;
  }
}

}  // namespace
}  // namespace reel::test
