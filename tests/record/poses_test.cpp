#include "msg/poses.hpp"

#include <limits>
#include <random>
#include <set>
#include <thread>

#include <nlohmann/json.hpp>

#include "formats/lcm_log/lcm_log.hpp"
#include "record/running.hpp"
#include "store/format/world_frame.hpp"
#include "support/cdr.hpp"

namespace reel::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

const std::string tf = "/tf#tf2_msgs.TFMessage";
constexpr double none = -1;
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

std::string points(const std::string& topic) { return topic + "#geometry_msgs.PointStamped"; }
std::string poses(const std::string& topic) { return topic + "#geometry_msgs.PoseStamped"; }

/// The x of each row's pose, or `none`.
std::vector<double> xs(const std::string& stream) {
  std::vector<double> values;
  auto rows = stored_rows();
  for (const StoredRow& row : rows[stream]) values.push_back(row.pose ? row.pose->x : none);
  return values;
}

TEST(Poses, OfRealTrafficAreThoseThatDimosRecorded) {
  REEL_NEEDS_DIMOS_FILES();
  LogBook log;
  Running session({.output = output(), .from = {}, .on_log = log.sink()});
  formats::LcmLogReader traffic(dimos_file("lcm/traffic.lcm"));
  while (const auto event = traffic.next()) append(session, event->channel, traffic.read(*event));
  const Report report = finish(session);

  const json expected = json::parse(text(read_file(dimos_file("recordings/expected.json")))).at("streams");
  const std::set<std::string> timed_by_arrival{"cmd_vel", "status", "battery"};
  const auto rows = stored_rows();
  for (const auto& [name, stream] : expected.items()) {
    ASSERT_EQ(rows.at(name).size(), stream.at("rows").size()) << name;
    if (timed_by_arrival.contains(name)) continue;
    for (std::size_t i = 0; const json& row : stream.at("rows")) {
      const StoredRow& ours = rows.at(name)[i++];
      const json& pose = row.at("pose");
      EXPECT_EQ(ours.ts, row.at("ts").get<double>()) << name;
      EXPECT_THAT(numbers(ours.pose),
                  testing::Pointwise(testing::DoubleNear(1e-12),
                                     pose.is_null() ? numbers({}) : pose.get<std::vector<double>>()))
          << name << " " << i;
    }
    EXPECT_EQ(stream_in(report, name).poses_missing, name == "goal" ? 4 : 0);
  }
  EXPECT_EQ(log.count("goal: a row has no pose, because tf does not lead from 'world' to its frame 'map'"), 1);
}

TEST(Poses, FollowEachStreamsRule) {
  LogBook log;
  Running session({.output = output(),
                   .from = {},
                   .tf = {.world_frame = "map", .default_frame = "body", .tolerance = 1s},
                   .streams = {{"odom", {.topic = "/robot/odom", .pose = pose::Self{}}},
                               {"recent", {.pose = pose::Latest{"odom", 2s}}},
                               {"by_own", {.pose = pose::Latest{"/goal"}}},
                               {"by_row", {.pose = pose::Latest{"camera"}}},
                               {"origin", {.pose = pose::Identity{}}},
                               {"bare", {.pose = pose::None{}}},
                               {"empty", {.pose = pose::Self{}}}},
                   .on_log = log.sink()});
  append(session, tf, tf_message({{"map", "body", 100, {1}}, {"body", "lens", 100, {2}}}));
  for (const char* frame : {"lens", "", "map"}) append(session, points("camera"), point_stamped(101, frame));
  for (const double ts : {101.5, 103.0, 100.0}) append(session, points("camera"), point_stamped(ts, "lens"));
  append(session, poses("/robot/odom"), pose_stamped(100, "lens", {7}));
  for (const double ts : {102.0, 102.5, 99.0, 90.0}) append(session, points("recent"), point_stamped(ts, ""));
  append(session, poses("/robot/odom"), pose_stamped(100, "lens", {nan}));
  append(session, points("recent"), point_stamped(100, ""));
  append(session, poses("/goal"), pose_stamped(100, "lens", {9}));
  for (const char* topic : {"by_own", "by_row", "origin", "bare", "empty"}) {
    append(session, points(topic), point_stamped(100, "body"));
  }
  const Report report = finish(session);

  EXPECT_THAT(xs("tf"), ElementsAre(none, none));
  EXPECT_THAT(xs("camera"), ElementsAre(3, 1, 0, none, none, 3));
  EXPECT_THAT(xs("odom"), ElementsAre(7, none));
  EXPECT_THAT(xs("recent"), ElementsAre(7, none, 7, none, none));
  EXPECT_THAT(xs("goal"), ElementsAre(3));
  EXPECT_THAT(xs("by_own"), ElementsAre(9));
  EXPECT_THAT(xs("by_row"), ElementsAre(3));
  EXPECT_THAT(xs("origin"), ElementsAre(0));
  EXPECT_THAT(xs("bare"), ElementsAre(none));
  const std::map<std::string, int> missing{{"camera", 2}, {"odom", 1}, {"recent", 3}, {"empty", 1}};
  for (const StreamReport& stream : report.streams) {
    EXPECT_EQ(stream.poses_missing, missing.contains(stream.name) ? missing.at(stream.name) : 0) << stream.name;
    EXPECT_EQ(log.count(stream.name + ": a row has no pose"), missing.count(stream.name)) << stream.name;
  }
  EXPECT_THAT(log.text(), testing::AllOf(HasSubstr("between 'map' and 'body' is 1.500 s"), HasSubstr("not finite"),
                                         HasSubstr("'odom' is 2.500 s"), HasSubstr("PointStamped holds none")));
  EXPECT_FALSE(session.shortfall());
}

TEST(Poses, IgnoreLaterTransformsDespiteASlowEncoderAndRetriedCommits) {
  LogBook log;
  Barrier encoder;
  Running session({.output = output(),
                   .from = {},
                   .streams = {{"slow", hooked([&](auto, const auto&) { encoder.pass(); })}},
                   .on_log = log.sink()});
  std::optional<ForeignLock> lock(std::in_place);
  append(session, tf, tf_message({{"world", "a", 99.75, {1}}}));
  append(session, points("fast"), point_stamped(100, "a"));
  append(session, tf, tf_message({{"world", "a", 99.875, {2}}}));
  append(session, points("slow"), point_stamped(100, "a"));
  append(session, tf, tf_message({{"world", "a", 100, {3}}}));
  append(session, points("fast"), point_stamped(100, "a"));
  ASSERT_TRUE(eventually([&] { return log.has("holds the write lock"); }));
  encoder.open();
  lock.reset();
  finish(session);
  EXPECT_THAT(xs("fast"), ElementsAre(1, 3));
  EXPECT_THAT(xs("slow"), ElementsAre(2));
}

TEST(Poses, KeepToTheArrivalOrderOfManyThreads) {
  double calls = 0;  // Not atomic: the calls are promised to come one at a time.
  const pose::Function count = [&](ByteView, double) { return Pose{++calls}; };
  Running session({.output = output(),
                   .from = {},
                   .streams = {{"a", {.pose = count}}, {"b", {.pose = count}}, {"c", {.pose = pose::Latest{"a"}}}}});
  {
    std::vector<std::jthread> threads;
    for (const char* topic : {"a", "a", "b", "b", "c", "c"}) {
      threads.emplace_back([&session, topic] {
        for (std::uint64_t i = 0; i < 200; ++i) append(session, topic, counted(i));
      });
    }
  }
  finish(session);

  double expected = 0;
  double latest = none;
  Recording(output()).read([&](const Row& row) {
    EXPECT_EQ(row.pose ? row.pose->x : none, row.stream == "c" ? latest : ++expected);
    if (row.stream == "a") latest = expected;
    return true;
  });
  EXPECT_EQ(expected, 800);
}

TEST(Poses, FunctionSeesMessageAndTimeAndMayFail) {
  LogBook log;
  const pose::Function function = [](ByteView message, double ts) -> std::optional<Pose> {
    EXPECT_EQ(text(message), text(point_stamped(ts, "")));
    if (ts == 2) throw std::runtime_error("two is unlucky");
    if (ts == 3) return std::nullopt;
    return Pose{ts == 4 ? nan : ts};
  };
  Running session({.output = output(), .from = {}, .streams = {{"a", {.pose = function}}}, .on_log = log.sink()});
  for (const double ts : {1, 2, 3, 4, 5}) append(session, points("a"), point_stamped(ts, ""));
  EXPECT_EQ(finish(session).streams.at(0).poses_missing, 3);
  EXPECT_THAT(xs("a"), ElementsAre(1, none, none, none, 5));
  EXPECT_EQ(log.count("no pose"), 1);
  EXPECT_TRUE(log.has("two is unlucky"));
}

TEST(Poses, BeyondTheRangeOfTheRTreeAreStillStored) {
  Running session({.output = output(), .from = {}, .streams = {{"a", {.pose = pose::Self{}}}}});
  for (const double x : {1e300, -1e300, 3.4028235e38, 1e-300}) append(session, poses("a"), pose_stamped(1, "", {x}));
  EXPECT_EQ(finish(session).state, State::closed);
  EXPECT_THAT(xs("a"), ElementsAre(1e300, -1e300, 3.4028235e38, 1e-300));
}

TEST(Poses, StuckFunctionHoldsUpNeitherAppendsNorShutdownAndLosesNothing) {
  Barrier stuck;
  const pose::Function function = [&](ByteView, double) { return stuck.pass(), Pose{}; };
  Running session({.output = output(), .from = {}, .streams = {{"a", {.pose = function}}}, .drain_timeout = 50ms});
  append(session, "a", counted(0));
  ASSERT_TRUE(eventually([&] { return stuck.arrived == 1; }));
  append(session, "a", counted(1));
  append(session, "b", counted(2));
  const Report report = finish(session);
  stuck.open();
  EXPECT_THAT(report.error, HasSubstr("pose function"));
  EXPECT_EQ(report.set_aside, 2);
  EXPECT_THAT(stored_counters(), ElementsAre(2));
}

TEST(Poses, RecordingWithoutTfSaysSoOnceAndAnAbsentLeaderIsNamed) {
  LogBook log;
  Running session(
      {.output = output(), .from = {}, .streams = {{"c", {.pose = pose::Latest{"odmo"}}}}, .on_log = log.sink()});
  for (const char* topic : {"a", "b", "c", "a"}) append(session, points(topic), point_stamped(1, "lens"));
  EXPECT_EQ(stream_in(finish(session), "a").poses_missing, 2);
  EXPECT_EQ(log.count("no pose"), 1);
  EXPECT_EQ(log.count("no tf is heard"), 1);
  EXPECT_EQ(log.count("c: its pose is to come from 'odmo', but no such stream appeared"), 1);
}

TEST(Poses, RowsLongBeforeTheFirstTfShareOneWarning) {
  LogBook log;
  const os::Time now = os::Clock::now();
  const Bytes transform = tf_message({{"world", "base_link", 0, {1}}});
  Session session({.output = output(), .on_log = log.sink()},
                  scripted({transport::Sample{"a", "", {}, now - 3s}, transport::Sample{"b", "", {}, now - 3s},
                            transport::Sample{"c", "", {}, now - 1s},
                            transport::Sample{"/tf", "tf2_msgs.TFMessage", transform, now}}));
  session.start();
  finish(session);
  EXPECT_EQ(log.count("no pose"), 1);
  EXPECT_TRUE(log.has("a, b: the first rows have no pose"));
}

TEST(Poses, RowsThatBeatTheirTransformsByAMomentAreOnlyCounted) {
  LogBook log;
  const os::Time now = os::Clock::now();
  const Bytes point = point_stamped(100, "lens");
  const Bytes body = tf_message({{"world", "base_link", 100, {1}}});
  const Bytes lens = tf_message({{"base_link", "lens", 100, {2}}});
  const transport::Sample row{"a", "geometry_msgs.PointStamped", point, now};
  const transport::Sample follower{"b", "", {}, now};
  Session session({.output = output(), .streams = {{"b", {.pose = pose::Latest{"a"}}}}, .on_log = log.sink()},
                  scripted({follower, row, transport::Sample{"/tf", "tf2_msgs.TFMessage", body, now}, row, follower,
                            transport::Sample{"/tf", "tf2_msgs.TFMessage", lens, now}, row, follower}));
  session.start();
  finish(session);
  EXPECT_THAT(xs("a"), ElementsAre(none, none, 3));
  EXPECT_THAT(xs("b"), ElementsAre(none, none, 3));
  EXPECT_FALSE(log.has("no pose")) << log.text();
}

TEST(Poses, SourceThatStaysAwayIsPointedOutDuringTheRun) {
  LogBook log;
  const os::Time now = os::Clock::now();
  Session session({.output = output(), .streams = {{"a", {.pose = pose::Latest{"odmo"}}}}, .on_log = log.sink()},
                  scripted({transport::Sample{"a", "", {}, now - 6s}, transport::Sample{"a", "", {}, now}}));
  session.start();
  EXPECT_TRUE(eventually([&] { return log.has("nothing has been heard of 'odmo'"); }));
}

transport::Sample tf_sample(const Bytes& message, os::Time time, std::string_view topic = "/tf") {
  return {topic, "tf2_msgs.TFMessage", message, time};
}

void run_script(const RecorderOptions& options, std::deque<transport::Event> script) {
  record::Wiring wiring = scripted(std::move(script));
  wiring.store.on_existing = options.on_existing;
  Session session(options, std::move(wiring));
  session.start();
  finish(session);
}

TEST(Poses, StaticTransformsHoldInBothEncodingsAndForALaterRun) {
  const os::Time now = os::Clock::now();
  const Bytes lens = tf_message({{"body", "lens", 5, {2}}});
  const Bytes body = cdr_tf({{0, "/world", "/body", {1, 0, 0, 0, 0, 0, 1}}});
  const Bytes point = point_stamped(1000, "lens");
  const transport::Sample row{"a", "geometry_msgs.PointStamped", point, now};
  transport::Sample latched{"/mounts", "tf2_msgs/msg/TFMessage", body, now};
  latched.latched = true;
  run_script({.output = output()}, {tf_sample(lens, now, "/robot/tf_static"), latched, row});
  run_script({.output = output(), .on_existing = OnExisting::append}, {row});
  EXPECT_THAT(xs("a"), ElementsAre(3, 3));
}

TEST(Poses, AutoIsDecidedOnceAndHoldsAcrossPartsAndRuns) {
  LogBook log;
  const os::Time now = os::Clock::now();
  const Bytes odom = tf_message({{"odom", "body", 100, {1}}});
  const Bytes map = tf_message({{"map", "odom", 100, {10}}});
  const Bytes world = tf_message({{"world", "map", 100, {100}}});
  const Bytes point = point_stamped(100, "body");
  const auto row = [&](os::Time time) { return transport::Sample{"a", "geometry_msgs.PointStamped", point, time}; };
  RecorderOptions options{.output = output(),
                          .tf = {.world_frame = "auto"},
                          .on_existing = OnExisting::append,
                          .split_bytes = 64 << 10,
                          .on_log = log.sink()};
  const Bytes filler(60 << 10);
  const transport::Sample fill{"filler", "", filler, now};
  options.streams["filler"].pose = pose::None{};
  run_script(options, {tf_sample(odom, now - 9s), row(now - 8500ms), tf_sample(map, now - 8s), row(now - 7s),
                       tf_sample(world, now - 6s), row(now - 5s), fill, fill, fill});
  EXPECT_EQ(log.count("the world frame is map"), 1);
  EXPECT_EQ(log.count("tf named 'world' only after auto had chosen 'map'"), 1);
  EXPECT_FALSE(log.has("no pose")) << log.text();
  run_script(options, {tf_sample(world, now), tf_sample(map, now), tf_sample(odom, now), row(now)});
  EXPECT_THAT(xs("a"), ElementsAre(none, 11, 11, 11));
  const Report report = verified_report();
  EXPECT_GE(report.parts, 3);
  EXPECT_EQ(std::ranges::count(report.events, event_kind::world_frame, &RunEvent::kind), 1);
  EXPECT_EQ(store::world_frame_of(Recording(scratch() / "run_part00000002.db").report().events), "map");

  options.tf.world_frame = "odom";
  run_script(options, {tf_sample(odom, now), row(now)});
  EXPECT_TRUE(log.has("the file's earlier ones are in 'map'"));
  EXPECT_EQ(store::world_frame_of(verified_report().events), "odom");
}

TEST(Poses, EachSnapshotOfABlackBoxSaysWhatAutoChose) {
  Running session({.output = output(), .from = {}, .tf = {.world_frame = "auto"}, .snapshot = 1h});
  append(session, tf, tf_message({{"world", "a", 100, {5}}}));
  for (int i = 0; i < 2; ++i) {
    append(session, points("p"), point_stamped(100, "a"));
    const auto order = session.snapshot();
    ASSERT_TRUE(eventually([&] { return session.handover().commands.result_of(*order).has_value(); }));
    EXPECT_EQ(store::world_frame_of(Recording(*session.handover().commands.result_of(*order)).report().events),
              "world");
  }
  finish(session);
  EXPECT_THAT(xs("p"), ElementsAre(5, 5));
}

TEST(Poses, ALateTransformCostsASlowStreamNoPose) {
  Running session({.output = output(), .from = {}});
  append(session, tf,
         tf_message({{"world", "a", 98, {1}}, {"a", "b", 98, {10}}, {"a", "b", 99.9, {20}}, {"a", "b", 100, {20}}}));
  append(session, points("p"), point_stamped(97.9, "b"));
  append(session, tf, tf_message({{"a", "b", 97, {30}}}));
  append(session, points("p"), point_stamped(98, "b"));
  finish(session);
  EXPECT_THAT(xs("p"), ElementsAre(11, 11));
}

TEST(Poses, APauseKeepsStaticTransforms) {
  Running session({.output = output(), .from = {}});
  session.pause();
  append(session, "/tf_static#tf2_msgs.TFMessage", tf_message({{"world", "a", 1, {4}}}));
  EXPECT_EQ(session.try_append(tf, tf_message({{"world", "a", 100, {5}}})), Admission::paused);
  session.resume();
  append(session, points("p"), point_stamped(100, "a"));
  finish(session);
  EXPECT_THAT(xs("p"), ElementsAre(4));
}

TEST(Poses, ARestartOfTheClockIsAnEvent) {
  Running session({.output = output(), .from = {}});
  for (const double ts : {5, 6, 7, 1, 2, 3}) append(session, tf, tf_message({{"world", "a", ts, {ts}}}));
  append(session, points("p"), point_stamped(7, "a"));
  finish(session);
  EXPECT_THAT(xs("p"), ElementsAre(none));
  const Report report = verified_report();
  const auto event = std::ranges::find(report.events, event_kind::tf_restart, &RunEvent::kind);
  ASSERT_NE(event, report.events.end());
  EXPECT_EQ(event->value, 6);
}

TEST(Poses, APartStartsWithWholeTfMessagesAndEachLatchedWritersLast) {
  const os::Time now = os::Clock::now();
  const std::vector<Bytes> transforms{cdr_tf({{1, "w", "a"}, {1, "w", "b"}}), cdr_tf({{2, "w", "c"}}),
                                      cdr_tf({{3, "w", "a"}, {3, "w", "c"}})};
  const std::vector<Bytes> maps{counted(0), counted(1), counted(2)};
  const Bytes filler(60 << 10);
  std::deque<transport::Event> script;
  for (std::uint64_t i = 0; i < 3; ++i) {
    script.emplace_back(transport::Sample{"/tf", "tf2_msgs/msg/TFMessage", transforms[i], now});
    transport::Sample map{"/map", "", maps[i], now};
    map.origin = transport::Origin{1 + i % 2, i / 2};
    map.latched = true;
    script.emplace_back(map);
  }
  script.insert(script.end(), 2, transport::Sample{"filler", "", filler, now});
  const RecorderOptions options{.output = output(), .on_existing = OnExisting::append, .split_bytes = 64 << 10};
  run_script(options, script);
  // The next run learns them from the file.
  run_script(options, {script.back(), script.back()});
  for (const std::size_t part : {std::size_t{2}, static_cast<std::size_t>(verified_report().parts)}) {
    std::vector<Bytes> repeats;
    Recording(scratch() / ("run_part0000000" + std::to_string(part) + ".db")).read([&](const Row& row) {
      if (row.repeat) repeats.emplace_back(row.payload.begin(), row.payload.end());
      return true;
    });
    EXPECT_THAT(repeats, testing::UnorderedElementsAre(transforms[0], maps[1], transforms[2], maps[2])) << part;
  }
}

/// Cut short, with a byte changed, or with a length that lies.
Bytes mutate(Bytes message, std::mt19937& random) {
  const std::size_t at = random() % std::min<std::size_t>(message.size(), random() % 2 == 0 ? 48 : SIZE_MAX);
  const auto kind = random() % 4;
  if (kind == 0) message.resize(at);
  if (kind == 1) message[at] = static_cast<std::byte>(random());
  for (std::size_t i = at; kind >= 2 && i < std::min(at + 4, message.size()); ++i) {
    message[i] = std::byte(kind == 2 && i == at ? 0x7f : 0xff);
  }
  return message;
}

TEST(Types, EveryMutationOfEverySampleIsRecordedUntouched) {
  REEL_NEEDS_DIMOS_FILES();
  const json samples = json::parse(text(read_file(dimos_file("messages/index.json")))).at("messages");
  RecorderOptions options{.output = output(), .from = {}};
  const auto name_of = [](const json& sample) {
    return store::plain_stream_name(sample.at("lcm_type").get<std::string>());
  };
  // Being followed has a stream's own pose read as well as its frame.
  for (const json& sample : samples) options.streams["after_" + name_of(sample)].pose = pose::Latest{name_of(sample)};
  Running session(options);
  std::mt19937 random(1);
  std::map<std::string, std::vector<Bytes>> sent;
  for (const json& sample : samples) {
    const Bytes message = read_file(dimos_file("messages/" + sample.at("file").get<std::string>()));
    for (int i = 0; i < 40; ++i) {
      append(session, name_of(sample) + "#" + sample.at("lcm_type").get<std::string>(),
             sent[name_of(sample)].emplace_back(mutate(message, random)));
    }
  }
  const Report report = finish(session);
  EXPECT_FALSE(session.shortfall());
  ASSERT_EQ(report.streams.size(), sent.size());
  auto rows = stored_rows();
  for (const StreamReport& stream : report.streams) {
    EXPECT_EQ(stream.messages, sent[stream.name].size());
    if (stream.type == msg::tf_type) continue;  // Its messages are split.
    EXPECT_TRUE(std::ranges::equal(rows[stream.name], sent[stream.name], {}, &StoredRow::message)) << stream.name;
  }
}

}  // namespace
}  // namespace reel::test
