// The program on LCM, each test in a network of its own.

#include <csignal>

#include "support/netns.hpp"
#include "tools/dimos/traffic.hpp"
#include "transport/lcm/sender.hpp"

namespace reel::test {
namespace {

using testing::HasSubstr;
using transport::lcm::Sender;

class OverLcm : public testing::Test {
  void SetUp() override { REEL_NEEDS_PRIVATE_NETWORK(); }
};

TEST_F(OverLcm, DimosTrafficGivesWhatDimosRecorded) {
  REEL_NEEDS_DIMOS_FILES();
  RecordProcess recorder(with_dimos_codecs({"--from", "lcm"}));
  Sender sender;
  send_dimos_traffic([&](const std::string& channel, ByteView payload) { sender.send(channel, payload); });
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
  expect_as_dimos_recorded();
}

TEST_F(OverLcm, AFrozenRecorderCountsEveryLoss) {
  const std::string url = "udpm://239.1.2.3:7000?recv_buf_size=100000";
  RecordProcess recorder({"--from", "lcm", "--lcm-url", url});
  recorder.freeze();
  Sender sender(url);
  for (std::uint64_t i = 0; i < 2000; ++i) sender.send("/flood", counted(i));
  recorder.signal(SIGCONT);
  ASSERT_TRUE(recorder.prints("socket_overflow"));
  ASSERT_EQ(recorder.interrupt(), 3) << recorder.err();

  const std::vector<std::uint64_t> stored = stored_counters(output_file(), "flood");
  EXPECT_EQ(stored, first_counters(stored.size()));
  EXPECT_EQ(number(recorder.out(), "lost_unattributed"), 2000 - stored.size());
  EXPECT_EQ(field(recorder.out(), "loss_exact"), "false");
}

TEST_F(OverLcm, AMissingRouteFailsWithItsCommand) {
  ASSERT_TRUE(test::enter_private_network(MulticastRoute::none));
  const Finished finished = run_reel(record_arguments({"--from", "lcm"}));
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.err, HasSubstr("ip route add 224.0.0.0/4 dev lo"));
}

/// Runs a short benchmark, and checks it and that a recorder on the robot's bus heard nothing of it.
void expect_bench_apart(const std::function<void()>& prepare, const std::string& isolation) {
  ::setenv("LCM_DEFAULT_URL", "udpm://239.255.76.67:7667?ttl=1", 1);
  RecordProcess robot({"--from", "lcm", "-o", scratch() / "robot.db"});
  Process bench(reel_after(prepare, {"bench", "--from", "lcm", "--scale", "0.2", "--duration", "500ms", "--json"}));
  if (bench.wait() == cannot_forbid) GTEST_SKIP() << "needs user namespaces, and a writable /proc/sys";
  robot.interrupt();
  EXPECT_EQ(field(robot.out(), "streams"), "[]");
  EXPECT_THAT(bench.err(), HasSubstr(isolation));
  if (bench.err().find("rmem_max") != std::string::npos && number(bench.out(), "runs[0].missing") > 0) {
    GTEST_SKIP() << "needs a larger net.core.rmem_max";
  }
  EXPECT_EQ(field(bench.out(), "runs[0].from"), "lcm");
  EXPECT_EQ(number(bench.out(), "runs[0].stored"), 75);
  EXPECT_EQ(field(bench.out(), "runs[0].clean"), field(bench.out(), "runs[0].source_valid")) << bench.out();
}

TEST_F(OverLcm, BenchRunsInANetworkOfItsOwn) {
  expect_bench_apart([] {}, "network namespace of its own");
}

TEST_F(OverLcm, BenchTakesAGroupOfItsOwnWhereNamespacesAreForbidden) {
  expect_bench_apart(forbid_private_networks, "?ttl=0");
}

}  // namespace
}  // namespace reel::test
