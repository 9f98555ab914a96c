// The parts of rmw_zenoh's source that need no Zenoh. rmw_zenoh_nodes_test.cpp has real peers.

#include <random>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "support/support.hpp"
#include "transport/ros2/rmw_zenoh/receiver.hpp"

namespace reel::test {
namespace {

using namespace transport;
using namespace transport::rmw_zenoh;
using testing::ElementsAre;
using testing::IsEmpty;

const std::string key = "7/arm/a/p::msg::dds_::T_/RIHS01_ab";
constexpr const char* plain_qos = "::,:,:,:,,";
constexpr const char* latched_qos = ":1:,5:,:,:,,";

std::string token(int id, std::string_view qos, std::string_view role = "MP") {
  return fmt::format("@ros2_lv/7/f00/0/{}/{}/%/%/n/%arm%a/p::msg::dds_::T_/RIHS01_ab/{}", id, role, qos);
}

std::vector<std::string> events_of(Inbox& inbox) {
  std::vector<std::string> events;
  for (Event event; !std::holds_alternative<std::monostate>(event = inbox.poll());) {
    if (const auto* sample = std::get_if<Sample>(&event))
      events.push_back(text(sample->payload) + (sample->latched ? " latched" : ""));
    if (const auto* gap = std::get_if<Gap>(&event)) events.push_back(fmt::format("{} {}", gap->cause, gap->count));
  }
  return events;
}

TEST(RmwZenohWire, TokensGiveAndTakeEveryPolicy) {
  EXPECT_EQ(parse_token(token(1, plain_qos))->qos, ros2::Qos{.depth = 42});
  EXPECT_EQ(parse_token(token(1, "1:2:1,7:0,0:9223372036,854775807:1,99999999999999,0"))->qos, ros2::Qos{.depth = 7});
  const std::string full = token(3, "2:1:2,0:5,0:60,3000:3,0,250", "MS");
  const Endpoint endpoint = parse_token(full + "/a_later_addition").value();
  EXPECT_EQ(endpoint.qos, (ros2::Qos{false, true, true, 0, 5s, 60s + 3us, true, 250ns}));
  EXPECT_EQ(endpoint.name, parse_key(key));
  EXPECT_EQ(token_of({7, "f00", "n"}, 3, endpoint), full);
  for (const std::string& bad :
       {token(1, "::,"), token(1, "x::,:,:,:,,"), token(1, "::,-1:,:,:,,"), node_token({7, "f00", "n"}),
        std::string("@ros2_lv/7/f/0/1/MP/%/%/n/%**/p::T/h/::,:,:,:,,"),
        std::string("@ros2_lv/7/f/0/1/MP/%/%/n/%a%%b/p::T/h/::,:,:,:,,"), token(1, plain_qos) + std::string(2048, '0')})
    EXPECT_FALSE(parse_token(bad)) << bad;
  for (const char* bad : {"", "7/p::T/h", "7/a/b/c", "7/a/p::T/h/session/gid"}) EXPECT_FALSE(parse_key(bad)) << bad;
}

TEST(RmwZenohWire, GarbageIsRefusedOrMeansWhatItSays) {
  std::mt19937 random(17);
  const auto damaged = [&](std::string good) {
    constexpr std::string_view signs("/%:,*9\xff\x10\0", 9);
    for (auto n = random() % 3; n > 0; --n) good[random() % good.size()] = signs[random() % signs.size()];
    return random() % 4 == 0 ? good.substr(0, random() % good.size()) : good;
  };
  const std::string labelled = "\17sequence_number11111111\20source_timestamp22222222\12source_gid\0200123456789abcdef";
  EXPECT_EQ(text(encode(parse_attachment(bytes(labelled)).value())), "1111111122222222\0200123456789abcdef");
  Receiver receiver(7, {.rules = {{"*", 1}}}, {}, 1 << 20);
  for (int round = 0; round < 2000; ++round) {
    const std::string some_token = damaged(token(1, "2:1:2,10:5,0:60,3000:3,0,250"));
    if (const auto endpoint = parse_token(some_token); endpoint && endpoint->role != Role::service) {
      EXPECT_EQ(parse_token(token_of({7, "f00", "n"}, 1, *endpoint)).value().qos, endpoint->qos) << some_token;
    }
    const std::string attached = damaged(round % 2 == 0 ? labelled : text(encode({round, round})));
    if (parse_attachment(bytes(attached))) {
      EXPECT_THAT(attached.size(), testing::AnyOf(33, labelled.size()));
    }
    receiver.see(some_token, random() % 4 != 0);
    receiver.receive(
        damaged(key), [] { return Bytes(); }, bytes(attached), random() % 2 == 0 ? Via::live : Via::history);
  }
  for (const Offer& offer : receiver.offers()) EXPECT_EQ(offer.topic.find('*'), std::string::npos);
}

class RmwZenohReceiver : public testing::Test {
 protected:
  void give(const std::string& publisher, Via via, std::initializer_list<std::int64_t> numbers, std::int64_t ns = 0) {
    for (const std::int64_t number : numbers) {
      receiver.receive(
          key, [&] { return bytes(fmt::to_string(number)); }, encode({number, ns + number, gid_of(publisher)}), via);
    }
  }
  std::vector<std::string> events() { return events_of(receiver.inbox()); }

  Receiver receiver{7, {.rules = {{"*", 1}}}, {}, 1 << 20};
  const std::string latching = token(1, latched_qos);
  const std::string plain = token(2, plain_qos);
};

TEST_F(RmwZenohReceiver, HistoryAndLiveMessagesComeOnceAndInOrder) {
  receiver.see(latching, true);
  receiver.see(plain, true);
  give(latching, Via::live, {7, 8});
  EXPECT_THAT(events(), IsEmpty());
  give(latching, Via::history, {5, 6, 7, 8, 9});
  give(latching, Via::live, {9, 11});
  give(latching, Via::history, {10, 11, 14});  // It recovers one, and not the next two.
  EXPECT_THAT(events(), ElementsAre("5 latched", "6 latched", "7 latched", "8 latched", "9 latched", "10 latched",
                                    "11 latched", "sequence_gap 2", "14 latched"));
  give(plain, Via::live, {1, 2, 3});  // The second subscriber came too late for two of them, and ends before the last.
  give(plain, Via::history, {3});
  give(plain, Via::live, {4});
  receiver.seal();
  EXPECT_THAT(events(), ElementsAre("1", "2", "3", "4"));
}

TEST_F(RmwZenohReceiver, ANumberingSurvivesALostLinkButNotARestart) {
  receiver.see(latching, true);
  give(latching, Via::history, {1});
  receiver.see(latching, false);
  receiver.see(latching, true);
  give(latching, Via::history, {1, 4});
  give(latching, Via::history, {1, 3}, 1000);
  EXPECT_THAT(events(),
              ElementsAre("1 latched", "sequence_gap 2", "4 latched", "1 latched", "sequence_gap 1", "3 latched"));
}

TEST_F(RmwZenohReceiver, OffersAndWishesFollowTheTokens) {
  for (const std::string& each : {plain, plain, latching, token(3, plain_qos), token(4, plain_qos, "MS")})
    receiver.see(each, true);
  receiver.see(plain, false);
  receiver.see(token(5, plain_qos), true);  // It takes the place of the one that went.
  const Offer offer = receiver.offers().at(0);
  EXPECT_EQ(fmt::format("{} {} {} {} {}", offer.topic, offer.type, offer.description.type_hash, offer.publishers,
                        offer.subscribers),
            "/arm/a p/msg/T RIHS01_ab 3 1");
  const std::vector<ros2::Qos> all{{.depth = 42}, {.transient_local = true, .depth = 5}, {.depth = 42}};
  EXPECT_EQ(offer.description.qos, ros2::to_yaml(all));
  receiver.see(token(4, plain_qos, "MS"), false);
  EXPECT_EQ(receiver.offers().at(0).subscribers, 0);
  const std::vector<Wish> wishes = receiver.take_wishes();
  ASSERT_EQ(wishes.size(), 2);
  EXPECT_TRUE(wishes[0].subscriber && !wishes[0].history && wishes[1].history);

  Receiver overriding(7, {.rules = {{"*", 1}}}, {.qos = {{"arm/*", false, false}}}, 1 << 20);
  overriding.see(latching, true);
  const Wish wish = overriding.take_wishes().at(0);
  EXPECT_EQ(wish.subscriber.value().qos, ros2::Qos{.reliable = false});
  EXPECT_FALSE(wish.history);
}

TEST(RmwZenohMerger, WaitsForAHistoryOnlySoLongAndWithSoMuch) {
  Inbox inbox(1 << 20, Numbers::unordered);
  Merger merger(inbox);
  const Channel channel{"/a"};
  const auto live = [&](std::uint64_t number, Bytes payload) {
    merger.take(channel, {.payload = std::move(payload), .numbering = Origin{1, number}, .envelope = Envelope{}},
                Via::live, true, os::Time());
  };
  live(1, bytes("1"));
  EXPECT_EQ(merger.deadline(), os::Time(Merger::patience));
  merger.release(merger.deadline() - 1ns);
  EXPECT_THAT(events_of(inbox), IsEmpty());
  merger.release(merger.deadline());
  live(2, bytes("2"));
  live(3, Bytes(Merger::held_bytes_max));
  EXPECT_THAT(events_of(inbox), ElementsAre("1", "2", "queue_overflow 1"));
  EXPECT_EQ(merger.deadline(), os::Time::max());
}

}  // namespace
}  // namespace reel::test
