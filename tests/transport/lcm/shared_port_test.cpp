// Telling apart the senders on the bus's own port, with no socket and no clock.

#include <algorithm>
#include <array>
#include <deque>
#include <iterator>
#include <random>
#include <utility>

#include "transport/lcm/receiver_fixture.hpp"

namespace reel::transport::lcm {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

/// All datagrams have one address, that of the bus's own port.
class LcmSharedPort : public LcmReceiver {
 protected:
  LcmSharedPort() { shared = true; }

  /// Four fragments, which all differ from those of any other.
  std::vector<Bytes> frame(std::uint32_t sequence, std::string_view channel, std::size_t size = 300) {
    frames.emplace_back(size, static_cast<std::byte>(frames.size()));
    return datagrams(sequence, channel, frames.back(), 100);
  }
  void deliver_all(const std::vector<Bytes>& all) {
    for (const Bytes& datagram : all) deliver(datagram);
  }
  void interleave(const std::vector<Bytes>& a, const std::vector<Bytes>& b) {
    for (std::size_t i = 0; i < a.size(); ++i) deliver_all({a.at(i), b.at(i)});
  }

  std::vector<Bytes> frames;
};

TEST_F(LcmSharedPort, SmallMessagesPassThroughTheFramesAndTheNumbersOfAnother) {
  std::uint32_t planner = 0;
  for (std::uint32_t camera = 30; camera < 50; ++camera) {
    for (const Bytes& fragment : frame(camera, "/map")) {
      deliver(fragment);
      send({planner++}, "/plan");
    }
  }
  EXPECT_THAT(heard.payloads, AllOf(SizeIs(100), testing::IsSupersetOf(frames)));
  EXPECT_THAT(finish(), IsEmpty());
}

TEST_F(LcmSharedPort, TwoThatStartAtZeroAreCountedWhereTheyCollideAndNeverJoined) {
  const std::vector<Bytes> left = frame(0, "/left");
  interleave(left, frame(0, "/right"));
  EXPECT_THAT(heard.payloads, IsEmpty());
  frames.clear();
  deliver_all(frame(1, "/left"));  // One after the other.
  deliver_all(frame(1, "/right"));
  const std::vector<Bytes> smaller = frame(2, "/left", 299);  // At once, but with sizes of their own.
  interleave(smaller, frame(2, "/right"));
  EXPECT_EQ(heard.payloads, frames);

  const std::vector<Bytes> last = frame(3, "/left");
  deliver_all({last[0], frame(3, "/right")[0], last[1]});
  EXPECT_EQ(finish(), (Losses{{"incomplete /left", 2}, {"incomplete /right", 2}}));
}

TEST_F(LcmSharedPort, AHeadIsNotJoinedToTheTailOfAnother) {
  const auto pair = [&](std::uint32_t sequence) { return std::pair(frame(sequence, "/a"), frame(sequence, "/b")); };
  auto [a, b] = pair(7);
  deliver_all({b[1], b[2], b[3], a[0], a[1], a[2], a[3]});  // We joined after b's head.
  send({8}, "/a");
  send({8}, "/b");
  std::tie(a, b) = pair(9);
  deliver(b[0]);
  wait();  // b stalls, and is given up.
  deliver_all({a[0], b[1], b[2], b[3], a[1], a[2], a[3]});
  std::tie(a, b) = pair(10);
  ++drops;  // b's head.
  deliver_all({a[0], b[1], b[2], b[3], a[1], a[2], a[3]});
  EXPECT_THAT(heard.payloads, SizeIs(2));
  EXPECT_EQ(finish().at("incomplete /a"), 3);
}

TEST_F(LcmSharedPort, AJoinThatNothingGaveAwayInTimeIsALossAfterwards) {
  for (std::uint32_t sequence = 0; sequence < 2; ++sequence) {  // Before b has been heard, and after.
    const std::vector<Bytes> a = frame(sequence, "/a");
    const std::vector<Bytes> b = frame(sequence, "/b");
    deliver_all({a[0], b[1], b[2], b[3], a[1], a[2], a[3]});  // The network lost b's head.
    EXPECT_EQ(wait(), (Losses{{"incomplete", sequence + 1}}));
  }
  EXPECT_THAT(heard.notices, ElementsAre(HasSubstr("may hold fragments of both")));
  const std::vector<Bytes> a = frame(2, "/a");
  const std::vector<Bytes> b = frame(2, "/b");
  deliver_all(a);
  deliver_all(b);
  deliver_all({a[3], b[3]});  // Mere repeats.
  EXPECT_EQ(finish(), (Losses{{"incomplete", 2}}));
}

TEST_F(LcmSharedPort, ASenderAloneMayStillRepeatAndReorder) {
  send({0, 2, 1, 5, 3, 4});
  send_parts(6, {2, 2, 0, 0, 3, 1, 1, 0});
  send({7, 0, 1});
  EXPECT_THAT(heard.payloads, SizeIs(10));
  EXPECT_THAT(finish(), IsEmpty());
}

TEST_F(LcmSharedPort, AJumpIsAGapUnlessTheOldNumbersGoOn) {
  send({10, 5000, 11, 9000, 5001, 3000, 12, 3001}, "/tf");
  send({20'000}, "/new");
  EXPECT_THAT(wait(), IsEmpty());
  send({5005, 13, 9001}, "/tf");
  EXPECT_EQ(finish(), (Losses{{"sequence_gap", 3}}));
}

TEST_F(LcmSharedPort, ALossShowsAlsoWhenItPutsOneSenderAtTheNumberOfAnother) {
  send({0, 1}, "/a");
  send({0, 2}, "/b");
  send({2, 3}, "/a");
  send({3}, "/b");
  EXPECT_EQ(finish(), (Losses{{"sequence_gap", 1}}));
}

TEST_F(LcmSharedPort, ManyRestartsDisturbNobody) {
  for (std::uint32_t life = 0; life < 200; ++life) {
    send({0, 1}, "/brief");
    send({1000 + life}, "/steady");
  }
  send({1201}, "/steady");
  EXPECT_THAT(heard.payloads, SizeIs(601));
  EXPECT_EQ(finish(), (Losses{{"sequence_gap", 1}}));
}

TEST_F(LcmSharedPort, EveryMessageOfInterleavedSendersIsIntactOrIncomplete) {
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    heard = {};
    frames.clear();
    start({});
    std::array<std::deque<Bytes>, 3> senders;
    for (std::size_t i = 0; i < senders.size(); ++i) {
      const auto first = static_cast<std::uint32_t>(random() % 2 * (random() % 10));
      for (std::uint32_t sequence = first; sequence < first + 15; ++sequence) {
        const std::string channel = random() % 3 == 0 ? "/tf" : "/" + std::to_string(i);
        std::ranges::copy(frame(sequence, channel, random() % 2 == 0 ? 300 : 20), std::back_inserter(senders[i]));
      }
    }
    while (std::ranges::any_of(senders, [](const auto& each) { return !each.empty(); })) {
      std::deque<Bytes>& next = senders[random() % senders.size()];
      if (next.empty()) continue;
      deliver(next.front());
      next.pop_front();
    }
    std::uint64_t lost = 0;
    for (const auto& [cause, count] : finish()) {
      ASSERT_THAT(cause, testing::StartsWith("incomplete /")) << round;
      lost += count;
    }
    std::ranges::sort(frames);
    std::ranges::sort(heard.payloads);
    ASSERT_TRUE(std::ranges::includes(frames, heard.payloads)) << round;
    ASSERT_EQ(heard.payloads.size() + lost, frames.size()) << round;
  }
}

}  // namespace
}  // namespace reel::transport::lcm
