// tf in imports and cuts: the world frame, a window's context, and --repose.

#include <cmath>
#include <numbers>

#include "replay/scenes.hpp"
#include "store/format/world_frame.hpp"
#include "support/cdr.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pointwise;

constexpr double none = -1;
const std::string static_channel = "/tf_static#tf2_msgs.TFMessage";
const std::string cdr_channel = "/tf#tf2_msgs/msg/TFMessage";

std::int64_t after(double seconds) { return at(std::chrono::microseconds(std::llround(seconds * 1e6))); }

LogEvent point(double arrival, double ts, const std::string& topic = "/p", std::string_view frame = "cam") {
  return {topic + "#geometry_msgs.PointStamped", point_stamped(ts, frame), after(arrival)};
}
LogEvent base(double arrival, double ts, double x) {
  return {tf_channel, tf_message({{"world", "base", ts, {x}}}), after(arrival)};
}
LogEvent mount(double arrival, double x) {
  return {static_channel, tf_message({{"base", "cam", 0, {x}}}), after(arrival)};
}

fs::path log_of(std::vector<LogEvent> events) {
  std::ranges::stable_sort(events, {}, &LogEvent::time_us);
  return log_file(lcm_log(events));
}

std::vector<std::optional<Pose>> poses_of(const std::string& stream) {
  EXPECT_THAT(Recording(output()).verify().problems, IsEmpty());
  std::vector<std::optional<Pose>> poses;
  Recording(output()).read([&](const Row& row) {
    if (row.stream == stream) poses.push_back(row.pose);
    return true;
  });
  return poses;
}

std::vector<double> xs(const std::string& stream = "p") {
  std::vector<double> values;
  for (const auto& pose : poses_of(stream)) values.push_back(pose ? std::round(pose->x * 1e6) / 1e6 : none);
  return values;
}

std::optional<std::string> kept_frame() { return store::world_frame_of(Recording(output()).report().events); }

TEST(Repose, InterpolatesWithTransformsThatCameLaterOrLieOutsideTheSelection) {
  const double half = std::numbers::sqrt2 / 2;
  const fs::path log =
      log_of({base(0, 100, 0),
              point(1, 100.25),
              point(2, 103.25),  // In a gap that is too long to bridge, and near its end.
              point(3, 106),
              {tf_channel, tf_message({{"world", "base", 101, {8, 0, 0, 0, 0, -half, -half}}}), after(50)},
              base(51, 103.5, 20),
              mount(60, 2)});
  const fs::path recording = scratch() / "live.db";
  std::ignore = convert(log, recording);
  for (const fs::path& input : {log, recording}) {
    const ExportReport report =
        convert(input, output(),
                {.select = {.streams = {"p"}, .start = 500ms, .duration = 10s}, .force = true, .repose = true});
    const double turn = std::numbers::pi / 8;
    EXPECT_THAT(numbers(poses_of("p").at(0)),
                Pointwise(DoubleNear(1e-9), numbers(Pose{2 + 2 * std::cos(turn), 2 * std::sin(turn), 0, 0, 0,
                                                         std::sin(turn / 2), std::cos(turn / 2)})));
    EXPECT_THAT(xs(), ElementsAre(testing::_, 22, none));
    EXPECT_EQ(Recording(output()).report().streams.at(0).poses_missing, 1);
    EXPECT_EQ(Foreign().query("SELECT count(*) FROM p_rtree WHERE x_min > 21"), "1");
    EXPECT_THAT(report.notices, ElementsAre(HasSubstr("p: no pose for 1 of 3 rows. One has none because the transform "
                                                      "between 'world' and 'base' is 2.500 s")));
  }
}

TEST(Repose, KeepsTheEpisodesOfAClockApartAndFollowsAMountThatChanges) {
  std::vector<LogEvent> events{mount(0, 0), mount(8.01, 1000)};
  std::vector<double> expected;
  for (int step = 0; step < 48; ++step) {
    const double ts = 1 + step % 16 / 4.0;
    events.push_back(base(1 + step / 4.0, ts, step));
    // One stream is ahead of tf, and one is still in the old episode when tf restarts.
    events.push_back(point(0.9 + step / 4.0, ts, "/ahead", "base"));
    events.push_back(point(1.6 + step / 4.0, ts, "/behind", "base"));
    expected.push_back(step);
  }
  events.push_back(base(3.6, 1.125, 0.5));  // Only late.
  events.push_back(point(7.9, 3));
  events.push_back(point(8.1, 3));
  std::ignore = convert(log_of(events), output(), {.repose = true});
  EXPECT_EQ(xs("ahead"), expected);
  EXPECT_EQ(xs("behind"), expected);
  EXPECT_THAT(xs(), ElementsAre(24, 1024));
}

TEST(Repose, TakesTheRulesOfARecorderAndHidesNoDamage) {
  const fs::path file = recording_of({base(0, 100, 1),
                                      {"/odom#geometry_msgs.PoseStamped", pose_stamped(100, "base", {7}), after(1)},
                                      point(2, 100, "/follows", "base"),
                                      point(3, 105, "/follows", "base"),
                                      point(4, 100, "/bare", "base"),
                                      point(5, 100, "/own", "base"),
                                      point(6, 100, "/p", "base"),
                                      point(7, 100, "/p", "base")});
  Foreign(file).execute("UPDATE p SET pose_qx = 5 WHERE id = 1");
  const pose::Function twice = [](ByteView, double ts) { return Pose{2 * ts}; };
  const ExportReport report =
      convert(file, output(),
              {.streams = {{"/odom", {.pose = pose::Self{}}},
                           {"follows", {.pose = pose::Latest{"odom", 1s}, .pose_optional = true}},
                           {"bare", {.pose = pose::None{}}},
                           {"own", {.pose = twice}},
                           {"typo", {.pose = pose::Identity{}}}},
               .tf = {.world_frame = "base"},
               .repose = true});
  EXPECT_EQ(Foreign().query(
                "SELECT (SELECT pose_x FROM odom), (SELECT group_concat(ifnull(pose_x, '-')) FROM follows), "
                "(SELECT count(pose_x) FROM bare), (SELECT pose_x FROM own), (SELECT group_concat(pose_x) FROM p)"),
            "7.0|7.0,-|0|200.0|1.0,0.0");
  EXPECT_THAT(Recording(output()).verify().problems, ElementsAre(HasSubstr("p: the pose or the tags of row 1")));
  EXPECT_THAT(report.notices, Contains(HasSubstr("p: no new pose for 1 row")));
  EXPECT_THAT(report.notices, Contains(HasSubstr("'typo'")).Times(1));
  EXPECT_THAT(report.notices, Each(testing::Not(HasSubstr("follows"))));
  EXPECT_EQ(kept_frame(), "base");
}

TEST(Repose, FollowsAStreamOutsideTheSelection) {
  const auto odom = [](double arrival) {
    return LogEvent{"/odom#geometry_msgs.PoseStamped", pose_stamped(100, "base", {arrival}), after(arrival)};
  };
  const fs::path log = log_of({odom(0), odom(1), point(3, 100), odom(4), point(5, 100), odom(6)});
  for (const auto& exclude : {std::vector<std::string>{"odom"}, std::vector<std::string>{}}) {
    std::ignore = convert(log, output(),
                          {.select = {.exclude = exclude, .start = 2s},
                           .force = true,
                           .streams = {{"p", {.pose = pose::Latest{"odom"}}}},
                           .repose = true});
    EXPECT_THAT(xs(), ElementsAre(1, 4));
  }
}

TEST(Repose, ReachesMessagesThatAreSetAsideShowsProgressAndStops) {
  const fs::path log = log_of({point(0, 100, "/p", "base"), base(1, 100, 3)});
  std::vector<double> shares;
  ExportOptions options{.force = true, .streams = {{"p", {.codec = make_codec("jpeg")}}}, .repose = true};
  options.progress = [&](double done) { shares.push_back(done); };
  std::ignore = convert(log, output(), options);
  EXPECT_EQ(Foreign().query("SELECT pose_x, pose_missing FROM _reel_set_aside"), "3.0|0");
  EXPECT_THAT(Recording(output()).verify().problems, IsEmpty());
  EXPECT_TRUE(std::ranges::is_sorted(shares));
  fs::remove(output());
  for (const double at_share : {0.4, 0.55, 0.7, 0.8}) {
    std::stop_source stop;
    options.stop = stop.get_token();
    options.progress = [&](double done) {
      if (done >= at_share) stop.request_stop();
    };
    EXPECT_THAT([&] { std::ignore = convert(log, output(), options); }, FailsWith(Errc::cancelled, "")) << at_share;
    EXPECT_FALSE(fs::exists(output()));
  }
}

TEST(Repose, SeesAStepOfTheWallClockBetweenTwoSelectedRows) {
  std::vector<LogEvent> events;
  for (int step = 0; step < 40; ++step) {
    const double time = step < 20 ? step : step - 6;
    events.push_back(base(time, 100 + time, step));
    if (step == 10 || step == 30) events.push_back(point(time + 0.1, 100 + time, "/p", "base"));
  }
  std::ignore = convert(log_file(lcm_log(events)), output(), {.select = {.streams = {"p"}}, .repose = true});
  EXPECT_THAT(xs(), ElementsAre(10, 30));
}

TEST(Simulator, AMessageWithoutAStampIsPlacedAtTheTimeThatTfHasReached) {
  std::vector<LogEvent> events;
  for (std::int64_t step = 1; step <= 3; ++step) {
    const auto x = static_cast<double>(step);
    const std::int64_t ns = step * 1'000'000'000;
    const auto map = [](std::int64_t stamp) { return CdrTransform{stamp, "map", "odom", {10, 0, 0, 0, 0, 0, 1}}; };
    events.push_back(
        {cdr_channel, cdr_tf({{ns, "odom", "base", {x, 0, 0, 0, 0, 0, 1}}, map(ns + 1'000'000'000)}), after(x)});
    events.push_back({"/imu#sensor_msgs/msg/Imu", cdr_imu(0, "base"), after(x + 0.1)});
    events.push_back(point(x + 0.1, 0, "/p", "base"));
  }
  events.push_back({"/imu#sensor_msgs/msg/Imu", cdr_imu(0, "base"), after(9)});
  for (const bool repose : {false, true}) {
    std::ignore = convert(log_of(events), output(), {.force = true, .tf = {.world_frame = "map"}, .repose = repose});
    EXPECT_THAT(xs("imu"), ElementsAre(none, 12, 13, none));
    EXPECT_THAT(xs(), Each(none));  // As in dimos.
  }
}

TEST(WorldFrame, ThatIsNamedIsKept) {
  const fs::path log = log_of({base(0, 100, 1), mount(0, 2), point(1, 100)});
  const fs::path file = scratch() / "base.db";
  std::ignore = convert(log, file, {.tf = {.world_frame = "base"}});
  std::ignore = convert(file, output(), {.repose = true});
  EXPECT_THAT(xs(), ElementsAre(2));
  EXPECT_THAT(convert(log, output(), {.force = true, .tf = {.world_frame = "odm"}}).notices,
              Contains(HasSubstr("it has not named 'odm' at all")));
}

TEST(WorldFrame, AnImportLooksAheadSoThatNoRowWaitsAndCutsKeepIt) {
  const auto odom = [](double arrival) {
    return LogEvent{cdr_channel, cdr_tf({{100'000'000'000, "/odom", "base", {1, 0, 0, 0, 0, 0, 1}}}), after(arrival)};
  };
  const auto map = [](double arrival) {
    return LogEvent{cdr_channel, cdr_tf({{100'000'000'000, "map", "odom", {10, 0, 0, 0, 0, 0, 1}}}), after(arrival)};
  };
  const auto imu = [](double arrival) {
    return LogEvent{"/imu#sensor_msgs/msg/Imu", cdr_imu(100'000'000'000, "/base"), after(arrival)};
  };
  const ExportOptions automatic{.force = true, .tf = {.world_frame = "auto"}};
  for (const bool repose : {false, true}) {
    ExportOptions options = automatic;
    options.repose = repose;
    EXPECT_THAT(convert(log_of({odom(0), imu(0.1), map(2.5), imu(3)}), output(), options).notices,
                ElementsAre("the world frame is odom", HasSubstr("tf named 'map' only after")));
    EXPECT_THAT(xs("imu"), ElementsAre(1, 1));
    EXPECT_EQ(kept_frame(), "odom");
  }

  const fs::path whole = scratch() / "whole.db";
  EXPECT_THAT(convert(log_of({odom(0), map(1.5), imu(1.6), imu(9)}), whole, automatic).notices,
              ElementsAre(HasSubstr("the world frame is map")));
  for (const bool repose : {false, true}) {
    std::ignore = convert(whole, output(), {.select = {.start = 5s}, .force = true, .repose = repose});
    EXPECT_THAT(xs("imu"), ElementsAre(11));
    EXPECT_EQ(kept_frame(), "map");
  }
  EXPECT_THAT(convert(log_of({mount(0, 1), point(5, 1)}), output(), automatic).notices,
              ElementsAre(HasSubstr("none of the frames that auto chooses among")));
  EXPECT_EQ(kept_frame(), std::nullopt);
}

TEST(Context, HasEveryWholeMessageThatStillHoldsAnEdge) {
  const auto edges = [](std::int64_t ns, const std::vector<std::string>& children) {
    std::vector<CdrTransform> transforms;
    transforms.reserve(children.size());
    for (const std::string& child : children) transforms.push_back({ns, "world", child});
    return cdr_tf(transforms);
  };
  const std::vector<Bytes> sent{edges(1, {"a", "b"}), edges(2, {"b", "c"}), edges(3, {"d"}),
                                edges(4, {"/a", "d", "b"})};
  std::vector<LogEvent> events{point(10, 1)};
  for (const Bytes& message : sent) events.push_back({cdr_channel, message, after(static_cast<double>(events.size()))});
  std::ignore = cut(recording_of(events), output(), {.select = {.start = 5s}});
  std::vector<Bytes> repeats;
  Recording(output()).read([&](const Row& row) {
    if (row.repeat) repeats.emplace_back(row.payload.begin(), row.payload.end());
    return true;
  });
  EXPECT_THAT(repeats, ElementsAre(sent[1], sent[3]));
}

}  // namespace
}  // namespace reel::test
