// The parts of the Zenoh source and sink that need no Zenoh.

#include "transport/zenoh/keys.hpp"

#include "support/support.hpp"
#include "transport/zenoh/cut_watch.hpp"

namespace reel::test {
namespace {

TEST(ZenohKeys, NameTheSameTopicsAsLcmChannels) {
  const auto channel = [](std::string_view key) {
    const auto [topic, type] = transport::topic_of_key(key);
    return topic + "#" + type;
  };
  EXPECT_EQ(channel("dimos/imu/sensor_msgs.Imu"), "/imu#sensor_msgs.Imu");
  EXPECT_EQ(channel("dimos/arm/left/state/exlcm.state_t"), "/arm/left/state#exlcm.state_t");
  EXPECT_EQ(channel("dimos/status"), "/status#");
  EXPECT_EQ(channel("dimos/arm/status"), "/arm/status#");
  EXPECT_EQ(channel("dimos/status.v2"), "/status.v2#");
  EXPECT_EQ(channel("dimos/host/10.0.0.1"), "/host/10.0.0.1#");
  EXPECT_EQ(channel("dimos/a/b."), "/a/b.#");
  EXPECT_EQ(channel("robot/odom/nav_msgs.Odometry"), "robot/odom#nav_msgs.Odometry");
  EXPECT_EQ(channel("dimos"), "dimos#");
  EXPECT_EQ(channel("dimos/arm/imu/sensor_msgs/msg/Imu"), "/arm/imu#sensor_msgs/msg/Imu");
  EXPECT_EQ(channel("dimos/robot/chat/msg/last"), "/robot/chat/msg/last#");
  EXPECT_EQ(channel("dimos/chat/msg/Last"), "/chat/msg/Last#");
  EXPECT_EQ(channel("dimos/a/b/msg/std_msgs.String"), "/a/b/msg#std_msgs.String");
  EXPECT_EQ(channel(transport::key_of_topic({"/a", "std_msgs/String"})), "/a#std_msgs/msg/String");
}

TEST(ZenohCutWatch, TellsAPeerThatWasCutOffFromOneThatIsSlowOrMayHaveQuit) {
  const auto cut_off = FailsWith(Errc::messages_lost, "was cut off");
  const os::Time start(1h);
  transport::ZenohCutWatch watch(5s);
  watch.see({"a", "b", "c"}, start);
  watch.waited(4s, start + 4s);
  watch.see({"a", "b", "c", "d"}, start + 4s);
  EXPECT_EQ(watch.verdict(false), "");
  watch.see({"a", "b", "d"}, start + 10s);
  EXPECT_THAT(watch.verdict(false), testing::HasSubstr("1 Zenoh peer left"));
  EXPECT_THAT([&] { return watch.verdict(true); }, cut_off);
  watch.see({"a", "b", "c", "d"}, start + 11s);
  EXPECT_THAT([&] { return watch.verdict(false); }, cut_off);
  watch.waited(2s, start + 20s);
  EXPECT_THAT([&] { watch.see({"a"}, start + 20s); }, cut_off);
  EXPECT_THAT([&] { watch.waited(5s, start + 30s); }, cut_off);
}

}  // namespace
}  // namespace reel::test
