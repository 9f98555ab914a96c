// convert() between logs and recordings. Foxglove's readers check the MCAP, in tests/tools.

#include "replay/scenes.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

Bytes through_a_recording(const fs::path& log) {
  std::ignore = convert(log, output());
  EXPECT_THAT(Recording(output()).verify().problems, ElementsAre());
  std::ignore = convert(output(), scratch() / "back.lcm");
  return read_file(scratch() / "back.lcm");
}

TEST(Convert, ALogSurvivesARecordingByteForByte) {
  const Bytes log = lcm_log({{"/cam#sensor_msgs.Image", image(4, 2, "mono8", 4, counted(5)), at(1us)},
                             {"PLAIN", {}, at(999'999us)},
                             {"/a#p.T", bytes("one"), at(5s)},
                             {"/a#p.U", bytes("two"), at(4s)},
                             {"/A", bytes("three"), 0},
                             {"#", bytes("odd"), at(6s)},
                             {"/cam#sensor_msgs.Image", bytes("no image"), at(7s)},
                             {tf_channel, tf_message({}), at(8s)}});
  EXPECT_EQ(through_a_recording(log_file(log)), log);
}

TEST(Convert, DimosTrafficSurvivesARecordingByteForByte) {
  REEL_NEEDS_DIMOS_FILES();
  EXPECT_TRUE(through_a_recording(dimos_file("lcm/traffic.lcm")) == read_file(dimos_file("lcm/traffic.lcm")));
  EXPECT_FALSE(Recording(output()).report().loss_exact);
}

TEST(Convert, ALogGetsTheStampsAndPosesThatARecorderGives) {
  const fs::path file = recording_of({{tf_channel, tf_message({{"world", "base", 50, {.x = 3}}}), at(0s)},
                                      {"/p#geometry_msgs.PointStamped", point_stamped(50, "base"), at(1s)}});
  EXPECT_EQ(Foreign(file).query("SELECT ts, pose_x, tags ->> 'reception_ts' FROM p"), "50.0|3.0|1800000001");
}

TEST(Convert, TakesASelection) {
  const auto log =
      log_file(lcm_log({{"/a", bytes("1"), at(0s)}, {"/b", bytes("2"), at(1s)}, {"/a", bytes("3"), at(2s)}}));
  EXPECT_EQ(convert(log, scratch() / "out.log", {.select = {.exclude = {"b"}, .start = 1s}}).messages, 1);
  EXPECT_EQ(read_file(scratch() / "out.log"), lcm_log({{"/a", bytes("3"), at(2s)}}));
}

TEST(Convert, ContextGetsTheTimeOfItsWindow) {
  const Bytes transform = tf_message({{"world", "base", 1, {}}}, 1);
  const fs::path file = recording_of({{tf_channel, transform, at(0s)}, {"/a", bytes("x"), at(40min)}});
  const ExportReport report = convert(file, scratch() / "out.lcm", {.select = {.exclude = {"b"}, .start = 30min}});
  EXPECT_EQ(read_file(scratch() / "out.lcm"),
            lcm_log({{tf_channel, transform, at(40min)}, {"/a", bytes("x"), at(40min)}}));
  EXPECT_THAT(report.notices, ElementsAre(HasSubstr("nothing is excluded by 'b'")));
}

TEST(Convert, SaysWhatTheOutputCannotShow) {
  record_sample();
  Foreign().execute("UPDATE _reel_streams SET codec = 'reversed' WHERE name = 'order'");
  const ExportReport report = convert(output(), scratch() / "out.lcm", {.select = {.exclude = {"tf"}}});
  EXPECT_EQ(report.messages, 6);  // With the two that were set aside.
  EXPECT_EQ(report.left_out, 2);
  EXPECT_THAT(report.notices, ElementsAre(HasSubstr("order is left out"), HasSubstr("lacks 7 messages")));
}

TEST(Convert, ATornLogGivesItsWholeMessages) {
  Bytes content = lcm_log({{"/a", counted(0)}, {"/a", counted(1)}});
  content.pop_back();
  const fs::path log = log_file(content);
  for (const char* name : {"out.db", "out.lcm", "out.mcap"}) {
    const ExportReport report = convert(log, scratch() / name);
    EXPECT_EQ(report.messages, 1);
    EXPECT_TRUE(report.input_damaged);
  }
  EXPECT_EQ(read_file(scratch() / "out.lcm"), lcm_log({{"/a", counted(0)}}));
}

TEST(Convert, RefusesAndLeavesNothing) {
  const fs::path log = log_file(bytes("This is in no format that reel knows, whatever its name."));
  for (const char* name : {"out.db", "out.lcm", "out.mcap"}) {
    EXPECT_THAT([&] { return convert(log, scratch() / name); }, FailsWith(Errc::damaged, "log.lcm"));
  }
  EXPECT_THAT([&] { return convert(log, scratch() / "out.bag"); }, FailsWith(Errc::invalid_argument, ".mcap"));
  EXPECT_THAT([&] { return merge({log}, output()); }, FailsWith(Errc::damaged, "log.lcm"));
  EXPECT_THAT([&] { return write_report(log, output()); }, FailsWith(Errc::damaged, "log.lcm"));
  EXPECT_THAT([] { return cut(output(), scratch() / "out.mcap"); }, FailsWith(Errc::invalid_argument, "reel convert"));
  EXPECT_THAT(files_in(), ElementsAre("log.lcm"));
}

}  // namespace
}  // namespace reel::test
