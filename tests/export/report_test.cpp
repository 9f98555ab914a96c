// write_report().

#include "os/clock.hpp"
#include "replay/scenes.hpp"
#include "support/cdr.hpp"
#include "support/db3.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

struct Page {
  Assessment assessment;
  std::string html;
};

Page report_on(const fs::path& file) {
  const fs::path page = scratch() / "page.html";
  return {.assessment = write_report(file, page, {.force = true}), .html = text(read_file(page))};
}

/// Ten seconds of three stamped streams at 20 Hz. `change` may move a message of `c`, or drop it by returning false.
fs::path scene(const std::function<bool(std::chrono::milliseconds time, double& stamp)>& change = {}) {
  std::vector<LogEvent> events;
  for (auto time = 0ms; time <= 10s; time += 50ms) {
    const double seconds = std::chrono::duration<double>(time).count();
    double stamp = scene_start_ts + seconds - 0.01;
    events.push_back({"/a#geometry_msgs.PoseStamped", pose_stamped(stamp, "world", {.x = seconds}), at(time)});
    events.push_back({"/b#geometry_msgs.PointStamped", point_stamped(stamp, "world"), at(time)});
    if (change && !change(time, stamp)) continue;
    events.push_back({"/c#geometry_msgs.PointStamped", point_stamped(stamp, "world"), at(time)});
  }
  return recording_of(events);
}

TEST(Report, AHealthyRunIsGood) {
  const Page page = report_on(scene());
  EXPECT_EQ(page.assessment.verdict, Verdict::good);
  EXPECT_THAT(page.assessment.findings, ElementsAre());
  EXPECT_THAT(page.html, AllOf(HasSubstr("Good run"), HasSubstr("<td>20.0</td><td>201</td>"),
                               HasSubstr("the poses in the messages of a"), HasSubstr("−10 ms")));
}

TEST(Report, AGapASilenceOrAWrongClockMakesItDoubtful) {
  const auto expect = [](const fs::path& file, const std::string& finding) {
    const Assessment assessment = report_on(file).assessment;
    EXPECT_EQ(assessment.verdict, Verdict::doubtful);
    EXPECT_THAT(assessment.findings, ElementsAre(finding));
  };
  expect(scene([](auto time, double&) { return time <= 4s || time >= 6s; }), "c: 1 gap of 2.0 s at 4.0 s.");
  expect(scene([](auto time, double&) { return time <= 7s; }), "c: silent for the last 3.0 s.");
  expect(scene([](auto, double& stamp) { return (stamp -= 37) > 0; }),
         "c: its stamps are 37.0 s behind the other streams'.");
  const fs::path file = scene();
  Foreign(file).execute("UPDATE _reel_streams SET expected_rate_hz = 30 WHERE name = 'b'");
  expect(file, "b: 20 Hz, where 30 Hz is expected.");
  expect(scene([](auto time, double&) { return time >= 8s; }), "c: silent for the first 8.0 s.");
  Foreign(scene()).execute("UPDATE _reel_runs SET start_ts = 1800000000, duration_s = 15");
  expect(file, "Nothing was heard in the run's last 5.0 s, after the timeline ends.");
  Foreign(scene([](auto time, double&) {
    return time < 400ms;
  })).execute("UPDATE _reel_streams SET expected_rate_hz = 20");
  expect(file, "c: silent for the last 9.7 s.");
  expect(recording_of({{"/a", {}, at(0s)}, {"/a", {}, at(2h)}}),
         "At 0 s the timeline skips 2:00:00: nothing was heard, or the clock was set.");
}

TEST(Report, ASourceThatCannotCountEveryLossIsOnlyANote) {
  const fs::path file = scene();
  EXPECT_THAT(report_on(file).assessment.notes, ElementsAre());
  Foreign(file).execute("UPDATE _reel_runs SET loss_exact = 0");
  const Page page = report_on(file);
  EXPECT_EQ(page.assessment.verdict, Verdict::good);
  EXPECT_THAT(page.assessment.notes, ElementsAre(HasSubstr("More may be missing")));
  EXPECT_THAT(page.html, AllOf(HasSubstr("Good run: nothing is known to be lost"), HasSubstr("More may be missing")));
}

TEST(Report, RatesComeFromArrivalWhateverTheStampsSay) {
  const Page page = report_on(scene([](auto time, double& stamp) {
    stamp = 1 + std::chrono::duration<double>(time % 1s).count();
    return true;
  }));
  EXPECT_THAT(page.html, testing::ContainsRegex("title=\"/c\"[^\n]*<td>20\\.0</td><td>201</td>"));
}

TEST(Report, AStreamThatMostlyLacksPosesIsAFindingUnlessItOnlyBeatTheFirstTf) {
  std::vector<LogEvent> events;
  const auto point = [&](const std::string& topic, std::chrono::milliseconds time, const char* frame) {
    const double stamp = scene_start_ts + os::to_seconds(time);
    events.push_back({topic + "#geometry_msgs.PointStamped", point_stamped(stamp, frame), at(time)});
  };
  point("/too_early", 0s, "base_link");
  point("/just_early", 2990ms, "base_link");
  for (auto time = 3000ms; time < 4s; time += 100ms) {
    events.push_back(
        {tf_channel, tf_message({{"world", "base_link", scene_start_ts + os::to_seconds(time), {1}}}), at(time)});
    point("/mostly", time + 1ms, time < 3400ms ? "base_link" : "adrift");
    point("/seldom", time + 1ms, time < 3400ms ? "adrift" : "base_link");
  }
  const Assessment assessment = report_on(recording_of(events)).assessment;
  EXPECT_EQ(assessment.verdict, Verdict::doubtful);
  EXPECT_THAT(assessment.findings, ElementsAre(HasSubstr("too_early: no pose for 1 of 1 row;"),
                                               HasSubstr("mostly: no pose for 6 of 10 rows;")));
}

TEST(Report, APauseIsNoGapAndAMarkIsShown) {
  std::vector<LogEvent> events;
  for (auto time = 0ms; time <= 30s; time += time == 10s ? 10s : 50ms) events.push_back({"/a", {}, at(time)});
  const fs::path file = recording_of(events);
  Foreign(file).execute(
      "UPDATE _reel_streams SET expected_rate_hz = 20; INSERT INTO _reel_events (run, arrival, ts, kind, value, text) "
      "VALUES "
      "(1, 201, 1800000010.01, 'pause', NULL, ''), (1, 201, 1800000019.99, 'resume', 9.98, ''), "
      "(1, 202, 1800000020, 'mark', NULL, 'it fell')");
  const Page page = report_on(file);
  EXPECT_THAT(page.assessment.findings, ElementsAre());
  EXPECT_THAT(page.html, HasSubstr("20.0 s: mark: it fell"));
}

TEST(Report, AStreamWithoutARhythmHasNoGaps) {
  std::vector<LogEvent> events;
  for (const auto time : {0s, 1s, 2s, 60s, 61s, 300s}) events.push_back({"/button", bytes("on"), at(time)});
  EXPECT_EQ(report_on(recording_of(events)).assessment.verdict, Verdict::good);
}

TEST(Report, EachLossHasItsCauseAndTime) {
  store::Writer writer(output(), {});
  Feed feed;
  for (int i = 0; i < 9; ++i) feed.add(raw).set_aside_cause = i == 6 ? "codec_failed" : "";
  feed.lose({.stream = &raw, .cause = "queue_overflow", .count = 5, .ts = 1002.6});
  feed.lose({.cause = "sequence_gap", .count = 0, .ts = 1004.6});
  feed.close(writer);
  const Page page = report_on(output());
  EXPECT_EQ(page.assessment.verdict, Verdict::bad);
  EXPECT_THAT(page.assessment.findings,
              ElementsAre("Unknown streams: an unknown number of messages lost to sequence_gap at 4.0 s.",
                          "order: 1 message set aside by codec_failed at 6.0 s.",
                          "order: 5 messages lost to queue_overflow at 2.0 s."));
  EXPECT_THAT(page.assessment.notes, ElementsAre(HasSubstr("More may be missing")));
  EXPECT_THAT(page.html, HasSubstr("Incomplete run"));
  EXPECT_THAT(write_report(output(), scratch() / "none.html", {.select = {.exclude = {"order"}}}).findings,
              testing::Contains("The streams that this page leaves out lack 6 messages."));
}

TEST(Report, AnEmptyOrDamagedRecordingIsBad) {
  record(output(), 0);
  EXPECT_THAT(report_on(output()).assessment.findings, ElementsAre(HasSubstr("heard nothing")));
  const fs::path file = scene();
  Foreign(file).execute("UPDATE a_blob SET data = x'00' WHERE id = 1");
  EXPECT_THAT(report_on(file).assessment.findings, ElementsAre(HasSubstr("row 1 of a does not match its checksum")));
}

TEST(Report, RecordedTextStaysText) {
  const std::string markup = R"x("'><xmark src=//host onload=alert(1)>&amp;)x";
  const fs::path file = recording_of({{"/" + markup + "#" + markup, bytes("x"), at(0s)},
                                      {"/cam#sensor_msgs.Image", image(1, 1, "<xmark>", 1, bytes("x")), at(1s)}},
                                     "<xmark>.db");
  Foreign(file).execute(
      "UPDATE _reel_runs SET state = 'failed', error = '<xmark>';"
      "INSERT INTO _reel_events (run, arrival, ts, kind, text) VALUES (1, 0, 0, '<xmark>', '<xmark>');"
      "INSERT INTO _reel_losses (run, stream, cause, count, first_ts, last_ts) VALUES (1, 1, '<xmark>', 1, 0, 0)");
  EXPECT_THAT(report_on(file).html, AllOf(Not(HasSubstr("<xmark")), Not(HasSubstr("\"'>")), HasSubstr("&#60;xmark")));
}

TEST(Report, ReadsALogOrABagDirectlyWithItsTfAndItsCameras) {
  const double start = scene_start_ts;
  std::vector<LogEvent> events;
  for (auto time = 0ms; time < 20ms; time += 1ms) {  // As many publishers' do at the start, with old stamps.
    events.push_back({"/tf_static#tf2_msgs.TFMessage", tf_message({{"map", "odom", start - 900, {5}}}), at(time)});
    events.push_back({"/parameter_events#rcl_interfaces/msg/ParameterEvent",
                      CdrWriter().header(0, "node").u32(0).u32(0).u32(0).take(), at(time)});
  }
  for (auto time = 100ms; time <= 4100ms; time += 100ms) {
    const double seconds = os::to_seconds(time);
    events.push_back({tf_channel, tf_message({{"odom", "base_link", start + seconds, {2 * seconds}}}), at(time)});
  }
  events.push_back({"/yuv#sensor_msgs.Image", image(2, 2, "nv12", 2, bytes("QQQQZ\xf0")), at(4100ms)});
  events.push_back({"/odd#sensor_msgs.Image", image(1, 1, "p010", 2, bytes("xx")), at(4100ms)});
  events.push_back({"/film#foxglove_msgs.CompressedVideo", bytes("x"), at(4100ms)});
  const fs::path log = log_file(lcm_log(events));
  const fs::path bag = scratch() / "scene.mcap";
  std::ignore = convert(log, bag);
  for (const fs::path& file : {log, bag}) {
    const Page page = report_on(file);
    EXPECT_THAT(page.assessment.findings, testing::Each(HasSubstr("its stamps are")));  // The images' are of 1970.
    EXPECT_THAT(page.assessment.findings, Not(testing::Contains(HasSubstr("tf_static"))));
    EXPECT_FALSE(page.assessment.input_damaged);
    EXPECT_THAT(page.assessment.notes,
                ElementsAre("odd: no preview, because reel cannot read its encoding `p010`.", HasSubstr("is video"),
                            HasSubstr(file == bag ? "bags, LCM" : "dimos, LCM")));
    EXPECT_THAT(page.html, AllOf(HasSubstr(R"(<img alt="yuv")"), HasSubstr("2×2 nv12"),
                                 HasSubstr("8 m from the ring to the dot, by the tf of base_link in map")));
  }

  fs::resize_file(log, fs::file_size(log) - 1);
  const Assessment torn = report_on(log).assessment;
  EXPECT_TRUE(torn.input_damaged);
  EXPECT_EQ(torn.verdict, Verdict::bad);
  EXPECT_THAT(torn.findings, testing::Contains(HasSubstr("lost to input_damaged")));
  EXPECT_THAT(torn.notes, testing::Contains(HasSubstr("log.lcm")));
}

/// Twenty seconds of a ROS 2 robot that is sent to a goal. `clock` gives the stamp for a time, both in nanoseconds.
fs::path robot_bag(const std::function<std::int64_t(std::int64_t)>& clock, std::int64_t imu_ahead_ns = 0) {
  constexpr std::int64_t second = 1'000'000'000;
  const fs::path file = scratch() / "robot.db3";
  fs::remove(file);
  const Db3Writer bag(file);
  bag.topic("/tf", "tf2_msgs/msg/TFMessage");
  bag.topic("/imu", "sensor_msgs/msg/Imu");
  bag.topic("/point", "geometry_msgs/msg/PointStamped");
  bag.topic("/cmd_vel", "geometry_msgs/msg/Twist");
  bag.topic("/goal", "geometry_msgs/msg/PointStamped");
  bag.topic("/home", "geometry_msgs/msg/PointStamped", "- durability: 1");
  bag.topic("/clicked_point", "geometry_msgs/msg/PointStamped");
  bag.topic("/parameter_events", "rcl_interfaces/msg/ParameterEvent");
  const auto point = [](std::int64_t ns) { return CdrWriter().header(ns, "base_link").f64(0).f64(0).f64(0).take(); };
  for (std::int64_t i = 0; i < 200; ++i) {
    const std::int64_t ns = 1'800'000'000 * second + i * second / 10;
    bag.message(1, ns, cdr_tf({{clock(ns), "world", "base_link"}}));
    bag.message(2, ns, cdr_imu(clock(ns) + imu_ahead_ns, "base_link"));
    bag.message(3, ns, point(clock(ns)));
    if (i > 80 && i < 120) bag.message(4, ns, CdrWriter().raw(Bytes(48)).take());
    if (i == 20) bag.message(5, ns, point(clock(ns)));
    if (i == 0) bag.message(6, ns, point(clock(ns) - 50 * second));
    if (i == 1) bag.message(8, ns, CdrWriter().header(ns, "node").u32(0).u32(0).u32(0).take());
  }
  return file;
}

TEST(Report, ASoundBagIsGoodByAnyClockAndAFaultyOneIsNot) {
  const auto exact = [](std::int64_t ns) { return ns; };
  const auto late = [](std::int64_t ns) { return ns - 3'000'000; };
  const auto simulated = [](std::int64_t ns) { return (ns - 1'799'999'000'000'000'000) / 2; };
  for (const auto clock : {+exact, +late, +simulated}) {
    const fs::path recording = scratch() / "robot.db";
    const fs::path bag = robot_bag(clock);
    std::ignore = convert(bag, recording, {.force = true});
    for (const fs::path& file : {bag, recording}) {
      const Page page = report_on(file);
      EXPECT_THAT(page.assessment.findings, ElementsAre()) << file;
      EXPECT_THAT(page.html, Not(HasSubstr("No stream has stamps")));
    }
    Foreign(robot_bag(clock, 2'000'000'000))
        .execute("INSERT INTO topics VALUES (NULL, '/scan', 'sensor_msgs/msg/LaserScan', 'cdr', '', '')");
    EXPECT_THAT(
        report_on(bag).assessment.findings,
        testing::UnorderedElementsAre("imu: its stamps are 2.0 s ahead of the other streams'.", "scan: no message."));
  }
}

TEST(Report, ShowsDimosCamerasAndDepthWithoutAnyOtherFile) {
  REEL_NEEDS_DIMOS_FILES();
  const Page page = report_on(dimos_file("recordings/recording.db"));
  EXPECT_THAT(page.assessment.findings, ElementsAre());
  EXPECT_THAT(page.assessment.notes, ElementsAre(HasSubstr("More may be missing")));
  for (const char* stream : {"color_image", "bgr_image", "gray", "depth", "depth_float"}) {
    EXPECT_THAT(page.html, HasSubstr(fmt::format(R"(<img alt="{}" src="data:image/jpeg;base64,/9j/)", stream)));
  }
  EXPECT_THAT(page.html, AllOf(HasSubstr("messages of odometry"), Not(HasSubstr("<script")), Not(HasSubstr("href")),
                               Not(HasSubstr("http:")), Not(HasSubstr("https:"))));
}

}  // namespace
}  // namespace reel::test
