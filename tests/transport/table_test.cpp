#include "transport/table.hpp"

#include <chrono>
#include <set>

#include <gtest/gtest.h>

#include "transport/zenoh/keys.hpp"

namespace reel::transport {
namespace {

TEST(TransportTable, IsInTheOrderOfTheEnumerationAndComplete) {
  std::set<std::string_view> names;
  for (const Entry& entry : table()) {
    EXPECT_EQ(&entry_of(entry.id), &entry);
    EXPECT_TRUE(names.insert(entry.name).second);
    EXPECT_TRUE(entry.open_source && entry.open_sink && entry.places && entry.medium && !entry.check().empty());
    EXPECT_FALSE(entry.has_settings && entry.has_settings({})) << entry.name;
  }
  EXPECT_EQ(entry_of(Transport::zenoh).name, "zenoh");
}

TEST(TransportTable, KnowsWhoseSettingsAreSet) {
  const RecorderOptions options{.lcm = {.url = "udpm://"}};
  EXPECT_TRUE(entry_of(Transport::lcm).has_settings(options));
  EXPECT_FALSE(entry_of(Transport::zenoh).has_settings(options));
  EXPECT_TRUE(entry_of(Transport::zenoh).has_settings({.zenoh = {.gossip = false}}));
}

TEST(TransportTable, TheSlowestSourceSetsTheDelayOfALoss) {
  EXPECT_EQ(loss_delay({.from = {Transport::shm, Transport::zenoh}}), os::Duration::zero());
  EXPECT_GT(loss_delay({.from = {Transport::lcm, Transport::shm}}), std::chrono::seconds(1));
}

TEST(TransportTable, ARuleThatOnlySizesAQueueWidensNoSubscription) {
  shm::Interest wanted = shm::Interest::of({"/imu"}, {});
  const std::vector<std::string> plain = key_expressions(wanted);
  for (const char* pattern : {"/imu", "/camera"})
    wanted.rules.insert(wanted.rules.begin(), {.pattern = pattern, .queue_messages = 1, .only_sizes = true});
  EXPECT_EQ(key_expressions(wanted), plain);
  EXPECT_EQ(wanted.match({"/camera", ""}), nullptr);
}

}  // namespace
}  // namespace reel::transport
