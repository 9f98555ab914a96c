#include <array>
#include <fstream>
#include <list>
#include <random>
#include <sstream>
#include <thread>

#include <poll.h>

#include "support/process.hpp"
#include "transport/sink.hpp"
#include "transport/zenoh/entry.hpp"
#include "transport/zenoh/events.hpp"
#include "transport/zenoh/keys.hpp"
#include "transport/zenoh/peer.hpp"

namespace reel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Texts = std::vector<std::string>;

shm::Interest interest(const Texts& include, const Texts& exclude = {}) {
  shm::Interest wanted{.ignore_leading_slash = true};
  for (const std::string& pattern : exclude) wanted.rules.push_back({pattern, 0, 0});
  for (const std::string& pattern : include) wanted.rules.push_back({pattern, 1, 1});
  return wanted;
}

/// "loopback" or "network", for each TCP socket that listens in this namespace.
Texts listeners() {
  Texts found;
  for (const char* table : {"/proc/thread-self/net/tcp", "/proc/thread-self/net/tcp6"}) {
    std::ifstream file(table);
    for (std::string line; std::getline(file, line);) {
      std::array<std::string, 4> words;  // Its number, its address, the other end's, and its state.
      std::istringstream(line) >> words[0] >> words[1] >> words[2] >> words[3];
      if (words[3] == "0A") found.emplace_back(words[1].starts_with("0100007F:") ? "loopback" : "network");
    }
  }
  return found;
}

std::filesystem::path config_of(const std::string& name, std::string_view json) {
  write_file(scratch() / name, bytes(json));
  return scratch() / name;
}

class ZenohSource : public ZenohTest {
 protected:
  void open(ZenohOptions options, const shm::Interest& wanted = interest({"*"}), std::size_t queue_bytes = 64 << 20) {
    if (options.config.empty()) options.config = quiet_config();
    source = transport::make_zenoh_source(options, wanted, queue_bytes);
  }

  /// The next `count` events, awaited as the recorder awaits them.
  Texts take(std::size_t count) {
    Texts events;
    while (events.size() < count) {
      pollfd readable{source->fd(), POLLIN, 0};
      if (std::string event = describe(source->poll()); !event.empty()) {
        events.push_back(std::move(event));
      } else if (source->prepare_wait() && ::poll(&readable, 1, static_cast<int>(patience / 1ms)) != 1) {
        break;
      }
    }
    return events;
  }

  const ZenohOptions listening{.listen = {zenoh_endpoint}};
  const ZenohOptions dialling{.connect = {zenoh_endpoint}};
  std::unique_ptr<transport::Source> source;
};

TEST_F(ZenohSource, GivesDimosKeysAsTopicsInOrder) {
  open(listening);
  ZenohPeer peer("connect");
  ASSERT_TRUE(peer.becomes_wanted("dimos/status"));
  peer.put("dimos/arm/imu/sensor_msgs.Imu", counted(0));
  peer.put("dimos/rgb/sensor_msgs.Image", counted(1, 1'000'000));
  peer.erase("dimos/status");
  peer.put("elsewhere/status", counted(2));
  peer.put("dimos/status", counted(3));
  EXPECT_THAT(take(3), ElementsAre("/arm/imu#sensor_msgs.Imu 0", "/rgb#sensor_msgs.Image 1", "/status 3"));
  EXPECT_THAT(source->blind_spot(), HasSubstr("congestion"));
}

TEST_F(ZenohSource, AsksOnlyForWhatThePatternsCanMatch) {
  open(listening,
       interest({"/imu", "/cam/*", "*#tf2_msgs.TFMessage", "/*_left", "/odom", "robot/*"}, {"/odom", "/cam/ir"}));
  ZenohPeer peer("connect");
  for (const char* key : {"dimos/imu", "dimos/imu/a.B", "dimos/cam/x/y/a.B", "dimos/x/tf2_msgs.TFMessage",
                          "dimos/a/ir_left/a.B", "robot/x"}) {
    EXPECT_TRUE(peer.becomes_wanted(key)) << key;
  }
  for (const char* key :
       {"dimos/lidar/a.B", "dimos/imu/raw/a.B", "dimos/camera/a.B", "dimos/ir_right", "dimos/odom/a.B", "imu"}) {
    EXPECT_FALSE(peer.wanted(key)) << key;
  }
  peer.put("dimos/cam/ir/a.B", counted(0));
  peer.put("dimos/cam/ir_left/tf2_msgs.TFMessage", counted(1));  // Three patterns match it.
  peer.put("robot/x", counted(2));
  EXPECT_THAT(take(2), ElementsAre("/cam/ir_left#tf2_msgs.TFMessage 1", "robot/x 2"));
}

TEST(ZenohKeys, ExpressionsCoverEveryKeyThatAPatternMatches) {
  std::mt19937 random(1);
  const auto join = [&](const Texts& parts) {
    std::string text;
    for (auto n = 1 + random() % 4; n > 0; --n) text += parts[random() % parts.size()];
    return text;
  };
  std::size_t matches = 0;
  for (int round = 0; round < 1500; ++round) {
    const std::string pattern =
        join({"a", "b", "/", "/", "*", "*", "?", "[a/]", "[#b]", "\\a", "$", "#", "#p.T", "#p.*", "#p/msg/T"});
    const shm::Interest wanted = interest({pattern});
    std::list<transport::ZenohOwned<z_owned_keyexpr_t>> expressions;
    for (const std::string& text : transport::key_expressions(wanted)) {
      ASSERT_EQ(z_keyexpr_from_str_autocanonize(&expressions.emplace_back().value, text.c_str()), Z_OK)
          << pattern << ": " << text;
    }
    for (int i = 0; i < 20; ++i) {
      const std::string key = "dimos" + join({"/a", "/b", "/ab", "/ba"}) + Texts{"", "/p.T", "/p/msg/T"}[i % 3];
      const auto [topic, type] = transport::topic_of_key(key);
      if (wanted.match({topic, type}) == nullptr) continue;
      ++matches;
      z_view_keyexpr_t view;
      z_view_keyexpr_from_str(&view, key.c_str());
      const auto covers = [&](const auto& e) { return z_keyexpr_includes(z_loan(e.value), z_loan(view)); };
      ASSERT_TRUE(std::ranges::any_of(expressions, covers)) << pattern << " misses " << key;
    }
  }
  EXPECT_GT(matches, 1000);
}

TEST_F(ZenohSource, CountsWhatItsQueueCannotHold) {
  open(listening, interest({"*"}), 25'000);
  ZenohPeer peer("connect");
  ASSERT_TRUE(peer.becomes_wanted("dimos/a"));
  constexpr std::uint64_t sent = 500;
  for (std::uint64_t i = 0; i < sent; ++i) peer.put("dimos/a", counted(i, 10'000));
  std::uint64_t next = 0;
  std::uint64_t lost = 0;
  ASSERT_TRUE(eventually([&] {
    const transport::Event event = source->poll();
    if (const auto* sample = std::get_if<transport::Sample>(&event)) {
      EXPECT_EQ(counter_of(sample->payload), next++);
    } else if (const auto* gap = std::get_if<transport::Gap>(&event)) {
      next += gap->count;
      lost += gap->count;
    }
    return next >= sent;
  }));
  EXPECT_EQ(next, sent);
  EXPECT_GT(lost, 0);
}

#ifdef Z_FEATURE_UNSTABLE_API
TEST_F(ZenohSource, SeesTheGapsOfAPublisherThatNumbersItsMessages) {
  open(listening);
  ZenohPeer peer("connect");
  ASSERT_TRUE(peer.becomes_wanted("dimos/a"));
  peer.put("dimos/a", counted(5), 5);
  peer.put("dimos/b", counted(0), 0);
  peer.put("dimos/a", counted(8), 8);
  EXPECT_THAT(take(4), ElementsAre("/a 5", "/b 0", "/a lost 2 sequence_gap from 6", "/a 8"));
}
#endif

TEST_F(ZenohSource, FollowsAPeerThatStartsLateGoesAwayAndReturns) {
  open(dialling);
  EXPECT_THAT(take(1), ElementsAre(HasSubstr("no answer from " + zenoh_endpoint)));
  for (std::uint64_t life = 0; life < 3; ++life) {
    ZenohPeer peer("listen");
    ASSERT_TRUE(peer.becomes_wanted("dimos/a"));
    peer.put("dimos/a", counted(life));
    EXPECT_THAT(take(1), ElementsAre(fmt::format("/a {}", life)));
  }
}

TEST_F(ZenohSource, ReceivesAsAClientThroughARouter) {
  const ZenohPeer router("listen", "router");
  ZenohPeer robot("connect", "client");
  open({.mode = "client", .connect = {zenoh_endpoint}});
  ASSERT_TRUE(robot.becomes_wanted("dimos/a"));
  robot.put("dimos/a", counted(1, 100'000));
  EXPECT_THAT(take(1), ElementsAre("/a 1"));
}

TEST_F(ZenohSource, ClosingInAFloodKeepsAPrefixAndEndsTheSubscription) {
  open(listening);
  ZenohPeer peer("connect");
  ASSERT_TRUE(peer.becomes_wanted("dimos/a"));
  {
    const std::jthread flood([&peer](const std::stop_token& stop) {
      for (std::uint64_t i = 0; !stop.stop_requested() && i < 100'000; ++i) peer.put("dimos/a", counted(i));
    });
    ASSERT_THAT(take(1), ElementsAre("/a 0"));
    ASSERT_TRUE(eventually([this] { return !source->prepare_wait(); }));
    source->close();
    const Texts rest = drain(*source);
    ASSERT_FALSE(rest.empty());
    EXPECT_EQ(rest.back(), fmt::format("/a {}", rest.size()));
  }
  EXPECT_TRUE(eventually([&] { return !peer.wanted("dimos/a"); }));
  EXPECT_THAT(drain(*source), IsEmpty());
}

TEST_F(ZenohSource, ClosingListensOnUntilAPauseIsSilent) {
  std::optional<ZenohPeer> peer;
  std::uint64_t pauses = 0;
  source = transport::make_zenoh_source({.config = quiet_config(), .listen = {zenoh_endpoint}}, interest({"*"}),
                                        1 << 20, [&] {
                                          if (++pauses > 2) return;
                                          // As if they had sat in the socket.
                                          for (std::uint64_t i = 0; i < 150; ++i) peer->put("dimos/a", counted(i));
                                          EXPECT_THAT(take(150), testing::SizeIs(150));
                                          peer->put("dimos/last", counted(pauses));
                                          EXPECT_TRUE(eventually([this] { return !source->prepare_wait(); }));
                                          if (pauses == 1) std::ignore = take(1);
                                        });
  ASSERT_TRUE(peer.emplace("connect").becomes_wanted("dimos/a"));
  source->close();
  EXPECT_EQ(pauses, 3);
  EXPECT_THAT(drain(*source), ElementsAre("/last 2"));
}

TEST_F(ZenohSource, ListensOnLoopbackUnlessASettingAsksForTheNetwork) {
  const auto quick = config_of("quick.json5", "{scouting: {delay: 0}}");
  const auto own = config_of("own.json5", "{scouting: {delay: 0}, listen: {endpoints: ['tcp/0.0.0.0:0']}}");
  const auto wide = config_of("wide.json5", "{scouting: {delay: 0, multicast: {interface: 'auto'}}}");
  std::vector<std::pair<ZenohOptions, std::string>> cases{{{.config = quick}, "loopback"},
                                                          {{.config = quick, .connect = {zenoh_endpoint}}, "loopback"},
                                                          {{.config = wide, .multicast = false}, "loopback"},
                                                          {{.config = quick, .listen = {"tcp/0.0.0.0:0"}}, "network"},
                                                          {{.config = own}, "network"}};
  if (std::filesystem::exists("/proc/net/tcp6")) {  // Zenoh's own defaults need IPv6.
    cases.insert(cases.end(), {{{.config = quick, .interface = "auto"}, "network"},
                               {{.config = wide}, "network"},
                               {{.config = quick, .mode = "router"}, "network"}});
  }
  for (std::size_t i = 0; i < cases.size(); ++i) {
    ASSERT_TRUE(eventually([] { return listeners().empty(); }));
    const transport::ZenohSession session(cases[i].first);
    EXPECT_THAT(listeners(), ElementsAre(cases[i].second)) << i;
  }
}

TEST_F(ZenohSource, FindsThePeersOfItsScoutingAddressOnLoopback) {
  const ZenohOptions options{.config = config_of("quick.json5", "{scouting: {delay: 0}}"),
                             .scout_addr = "224.0.0.225:7500"};
  const auto theirs = config_of("theirs.json5", "{scouting: {delay: 0, multicast: {address: '224.0.0.225:7500'}}}");
  const transport::ZenohSession robot({.config = theirs});
  const transport::ZenohSession ours(options);
  EXPECT_TRUE(eventually([&] { return ours.peers().size() == 1; }));
  EXPECT_THAT([&] { open({.scout_addr = "nowhere"}); }, FailsWith(Errc::invalid_argument, "nowhere"));
}

TEST_F(ZenohSource, AForkedChildIsRefusedAndLeavesItsParentsSessionsAlone) {
  open(listening);
  auto sink = transport::make_zenoh_sink({.config = quiet_config(), .connect = {zenoh_endpoint}});
  const auto port = sink->open({"/a", ""}, 0, {});
  ASSERT_TRUE(eventually([&] { return sink->settle({}).empty(); }));
  Process child([&] {
    const auto refused = FailsWith(Errc::invalid_argument, "fork");
    EXPECT_THAT([&] { open(dialling); }, refused);
    EXPECT_THAT([&] { return transport::make_zenoh_sink(dialling); }, refused);
    EXPECT_THAT([&] { return source->poll(); }, refused);
    EXPECT_THAT([&] { port->send(counted(0)); }, refused);
    source->close();
    source.reset();
    sink.reset();
    return HasFailure() ? 1 : 0;
  });
  EXPECT_EQ(child.wait(), 0) << child.out() << child.err();
  port->send(counted(1));
  EXPECT_THAT(take(1), ElementsAre("/a 1"));
}

TEST_F(ZenohSource, RefusesAnEndpointThatCanNeverWork) {
  for (const char* endpoint : {"127.0.0.1:7447", "tcp/127.0.0.1", "tcp://127.0.0.1:7447", "tpc/127.0.0.1:7447",
                               "tcp/127.0.0.1:99999", "tcp/", ""}) {
    EXPECT_THAT([&] { open({.connect = {endpoint}}); }, FailsWith(Errc::invalid_argument, "is not a Zenoh endpoint"))
        << endpoint;
  }
  EXPECT_THAT([&] { open({.mode = "server"}); }, FailsWith(Errc::invalid_argument, "\"server\" as its mode"));
}

TEST_F(ZenohSource, SaysWhyASessionCannotOpen) {
  EXPECT_THAT([&] { open({.mode = "client", .connect = {zenoh_endpoint}}); },
              FailsWith(Errc::system, "needs a running router"));
  const ZenohPeer first("listen");
  EXPECT_THAT([&] { open(listening); }, FailsWith(Errc::system, "endpoints to listen on are free"));
}

TEST_F(ZenohSource, RefusesABadConfigFile) {
  EXPECT_THAT([&] { open({.config = scratch() / "absent.json5"}); }, FailsWith(Errc::not_found, "absent.json5"));
  for (const auto& [name, content] : {std::pair("cut.json5", "{mode: "),
                                      {"typo.json5", "{mdoe: 'peer'}"},
                                      {"empty.json5", ""},
                                      {"zenoh.txt", "{}"},
                                      {"bare", "{}"}}) {
    const std::filesystem::path file = scratch() / name;
    write_file(file, bytes(content));
    EXPECT_THAT([&] { open({.config = file}); }, FailsWith(Errc::invalid_argument, file));
  }
}

}  // namespace
}  // namespace reel::test
