// Channels without a type, and ROS 2's messages, from the bus to the file and back.

#include <filesystem>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "msg/samples.hpp"
#include "os/causes.hpp"
#include "record/running.hpp"
#include "reel/recording.hpp"
#include "store/read/command_streams.hpp"
#include "support/cdr.hpp"
#include "support/netns.hpp"
#include "tools/program.hpp"
#include "transport/lcm/sender.hpp"

namespace reel::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr std::string_view rover = R"(package rover;
  struct battery_t { double volts; }
  struct left_t { int32_t ticks; }
  struct right_t { int32_t ticks; })";

std::string types() {
  std::filesystem::create_directories(scratch() / "types/rover/msg");
  write_file(scratch() / "types/rover.lcm", bytes(rover));
  write_file(scratch() / "types/rover/msg/Cell.msg", bytes("Header header\r\nuint16 millivolts # Of one.\r\n"));
  return scratch() / "types";
}

msg::WireWriter start_of(std::string_view type) { return start(*msg::Schemas({}, {.text = rover}).find(type)); }
Bytes battery(double volts) { return start_of("rover.battery_t").f64(volts).take(); }
Bytes wheel(int ticks) { return start_of("rover.left_t").i32(ticks).take(); }

/// Each stream as `topic type codec rows`.
std::vector<std::string> streams_of(const std::filesystem::path& file) {
  std::vector<std::string> streams;
  for (const StreamReport& stream : Recording(file).report().streams) {
    streams.push_back(fmt::format("{} {} {} {}", stream.topic, stream.type, stream.codec, stream.count));
  }
  return streams;
}

/// Records `events` from LCM, and gives the log.
std::string record_lcm(const std::vector<LogEvent>& events, Arguments more) {
  more.insert(more.end(), {"--from", "lcm", "--on-existing", "append"});
  std::uint64_t rows = events.size();
  if (std::filesystem::exists(output_file())) {
    for (const StreamReport& stream : Recording(output_file()).report().streams) rows += stream.count;
  }
  RecordProcess recorder(more);
  transport::lcm::Sender sender;
  for (const LogEvent& event : events) sender.send(event.channel, event.payload);
  EXPECT_TRUE(rows_reach(rows));
  EXPECT_EQ(recorder.interrupt(), 0) << recorder.err();
  return recorder.err();
}

TEST(BareChannels, GetATypeLiveAndKeepTheirNames) {
  REEL_NEEDS_PRIVATE_NETWORK();
  const std::vector<LogEvent> events{{"BATTERY", battery(24.5)}, {"BATTERY#rover.battery_t", battery(1)},
                                     {"LEFT", wheel(1)},         {"RIGHT", wheel(2)},
                                     {"ODD", counted(0)},        {"NAMED#rover.left_t", wheel(3)}};
  const Arguments flags{"--types", types(),          "--type", "RIGHT=rover.right_t",
                        "--type",  "ODD=rover.typo", "--type", "NAMED=rover.right_t"};
  EXPECT_THAT(record_lcm(events, flags),
              AllOf(HasSubstr("LEFT: its messages are not decoded, because 2 types have their fingerprint"),
                    HasSubstr("the type rover.typo is unknown"), HasSubstr("NAMED: its type setting has no effect")));
  EXPECT_EQ(field(expect_success({"cat", output_file(), "RIGHT"}), "message.ticks"), "2");
  const std::string log = scratch() / "out.lcm";
  expect_success({"convert", output_file(), log});
  EXPECT_THAT(streams_of(log), ElementsAre("BATTERY  raw 1", "BATTERY rover.battery_t raw 1", "LEFT  raw 1",
                                           "RIGHT  raw 1", "ODD  raw 1", "NAMED rover.left_t raw 1"));

  // A channel goes on as the stream that the file has for it, with or without the types.
  record_lcm(events, flags);
  record_lcm(events, {});
  EXPECT_THAT(streams_of(output_file()),
              ElementsAre("BATTERY rover.battery_t lcm 3", "BATTERY rover.battery_t lcm 3", "LEFT  raw 3",
                          "RIGHT rover.right_t lcm 3", "ODD rover.typo lcm 3", "NAMED rover.left_t lcm 3"));
}

TEST(BareChannels, KeepTheLossThatCameBeforeTheirFirstMessage) {
  const Bytes message = battery(1);
  const RecorderOptions options{.output = output(), .types = {types()}};
  record::Wiring wiring =
      scripted({transport::Gap{"BATTERY", "", cause::incomplete, 2},
                transport::Sample{.topic = "BATTERY", .payload = message, .time = os::Clock::now()}});
  wiring.types = msg::TypeBook(options.types);
  Session session(options, std::move(wiring));
  session.start();
  const Report report = finish(session);
  ASSERT_EQ(report.streams.size(), 1);
  EXPECT_EQ(fmt::format("{} {} {}", report.streams[0].name, report.streams[0].type, report.streams[0].lost),
            "BATTERY rover.battery_t 2");
}

TEST(BareChannels, AreDecodedInLogsAndInRecordingsMadeWithoutTheTypes) {
  const std::string log = log_file(lcm_log({{"BATTERY", battery(24.5), 1}, {"LEFT", wheel(7), 2}}));
  const std::string plain = scratch() / "plain.db";
  expect_success({"convert", log, plain});
  for (const std::string& file : {log, plain}) {
    EXPECT_EQ(field(expect_success({"cat", file, "--types", types(), "BATTERY"}), "message.volts"), "24.5");
    EXPECT_THAT(run_reel({"cat", file, "--types", types(), "LEFT"}).err, HasSubstr("rover.left_t, rover.right_t"));
  }
  write_file(scratch() / "rover.toml", bytes("[streams.LEFT]\ntype = 'rover.left_t'\n"));
  expect_success({"convert", log, output_file(), "--types", types(), "--config", scratch() / "rover.toml"});
  EXPECT_THAT(streams_of(output_file()), ElementsAre("BATTERY rover.battery_t lcm 1", "LEFT rover.left_t lcm 1"));

  const Finished mistyped =
      run_reel({"convert", log, scratch() / "wrong.db", "--types", types(), "--type", "LEFT=rover.battery_t"});
  EXPECT_THAT(mistyped.err, HasSubstr("LEFT: a message lacks the fingerprint of rover.battery_t"));

  RecordProcess listener({"-o", scratch() / "heard.db"});
  expect_success({"play", output_file()});
  ASSERT_EQ(listener.interrupt(), 0);
  EXPECT_THAT(streams_of(scratch() / "heard.db"), ElementsAre("BATTERY  raw 1", "LEFT  raw 1"));
}

std::vector<LogEvent> ros2_events() {
  constexpr std::int64_t ns = 100'500'000'000;
  return {{"/tf#tf2_msgs/msg/TFMessage", cdr_tf({{ns, "world", "base", {3, 0, 0, 0, 0, 0, 1}}, {ns, "base", "imu"}})},
          {"/imu#sensor_msgs/msg/Imu", cdr_imu(ns, "imu", 2)},
          {"/cell#rover/Cell", CdrWriter().header(ns, "base").number<std::uint16_t>(40'000).take()},
          {"/odd#rover/msg/Odd", CdrWriter().u32(1).take()},
          {"/imu#sensor_msgs/msg/Imu", CdrWriter().header(ns, "imu").take()}};
}

void expect_ros2_recorded(const std::string& log) {
  EXPECT_THAT(log, AllOf(HasSubstr("odd: messages of rover/msg/Odd are kept whole but not decoded"),
                         HasSubstr("imu: a message is no whole sensor_msgs/msg/Imu, since its field `orientation.x`"),
                         Not(HasSubstr("fingerprint"))));
  EXPECT_THAT(streams_of(output_file()),
              ElementsAre("/tf tf2_msgs/msg/TFMessage cdr 1", "/imu sensor_msgs/msg/Imu cdr 2",
                          "/cell rover/Cell cdr 1", "/odd rover/msg/Odd cdr 1"));
  EXPECT_EQ(field(expect_success({"cat", output_file(), "cell"}), "message.millivolts"), "40000");
  Recording(output_file()).read([](const Row& row) {
    if (row.stream != "imu" && row.stream != "cell") return true;
    EXPECT_EQ(row.ts, 100.5);
    EXPECT_EQ(row.pose.value_or(Pose{}).x, 3);
    return true;
  });
}

TEST(Ros2Topics, AreRecordedFromLcm) {
  REEL_NEEDS_PRIVATE_NETWORK();
  expect_ros2_recorded(record_lcm(ros2_events(), {"--types", types()}));
}

TEST(Ros2Topics, AreRecordedFromSharedMemoryAndEchoed) {
  std::vector<LogEvent> events = ros2_events();
  for (std::size_t i = 0; i < events.size(); ++i) events[i].time_us = static_cast<std::int64_t>(i);
  RecordProcess recorder({"--types", types()});
  Process echo(reel_command({"echo", "cell", "--count", "1", "--json"}));
  ASSERT_TRUE(echo.prints("ready"));
  expect_success({"play", log_file(lcm_log(events))});
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
  expect_ros2_recorded(recorder.err());
  ASSERT_EQ(echo.wait(), 0);
  EXPECT_EQ(field(echo.out(), "type"), "rover/Cell");
}

TEST(Ros2Topics, TakeTheReleaseOfTheirFirstMessageAlsoAfterALoss) {
  const std::string type = "sensor_msgs/msg/Range";
  const Bytes humble = CdrWriter().header(1, "sonar").u8(0).u32(0).u32(0).u32(0).number(2.5F).take();
  Session session(
      {.output = output()},
      scripted({transport::Gap{"/sonar", type, cause::incomplete, 2},
                transport::Sample{.topic = "/sonar", .type = type, .payload = humble, .time = os::Clock::now()}}));
  session.start();
  const Report report = finish(session);
  ASSERT_EQ(report.streams.size(), 1);
  EXPECT_EQ(report.streams[0].lost, 2);
  EXPECT_EQ(field(expect_success({"cat", output()}), "message.range"), "2.5");
}

TEST(Ros2Topics, CommandsAreKnownInEverySpelling) {
  for (const char* type : {"geometry_msgs.Twist", "geometry_msgs/msg/Twist", "geometry_msgs/Twist",
                           "sensor_msgs/msg/Joy", "geometry_msgs/msg/TwistStamped",
                           "ackermann_msgs/msg/AckermannDriveStamped", "trajectory_msgs/JointTrajectory"}) {
    EXPECT_TRUE(store::looks_like_command({"base", "/base", type})) << type;
  }
  EXPECT_FALSE(store::looks_like_command({"odom", "/odom", "geometry_msgs/msg/TwistStamped"}));
  EXPECT_FALSE(store::looks_like_command({"base", "/base", "sensor_msgs/msg/Imu"}));
  const Finished played = run_reel({"play", log_file(lcm_log({{"/base#geometry_msgs/msg/Twist", counted(0)}}))});
  EXPECT_THAT(played.err, HasSubstr("base is held back"));
}

TEST(BareChannels, AreHeldBackIfTheirFingerprintIsThatOfACommand) {
  const std::string text = "struct motor_command_t { double speed; }";
  const std::string file = scratch() / "motor.lcm";
  write_file(file, bytes(text));
  const Bytes message = start(*msg::Schemas({}, {.text = text}).find("motor_command_t")).f64(1).take();
  const std::string log = log_file(lcm_log({{"DRIVE", message}}));
  EXPECT_THAT(run_reel({"play", log, "--types", file}).err, HasSubstr("DRIVE is held back"));
  const Finished allowed = run_reel({"play", log, "--types", file, "--allow", "DRIVE"});
  EXPECT_THAT(allowed.out, HasSubstr("Published 1 message"));
  EXPECT_THAT(allowed.err, Not(HasSubstr("no effect")));
}

}  // namespace
}  // namespace reel::test
