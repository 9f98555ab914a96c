// Reassembly and the rules of loss, with no socket and no clock.

#include "transport/lcm/receiver.hpp"

#include <algorithm>
#include <random>
#include <tuple>
#include <utility>

#include "msg/lcm/wire.hpp"
#include "transport/lcm/receiver_fixture.hpp"

namespace reel::transport::lcm {
namespace {

using namespace std::chrono_literals;
using test::counted;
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

}  // namespace
}  // namespace reel::transport::lcm
