// The parts of the Zenoh source and sink that need no Zenoh.

#include "transport/zenoh/queue.hpp"

#include <thread>

#include <poll.h>

#include "transport/zenoh/cut_watch.hpp"
#include "transport/zenoh/events.hpp"

namespace reel::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using transport::ZenohQueue;

const transport::ZenohTopic a{"/a", "pkg.T"};
const transport::ZenohTopic b{"/b", ""};
constexpr std::size_t size = 10'000;
constexpr std::size_t room_for_two = 25'000;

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

TEST(ZenohQueue, CountsOverflowByTopicInItsPlace) {
  ZenohQueue queue(room_for_two);
  for (std::uint64_t i = 0; i < 7; ++i) queue.push(i % 2 == 0 ? a : b, counted(i, size), {});
  EXPECT_EQ(describe(queue.poll()), "/a#pkg.T 0");
  for (std::uint64_t i = 7; i < 9; ++i) queue.push(a, counted(i, size), {});
  EXPECT_THAT(drain(queue), ElementsAre("/b 1", "/a#pkg.T lost 3 queue_overflow", "/b lost 2 queue_overflow",
                                        "/a#pkg.T 7", "/a#pkg.T lost 1 queue_overflow"));
}

TEST(ZenohQueue, DatesALossWhenItHappenedNotWhenItIsRead) {
  ZenohQueue queue(1);
  queue.push(b, counted(0), {{7, 0}});
  const os::Time before = os::Clock::now();
  queue.push(b, counted(2), {{7, 2}});  // A gap, and no room.
  const os::Time after = os::Clock::now();
  EXPECT_EQ(describe(queue.poll()), "/b 0");
  for (int gap = 0; gap < 2; ++gap) {
    EXPECT_THAT(std::get<transport::Gap>(queue.poll()).time,
                testing::Optional(testing::AllOf(testing::Ge(before), testing::Le(after))));
  }
}

TEST(ZenohQueue, TakesOneMessageLargerThanItself) {
  ZenohQueue queue(100);
  for (std::uint64_t i = 0; i < 2; ++i) queue.push(b, counted(i, size), {});
  EXPECT_THAT(drain(queue), ElementsAre("/b 0", "/b lost 1 queue_overflow"));
}

TEST(ZenohQueue, FindsGapsInAPublishersNumbersAcrossTheirWrap) {
  ZenohQueue queue(room_for_two);
  for (const std::uint32_t sequence : {0xFFFFFFFEU, 1U, 0U, 2U}) queue.push(b, counted(sequence), {{7, sequence}});
  queue.push(b, counted(50), {{8, 50}});  // Another publisher, joined late.
  EXPECT_THAT(drain(queue),
              ElementsAre("/b 4294967294", "/b lost 2 sequence_gap from 4294967295", "/b 1", "/b 0", "/b 2", "/b 50"));
}

TEST(ZenohQueue, InfersNothingFromNumbersThatSpanTopics) {
  ZenohQueue queue(room_for_two);
  for (const std::uint32_t sequence : {0U, 1U, 4U})
    queue.push(sequence == 1 ? a : b, counted(sequence), {{7, sequence}});
  EXPECT_THAT(drain(queue), ElementsAre("/b 0", "/a#pkg.T 1", "/b 4"));
}

TEST(ZenohQueue, ClaimsARangeOnlyForConsecutiveLosses) {
  ZenohQueue queue(1);
  for (const std::uint32_t sequence : {0U, 1U, 2U}) queue.push(b, counted(sequence), {{7, sequence}});
  EXPECT_THAT(drain(queue), ElementsAre("/b 0", "/b lost 2 queue_overflow from 1"));
  for (const std::uint32_t sequence : {3U, 4U, 6U}) queue.push(b, counted(sequence), {{7, sequence}});
  EXPECT_THAT(drain(queue), ElementsAre("/b 3", "/b lost 2 queue_overflow", "/b lost 1 sequence_gap from 5"));
}

TEST(ZenohQueue, CountsTopicsBeyondItsLimitTogether) {
  ZenohQueue queue(std::size_t{1} << 30);
  for (std::size_t i = 0; i < ZenohQueue::topics_max + 3; ++i) queue.push({std::to_string(i), ""}, counted(i), {});
  const auto events = drain(queue);
  EXPECT_EQ(events.size(), ZenohQueue::topics_max + 1);
  EXPECT_EQ(events.back(), " lost 3 stream_limit");
}

TEST(ZenohQueue, KeepsWhatCameBeforeTheSealAndNothingAfter) {
  ZenohQueue queue(room_for_two);
  queue.push(b, counted(0), {});
  queue.seal();
  queue.push(b, counted(1), {});
  EXPECT_THAT(drain(queue), ElementsAre("/b 0"));
}

TEST(ZenohQueue, AccountsInOrderForEveryMessageOfSeveralThreads) {
  constexpr std::uint64_t each = 5000;
  ZenohQueue queue(4096);
  std::vector<std::jthread> threads;
  for (const char* topic : {"/0", "/1", "/2"}) {
    threads.emplace_back([&queue, topic] {
      for (std::uint64_t i = 0; i < each; ++i) queue.push({topic, ""}, counted(i), {});
    });
  }
  const std::map<std::string, std::uint64_t> all{{"/0", each}, {"/1", each}, {"/2", each}};
  for (std::map<std::string, std::uint64_t> next; next != all;) {
    const transport::Event event = queue.poll();
    if (const auto* sample = std::get_if<transport::Sample>(&event)) {
      ASSERT_EQ(counter_of(sample->payload), next[std::string(sample->topic)]++);
    } else if (const auto* gap = std::get_if<transport::Gap>(&event)) {
      next[gap->topic] += gap->count;
    } else if (pollfd readable{queue.fd(), POLLIN, 0}; queue.prepare_wait()) {
      ASSERT_EQ(::poll(&readable, 1, static_cast<int>(patience / 1ms)), 1);
    }
  }
  EXPECT_THAT(drain(queue), IsEmpty());
}

}  // namespace
}  // namespace reel::test
