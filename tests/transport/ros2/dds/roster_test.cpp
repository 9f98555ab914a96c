#include "transport/ros2/dds/roster.hpp"

#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <gmock/gmock.h>

#include "support/support.hpp"
#include "transport/zenoh/events.hpp"

namespace reel::transport::dds {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

Guid guid(std::uint32_t number) {
  Guid made{};
  std::memcpy(made.data(), &number, sizeof number);
  return made;
}

Endpoint writer(std::uint32_t number, ros2::Qos qos = {}, std::string topic = "rt/a") {
  return {.guid = guid(number), .topic = std::move(topic), .type = "T", .qos = qos};
}

class DdsRoster : public testing::Test {
 protected:
  /// Of a writer that needs a new reader.
  const Subscription* add(const Endpoint& found) {
    roster.add_writer(found);
    return roster.next_request()->what;
  }
  void send(const Subscription* reader, std::uint32_t from, std::initializer_list<std::uint64_t> numbers) {
    for (const std::uint64_t number : numbers) {
      roster.receive(reader, guid(from), {.payload = test::counted(number), .sequence = number});
    }
  }
  std::vector<std::string> alarms() {
    std::vector<std::string> all;
    for (Event event = inbox.poll(); !std::holds_alternative<std::monostate>(event); event = inbox.poll()) {
      const auto* alarm = std::get_if<Alarm>(&event);
      all.push_back(alarm == nullptr ? test::describe(event) : alarm->over ? "over" : alarm->text);
    }
    return all;
  }

  Inbox inbox{1 << 20};
  Roster roster{shm::Interest::of({"*"}, {}),
                {.qos = {{.pattern = "/strict", .reliable = true, .transient_local = true},
                         {.pattern = "/lax", .reliable = false}}},
                inbox};
};

TEST_F(DdsRoster, AWeakerReaderOnlyStandsInAndNeverOvertakesHistory) {
  const Subscription* weak = add(writer(1, {.reliable = false}));
  const Subscription* strong = add(writer(2));
  const Subscription* latched = add(writer(3, {.transient_local = true}));
  EXPECT_TRUE(!weak->reliable && strong->reliable && !strong->transient_local && latched->transient_local);

  send(weak, 2, {1, 2});
  send(strong, 2, {2, 3});
  send(weak, 2, {3, 5});
  send(strong, 2, {4, 5});
  EXPECT_THAT(test::drain(inbox), ElementsAre("/a#T 1", "/a#T 2", "/a#T 3", "/a#T 4", "/a#T 5"));
  send(strong, 3, {9});
  send(latched, 3, {8, 9});
  send(weak, 7, {1});
  EXPECT_THAT(test::drain(inbox), ElementsAre("/a#T 8", "/a#T 9"));

  // This one's reader is there already, and has what the other missed sent again.
  roster.add_writer(writer(4));
  send(weak, 4, {2});
  send(strong, 4, {1, 2});
  EXPECT_THAT(test::drain(inbox), ElementsAre("/a#T 1", "/a#T 2"));
}

TEST_F(DdsRoster, AWriterThatComesBackKeepsItsNumbering) {
  const Endpoint found = writer(1, {.transient_local = true});
  const Subscription* reader = add(found);
  const std::string qos = roster.offers().at(0).description.qos;
  send(reader, 1, {4});
  roster.remove_writer(found.guid);
  EXPECT_THAT(roster.offers(), IsEmpty());
  send(reader, 1, {5});
  roster.add_writer(found);
  send(reader, 1, {4, 5, 9});
  roster.receive(reader, found.guid, {.sequence = 10, .no_memory = true});
  EXPECT_THAT(test::drain(inbox), ElementsAre("/a#T 4", "/a#T 5", "/a#T lost 3 sequence_gap from 6", "/a#T 9",
                                              "/a#T lost 1 no_memory from 10"));
  EXPECT_EQ(roster.offers().at(0).description.qos, qos);
}

TEST_F(DdsRoster, AWriterThatRestartsWithItsOldGuidIsHeardAgain) {
  const Subscription* reader = add(writer(1));
  const auto send_at = [&](std::uint64_t number, std::int64_t time) {
    roster.receive(reader, guid(1), {.payload = test::counted(number), .sequence = number, .source_ns = time});
  };
  send_at(50, 100);
  roster.remove_writer(guid(1));
  roster.add_writer(writer(1));
  send_at(50, 100);
  send_at(1, 200);
  send_at(1, 200);
  send_at(3, 201);
  EXPECT_THAT(test::drain(inbox), ElementsAre("/a#T 50", "/a#T 1", "/a#T lost 1 sequence_gap from 2", "/a#T 3"));
}

TEST_F(DdsRoster, TheEndOfAnInstanceAndHolesInKeyedHistoryAreNoLoss) {
  Endpoint found = writer(1);
  found.keyed = true;
  const Subscription* reader = add(found);
  send(reader, 1, {1});
  roster.receive(reader, found.guid, {.sequence = 2, .is_message = false});
  send(reader, 1, {3});
  roster.receive(reader, found.guid, {.is_message = false});
  send(reader, 1, {5, 7});
  EXPECT_THAT(test::drain(inbox), ElementsAre("/a#T 1", "/a#T 3", "/a#T 5", StartsWith("/a#T lost 1 "), "/a#T 7"));

  found.guid = guid(2);
  found.qos.transient_local = true;
  send(add(found), 2, {2, 40});
  EXPECT_THAT(test::drain(inbox), ElementsAre("/a#T 2", "/a#T 40"));
}

TEST_F(DdsRoster, AWriterThatCannotBeMatchedIsAnAlarmUntilItGoes) {
  EXPECT_FALSE(add(writer(1, {}, "rt/lax"))->reliable);
  roster.add_writer(writer(2, {.reliable = false}, "rt/strict"));
  roster.add_writer(writer(3, {}, "rt/strict"));
  Endpoint apart = writer(4, {}, "rt/\x1b");
  apart.obstacle = "is apart";
  roster.add_writer(apart);
  roster.add_writer(apart);
  roster.remove_writer(guid(2));
  roster.remove_writer(guid(1));
  EXPECT_THAT(alarms(), ElementsAre(AllOf(HasSubstr("'/strict'"), HasSubstr("is best-effort"), HasSubstr("--ros2-qos")),
                                    HasSubstr("is volatile"), HasSubstr("'/\\x1b' cannot be heard: it is apart"),
                                    "over", "/strict#T lost 0 source_failed", "/\x1b#T lost 0 source_failed"));
}

TEST_F(DdsRoster, OffersAreTheWantedTopicsByHashWithEveryWritersProfile) {
  for (const char* topic : {"rq/aRequest", "ros_discovery_info", "rt/b/_action/status"}) {
    roster.add_writer(writer(9, {}, topic));
  }
  Endpoint other = writer(3);
  other.type_hash = "RIHS01_ab";
  for (const Endpoint& found : {writer(1), writer(2, {.reliable = false}), other}) roster.add_writer(found);
  roster.add_subscriber(writer(4));
  roster.add_subscriber(writer(5));
  roster.remove_subscriber(guid(5));

  const std::vector<Offer> offers = roster.offers();
  ASSERT_EQ(offers.size(), 2U);
  EXPECT_EQ(offers[0].publishers, 2U);
  EXPECT_EQ(offers[0].subscribers, 1U);
  EXPECT_EQ(offers[0].description.qos, ros2::to_yaml(std::vector<ros2::Qos>{{}, {.reliable = false}}));
  EXPECT_EQ(offers[1].description.type_hash, "RIHS01_ab");
}

TEST_F(DdsRoster, WritersThatHaveGoneMakeRoomAndTooManyAreSaidOnce) {
  const Subscription* reader = add(writer(0));
  for (std::uint32_t i = 1; i < Roster::endpoints_max + 2; ++i) roster.add_writer(writer(i));
  EXPECT_THAT(alarms(), ElementsAre(HasSubstr("at most"), " lost 0 source_failed"));
  roster.remove_writer(guid(0));
  roster.add_writer(writer(1 << 20));
  send(reader, 1 << 20, {1});
  EXPECT_THAT(test::drain(inbox), ElementsAre("/a#T 1"));
  EXPECT_EQ(roster.offers().at(0).description.qos, ros2::to_yaml(std::vector<ros2::Qos>(Roster::profiles_max)));
}

}  // namespace
}  // namespace reel::transport::dds
