// `reel record --from ros2-zenoh` and `reel play --to ros2-zenoh`, beside peers that act as rmw_zenoh's nodes do.

#include <zenoh.h>

#ifdef Z_FEATURE_UNSTABLE_API

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <map>
#include <optional>
#include <string>

#include "tools/files/round_trip.hpp"
#include "tools/program.hpp"
#include "transport/ros2/rmw_peer.hpp"

namespace reel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;

const std::string string_type = "std_msgs::msg::dds_::String_";
const std::string string_hash = "RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18";
const std::string humble = "TypeHashNotSupported";
const std::string latched = ":1:,3:,:,:,,";
const Arguments from{"--from", "ros2-zenoh"};

Bytes numbered(std::int64_t number, std::size_t padding = 0) {
  return CdrWriter().string(fmt::to_string(number) + std::string(padding, ' ')).take();
}

void send(RmwPeer::Publisher& publisher, int count, std::size_t padding = 0) {
  for (; count > 0; --count) publisher.send(numbered(publisher.next, padding));
}

Arguments operator+(Arguments first, const Arguments& more) {
  first.insert(first.end(), more.begin(), more.end());
  return first;
}

/// By topic, the publisher's numbers of the stored messages, which must match their contents and their times.
std::map<std::string, std::string> stored() {
  std::map<std::string, std::string> numbers;
  Recording(output_file())
      .read(
          [&](const Row& row) {
            const Envelope envelope = row.envelope.value();
            EXPECT_EQ(text(row.message), text(numbered(envelope.sequence)));
            EXPECT_EQ(envelope.publish_ns, RmwPeer::epoch_ns + envelope.sequence);
            numbers[std::string(row.topic)] += fmt::format("{} ", envelope.sequence);
            return true;
          },
          {.decode = true});
  return numbers;
}

/// Of this network's listening TCP sockets, in the kernel's hexadecimal.
std::vector<std::string> listening_addresses() {
  std::vector<std::string> addresses;
  for (const char* file : {"/proc/thread-self/net/tcp", "/proc/thread-self/net/tcp6"}) {
    std::ifstream table(file);
    for (std::string slot, local, remote, state, rest; table >> slot >> local >> remote >> state;) {
      if (state == "0A") addresses.push_back(local.substr(0, local.find(':')));
      std::getline(table, rest);
    }
  }
  return addresses;
}

class OverRmwZenoh : public ZenohTest {
 protected:
  OverRmwZenoh() {
    for (const char* name : {"ROS_DOMAIN_ID", "ROS_DISTRO", "ZENOH_SESSION_CONFIG_URI", "ZENOH_CONFIG_OVERRIDE"})
      ::unsetenv(name);
  }

  /// Waits until the recorder is among the subscribers of `topic`, as a node that sends only to those does.
  static RmwPeer::Publisher& heard_publisher(RmwPeer& node, const RmwPeer::Topic& topic) {
    RmwPeer::Publisher& publisher = node.publish(topic, 3);
    std::string name = topic.name;
    std::ranges::replace(name, '/', '%');
    node.token(
        fmt::format("@ros2_lv/{}/.*/MS/%/%/reel_recorder_.*/{}/{}/{}/.*", topic.domain, name, topic.type, topic.hash));
    EXPECT_TRUE(eventually([&] { return publisher.wanted(); }));
    return publisher;
  }

  /// Two messages on `/map`, three large ones on `/chatter`, and a silence that keeps its play going.
  static std::string long_bag() {
    const std::filesystem::path file = scratch() / "long.db3";
    const Db3Writer bag(file);
    bag.topic("/map", "std_msgs/msg/String");
    bag.topic("/chatter", "std_msgs/msg/String");
    for (const int i : {1, 2}) bag.message(1, RmwPeer::epoch_ns + i, numbered(i));
    for (const int i : {1, 2, 3}) bag.message(2, RmwPeer::epoch_ns + 10 + i, numbered(i, 300'000));
    bag.message(2, RmwPeer::epoch_ns + 100'000'000'000, numbered(4));
    return file;
  }
};

TEST_F(OverRmwZenoh, RecordsHistoryOnceAndCountsEachPublishersGaps) {
  const RmwPeer router(true);
  RmwPeer node;
  RmwPeer::Publisher& early = node.publish({"/map", string_type, string_hash, latched}, 3);
  send(early, 5);
  send(node.publish({"/fresh_only", string_type, string_hash, latched}), 1);
  RecordProcess recorder(from + Arguments{"--ros2-qos", "/fresh_only=best-effort,volatile"});
  EXPECT_THAT(listening_addresses(), testing::Each("0100007F"));
  ASSERT_TRUE(rows_reach(3)) << recorder.err();
  node.token(".*/MS/.*/%fresh_only/.*/2::,10:,:,:,,");

  RmwPeer::Publisher& chatter = heard_publisher(node, {"/ns/chatter", string_type, string_hash, "2::,7:,:,:,,"});
  RmwPeer::Publisher& old = heard_publisher(node, {"/old", string_type, humble});
  old.labelled = true;
  send(node.publish({"/ns/_hidden", string_type, string_hash}), 1);
  send(node.publish({.name = "/elsewhere", .type = string_type, .hash = string_hash, .domain = 1}), 1);
  // More than its cache holds, and before the recorder can have asked for it.
  send(node.publish({"/late", string_type, string_hash, latched}, 3), 6);
  send(early, 2);
  for (RmwPeer::Publisher* publisher : {&chatter, &old}) {
    send(*publisher, 2);
    publisher->next += 3;
    send(*publisher, 1);
  }
  ASSERT_TRUE(rows_reach(17)) << recorder.err();
  recorder.interrupt();
  EXPECT_THAT(stored(), ElementsAre(Pair("/late", "1 2 3 4 5 6 "), Pair("/map", "3 4 5 6 7 "),
                                    Pair("/ns/chatter", "1 2 6 "), Pair("/old", "1 2 6 ")));
  const Report report = Recording(output_file()).report();
  EXPECT_THAT(report.causes, ElementsAre(Pair("sequence_gap", 6)));
  EXPECT_FALSE(report.loss_exact);
  EXPECT_THAT(recorder.err(), HasSubstr("the publisher of /old is older than rmw_zenoh 0.6.0"));

  const std::string mcap = scratch() / "out.mcap";
  run_reel({"convert", output_file(), mcap});
  EXPECT_THAT(text(read_file(mcap)), testing::AllOf(HasSubstr(string_hash), HasSubstr("depth: 7"),
                                                    HasSubstr("durability: 1"), Not(HasSubstr(humble))));
}

TEST_F(OverRmwZenoh, AClientHearsThroughTheRouterAndKeepsCountWhenThatRestarts) {
  std::optional<RmwPeer> router(true);
  RmwPeer node;
  RmwPeer::Publisher& map = node.publish({"/map", string_type, string_hash, latched}, 3);
  send(map, 2);
  RecordProcess recorder(from + Arguments{"--zenoh-mode", "client", "--zenoh-connect", zenoh_endpoint});
  ASSERT_TRUE(rows_reach(2)) << recorder.err();
  router.reset();
  send(map, 5);  // Its cache keeps the last three.
  router.emplace(true);
  ASSERT_TRUE(rows_reach(5)) << recorder.err();
  recorder.interrupt();
  EXPECT_THAT(stored(), ElementsAre(Pair("/map", "1 2 5 6 7 ")));
  EXPECT_THAT(Recording(output_file()).report().causes, ElementsAre(Pair("sequence_gap", 2)));
}

TEST_F(OverRmwZenoh, WhatAStalledRecorderMissesIsCounted) {
  const RmwPeer router(true);
  RmwPeer node;
  RecordProcess recorder(from);
  RmwPeer::Publisher& camera = heard_publisher(node, {"/camera", string_type, string_hash});
  send(camera, 1);
  ASSERT_TRUE(rows_reach(1));
  recorder.freeze();
  send(camera, 400, 100'000);
  recorder.signal(SIGCONT);
  const auto accounted = [] {
    const StreamReport stream = Recording(output_file()).report().streams.at(0);
    return static_cast<std::int64_t>(stream.messages + stream.lost);
  };
  // Only a message that arrives reveals the gap, and the first ones may still meet a full link.
  ASSERT_TRUE(eventually([&] {
    send(camera, 1);
    return accounted() > 401;
  }));
  send(camera, 1);
  EXPECT_TRUE(eventually([&] { return accounted() == camera.next - 1; }));
  recorder.interrupt();
  EXPECT_EQ(accounted(), camera.next - 1);
  EXPECT_GT(Recording(output_file()).report().lost, 0);
}

TEST_F(OverRmwZenoh, FollowsANodesEnvironmentAndAwaitsItsRouter) {
  const std::string endpoint = "tcp/127.0.0.1:7448";
  ::setenv("ROS_DOMAIN_ID", "9", 1);
  ::setenv("ZENOH_SESSION_CONFIG_URI", quiet_config().c_str(), 1);
  ::setenv("ZENOH_CONFIG_OVERRIDE", fmt::format(R"(mode="peer"; connect/endpoints=["{}"];)", endpoint).c_str(), 1);
  RecordProcess recorder(from + Arguments{"/ns/_hid*", "/ns/*den"});
  ASSERT_TRUE(recorder.prints("no rmw_zenoh router answers yet"));
  RmwPeer router(true, endpoint);
  send(heard_publisher(router, {"/ns/_hidden", string_type, string_hash, latched, 9}), 2);
  EXPECT_FALSE(router.publish({.name = "/other", .type = string_type, .hash = string_hash, .domain = 9}).wanted());
  ASSERT_TRUE(rows_reach(2));
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
  EXPECT_THAT(stored(), ElementsAre(Pair("/ns/_hidden", "1 2 ")));

  // A flag wins, so this client finds its router.
  ::setenv("ZENOH_CONFIG_OVERRIDE", R"(mode="client";connect/endpoints=["tcp/127.0.0.1:1"])", 1);
  const std::string echoed =
      expect_success(Arguments{"echo", "/ns/_hidden", "--count", "1", "--zenoh-connect", endpoint} + from);
  EXPECT_THAT(echoed, testing::AllOf(HasSubstr("latched"), HasSubstr(R"({"data":"1"})")));
  const auto refusal = [](const char* variable, const char* value) {
    ::setenv(variable, value, 1);
    const Finished run = run_reel(record_arguments(from + Arguments{"-o", scratch() / "3.db"}));
    EXPECT_NE(run.status, 0);
    return run.err;
  };
  EXPECT_THAT(refusal("ZENOH_CONFIG_OVERRIDE", "mode"), HasSubstr("ZENOH_CONFIG_OVERRIDE: 'mode' has no value"));
  EXPECT_THAT(refusal("ZENOH_CONFIG_OVERRIDE", "no/such=1"), HasSubstr("ZENOH_CONFIG_OVERRIDE: Zenoh refuses"));
  EXPECT_THAT(refusal("ZENOH_SESSION_CONFIG_URI", "/none.json5"), HasSubstr("ZENOH_SESSION_CONFIG_URI: "));
}

TEST_F(OverRmwZenoh, APlayLooksLikeANodeToJazzyAndToHumble) {
  const std::string bag = long_bag();
  for (const std::string& hash : {string_hash, humble}) {
    const RmwPeer router(true);
    RmwPeer node;
    // The play must read a large graph to its end.
    for (int i = 0; i < 100; ++i) node.publish({fmt::format("/other_{}", i), string_type, hash});
    RmwPeer::Subscriber& chatter = node.subscribe({"/chatter", string_type, hash});
    if (hash != humble) node.subscribe({"/map", string_type, "RIHS01_0123"});
    Process player(reel_command({"play", bag, "--to", "ros2-zenoh", "--ros2-qos", "/map=reliable,transient-local"}));
    const std::string head = "@ros2_lv/0/[0-9a-f]+/0/[0-9]+/";
    node.token(head + "NN/%/%/reel_player_[0-9a-f]+");
    const std::string token = node.token(
        fmt::format("{}MP/%/%/reel_player_[0-9a-f]+/%chatter/{}/{}/::,[0-9]+:,:,:,,", head, string_type, hash));
    std::int64_t number = 0;
    for (const RmwPeer::Heard& heard : chatter.hear(3)) {
      EXPECT_EQ(heard.sequence, ++number);
      EXPECT_TRUE(heard.message == numbered(number, 300'000));
      EXPECT_EQ(heard.gid, RmwPeer::id_of(token));
    }
    EXPECT_EQ(node.subscribe({"/map", string_type, hash, latched}).hear(2).at(1).message, numbered(2));
    player.signal(SIGINT);
    player.wait();
    EXPECT_EQ(testing::Value(player.err(), HasSubstr("subscribers of /map expect another type hash")), hash != humble)
        << player.err();
  }
}

TEST_F(OverRmwZenoh, APlayedBagIsRecordedAsItWas) {
  const RmwPeer router(true);
  expect_round_trip(small_bag(), from, {"--to", "ros2-zenoh", "--speed", "0"});
}

}  // namespace
}  // namespace reel::test

#endif
