#include "transport/inbox.hpp"

#include <thread>

#include <poll.h>

#include "os/causes.hpp"
#include "transport/zenoh/events.hpp"

namespace reel::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using transport::Inbox;
using transport::Numbers;

const transport::Channel a{"/a", "pkg.T"};
const transport::Channel b{"/b", ""};
constexpr std::size_t size = 10'000;
constexpr std::size_t room_for_two = 25'000;

TEST(Inbox, CountsOverflowByTopicInItsPlace) {
  Inbox queue(room_for_two, Numbers::wrapping);
  for (std::uint64_t i = 0; i < 7; ++i) queue.push(i % 2 == 0 ? a : b, {counted(i, size)});
  EXPECT_EQ(describe(queue.poll()), "/a#pkg.T 0");
  for (std::uint64_t i = 7; i < 9; ++i) queue.push(a, {counted(i, size)});
  EXPECT_THAT(drain(queue), ElementsAre("/b 1", "/a#pkg.T lost 3 queue_overflow", "/b lost 2 queue_overflow",
                                        "/a#pkg.T 7", "/a#pkg.T lost 1 queue_overflow"));
}

TEST(Inbox, DatesALossWhenItHappenedNotWhenItIsRead) {
  Inbox queue(1, Numbers::wrapping);
  queue.push(b, {counted(0), {{7, 0}}});
  const os::Time before = os::Clock::now();
  queue.push(b, {counted(2), {{7, 2}}});  // A gap, and no room.
  const os::Time after = os::Clock::now();
  EXPECT_EQ(describe(queue.poll()), "/b 0");
  for (int gap = 0; gap < 2; ++gap) {
    EXPECT_THAT(std::get<transport::Gap>(queue.poll()).time,
                testing::Optional(testing::AllOf(testing::Ge(before), testing::Le(after))));
  }
}

TEST(Inbox, TakesOneMessageLargerThanItself) {
  Inbox queue(100, Numbers::wrapping);
  for (std::uint64_t i = 0; i < 2; ++i) queue.push(b, {counted(i, size)});
  EXPECT_THAT(drain(queue), ElementsAre("/b 0", "/b lost 1 queue_overflow"));
}

TEST(Inbox, FindsGapsInAPublishersNumbersAcrossTheirWrap) {
  Inbox queue(room_for_two, Numbers::wrapping);
  for (const std::uint32_t sequence : {0xFFFFFFFEU, 1U, 0U, 2U}) queue.push(b, {counted(sequence), {{7, sequence}}});
  queue.push(b, {counted(50), {{8, 50}}});  // Another publisher, joined late.
  EXPECT_THAT(drain(queue),
              ElementsAre("/b 4294967294", "/b lost 2 sequence_gap from 4294967295", "/b 1", "/b 0", "/b 2", "/b 50"));
}

TEST(Inbox, InfersNothingFromNumbersThatSpanTopics) {
  Inbox queue(room_for_two, Numbers::wrapping);
  for (const std::uint32_t sequence : {0U, 1U, 4U})
    queue.push(sequence == 1 ? a : b, {counted(sequence), {{7, sequence}}});
  EXPECT_THAT(drain(queue), ElementsAre("/b 0", "/a#pkg.T 1", "/b 4"));
}

TEST(Inbox, ClaimsARangeOnlyForConsecutiveLosses) {
  Inbox queue(1, Numbers::wrapping);
  for (const std::uint32_t sequence : {0U, 1U, 2U}) queue.push(b, {counted(sequence), {{7, sequence}}});
  EXPECT_THAT(drain(queue), ElementsAre("/b 0", "/b lost 2 queue_overflow from 1"));
  for (const std::uint32_t sequence : {3U, 4U, 6U}) queue.push(b, {counted(sequence), {{7, sequence}}});
  EXPECT_THAT(drain(queue), ElementsAre("/b 3", "/b lost 2 queue_overflow", "/b lost 1 sequence_gap from 5"));
}

TEST(Inbox, CountsTopicsBeyondItsLimitTogether) {
  Inbox queue(std::size_t{1} << 30, Numbers::wrapping);
  for (std::size_t i = 0; i < Inbox::topics_max + 3; ++i) queue.push({std::to_string(i), ""}, {counted(i)});
  const auto events = drain(queue);
  EXPECT_EQ(events.size(), Inbox::topics_max + 1);
  EXPECT_EQ(events.back(), " lost 3 stream_limit");
}

TEST(Inbox, FollowsWideNumbersThroughRepeatsExcusesAndItsSourcesOwnLosses) {
  Inbox queue(room_for_two);
  constexpr std::uint64_t far = 3'000'000'000;
  const auto push = [&](std::uint64_t sequence) { queue.push(b, {counted(sequence), {{7, sequence}}}); };
  for (const std::uint64_t sequence : {5, 6, 5, 6}) push(sequence);
  queue.excuse(7);
  for (const std::uint64_t sequence : {6, 20}) push(sequence);
  for (int twice = 0; twice < 2; ++twice) queue.lose(b, nullptr, cause::too_large, 2, {{7, 22}});
  for (const std::uint64_t sequence : {std::uint64_t{24}, far, far * far}) push(sequence);
  queue.forget(7);
  push(1);
  EXPECT_THAT(drain(queue),
              ElementsAre("/b 5", "/b 6", "/b 20", "/b lost 1 sequence_gap from 21", "/b lost 2 too_large from 22",
                          "/b 24", "/b lost 2999999975 sequence_gap from 25", "/b 3000000000", "/b lost 0 sequence_gap",
                          "/b 9000000000000000000", "/b 1"));
}

TEST(Inbox, KeepsTheNumberingOfALivePublisherAmongTooMany) {
  Inbox queue(1);
  std::uint64_t next = 0;
  for (std::uint64_t other = 1; other <= Inbox::publishers_max + 9; ++other) {
    if (other % 1024 == 1) queue.push(b, {counted(0), {{0, next += 2}}});
    queue.push(a, {{}, {{other, 1}}});
  }
  EXPECT_THAT(drain(queue), testing::Contains(fmt::format("/b lost {} sequence_gap", next / 2 - 1)));
}

TEST(Inbox, GivesALatchedMessageMoreRoomAndAllThatCameWithIt) {
  Inbox queue(1);
  const auto description = std::make_shared<const msg::Description>(msg::Description{.type_hash = "RIHS01_ab"});
  queue.push(b, {counted(0)});
  queue.push(a, {counted(1, size), {}, true, description, Envelope{.sequence = 9}});
  queue.push(a, {Bytes(Inbox::latched_bytes), {}, true, description});
  EXPECT_EQ(describe(queue.poll()), "/b 0");
  const auto sample = std::get<transport::Sample>(queue.poll());
  EXPECT_TRUE(sample.latched);
  EXPECT_EQ(sample.description, description.get());
  EXPECT_NEAR(static_cast<double>(sample.envelope->reception_ns) / 1e9, os::wall_now(), 600);
  EXPECT_EQ(sample.envelope, (Envelope{sample.envelope->reception_ns, sample.envelope->reception_ns, 9}));
  EXPECT_EQ(std::get<transport::Gap>(queue.poll()).description, description);
}

TEST(Inbox, BoundsWhatItIsToldButLetsAnAlarmEnd) {
  Inbox queue(1);
  ASSERT_TRUE(queue.prepare_wait());
  for (std::size_t i = 0; i < Inbox::told_max + 2; ++i) queue.tell(transport::Notice{"text"});
  queue.tell(transport::Alarm{.key = "key", .over = true});
  pollfd readable{queue.fd(), POLLIN, 0};
  EXPECT_EQ(::poll(&readable, 1, 0), 1);
  for (std::size_t i = 0; i < Inbox::told_max; ++i) ASSERT_EQ(describe(queue.poll()), "text");
  EXPECT_TRUE(std::get<transport::Alarm>(queue.poll()).over);
  EXPECT_THAT(drain(queue), ElementsAre(testing::StartsWith("2 further")));
}

TEST(Inbox, KeepsWhatCameBeforeTheSealAndNothingAfter) {
  Inbox queue(room_for_two, Numbers::wrapping);
  queue.push(b, {counted(0)});
  queue.seal();
  queue.push(b, {counted(1)});
  EXPECT_THAT(drain(queue), ElementsAre("/b 0"));
}

TEST(Inbox, AccountsInOrderForEveryMessageOfSeveralThreads) {
  constexpr std::uint64_t each = 5000;
  Inbox queue(4096, Numbers::wrapping);
  std::vector<std::jthread> threads;
  for (const char* topic : {"/0", "/1", "/2"}) {
    threads.emplace_back([&queue, topic] {
      for (std::uint64_t i = 0; i < each; ++i) queue.push({topic, ""}, {counted(i)});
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
