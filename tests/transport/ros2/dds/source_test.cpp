#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include <gmock/gmock.h>

#include "tools/ros2/node.hpp"
#include "transport/ros2/dds/config.hpp"
#include "transport/ros2/dds/participant.hpp"
#include "transport/ros2/dds/raw_type.hpp"
#include "transport/ros2/entry.hpp"
#include "transport/ros2/qos.hpp"
#include "transport/zenoh/events.hpp"

namespace reel::transport::dds {
namespace {

using test::eventually;
using test::FailsWith;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::unique_ptr<Source> open() { return make_dds_source({}, shm::Interest::of({"*"}, {})); }

/// Its views last until the next poll.
template <typename Wanted>
Wanted next(Source& source) {
  Event event;
  EXPECT_TRUE(eventually([&] { return !std::holds_alternative<std::monostate>(event = source.poll()); }));
  const auto* notice = std::get_if<Notice>(&event);
  EXPECT_TRUE(std::holds_alternative<Wanted>(event)) << (notice != nullptr ? notice->text : "");
  return std::get<Wanted>(event);
}

class DdsSourceWith : public testing::TestWithParam<bool> {};
INSTANTIATE_TEST_SUITE_P(, DdsSourceWith, testing::Bool(),
                         [](auto& which) { return which.param ? "FastDds" : "Cyclone"; });

// This is what holds raw_type.cpp to Cyclone's internal header.
TEST_P(DdsSourceWith, GivesEachMessageWholeWithItsWritersNumber) {
  const std::string& program = GetParam() ? test::fastdds : test::cyclone;
  REEL_NEEDS_NODE(program);
  test::Node node(program, {"pub /a transient-local depth=2 hash=RIHS01_0f", "send /a 300", "send /a 1 size=200001"});
  const auto source = open();
  for (const std::uint64_t number : {300U, 301U}) {
    const auto sample = next<Sample>(*source);
    const std::string sent = test::node::cdr_of(test::node::text_of("/a", number - 1, number == 301 ? 200001 : 0));
    EXPECT_EQ(test::text(sample.payload).substr(4, sent.size() - 4), sent.substr(4));
    EXPECT_LT(sample.payload.size(), sent.size() + 4);
    EXPECT_EQ(std::tuple(sample.topic, sample.type, sample.latched), std::tuple("/a", "std_msgs/msg/String", true));
    EXPECT_EQ(sample.origin->sequence, number);
    EXPECT_EQ(sample.envelope->sequence, number);
    EXPECT_LT(sample.envelope->publish_ns, sample.envelope->reception_ns);
    EXPECT_EQ(sample.description->type_hash, "RIHS01_0f");
  }
  // Fast DDS need not announce its depth.
  const auto offered = [](std::uint32_t depth) {
    return ros2::to_yaml(std::vector<ros2::Qos>{{.transient_local = true, .depth = depth}});
  };
  EXPECT_THAT(source->offers().at(0).description.qos, testing::AnyOf(offered(2), offered(GetParam() ? 0 : 2)));

  node.run({"sub /a@own", "pub /b partition=apart"});
  EXPECT_THAT(next<Alarm>(*source).text, AllOf(HasSubstr("'/b'"), HasSubstr("partition")));
  EXPECT_EQ(next<Gap>(*source).cause, "source_failed");
  EXPECT_TRUE(eventually([&] { return source->offers().at(0).subscribers == 1; }));
  EXPECT_EQ(node.quit(), 0);
  EXPECT_TRUE(next<Alarm>(*source).over);
  EXPECT_TRUE(eventually([&] { return source->offers().empty(); }));
}

// And this holds catch_up.cpp. Without it, about one burst in four lacks its beginning.
TEST_P(DdsSourceWith, GetsAllThatANewNodeSendsAsSoonAsItSeesTheReader) {
  const std::string& program = GetParam() ? test::fastdds : test::cyclone;
  REEL_NEEDS_NODE(program);
  const auto source = open();
  for (int round = 0; round < test::sampled(8); ++round) {
    const test::Node node(program, {"pub /a keep-all", "await /a", "send /a 20"});
    for (std::uint64_t number = 1; number <= 20; ++number) ASSERT_EQ(next<Sample>(*source).origin->sequence, number);
  }
}

TEST(DdsSource, SharesItsProcessAndHandsOverWhatHadArrivedAtTheClose) {
  test::clear_ros_environment();
  REEL_NEEDS_PRIVATE_NETWORK();
  const auto first = open();
  const auto second = open();
  const Participant participant([](const std::string& warning) { ADD_FAILURE() << warning; });
  const RawTopic topic = make_topic(participant.get(), "rt/a", "T");
  const QosPointer qos = make_qos();
  dds_qset_durability(qos.get(), DDS_DURABILITY_TRANSIENT_LOCAL);
  const dds_entity_t writer = dds_create_writer(participant.get(), topic.entity, qos.get(), nullptr);
  ASSERT_EQ(dds_writecdr(writer, make_sample(topic, test::counted(1))), 0);
  for (Source* source : {first.get(), second.get()}) EXPECT_EQ(test::describe(next<Sample>(*source)), "/a#T 1");

  ASSERT_EQ(dds_writecdr(writer, make_sample(topic, test::counted(2))), 0);
  first->close();
  ASSERT_EQ(dds_writecdr(writer, make_sample(topic, test::counted(3))), 0);
  EXPECT_THAT(test::drain(*first), ElementsAre("/a#T 2"));
  EXPECT_THAT(test::drain(*second), ElementsAre("/a#T 2", "/a#T 3"));
  EXPECT_THAT([&] { std::ignore = make_topic(participant.get(), "rt/a-b", "T"); }, FailsWith(Errc::system, "rt/a-b"));
}

TEST(DdsSource, AForkedChildIsRefused) {
  test::clear_ros_environment();
  REEL_NEEDS_PRIVATE_NETWORK();
  auto source = open();
  test::Process child([&] {
    const auto refused = FailsWith(Errc::invalid_argument, "fork");
    const bool both = testing::Value([&] { std::ignore = source->poll(); }, refused) &&
                      testing::Value([] { std::ignore = open(); }, refused);
    source->close();
    source.reset();
    return both ? 0 : 1;
  });
  EXPECT_EQ(child.wait(), 0);
}

TEST(DdsSource, TakesEverySettingOfTheEnvironmentOrSaysWhyNot) {
  REEL_NEEDS_PRIVATE_NETWORK();
  const auto set = [](const char* name, const std::string& value) { ::setenv(name, value.c_str(), 1); };
  test::clear_ros_environment();
  set("ROS_DOMAIN_ID", "232");
  set("ROS_STATIC_PEERS", "127.0.0.2");
  for (const char* range : {"OFF", "LOCALHOST", "SUBNET"}) {
    set("ROS_AUTOMATIC_DISCOVERY_RANGE", range);
    EXPECT_EQ(test::describe(open()->poll()), "") << range;
  }
  set("ROS_DOMAIN_ID", "233");
  EXPECT_THAT(open, FailsWith(Errc::invalid_argument, "up to 232"));

  test::clear_ros_environment();
  const auto file = test::scratch() / "cyclone.xml";
  set("CYCLONEDDS_URI", "file://" + file.string());
  EXPECT_THAT(open, FailsWith(Errc::invalid_argument, "cyclone.xml"));
  // Named twice, an interface would be refused.
  test::write_file(file, test::bytes("<CycloneDDS><Domain><General><NetworkInterfaceAddress>lo"
                                     "</NetworkInterfaceAddress></General></Domain></CycloneDDS>"));
  EXPECT_THAT(test::describe(open()->poll()), AllOf(HasSubstr("Cyclone DDS: "), HasSubstr("deprecated")));
  set("CYCLONEDDS_URI", R"(<Gen><Interfaces><NetworkInterface name="nowhere0"/></></>)");
  EXPECT_THAT(open, FailsWith(Errc::invalid_argument, "nowhere0"));
  set("CYCLONEDDS_URI", "<CycloneDDS><!-- <Interfaces> --></CycloneDDS>");
  EXPECT_FALSE(surroundings().uri_chooses_network);

  test::clear_ros_environment();
  EXPECT_THAT(dds_check(), AllOf(HasSubstr("ROS_DOMAIN_ID is 0"), HasSubstr("multicast"), HasSubstr("shared memory")));
  set("ROS_DISCOVERY_SERVER", "127.0.0.1:11811");
  set("ROS_LOCALHOST_ONLY", "1");
  EXPECT_THAT(dds_check(), AllOf(HasSubstr("ROS_DISCOVERY_SERVER"), HasSubstr("ROS_LOCALHOST_ONLY")));
  test::clear_ros_environment();
}

TEST(DdsConfig, LeavesTheComputerOnlyAsFarAsTheEnvironmentLets) {
  const auto config = [](ros2::Reach reach, std::vector<std::string> peers = {}, bool multicast = true) {
    return config_for({.reach = reach, .peers = std::move(peers), .interface = "eth7", .multicast = multicast});
  };
  const auto unicast = HasSubstr("<AllowMulticast>false");
  EXPECT_THAT(config(ros2::Reach::subnet), AllOf(HasSubstr("eth7"), Not(unicast)));
  EXPECT_THAT(config(ros2::Reach::subnet, {}, false), unicast);
  EXPECT_THAT(config_for({.reach = ros2::Reach::localhost, .loopback_only = true, .interface = "eth7"}),
              Not(HasSubstr("eth7")));
  EXPECT_THAT(config(ros2::Reach::localhost, {"a\"<"}), AllOf(HasSubstr("eth7"), unicast, HasSubstr("a&quot;&lt;")));
  EXPECT_THAT(config(ros2::Reach::off), AllOf(Not(HasSubstr("eth7")), unicast, Not(HasSubstr("Peer"))));
  EXPECT_THAT(config(ros2::Reach::system_default), Not(HasSubstr("General")));
}

}  // namespace
}  // namespace reel::transport::dds
