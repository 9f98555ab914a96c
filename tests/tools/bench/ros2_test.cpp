// `reel bench --from ros2`: the profile arrives whole over DDS, and no robot hears it.

#include <cstdlib>
#include <map>
#include <string>

#include <gmock/gmock.h>

#include "reel/recording.hpp"
#include "support/netns.hpp"
#include "tools/program.hpp"

namespace reel::test {
namespace {

using testing::HasSubstr;

TEST(BenchOverDds, StoresTheProfileInItsOwnCodecsApartFromTheRobot) {
  REEL_NEEDS_PRIVATE_NETWORK();
  RecordProcess robot({"--from", "ros2", "-o", scratch() / "robot.db"});
  ::setenv("CYCLONEDDS_URI", R"(<General><Interfaces><NetworkInterface name="robot0"/></Interfaces></General>)", 1);
  const Finished bench = run_reel({"bench", "--from", "ros2", "--scale", "0.2", "--duration", "500ms", "--fault",
                                   "encoder-stall", "--fault-duration", "100ms", "-o", output_file(), "--json"});
  robot.interrupt();
  EXPECT_EQ(field(robot.out(), "streams"), "[]");

  SCOPED_TRACE(bench.out + bench.err);
  const std::string run = field(bench.out, "runs[0]");
  EXPECT_EQ(field(run, "from"), "ros2");
  EXPECT_EQ(number(run, "published"), 75);
  EXPECT_EQ(number(run, "stored"), 75);
  for (const char* count : {"missing", "duplicate", "corrupt", "reordered"}) EXPECT_EQ(number(run, count), 0) << count;
  // A slow machine may spoil the schedule, and must spoil nothing else.
  EXPECT_EQ(field(run, "clean"), field(run, "source_valid"));

  std::map<std::string, std::string> stored_as;
  for (const StreamReport& stream : Recording(output_file()).report().streams) {
    stored_as[stream.name] = stream.type + ' ' + stream.codec;
  }
  EXPECT_EQ(stored_as["rgb"], "sensor_msgs/msg/Image jpeg+cdr");
  EXPECT_EQ(stored_as["depth"], "sensor_msgs/msg/Image lz4+cdr");
  EXPECT_EQ(stored_as["tf"], "tf2_msgs/msg/TFMessage cdr");
}

TEST(BenchOverDds, StopsWhereNamespacesAreForbidden) {
  REEL_NEEDS_PRIVATE_NETWORK();
  Process bench(reel_after(forbid_private_networks, {"bench", "--from", "ros2", "--duration", "100ms"}));
  const int status = bench.wait();
  if (status == cannot_forbid) GTEST_SKIP() << "needs user namespaces, and a writable /proc/sys";
  EXPECT_EQ(status, 1);
  EXPECT_THAT(bench.err(), HasSubstr("run this as root"));
}

}  // namespace
}  // namespace reel::test
