// `reel record --from zenoh` beside real peers.

#include <csignal>
#include <fstream>
#include <string>

#include "files/summary.hpp"
#include "msg/lcm/wire.hpp"
#include "shm/interest.hpp"
#include "tools/dimos/module.hpp"
#include "tools/dimos/traffic.hpp"
#include "tools/files/round_trip.hpp"
#include "tools/program.hpp"
#include "transport/zenoh/peer.hpp"

namespace reel::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class OverZenoh : public ZenohTest {
 protected:
  /// `role` is `listen` or `connect`.
  static Arguments zenoh(const std::string& role, Arguments more = {}) {
    more.insert(more.begin(), {"--from", "zenoh", "--zenoh-config", quiet_config(), "--zenoh-" + role, zenoh_endpoint});
    return more;
  }

  /// Another recorder, as a router that can be killed or frozen.
  static Arguments router() {
    return zenoh("listen", {"--zenoh-mode", "router", "-o", scratch() / "router.db", "/nothing"});
  }
};

TEST_F(OverZenoh, DimosTrafficGivesWhatDimosRecorded) {
  REEL_NEEDS_DIMOS_FILES();
  RecordProcess recorder(with_dimos_codecs(zenoh("listen", {"--queue-size", "64MiB"})));
  ZenohPeer robot("connect");
  ASSERT_TRUE(robot.becomes_wanted("dimos/imu"));
  std::uint64_t sent = 0;
  send_dimos_traffic([&](const std::string& channel, ByteView payload) {
    if (channel == msg::lcm_self_test_channel) return;
    const auto [topic, type] = shm::split_channel(channel);
    robot.put(fmt::format("dimos{}{}{}", topic, type.empty() ? "" : "/", type), payload);
    ++sent;
  });
  ASSERT_TRUE(eventually([&] { return cli::totals(Recording(output_file()).report()).messages == sent; }));
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
  expect_as_dimos_recorded();
}

TEST_F(OverZenoh, ADimosModuleOpensTheSessionOfItsLaunch) {
  ::setenv("DIMOS_TRANSPORT", "zenoh", 1);
  DimosModule module({"dimos"}, fmt::format(R"({{"topics": {{"count": "dimos/arm/count/test.Counter"}},
      "config": {{"db_path": "{}"}}, "session": {{"mode": "peer", "connect": [], "listen": ["{}"], "multicast": false,
      "gossip": true, "interface": "lo", "connect_timeout_ms": 1000}}}})",
                                            output_file(), zenoh_endpoint));
  ::unsetenv("DIMOS_TRANSPORT");
  ASSERT_TRUE(module.prints("ready")) << module.err();
  ZenohPeer robot("connect");
  ASSERT_TRUE(robot.becomes_wanted("dimos/arm/count/test.Counter"));
  EXPECT_FALSE(robot.wanted("dimos/other"));
  for (std::uint64_t i = 0; i < 5; ++i) robot.put("dimos/arm/count/test.Counter", counted(i));
  ASSERT_TRUE(rows_reach(5));
  ASSERT_EQ(module.stop(), 0) << module.err();
  EXPECT_EQ(stored_counters(output_file(), "count"), first_counters(5));
}

TEST_F(OverZenoh, APlayedRecordingIsRecordedAsItWas) {
  expect_round_trip(
      varied_recording(), zenoh("listen"),
      {"--to", "zenoh", "--speed", "0", "--zenoh-config", quiet_config(), "--zenoh-connect", zenoh_endpoint});
}

TEST_F(OverZenoh, APlayedBagIsRecordedAsItWas) {
  expect_round_trip(
      small_bag(), zenoh("listen"),
      {"--to", "zenoh", "--speed", "0", "--zenoh-config", quiet_config(), "--zenoh-connect", zenoh_endpoint});
}

TEST_F(OverZenoh, OneStreamSpansAPeersAbsenceAndTheReportAdmitsTheBlindSpot) {
  RecordProcess recorder(zenoh("connect", {"--from", "shm"}));
  EXPECT_THAT(recorder.err(), testing::ContainsRegex("ready.* zenoh .tcp/127.* and shm .*not listening to lcm"));
  for (std::uint64_t life = 0; life < 2; ++life) {
    ZenohPeer robot("listen");
    ASSERT_TRUE(robot.becomes_wanted("dimos/arm/state"));
    for (std::uint64_t i = 0; i < 10; ++i) robot.put("dimos/arm/state", counted(life * 10 + i));
    ASSERT_TRUE(rows_reach(life * 10 + 10));
  }
  expect_success({"pub", "/local", "--count", "3"});
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
  EXPECT_EQ(stored_counters(output_file(), "arm_state"), first_counters(20));
  EXPECT_EQ(stored_counters(output_file(), "local"), first_counters(3));
  EXPECT_EQ(field(recorder.out(), "streams[0].topic"), "/arm/state");
  EXPECT_EQ(field(recorder.out(), "loss_exact"), "false");
  EXPECT_THAT(recorder.err(), HasSubstr("Zenoh does not reveal"));
}

TEST_F(OverZenoh, AClientOutlivesAKilledRouterAndClosesBesideAFrozenOne) {
  std::optional<RecordProcess> middle(router());
  RecordProcess recorder(zenoh("connect", {"--zenoh-mode", "client"}));
  for (std::uint64_t life = 0; life < 2; ++life) {
    if (life > 0) middle.emplace(router());  // Which kills the last.
    ZenohPeer robot("connect", "client");
    ASSERT_TRUE(robot.becomes_wanted("dimos/a"));
    robot.put("dimos/a", counted(life));
    ASSERT_TRUE(rows_reach(life + 1));
  }
  middle->freeze();
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
  EXPECT_EQ(stored_counters(output_file(), "a"), first_counters(2));
}

TEST_F(OverZenoh, APlayFailsWhenAStalledSubscriberIsCutOff) {
  const std::string impatient = scratch() / "impatient.json5";
  write_file(impatient, bytes(R"({scouting: {multicast: {enabled: false}, delay: 50},
      transport: {link: {tx: {queue: {congestion_control: {block: {wait_before_close: 300000}}}}}}})"));
  const auto file = recording_of({{"/a", counted(0), at(0ms)}, {"/a", counted(1, 500'000), at(5ms)}});
  RecordProcess recorder(zenoh("listen"));
  Process player(reel_command(
      {"play", file, "--loop", "--to", "zenoh", "--zenoh-config", impatient, "--zenoh-connect", zenoh_endpoint}));
  ASSERT_TRUE(rows_reach(1)) << player.err();
  recorder.freeze();
  EXPECT_EQ(player.wait(), 1);
  EXPECT_THAT(player.err(), HasSubstr("was cut off"));
}

/// Whether a connection to `zenoh_endpoint` is in the state CLOSE_WAIT.
bool listener_hung_up() {
  std::ifstream table("/proc/thread-self/net/tcp");
  for (std::string slot, local, remote, state, rest; table >> slot >> local >> remote >> state;) {
    if (remote.ends_with(":1D17") && state == "08") return true;
    std::getline(table, rest);
  }
  return false;
}

// So little is played that no message ever waits, and only the lease gives the stall away.
TEST_F(OverZenoh, APlayFailsForASubscriberThatFellSilentButNotForOneThatQuit) {
  const std::string brief = scratch() / "brief.json5";
  write_file(brief, bytes(R"({scouting: {multicast: {enabled: false}, delay: 50},
      connect: {retry: {period_init_ms: 20, period_max_ms: 20}}, transport: {link: {tx: {lease: 2000}}}})"));
  const auto file = recording_of({{"/a", counted(0), at(0ms)}, {"/a", counted(1), at(50ms)}});
  for (const bool quits : {true, false}) {
    const std::string config = quits ? quiet_config().string() : brief;
    RecordProcess recorder({"--from", "zenoh", "--zenoh-config", config, "--zenoh-connect", zenoh_endpoint});
    Process player(reel_command(
        {"play", file, "--loop", "--to", "zenoh", "--zenoh-config", quiet_config(), "--zenoh-listen", zenoh_endpoint}));
    ASSERT_TRUE(rows_reach(1)) << player.err();
    if (quits) {
      ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
      std::filesystem::remove(output_file());
    } else {
      recorder.freeze();
      ASSERT_TRUE(eventually(listener_hung_up));
    }
    player.signal(SIGINT);
    EXPECT_EQ(player.wait(), quits ? 0 : 1) << player.err();
    EXPECT_EQ(player.err().find("a Zenoh peer") == std::string::npos, quits) << player.err();
  }
}

TEST_F(OverZenoh, ASignalEndsTheWaitForARouter) {
  const std::string forever = scratch() / "forever.json5";
  write_file(forever, bytes("{connect: {timeout_ms: -1}, scouting: {multicast: {enabled: false}}}"));
  Process recorder(
      reel_command(record_arguments(zenoh("connect", {"--zenoh-mode", "client", "--zenoh-config", forever}))));
  ASSERT_TRUE(recorder.prints("still starting"));
  recorder.signal(SIGTERM);
  EXPECT_EQ(recorder.wait(), 1);
  EXPECT_FALSE(std::filesystem::exists(output_file()));
}

// Through Zenoh's shared memory these would vanish.
TEST_F(OverZenoh, LargeMessagesWaitForAFrozenRecorder) {
  RecordProcess recorder(zenoh("listen"));
  ZenohPeer robot("connect");
  ASSERT_TRUE(robot.becomes_wanted("dimos/a"));
  for (std::uint64_t i = 0; i < 3; ++i) {  // The publisher sets its shared memory up only once it has a use for it.
    robot.put("dimos/a", counted(i, 8000));
    ASSERT_TRUE(rows_reach(i + 1));
  }
  recorder.freeze();
  for (std::uint64_t i = 3; i < 9; ++i) {
    robot.put("dimos/a", counted(i, 8000));
    std::this_thread::sleep_for(100ms);  // The stall itself, which must outlast Zenoh's watchdog.
  }
  recorder.signal(SIGCONT);
  ASSERT_TRUE(rows_reach(9));
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
  EXPECT_EQ(stored_counters(output_file(), "a"), first_counters(9));
}

TEST_F(OverZenoh, ASessionThatCannotStartSaysWhyAndCreatesNothing) {
  const std::string typo = scratch() / "typo.json5";
  write_file(typo, bytes("{mdoe: 'peer'}"));
  const ZenohPeer in_the_way("listen");
  const std::vector<std::tuple<Arguments, int, std::string>> cases{
      {zenoh("connect", {"--zenoh-config", typo}), 2, "mdoe"},
      {zenoh("connect", {"--zenoh-connect", "127.0.0.1:7447"}), 2, "write it like tcp/"},
      {zenoh("listen"), 1, "in use"}};
  for (const auto& [arguments, status, reason] : cases) {
    const Finished finished = run_reel(record_arguments(arguments));
    EXPECT_EQ(finished.status, status) << finished.err;
    EXPECT_THAT(finished.err, AllOf(HasSubstr(reason), Not(HasSubstr("ready")), Not(HasSubstr(".rs:"))));
  }
  EXPECT_FALSE(std::filesystem::exists(output_file()));
}

}  // namespace
}  // namespace reel::test
