// ROS 2's names, QoS and variables, which both of its transports share.

#include <cstdlib>

#include "support/support.hpp"
#include "transport/ros2/environment.hpp"
#include "transport/ros2/names.hpp"
#include "transport/ros2/qos.hpp"
#include "transport/sink.hpp"

namespace reel::test {
namespace {

namespace ros2 = transport::ros2;
using ros2::Qos;

TEST(Ros2Names, GoToTheWireAndBack) {
  EXPECT_EQ(ros2::wire_type("p/action/T_FeedbackMessage"), "p::action::dds_::T_FeedbackMessage_");
  EXPECT_EQ(ros2::wire_type("p/T"), "p::msg::dds_::T_");
  EXPECT_EQ(ros2::type_from_wire("p::msg::dds_::T_"), "p/msg/T");
  for (const char* other : {"", "p.T", "p//T", "a/b/c/d", "p::msg::T", "p::msg::dds_::_", "p::msg::dds_::T"}) {
    EXPECT_EQ(ros2::wire_type(other), std::nullopt) << other;
    EXPECT_EQ(ros2::type_from_wire(other), other);
  }
  ros2::check_names({"/_a/b2", "p/msg/T"});
  for (const std::string& topic :
       std::vector<std::string>{"", "a", "/", "/a/", "/a//b", "/2d", "/a-b", "/é", "/" + std::string(247, 'a')}) {
    EXPECT_THROW(ros2::check_names({topic, "p/msg/T"}), transport::UnfitTopic) << topic;
  }
  EXPECT_THROW(ros2::check_names({"/a", "p.T"}), transport::UnfitTopic);
}

TEST(Ros2Names, AHiddenTopicNeedsAPatternThatNamesIt) {
  const auto takes = [](std::vector<shm::Rule> rules) {
    return ros2::is_wanted({.rules = std::move(rules), .ignore_leading_slash = true}, {"/go/_action/status", "p/T"});
  };
  for (const char* pattern : {"*", "/go/*", "*status", "/stop/_action/*"}) EXPECT_FALSE(takes({{pattern, 1}}));
  for (const char* pattern : {"go/_action/status", "*/_*", "*_action*"}) EXPECT_TRUE(takes({{"*", 1}, {pattern, 1}}));
  EXPECT_FALSE(takes({{"/go/*", 0}, {"*/_*", 1}}));
  EXPECT_FALSE(takes({{"*/_*", 1, 1, true}, {"*", 1}}));
  EXPECT_TRUE(ros2::is_wanted({.rules = {{"*", 1}}}, {"/a_b", "p/T"}));
}

TEST(Ros2Qos, OneOfferMatchesTheSubscribersOfAllPublishers) {
  const std::vector<Qos> offered{
      {.reliable = false, .depth = 5, .deadline = 1500ms, .lifespan = 1s},
      {.transient_local = true, .depth = 0, .lifespan = 2s, .manual_liveliness = true, .lease = 3ns},
      {.keep_all = true, .deadline = 2s, .lifespan = 1s}};
  EXPECT_EQ(formats::qos_profiles(ros2::to_yaml(offered)), offered);
  EXPECT_EQ(ros2::to_offer(ros2::to_yaml(offered)), (Qos{true, true, true, 16, 1500ms, 2s, true, 3ns}));
  for (const char* usual : {"", "[", "- {deadline: {sec: 2147483647, nsec: 4294967295}, lifespan: {sec: 0, nsec: 0}}",
                            "- {depth: -1, reliability: unknown, deadline: {sec: 1, nsec: 18446744073709551615}}"}) {
    EXPECT_EQ(ros2::to_offer(usual), Qos()) << usual;
  }
  EXPECT_EQ(ros2::to_offer("[{reliability: best_effort, depth: 4294967295}, {reliability: 2}]"),
            (Qos{.reliable = false, .depth = ros2::depth_max}));

  const Ros2Options options{{{.pattern = "camera/*", .reliable = false}, {.pattern = "/c*", .transient_local = true}}};
  EXPECT_EQ(ros2::overridden({}, options, "/camera/a"), Qos{.reliable = false});
  EXPECT_EQ(ros2::overridden({}, options, "/cloud"), Qos{.transient_local = true});
  EXPECT_EQ(ros2::overridden({}, options, "/imu"), Qos());
}

TEST(Ros2Environment, IsReadAsANodeReadsIt) {
  ::setenv("ROS_LOCALHOST_ONLY", "0", 1);
  ::setenv("ROS_STATIC_PEERS", "a;; b;", 1);
  for (const auto& [text, id] : {std::pair{"", 0U}, {"0", 0U}, {"42", 42U}, {"010", 8U}}) {
    ::setenv("ROS_DOMAIN_ID", text, 1);
    EXPECT_EQ(ros2::domain_id(), id);
  }
  ::setenv("ROS_DOMAIN_ID", "-1", 1);
  EXPECT_THAT([] { return ros2::domain_id(); }, FailsWith(Errc::invalid_argument, "ROS_DOMAIN_ID"));
  ::setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "", 1);
  EXPECT_EQ(ros2::reach(), ros2::Reach::subnet);
  EXPECT_THAT(ros2::static_peers(), testing::ElementsAre("a", "b"));
  ::setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "far", 1);
  EXPECT_THAT([] { return ros2::reach(); }, FailsWith(Errc::invalid_argument, "SUBNET"));
  ::setenv("ROS_LOCALHOST_ONLY", "1", 1);
  EXPECT_EQ(ros2::reach(), ros2::Reach::localhost);
  EXPECT_THAT(ros2::static_peers(), testing::IsEmpty());
  for (const char* name :
       {"ROS_LOCALHOST_ONLY", "ROS_STATIC_PEERS", "ROS_DOMAIN_ID", "ROS_AUTOMATIC_DISCOVERY_RANGE"}) {
    ::unsetenv(name);
  }
}

}  // namespace
}  // namespace reel::test
