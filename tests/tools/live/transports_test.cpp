// `topics` and `echo` on each transport of this build, with `play` as the robot.

#include <algorithm>
#include <cmath>
#include <csignal>
#include <filesystem>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "msg/samples.hpp"
#include "os/units.hpp"
#include "reel/publisher.hpp"
#include "support/cdr.hpp"
#include "support/netns.hpp"
#include "tools/program.hpp"
#include "transport/lcm/sender.hpp"
#include "transport/table.hpp"

namespace reel::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Live : public testing::Test {
 protected:
  void SetUp() override {
    REEL_NEEDS_PRIVATE_NETWORK();
    for (const char* name : {"CYCLONEDDS_URI", "ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_STATIC_PEERS",
                             "ZENOH_SESSION_CONFIG_URI", "ZENOH_CONFIG_OVERRIDE", "AMENT_PREFIX_PATH"}) {
      ::unsetenv(name);
    }
  }
};

class LiveOn : public Live, public testing::WithParamInterface<Transport> {
 protected:
  static const transport::Entry& entry() { return transport::entry_of(GetParam()); }

  /// `arguments`, on this transport. On Zenoh the player is the router.
  static Arguments on(Arguments arguments) {
    const bool plays = arguments[0] == "play";
    arguments.insert(arguments.end(), {plays ? "--to" : "--from", std::string(entry().name)});
    if (entry().absence != transport::zenoh_absence) return arguments;
    if (plays) arguments.insert(arguments.end(), {"--zenoh-mode", "router"});
    arguments.insert(arguments.end(), {plays ? "--zenoh-listen" : "--zenoh-connect", "tcp/127.0.0.1:7447"});
    return arguments;
  }
};

std::vector<Transport> built() {
  std::vector<Transport> ids;
  for (const transport::Entry& entry : transport::table()) {
    if (entry.absence == nullptr || entry.absence().empty()) ids.push_back(entry.id);
  }
  return ids;
}

INSTANTIATE_TEST_SUITE_P(Each, LiveOn, testing::ValuesIn(built()), [](const auto& instance) {
  std::string name(transport::entry_of(instance.param).name);
  std::ranges::replace(name, '-', '_');
  return name;
});

TEST_P(LiveOn, TopicsGivesTypesAndRatesAndEchoGivesFields) {
  std::vector<LogEvent> events;
  events.reserve(1000);
  for (std::int64_t i = 0; i < 1000; ++i)
    events.push_back({"/imu#sensor_msgs/msg/Imu", cdr_imu(5, "hip", 0.25), i * 10'000});
  Process player(reel_command(on({"play", log_file(lcm_log(events)), "--loop"})));

  const std::string line = expect_success(on({"echo", "imu", "--count", "1", "--json"}));
  EXPECT_EQ(field(line, "topic"), "/imu") << player.err();
  EXPECT_EQ(field(line, "type"), "sensor_msgs/msg/Imu");
  EXPECT_EQ(field(line, "message.header.frame_id"), "hip");
  EXPECT_EQ(number(line, "message.angular_velocity.z"), 0.25);

  std::string json;
  // A busy machine spoils some windows.
  ASSERT_TRUE(eventually([&] {
    json = expect_success(on({"topics", "--window", "300ms", "--json"}));
    return json.find("/imu") != std::string::npos && std::abs(number(json, "topics[0].rate_hz") - 100) < 30;
  })) << json;
  EXPECT_EQ(field(json, "topics[0].type"), "sensor_msgs/msg/Imu");
  const char* figures = entry().list != nullptr ? R"("publishers":1,"subscribers":0,"drops":0}]})"
                        : entry().is_ros2       ? R"("publishers":1,"subscribers":0,"drops":null}]})"
                                                : R"("publishers":null,"subscribers":null,"drops":null}]})";
  EXPECT_THAT(json, HasSubstr(figures));
}

TEST_P(LiveOn, SilenceNamesTheCausesAndTheOtherTransports) {
  Process topics(reel_command(on({"topics", "--window", "1ms"})));
  const Finished echo = run_reel(on({"echo", "/a", "--duration", "1ms"}));
  EXPECT_EQ(echo.status, 0) << echo.err;
  EXPECT_EQ(topics.wait(), 0) << topics.err();
  for (const std::string& said : {topics.out(), echo.err}) {
    EXPECT_THAT(said, AllOf(HasSubstr("check that "), Not(HasSubstr("{connect}"))));
    const std::string others = said.substr(said.find("publishes elsewhere"));
    for (const transport::Entry& other : transport::table()) {
      EXPECT_EQ(testing::Value(others, ContainsRegex(fmt::format("--from {}[^-]", other.name))), other.id != GetParam())
          << said;
    }
  }
}

TEST_F(Live, SeveralSourcesAreToldApartAndBareChannelsGetTheirTypes) {
  constexpr std::string_view rover = "package rover; struct battery_t { double volts; }";
  const std::filesystem::path types = scratch() / "rover.lcm";
  const std::filesystem::path config = scratch() / "robot.toml";
  const std::string url = "udpm://239.1.2.3:7000";
  write_file(types, bytes(rover));
  write_file(config, bytes(fmt::format("from = ['shm', 'lcm']\ntypes = ['.']\n[lcm]\nurl = '{}'\n", url)));
  const Bytes battery = start(*msg::Schemas({}, {.text = rover}).find("rover.battery_t")).f64(24.5).take();
  Process echo(reel_command({"echo", "*", "--config", config, "--count", "2"}));
  ASSERT_TRUE(echo.prints("ready")) << echo.err();
  transport::lcm::Sender sender(url);
  sender.send("BATTERY", battery);
  Publisher local("/local#rover.lost_t");
  local.publish(bytes("hi"));
  EXPECT_EQ(echo.wait(), 0);
  EXPECT_THAT(echo.out(), AllOf(HasSubstr("  lcm  BATTERY  -  16 B  rover.battery_t: {\"volts\":24.5}\n"),
                                HasSubstr("  shm  /local  #0  2 B  text: hi\n")));
  EXPECT_THAT(echo.err(), HasSubstr("the type rover.lost_t is unknown"));

  Process topics(reel_command({"topics", "--from", "lcm", "--from", "shm", "--lcm-url", url, "--types", scratch(),
                               "--zenoh-mode", "client", "--window", "1ms"}));
  ASSERT_TRUE(eventually([&] { return sender.send("BATTERY", battery), !topics.running(); }));
  EXPECT_THAT(topics.out(), AllOf(ContainsRegex("\n/local +rover.lost_t +shm +0.0 Hz +1 +0 +0\n"),
                                  ContainsRegex("\nBATTERY +rover.battery_t +lcm +[0-9.]+ Hz +- +- +-\n")));
  EXPECT_THAT(topics.err(), HasSubstr("the zenoh settings have no effect"));
}

TEST_F(Live, EchoSaysWhatLcmLost) {
  const std::string url = "udpm://239.1.2.3:7000?recv_buf_size=100000";
  Process echo(reel_command({"echo", "flood", "--from", "lcm", "--lcm-url", url, "--json"}));
  ASSERT_TRUE(echo.prints("ready")) << echo.err();
  echo.freeze();
  transport::lcm::Sender sender(url);
  for (std::uint64_t i = 0; i < 2000; ++i) sender.send("/flood", counted(i));
  echo.signal(SIGCONT);
  ASSERT_TRUE(echo.prints("socket_overflow")) << echo.err();
  echo.signal(SIGINT);
  EXPECT_EQ(echo.wait(), 3);
  EXPECT_THAT(echo.err(),
              HasSubstr(fmt::format("lost {} of unknown topics",
                                    os::format_count(2000 - std::ranges::count(echo.out(), '\n'), "message"))));
  EXPECT_THAT(echo.out(), HasSubstr(R"("publisher":null,"sequence":null,"size":8,"hex":"0000000000000000"})"));
}

TEST(EchoFields, ShortensAnImageUnlessAskedAndKeepsALatchedMessagesTime) {
  Publisher camera("/camera#sensor_msgs/msg/Image", {.latched = true});
  const Bytes image = cdr_image(1, "eye\x1b", 10, 10, "mono8", 10, Bytes(100, std::byte{7}));
  camera.publish(image);
  EXPECT_THAT(expect_success({"echo", "camera", "--count", "1"}),
              AllOf(HasSubstr("#0 latched  "), HasSubstr(R"("frame_id":"eye\\x1b")"),
                    HasSubstr(R"("data":{"length":100,"first":[7,7,7,7,7,7,7,7]}})")));
  const double asked = os::wall_now();
  const std::string line = expect_success({"echo", "camera", "--count", "1", "--json", "--full"});
  EXPECT_EQ(number(line, "message.data[99]"), 7);
  EXPECT_EQ(field(line, "latched"), "true");
  EXPECT_EQ(field(line, "hex").size(), 64);
  EXPECT_LT(number(line, "ts"), asked);

  camera.publish(ByteView(image).first(40));
  const Finished cut = run_reel({"echo", "camera", "--count", "1"});
  EXPECT_EQ(cut.status, 0);
  EXPECT_THAT(cut.out, HasSubstr("40 B  hex: 0001"));
  EXPECT_THAT(cut.err, HasSubstr("/camera: a message does not fit"));
}

}  // namespace
}  // namespace reel::test
