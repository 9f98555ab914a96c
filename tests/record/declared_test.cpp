// Streams that exist without a message, messages that get no stream, and codecs that the first message picks.

#include "msg/poses.hpp"
#include "record/running.hpp"

namespace reel::test {
namespace {

using testing::ElementsAre;

const std::string tf = "/tf#tf2_msgs.TFMessage";
const std::string point = "/point#geometry_msgs.PointStamped";
const std::string eye = "/eye#sensor_msgs.Image";

/// What dimos lists: each stream's name and class.
std::vector<std::string> listed() {
  sqlite3* database = nullptr;
  sqlite3_open_v2(output().c_str(), &database, SQLITE_OPEN_READONLY, nullptr);
  std::vector<std::string> lines;
  const auto add = [](void* to, int /*columns*/, char** values, char** /*names*/) {
    static_cast<std::vector<std::string>*>(to)->emplace_back(values[0]);
    return 0;
  };
  sqlite3_exec(database, "SELECT name || ' ' || json_extract(config, '$.payload_module') FROM _streams ORDER BY name",
               add, &lines, nullptr);
  sqlite3_close(database);
  return lines;
}

TEST(Declared, StreamsAreMadeAtTheStartIfTheirCodecIsKnownAndElseOnClose) {
  LogBook log;
  const StreamOptions status{
      .codec = make_codec("pickle"), .topic = "/status#", .declared = true, .python_class = "robot.Status"};
  Running session({.output = output(),
                   .from = {},
                   .streams = {{"eye", {.topic = eye, .declared = true}}, {"status", status}},
                   .jpeg_color = true,
                   .on_log = log.sink()});
  ASSERT_TRUE(eventually([] { return !listed().empty(); }));
  EXPECT_THAT(listed(), ElementsAre("status robot.Status"));
  EXPECT_THAT(session.status().streams, testing::IsEmpty());
  finish(session);
  EXPECT_THAT(listed(), ElementsAre("eye dimos.msgs.sensor_msgs.Image.Image", "status robot.Status"));
  EXPECT_EQ(stream_in(verified_report(), "eye").codec, "lz4+lcm");
  EXPECT_EQ(log.count("nothing was heard on its topic"), 2);
}

TEST(Declared, AStreamTakesItsTopicHoweverThatIsSpelled) {
  Running session({.output = output(),
                   .from = {},
                   .streams = {{"a", {.topic = "/a", .declared = true}}, {"b", {.topic = point, .declared = true}}}});
  append(session, "/a#geometry_msgs.PointStamped", point_stamped(1, ""));
  append(session, point.substr(1), point_stamped(1, ""));
  const Report report = finish(session);
  EXPECT_EQ(report.streams.size(), 2U);
  EXPECT_EQ(stream_in(report, "a").count + stream_in(report, "b").count, 2U);
}

TEST(Declared, ASilentStreamIsReplacedAndOneThatIsNotStoredIsKept) {
  {
    Running first({.output = output(), .from = {}});
    append(first, point, point_stamped(1, ""));
    append(first, eye, image(1, 1, "mono8", 1, Bytes(1)));
    append(first, tf, tf_message({{"world", "a", 1, {}}}));
  }
  Running second({.output = output(),
                  .from = {},
                  .streams = {{"point", {.topic = point, .declared = true}},
                              {"eye", {.topic = eye, .declared = true}},
                              {"tf", {.topic = tf, .declared = true, .store = false}}},
                  .jpeg_color = true,
                  .on_existing = OnExisting::replace_streams});
  append(second, tf, tf_message({{"world", "a", 2, {}}}));
  finish(second);
  const Report report = verified_report();
  EXPECT_EQ(stream_in(report, "point").count + stream_in(report, "eye").count, 0U);
  EXPECT_EQ(stream_in(report, "tf").count, 1U);
}

TEST(Declared, NeedsATopic) {
  EXPECT_THAT([] { Running({.output = output(), .from = {}, .streams = {{"a", {.declared = true}}}}); },
              FailsWith(Errc::invalid_argument, "no topic"));
}

TEST(Unstored, TfGivesPosesInArrivalOrderThroughALockAndAcrossParts) {
  Running session({.output = output(), .from = {}, .streams = {{"tf", {.store = false}}}});
  const auto send = [&](int step) {
    append(session, point, point_stamped(step, "a"));  // Too far from the last transform, and before its own.
    append(session, tf, tf_message({{"world", "a", 1.0 * step, {.x = 1.0 * step}}}));
    append(session, point, point_stamped(step, "a"));
  };
  {
    const ForeignLock lock;
    send(1);
    send(2);
  }
  std::ignore = session.split();
  send(3);
  append(session, tf, tf_message({{"world", "a", 9, {}}}));
  EXPECT_EQ(finish(session).streams.size(), 1U);
  auto rows = stored_rows();
  std::vector<double> xs;
  for (const StoredRow& row : rows["point"]) xs.push_back(row.pose.value_or(Pose{}).x);
  EXPECT_THAT(xs, ElementsAre(0, 1, 0, 2, 0, 3));
  EXPECT_EQ(session.handover().queue.budget().used(), 0U);
}

TEST(Unstored, ABlackBoxLeavesThemOutToo) {
  Running session({.output = output(), .from = {}, .streams = {{"tf", {.store = false}}}, .snapshot = 1h});
  append(session, tf, tf_message({{"world", "a", 1, {.x = 5}}}));
  append(session, point, point_stamped(1, "a"));
  append(session, tf, tf_message({{"world", "a", 2, {}}}));
  std::ignore = session.snapshot();
  EXPECT_THAT(finish(session).causes, testing::IsEmpty());
  const auto rows = stored_rows();
  ASSERT_EQ(rows.size(), 1U);
  EXPECT_EQ(rows.at("point").at(0).pose.value_or(Pose{}).x, 5);
}

TEST(Unstored, ALossIsLoggedAndDoesNotFailTheRun) {
  LogBook log;
  Session session({.output = output(), .from = {}, .streams = {{"tf", {.store = false}}}, .on_log = log.sink()},
                  scripted({transport::Gap{"/tf", "tf2_msgs.TFMessage", "queue_overflow", 3}}));
  session.start();
  EXPECT_THAT(finish(session).streams, testing::IsEmpty());
  EXPECT_FALSE(session.shortfall());
  EXPECT_TRUE(log.has("tf: lost 3"));
}

TEST(OptionalPose, IsStoredWhereTfHasOneAndMissedInSilence) {
  LogBook log;
  Running session(
      {.output = output(), .from = {}, .streams = {{"point", {.pose_optional = true}}}, .on_log = log.sink()});
  append(session, tf, tf_message({{"world", "a", 1, {}}}));
  append(session, point, point_stamped(1, "a"));
  append(session, point, point_stamped(1, "elsewhere"));
  EXPECT_EQ(stream_in(finish(session), "point").poses_missing, 1U);
  EXPECT_FALSE(log.has("no pose")) << log.text();
}

TEST(JpegColor, IsOnlyForColourAndJpegWithoutACodecOfTheirOwn) {
  Running session(
      {.output = output(), .from = {}, .streams = {{"own", {.codec = make_codec("lcm")}}}, .jpeg_color = true});
  const Bytes color = image(8, 8, "bgr8", 24, Bytes(192));
  const std::vector<std::tuple<std::string, Bytes, std::string>> cases{
      {"color", color, "jpeg"},
      {"own", color, "lcm"},
      {"packed", make_codec("jpeg")->encode(color, {}), "jpeg"},
      {"grey", image(8, 8, "mono8", 8, Bytes(64)), "lz4+lcm"},
      {"depth", image(8, 8, "16UC1", 16, Bytes(128)), "lz4+lcm"},
      {"real", image(8, 8, "32FC1", 32, Bytes(256)), "lz4+lcm"}};
  for (const auto& [name, message, codec] : cases) append(session, name + "#sensor_msgs.Image", message);
  const Report report = finish(session);
  EXPECT_EQ(report.set_aside, 0U);
  for (const auto& [name, message, codec] : cases) EXPECT_EQ(stream_in(report, name).codec, codec) << name;
}

}  // namespace
}  // namespace reel::test
