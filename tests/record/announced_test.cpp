// Sources that describe their topics, as ROS 2's do. tests/tools/ros2 has the same through real peers.

#include "formats/rosbag2/qos.hpp"
#include "input/input.hpp"
#include "msg/schema/type_book.hpp"
#include "record/running.hpp"
#include "store/files/part_names.hpp"
#include "store/read/file_view.hpp"
#include "support/cdr.hpp"

namespace reel::test {
namespace {

using formats::Qos;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using transport::Origin;
using Script = std::deque<transport::Event>;

constexpr std::string_view imu = "sensor_msgs/msg/Imu";
const Qos weak{.reliable = false};
const Qos latching{.transient_local = true, .depth = 1};
const std::string hash_a = "RIHS01_" + std::string(64, 'a');
const std::string hash_b = "RIHS01_" + std::string(64, 'b');

class Announced : public testing::Test {
 protected:
  /// Its envelope has the sequence number too.
  transport::Sample sample(shm::TopicName name, Origin origin, const std::vector<Qos>& offered = {Qos()},
                           const std::string& hash = "", Bytes payload = cdr_imu(1, "base")) {
    return {.topic = name.topic,
            .type = name.type,
            .payload = payloads_.emplace_back(std::move(payload)),
            .time = os::Clock::now(),
            .origin = origin,
            .latched = offered.back().transient_local,
            .description = &descriptions_.emplace_back(
                msg::Description{.encoding = "cdr", .type_hash = hash, .qos = formats::to_yaml(offered)}),
            .envelope = Envelope{7, 5, static_cast<std::uint32_t>(origin.sequence)}};
  }

  /// Adds a run to the file.
  Report run(Script script, RecorderOptions options = {}, const std::function<void(Session&)>& meanwhile = {}) {
    options.output = output();
    options.on_existing = OnExisting::append;
    options.on_log = log.sink();
    record::Wiring wiring = scripted(std::move(script), "A lost tail shows no gap.");
    wiring.store.on_existing = OnExisting::append;
    Session session(std::move(options), std::move(wiring));
    session.start();
    if (meanwhile) meanwhile(session);
    return finish(session);
  }

  LogBook log;

 private:
  std::deque<Bytes> payloads_;
  std::deque<msg::Description> descriptions_;
};

msg::Description described(std::string_view stream, const std::filesystem::path& file = output()) {
  const store::FileView view(file);
  for (const store::StoredStream& stored : view.streams()) {
    if (stored.totals.name == stream) return view.description(stored);
  }
  return {};
}

std::vector<std::uint32_t> sequences_in(const std::filesystem::path& file) {
  EXPECT_THAT(Recording(file).verify().problems, IsEmpty());
  std::vector<std::uint32_t> sequences;
  Recording(file).read([&](const Row& row) {
    sequences.push_back(row.envelope.value_or(Envelope()).sequence);
    return true;
  });
  return sequences;
}

TEST_F(Announced, TheFileKeepsTheDefinitionTheEnvelopesAndEveryWritersQosOnce) {
  const std::string hash = msg::TypeBook().type(imu).describe().type_hash;
  const Report report = run({sample({"/imu", imu}, {1, 1}), sample({"/imu", imu}, {2, 2}, {Qos(), weak}, hash),
                             sample({"/imu", imu}, {3, 3}, {Qos(), weak, weak})});
  EXPECT_EQ(report.streams.size(), 1);
  EXPECT_FALSE(report.loss_exact);
  EXPECT_EQ(described("imu").type_hash, hash);
  EXPECT_THAT(described("imu").schema, HasSubstr("angular_velocity"));
  EXPECT_THAT(formats::qos_profiles(described("imu").qos), ElementsAre(Qos(), weak, weak));

  run({sample({"/imu", imu}, {4, 4}, {weak}), sample({"/imu", imu}, {5, 5}, {weak, latching})});
  EXPECT_THAT(formats::qos_profiles(described("imu").qos), ElementsAre(Qos(), weak, weak, latching));
  EXPECT_THAT(sequences_in(output()), ElementsAre(1, 2, 3, 4, 5));
}

TEST_F(Announced, EachTypeHashHasItsOwnStreamWithItsLossesInEveryRun) {
  const shm::TopicName own{"/own", "pkg/msg/Own"};
  const transport::Gap gap{.topic = "/own",
                           .type = "pkg/msg/Own",
                           .cause = "sequence_gap",
                           .count = 3,
                           .description = std::make_shared<msg::Description>(msg::Description{.type_hash = hash_b})};
  // The declared stream has no hash until a publisher brings one.
  const RecorderOptions options{.streams = {{"mine", {.topic = "own#pkg/msg/Own", .declared = true}}}};
  run({sample(own, {1, 1}, {weak}, hash_a), gap, sample(own, {2, 1}, {weak}, hash_b),
       sample(own, {1, 2}, {weak}, hash_a)},
      options);
  EXPECT_TRUE(log.has("different versions of pkg/msg/Own") && log.has("reel doctor")) << log.text();
  run({sample(own, {3, 1}, {weak}, hash_b), sample(own, {4, 1}, {weak}, hash_a)},
      {.streams = {{"mine", {.topic = "/own"}}}});
  const Report report = verified_report();
  ASSERT_EQ(report.streams.size(), 2);
  const auto facts = [](const StreamReport& s) { return std::tuple(s.type_version, s.messages, s.lost); };
  EXPECT_EQ(facts(stream_in(report, "mine")), std::tuple(hash_a, 3, 0));
  EXPECT_EQ(facts(report.streams[1]), std::tuple(hash_b, 2, 3));
}

TEST_F(Announced, AnAppendSkipsTheHistoryThatItHasAndStillCarriesItIntoTheNextPart) {
  const auto history = [this] {
    return Script{sample({"/map", imu}, {1, 1}, {latching}), sample({"/map", imu}, {1, 2}, {latching}),
                  sample({"/map", imu}, {2, 9}, {latching, latching})};
  };
  run(history());
  Script again = history();
  again.emplace_front(sample({"/imu", imu}, {3, 20}));
  run(again, {.include = {"/map", "/imu"}, .streams = {{"map", {.pose_optional = true}}}}, [](Session& session) {
    std::ignore = session.split();
    ASSERT_TRUE(eventually([] { return std::filesystem::exists(store::part_file(output(), 2)); }));
  });
  EXPECT_FALSE(log.has("matched nothing") || log.has("no effect")) << log.text();
  EXPECT_THAT(sequences_in(store::part_file(output(), 1)), ElementsAre(1, 2, 9, 20));
  EXPECT_THAT(sequences_in(store::part_file(output(), 2)), ElementsAre(2, 9));
  EXPECT_THAT(formats::qos_profiles(described("map", store::part_file(output(), 2)).qos),
              ElementsAre(latching, latching));
}

TEST_F(Announced, AVolatilePublisherOfALatchedTopicIsNotRepeated) {
  Script script{sample({"/mixed", imu}, {1, 1}, {latching}), sample({"/mixed", imu}, {2, 2}, {latching, Qos()}),
                sample({"/imu", imu}, {3, 3})};
  for (std::size_t i = 0; i < 2; ++i) std::get<transport::Sample>(script[i]).time -= 20s;
  run(script);
  const auto input = input::open(output());
  EXPECT_THAT(input->with_context({.start = 10s}, {}).context, ElementsAre(testing::Field(&store::RowKey::id, 1)));

  run({sample({"/imu", imu}, {3, 4})}, {}, [](Session& session) {
    std::ignore = session.split();
    ASSERT_TRUE(eventually([] { return std::filesystem::exists(store::part_file(output(), 2)); }));
  });
  EXPECT_THAT(sequences_in(store::part_file(output(), 2)), ElementsAre(1));
}

TEST_F(Announced, EventsAndStatesRaiseNoAlarmAndNeedNoPose) {
  Script script;
  const auto add_in_past = [&](transport::Sample next, os::Duration age) {
    next.time -= age;
    script.emplace_back(next);
  };
  add_in_past(sample({"/tf", "tf2_msgs/msg/TFMessage"}, {9, 1}, {weak}, "", cdr_tf({{1, "world", "other"}})), 20s);
  for (std::uint64_t i = 1; i <= 12; ++i) {
    const os::Duration age = 10s - i * 100ms;
    add_in_past(sample({"/parameter_events", imu}, {1, i}), age);
    add_in_past(sample({"/map", imu}, {2, i}, {latching}), age);
    // One latched message, as `ros2 topic pub` sends, does not excuse a sensor.
    add_in_past(i == 1 ? sample({"/scan", imu}, {4, i}, {latching}) : sample({"/scan", imu}, {5, i}, {latching, weak}),
                age);
    add_in_past(sample({"/imu", imu}, {3, i}), age);
  }
  const Report report = run(script, {}, [this](Session& /*session*/) {
    EXPECT_TRUE(eventually([this] { return log.has("alarm: imu") && log.has("alarm: scan"); }));
  });
  EXPECT_EQ(log.count("alarm:"), 2) << log.text();
  EXPECT_EQ(log.count("has no pose"), 1) << log.text();
  EXPECT_EQ(std::ranges::count(report.events, event_kind::pose_optional, &RunEvent::kind), 3);
}

TEST_F(Announced, TheWorldFrameIsChosenUnlessNamedAndIdleOverridesAreSaid) {
  const auto script = [this](std::uint64_t publisher) {
    return Script{sample({"/tf", "tf2_msgs/msg/TFMessage"}, {publisher, 1}, {weak}, "", cdr_tf({{1, "map", "base"}}))};
  };
  run(script(1), {.from = {Transport::ros2},
                  .ros2 = {{{.pattern = "t*", .reliable = false}, {.pattern = "/tf"}, {.pattern = "/imu"}}}});
  EXPECT_TRUE(log.has("the world frame is map")) << log.text();
  EXPECT_THAT(log.text(), testing::AllOf(Not(HasSubstr("'t*'")), HasSubstr("for '/tf'"), HasSubstr("for '/imu'")));
  run(script(2), {.from = {Transport::ros2}, .tf = {.world_frame = "/world"}});
  EXPECT_TRUE(log.has("this run's poses are in 'world'")) << log.text();
}

TEST(Ros2Settings, CountAsUsedOnlyWithTheirSources) {
  RecorderOptions options{.from = {Transport::ros2_zenoh}};
  options.queue_bytes *= 2;
  options.zenoh.mode = "client";
  options.ros2.qos = {{.pattern = "*"}};
  EXPECT_THAT(record::idle_settings(options), IsEmpty());
  const auto idle = [](const char* text) { return ElementsAre(testing::Field(&record::Unmet::text, HasSubstr(text))); };
  options.from = {Transport::ros2};
  EXPECT_THAT(record::idle_settings(options), idle("the zenoh settings"));
  options.from = {Transport::zenoh};
  EXPECT_THAT(record::idle_settings(options), idle("--ros2-qos"));
}

}  // namespace
}  // namespace reel::test
