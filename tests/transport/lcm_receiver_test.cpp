// Reassembly and the rules of loss, with no socket and no clock.

#include "transport/lcm_receiver.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <iterator>
#include <random>
#include <tuple>
#include <utility>

#include "msg/wire.hpp"
#include "transport/lcm_helpers.hpp"

namespace reel::transport::lcm {
namespace {

using namespace std::chrono_literals;
using test::counted;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

/// A fragment with whatever claims; the first is on "/a".
Bytes claim(std::uint32_t sequence, std::uint32_t size, std::uint32_t offset, std::uint32_t index, std::uint32_t count,
            std::string_view data) {
  msg::WireWriter out;
  out.raw(test::bytes("LC03")).u32(sequence).u32(size).u32(offset).u32(index << 16U | count);
  if (index == 0) out.raw(test::bytes("/a")).u8(0);
  return out.raw(test::bytes(data)).take();
}

/// Wants every channel but "/other".
class LcmReceiver : public testing::Test {
 protected:
  void start(Limits limits) { receiver = Receiver(wanted, now, limits); }

  void deliver(ByteView datagram) {
    now += 1us;
    if (const auto sample = receiver.receive({sender, datagram, now, drops, shared})) heard.add(*sample);
    collect();
  }
  /// Short messages, each different from all before it.
  void send(std::initializer_list<std::uint32_t> sequences, std::string_view channel = "/a") {
    for (const std::uint32_t sequence : sequences) deliver(datagrams(sequence, channel, counted(sent++)).at(0));
  }
  /// These of a message's four fragments.
  void send_parts(std::uint32_t sequence, std::initializer_list<int> indices, std::string_view channel = "/a") {
    const std::vector<Bytes> parts = datagrams(sequence, channel, counted(sequence, 300), 100);
    ASSERT_THAT(parts, SizeIs(4));
    for (const int index : indices) deliver(parts[index]);
  }

  const Losses& wait(os::Duration time = patience) {
    receiver.advance(now += time, drops);
    return collect();
  }
  const Losses& finish() {
    receiver.finish(now, drops);
    EXPECT_FALSE(receiver.waiting());
    EXPECT_EQ(receiver.held_bytes(), 0);
    return collect();
  }
  const Losses& collect() {
    while (heard.add(receiver.take())) continue;
    return heard.lost;
  }

  int verdicts = 0;
  Receiver::Wanted wanted = [this](shm::TopicName name) { return ++verdicts > 0 && name.topic != "/other"; };
  os::Time now{1h};
  Receiver receiver{wanted, now};
  std::uint64_t sender = 1;
  std::uint64_t drops = 0;
  bool shared = false;
  std::uint64_t sent = 0;
  Heard heard;
};

TEST_F(LcmReceiver, SplitsChannelsAndLeavesOutTheUnwantedAndTheSelfTest) {
  send({0}, "LCM_SELF_TEST");
  send({1, 2}, "/imu#sensor_msgs.Imu");
  send({3, 4}, "/other#demo.Type");
  send_parts(5, {3, 0, 1, 2}, "/other");
  send({6}, "#odd");
  EXPECT_THAT(heard.channels, ElementsAre("/imu sensor_msgs.Imu", "/imu sensor_msgs.Imu", "#odd"));
  EXPECT_EQ(verdicts, 4);
  EXPECT_THAT(finish(), IsEmpty());
}

TEST_F(LcmReceiver, EverySizeSurvivesFraming) {
  for (std::uint32_t size = 0; size < 300; ++size) {
    Bytes payload = counted(size, 300);
    payload.resize(size);
    for (const Bytes& datagram : datagrams(size, "/a", payload, 100)) {
      EXPECT_LE(datagram.size(), 100);
      deliver(datagram);
    }
    ASSERT_EQ(heard.payloads.at(size), payload);
  }
}

TEST_F(LcmReceiver, AGapIsReportedOnceAndWithoutFurtherTraffic) {
  send({10, 11, 15, 17});
  EXPECT_THAT(wait(patience / 2), IsEmpty());
  EXPECT_TRUE(receiver.waiting());
  EXPECT_EQ(wait(), (Losses{{"sequence_gap", 4}}));
  EXPECT_FALSE(receiver.waiting());
  EXPECT_EQ(finish(), (Losses{{"sequence_gap", 4}}));
}

TEST_F(LcmReceiver, AGapIsReportedWhileTheSocketNeverEmpties) {
  send({0, 2});
  now += 2s;
  send({3});
  EXPECT_EQ(heard.lost, (Losses{{"sequence_gap", 1}}));
}

TEST_F(LcmReceiver, EachLossIsDatedWhenItHappenedNotWhenItWasGivenUp) {
  std::vector<os::Time> times;
  const auto step = [&] { times.push_back(std::exchange(now, now + 10ms)); };
  send({0, 2});
  step();
  send({5});
  step();
  send_parts(6, {0, 1});
  step();
  send_parts(7, {1, 2});
  step();
  EXPECT_EQ(wait(5s), (Losses{{"sequence_gap", 3}, {"incomplete /a", 1}, {"incomplete", 1}}));
  EXPECT_THAT(heard.loss_times, testing::UnorderedElementsAreArray(times));
}

TEST_F(LcmReceiver, AnOverflowIsDatedByTheLastDatagramThatFoundRoom) {
  send({0});
  const os::Time first = now;
  drops = 5;
  wait(10s);
  wait();
  send({6});
  const os::Time second = now;
  wait();
  drops = 8;
  now += 10s;
  EXPECT_EQ(finish(), (Losses{{"socket_overflow", 8}}));
  EXPECT_THAT(heard.loss_times, ElementsAre(first, first, second, second));  // Each without a count, then with it.
}

TEST_F(LcmReceiver, TheGapsOfASenderThatIsWantedOnlyLaterKeepTheirDates) {
  send({0, 2}, "/other");
  const os::Time time = now;
  wait(10s);
  send({3});
  finish();
  EXPECT_THAT(heard.loss_times, ElementsAre(time));
}

TEST_F(LcmReceiver, ReorderingIsNoLossAlsoAtTheStartAndAcrossTheWrap) {
  send({0xfffffffd, 0xfffffffb, 0xfffffffc, 3, 0, 0xfffffffe, 2, 0xffffffff, 1, 4});
  EXPECT_THAT(heard.payloads, SizeIs(10));
  EXPECT_THAT(finish(), IsEmpty());
}

TEST_F(LcmReceiver, AGapAcrossTheWrapIsCounted) {
  send({0xfffffffe, 1});
  EXPECT_EQ(finish(), (Losses{{"sequence_gap", 2}}));
}

TEST_F(LcmReceiver, MoreHolesThanCanWaitAreAllCounted) {
  for (std::uint32_t i = 0; i <= 1000; ++i) send({2 * i});
  EXPECT_EQ(finish(), (Losses{{"sequence_gap", 1000}}));
}

TEST_F(LcmReceiver, ARestartOnTheSamePortIsNoLossAndHidesNone) {
  send({4'000'000'000, 4'000'000'001, 0, 1, 2, 0, 1, 2, 3, 4, 5, 1, 2, 3});
  EXPECT_THAT(wait(), IsEmpty());
  send({5});
  EXPECT_THAT(heard.payloads, SizeIs(15));
  EXPECT_EQ(finish(), (Losses{{"sequence_gap", 1}}));
}

TEST_F(LcmReceiver, ALatecomerIsKeptAndMakesNoSecondGap) {
  send({100, 102, 103, 104});
  wait();
  send({101, 105});
  EXPECT_THAT(heard.payloads, SizeIs(6));
  EXPECT_EQ(finish(), (Losses{{"sequence_gap", 1}}));
}

TEST_F(LcmReceiver, ConsecutiveLatecomersAreNoRestart) {
  send({100, 103});
  for (std::uint32_t sequence = 104; sequence < 1000; ++sequence) send({sequence});
  wait();
  send({101, 102, 1000, 1002});
  EXPECT_EQ(finish(), (Losses{{"sequence_gap", 3}}));
}

TEST_F(LcmReceiver, UnwantedTrafficExcusesNoMoreDropsThanItsGapCanHold) {
  send({0});
  sender = 2;
  send({0}, "/other");
  drops = 50;
  send({21}, "/other");
  sender = 1;
  send({1});
  EXPECT_EQ(wait(), (Losses{{"socket_overflow", 0}}));
}

TEST_F(LcmReceiver, ARepeatIsDroppedButNotTheSameMessageOfALaterRestart) {
  const Bytes datagram = datagrams(0, "/a", counted(7)).at(0);
  for (int run = 1; run <= 2; ++run) {
    deliver(datagram);
    deliver(datagram);
    send_parts(1, {0, 1, 1, 2, 3, 3, 0});
    EXPECT_THAT(heard.payloads, SizeIs(2 * run));
    wait(2s);
  }
  EXPECT_THAT(finish(), IsEmpty());
}

TEST_F(LcmReceiver, AnIncompleteMessageCountsOnceAndIsAttributedIfItCanBe) {
  send({0});
  send_parts(1, {0, 3});
  send_parts(2, {1, 2});
  send_parts(3, {0, 1}, "/other");
  send({4});
  const Losses expected{{"incomplete /a", 1}, {"incomplete", 1}};
  EXPECT_EQ(wait(), expected);
  send_parts(1, {1, 2});
  wait(10s);
  send_parts(2, {0, 3});
  send({5});
  EXPECT_EQ(finish(), expected);
}

TEST_F(LcmReceiver, ASlowMessageThatKeepsComingIsWaitedFor) {
  for (const int index : {0, 1, 2, 3}) {
    send_parts(0, {index});
    wait(patience - 100ms);
  }
  EXPECT_THAT(heard.payloads, ElementsAre(counted(0, 300)));
  EXPECT_THAT(finish(), IsEmpty());
}

TEST_F(LcmReceiver, JoiningAndStoppingMidMessageAreNoLoss) {
  send_parts(7, {2, 3});
  send({8});
  wait();
  send_parts(9, {0, 1});
  EXPECT_THAT(finish(), IsEmpty());
}

TEST_F(LcmReceiver, WhatOnlyLooksLikeJoiningOrStoppingIsLoss) {
  send_parts(7, {1, 3});  // A hole.
  wait(5s);
  sender = 2;
  send_parts(0, {2, 3});  // We were listening.
  send_parts(1, {0, 1});  // The sender has moved on.
  send_parts(2, {0, 2});  // A hole.
  EXPECT_EQ(finish(), (Losses{{"incomplete", 2}, {"incomplete /a", 2}}));
}

TEST_F(LcmReceiver, TheGapsOfASenderCountOnlyOnceItSendsSomethingWanted) {
  send({0, 5}, "/other");
  send_parts(6, {1}, "/other");
  EXPECT_THAT(wait(), IsEmpty());
  send({7});
  EXPECT_EQ(finish(), (Losses{{"sequence_gap", 4}, {"incomplete", 1}}));
}

TEST_F(LcmReceiver, TheSelfTestExcusesNoGap) {
  send({0, 2}, "LCM_SELF_TEST");
  EXPECT_EQ(finish(), (Losses{{"sequence_gap", 1}}));
}

TEST_F(LcmReceiver, AnOverflowCountsMessagesNotDatagrams) {
  send_parts(0, {0, 1, 2, 3});
  send_parts(1, {0, 1});
  drops = 2 + 4 + 4 + 1;
  send_parts(4, {1, 2, 3});
  send_parts(5, {0, 1, 2, 3});
  EXPECT_EQ(finish(), (Losses{{"socket_overflow /a", 1}, {"socket_overflow", 3}}));
  EXPECT_THAT(heard.notices, ElementsAre(HasSubstr("11 datagrams")));
}

TEST_F(LcmReceiver, AnOverflowShowsAtOnceAndIsCountedWhenItsSenderResumes) {
  send({0});
  drops = 5;
  wait(0s);
  EXPECT_EQ(wait(), (Losses{{"socket_overflow", 0}}));
  send({6, 8});
  EXPECT_EQ(finish(), (Losses{{"socket_overflow", 5}, {"sequence_gap", 1}}));
}

TEST_F(LcmReceiver, AnOverflowThatNothingFollowsIsCountedAtTheEnd) {
  send_parts(0, {0, 1, 2, 3});
  send_parts(1, {0});
  drops = 3 + 4 + 4;
  EXPECT_EQ(finish(), (Losses{{"socket_overflow /a", 1}, {"socket_overflow", 2}}));
}

TEST_F(LcmReceiver, AnOverflowOfUnwantedTrafficIsLossOnlyIfItMayHaveTakenMore) {
  send({0});
  sender = 2;
  send({0}, "/other");
  drops = 50;
  send({51}, "/other");
  EXPECT_THAT(wait(), IsEmpty()) << "the other sender's gap explains every drop";
  drops = 60;
  sender = 1;
  send({1});
  EXPECT_THAT(wait(), IsEmpty()) << "our sender has skipped nothing";
  drops = 70;
  EXPECT_EQ(finish(), (Losses{{"socket_overflow", 0}}));
}

TEST_F(LcmReceiver, OverlapsMustAgreeAndLeaveNoHole) {
  for (const Bytes& datagram : {claim(0, 6, 2, 1, 2, "cdef"), claim(0, 6, 0, 0, 2, "abcd"),  //
                                claim(1, 6, 0, 0, 2, "abcd"), claim(1, 6, 2, 1, 2, "XXef"),  //
                                claim(2, 6, 0, 0, 2, "abc"), claim(2, 6, 0, 1, 2, "abc"),    //
                                claim(3, 6, 0, 0, 1, "abc")}) {
    deliver(datagram);
  }
  EXPECT_THAT(heard.payloads, ElementsAre(test::bytes("abcdef")));
  EXPECT_EQ(finish(), (Losses{{"incomplete /a", 3}}));
}

TEST_F(LcmReceiver, GarbageAndLiesDisturbNoMessage) {
  deliver(claim(0, 6, 0, 0, 2, "abc"));
  for (const Bytes& datagram :
       {Bytes(), test::bytes("LC02"), test::bytes("LC020000no end"), test::bytes("LC030000"), counted(1, 50),
        claim(0, 6, 4, 1, 2, "XXX"), claim(0, 6, 0xffffffff, 1, 2, "XXX"), claim(0, 6, 3, 2, 2, "XXX"),
        claim(0, 7, 3, 1, 2, "XXX"), claim(0, 6, 3, 1, 3, "XXX"), claim(0, 6, 3, 0, 0, "XXX")}) {
    deliver(datagram);
  }
  deliver(claim(0, 6, 3, 1, 2, "def"));
  EXPECT_THAT(heard.payloads, ElementsAre(test::bytes("abcdef")));
  EXPECT_THAT(heard.notices, ElementsAre(HasSubstr("not valid LCM")));
  EXPECT_THAT(finish(), IsEmpty());
}

TEST_F(LcmReceiver, AClaimAloneTakesNoMemory) {
  deliver(claim(0, message_bytes_max, message_bytes_max - 1, 65534, 65535, "x"));
  deliver(claim(1, 0xffffffff, 0, 0, 65535, "x"));
  EXPECT_LT(receiver.held_bytes(), 1000);
}

TEST_F(LcmReceiver, WhatALimitPushesOutIsCountedOnce) {
  for (const Limits limits : {Limits{.senders = 3}, Limits{.partial_messages = 3}, Limits{.partial_bytes = 1500}}) {
    heard = {};
    start(limits);
    for (sender = 0; sender < 50; ++sender) {
      send({0});
      send_parts(2, {0, 2});
      EXPECT_LE(receiver.held_bytes(), 1500);
    }
    EXPECT_EQ(finish(), (Losses{{"sequence_gap", 50}, {"incomplete /a", 50}}));
  }
}

TEST_F(LcmReceiver, EveryMessageOfShuffledSendersIsDeliveredOrCountedExactlyOnce) {
  std::mt19937 random(1);
  for (int round = 0; round < 50; ++round) {
    heard = {};
    start({});
    std::vector<std::pair<std::uint64_t, Bytes>> traffic;
    std::vector<Bytes> intact;
    constexpr std::uint32_t each = 20;
    for (sender = 0; sender < 3; ++sender) {
      send({0}, "LCM_SELF_TEST");
      for (std::uint32_t sequence = 1; sequence <= each; ++sequence) {
        const Bytes payload = counted(sent++, 8 + random() % 400);
        bool whole = true;
        for (const Bytes& datagram : datagrams(sequence, "/a", payload, 100)) {
          const std::size_t copies = (random() % 10 + 7) / 8;  // 0, 1 or 2.
          traffic.insert(traffic.end(), copies, {sender, datagram});
          whole = whole && copies > 0;
        }
        if (whole) intact.push_back(payload);
      }
    }
    std::ranges::shuffle(traffic, random);
    for (const auto& [from, datagram] : traffic) {
      sender = from;
      deliver(datagram);
    }
    for (sender = 0; sender < 3; ++sender) send({each + 1}, "LCM_SELF_TEST");
    std::uint64_t lost = 0;
    for (const auto& [cause, count] : finish()) lost += count;
    std::ranges::sort(intact);
    std::ranges::sort(heard.payloads);
    ASSERT_EQ(heard.payloads, intact);
    ASSERT_EQ(lost, 3 * each - intact.size());
  }
}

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
