// What goes into an MCAP file comes back out of it.

#include <tuple>

#include "formats/mcap/reader.hpp"
#include "formats/mcap/writer.hpp"
#include "formats/rosbag2/qos.hpp"
#include "input/carried_ledger.hpp"
#include "os/text.hpp"
#include "replay/scenes.hpp"
#include "support/cdr.hpp"
#include "tools/program.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using formats::mcap::Properties;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing::UnorderedElementsAre;

constexpr std::int64_t epoch_ns = 1'750'000'000'000'000'777;

struct Topic {
  std::string name;
  std::string type;
  msg::Description description;
  std::vector<std::pair<Envelope, Bytes>> messages;

  bool operator==(const Topic&) const = default;
};

fs::path write_mcap(const std::vector<Topic>& topics, const formats::mcap::Metadata& metadata = {}) {
  fs::path path = scratch() / "in.mcap";
  os::OutputFile file(path, path);
  formats::McapWriter writer(file, "", "0");
  for (const auto& [name, type, description, messages] : topics) {
    Properties keys = description.metadata;
    keys.insert({{"offered_qos_profiles", description.qos}, {"topic_type_hash", description.type_hash}});
    const std::uint16_t schema =
        type.empty() ? 0 : writer.add_schema(type, description.schema_language, description.schema);
    const std::uint16_t channel = writer.add_channel(schema, name, description.encoding, keys);
    for (const auto& message : messages) {
      writer.add_message(channel, message.first,
                         [&](Bytes& out) { out.insert(out.end(), message.second.begin(), message.second.end()); });
    }
  }
  writer.finish(metadata);
  return path;
}

std::vector<Topic> read_mcap(const fs::path& path) {
  const auto log = formats::open_mcap(path, {});
  std::vector<Topic> topics;
  for (const formats::Channel& channel : log->contents().channels)
    topics.push_back({channel.topic, channel.type, channel.description});
  for (const auto walk = log->walk({}); const formats::LogMessage* message = walk->next();) {
    const ByteView payload = walk->load();
    topics[message->channel].messages.emplace_back(*message->envelope, Bytes(payload.begin(), payload.end()));
  }
  EXPECT_TRUE(log->contents().damage.empty());
  return topics;
}

fs::path converted(const fs::path& input, const std::string& name, const ExportOptions& options = {}) {
  std::ignore = convert(input, scratch() / name, options);
  return scratch() / name;
}

Properties totals_of(const fs::path& file) { return formats::open_mcap(file, {})->contents().metadata.at(0).second; }

TEST(McapRoundTrip, ChangesNoChannelAndNoMessage) {
  const std::string hash = "RIHS01_" + std::string(64, 'a');
  std::vector<Topic> topics{
      {"/own", "p/msg/T", {"cdr", "# mine\r\nuint8 a", "ros2msg", {}, hash, "- durability: 2", {{"key", "v"}}}},
      {"/own", "p/msg/U", {"cdr", "module p {};", "ros2idl", {}, hash}},
      {"odd name", "foxglove.Log", {"protobuf", std::string("\x00\xff", 2), "protobuf"}},
      {"/json", "", {"json"}},
      {"/old",
       "sensor_msgs/Imu",
       {.encoding = "ros1", .schema = "x", .schema_language = "ros1msg", .metadata = {{"latching", "true"}}}},
      {"/lcm", "my.Type", {"lcm"}},
      {"/silent", "p/msg/V", {"cdr", "bool b", "ros2msg", {}, hash}}};
  std::int64_t time = epoch_ns;
  for (std::size_t i = 0; i + 1 < topics.size(); ++i) {
    topics[i].messages = {{{time, 5, UINT32_MAX}, counted(i, 11)}, {{time + 999, time + 1000, 0}, {}}};
    time += 1000;
  }
  const fs::path input = write_mcap(topics);
  EXPECT_TRUE(read_mcap(converted(input, "direct.mcap")) == topics);
  EXPECT_TRUE(read_mcap(converted(converted(input, "run.db"), "out.mcap")) == topics);
}

TEST(McapRoundTrip, GivesStandardTypesTheirHashAndStaticTransformsTheirQos) {
  const Bytes pixels(32 * 32 * 3, std::byte{90});
  const fs::path input =
      write_mcap({{"/tf_static", "tf2_msgs/msg/TFMessage", {"cdr"}, {{{epoch_ns}, cdr_tf({{0, "base", "cam"}})}}},
                  {"/cam",
                   "sensor_msgs/msg/Image",
                   {"cdr"},
                   {{{epoch_ns + 1, 2, 3}, cdr_image(epoch_ns, "cam", 32, 32, "rgb8", 96, pixels)}}},
                  {"/unknown", "p/msg/T", {"cdr"}, {{{epoch_ns + 2}, counted(0)}}}});
  expect_success({"convert", input, output(), "--codec", "cam=jpeg"});
  EXPECT_THAT(convert(output(), scratch() / "out.mcap").notices,
              ElementsAre(HasSubstr("on /cam/compressed"), HasSubstr("without a definition of p/msg/T")));
  const std::vector<Topic> topics = read_mcap(scratch() / "out.mcap");
  ASSERT_EQ(topics.size(), 3);
  EXPECT_EQ(topics[0].description.qos, formats::latched_qos());
  EXPECT_THAT(topics[0].description.schema, HasSubstr("MSG: geometry_msgs/TransformStamped"));
  EXPECT_EQ(topics[1].type, "sensor_msgs/msg/CompressedImage");
  const auto& [envelope, jpeg] = topics[1].messages.at(0);
  EXPECT_EQ(envelope, (Envelope{epoch_ns + 1, 2, 3}));
  CdrWriter front;
  front.header(epoch_ns, "cam").string("jpeg").u32(jpeg.size() - 36).u8(0xff).u8(0xd8);
  EXPECT_THAT(text(jpeg), testing::StartsWith(text(front.take())));

  const fs::path lcm =
      recording_of({{"/text#std_msgs.String", string_message("a"), at(0s)},
                    {"/tf_static#tf2_msgs.TFMessage", start(builtin("tf2_msgs.TFMessage")).i32(0).take(), at(1s)}});
  const std::vector<Topic> translated = read_mcap(converted(lcm, "lcm.mcap"));
  EXPECT_EQ(translated.at(0).description.type_hash,
            "RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18");
  EXPECT_EQ(translated.at(0).description.qos, "");
  EXPECT_EQ(translated.at(1).description.qos, formats::latched_qos());
}

TEST(McapRoundTrip, WritesQosInNumbersAndFindsItInTheBagsMetadata) {
  const std::string hash = "RIHS01_" + std::string(64, 'a');
  const auto topic = [](const char* name, const char* qos) {
    return Topic{name, "p/msg/T", {.encoding = "cdr", .qos = qos}, {{{epoch_ns}, counted(0)}}};
  };
  const std::string yaml = R"(topics_with_message_count:
- message_count: 1
  topic_metadata:
    name: /list
    offered_qos_profiles:
    - {history: keep_all, deadline: {sec: 1, nsec: 2}, durability: transient_local}
    - {history: unknown, deadline: {sec: 3, nsec: 4}, durability: volatile}
    type: p/msg/T
    type_description_hash: )" +
                           hash + R"(
- {message_count: 1, topic_metadata: {name: /text, type: p/msg/T, offered_qos_profiles: '- durability: 2'}}
- {message_count: 1, topic_metadata: {name: /own, type: p/msg/T, offered_qos_profiles: '- durability: 1'}})";
  const fs::path input = write_mcap({topic("/list", ""), topic("/text", ""),
                                     topic("/own", "- {reliability: best_effort, liveliness: manual_by_topic}"),
                                     topic("/later", "- {history: keep_last, durability: persistent}")},
                                    {{"rosbag2", {{"serialized_metadata", yaml}}}});
  const auto log = formats::open_mcap(input, {});
  for (const formats::Channel& channel : log->contents().channels) EXPECT_EQ(channel.latched, channel.topic == "/list");
  const std::vector<Topic> topics = read_mcap(converted(input, "out.mcap"));
  ASSERT_EQ(topics.size(), 4);
  EXPECT_EQ(topics[0].description.type_hash, hash);
  EXPECT_EQ(topics[0].description.qos,
            "- history: 2\n  deadline:\n    sec: 1\n    nsec: 2\n  durability: 1\n"
            "- history: 3\n  deadline:\n    sec: 3\n    nsec: 4\n  durability: 2");
  EXPECT_EQ(topics[1].description.qos, "- durability: 2");
  EXPECT_EQ(topics[2].description.qos, "- {reliability: 2, liveliness: 3}");
  EXPECT_EQ(topics[3].description.qos, "- {history: keep_last, durability: persistent}");
}

TEST(McapRoundTrip, JpegFramesKeepTheirByteOrderAndTakeNoTopicOfTheBag) {
  using namespace std::string_literals;
  const std::string front =
      "\0\0\0\0"
      "\0\0\0\7\0\0\0\5"
      "\0\0\0\4cam\0"s;
  const std::string image = front +
                            "\0\0\0\x20\0\0\0\x20"
                            "\0\0\0\6mono8\0"
                            "\0\0"
                            "\0\0\0\x20\0\0\4\0"s +
                            std::string(1024, 'Z');
  const Bytes own = CdrWriter().header(1, "cam").string("png").u32(0).take();
  const fs::path input =
      write_mcap({{"/cam", "sensor_msgs/msg/Image", {"cdr"}, {{{epoch_ns}, bytes(image)}}},
                  {"/cam/compressed", "sensor_msgs/msg/CompressedImage", {"cdr"}, {{{epoch_ns + 1}, own}}}});
  expect_success({"convert", input, output(), "--codec", "cam=jpeg"});
  const std::vector<Topic> topics = read_mcap(converted(output(), "out.mcap"));
  ASSERT_EQ(topics.size(), 2);
  EXPECT_EQ(topics[0].name, "/cam/compressed/jpeg");
  const std::string jpeg = text(topics[0].messages.at(0).second);
  const std::size_t size = jpeg.size() - 36;
  EXPECT_THAT(jpeg, testing::StartsWith(front + "\0\0\0\5jpeg\0\0\0\0\0\0"s + static_cast<char>(size >> 8U) +
                                        static_cast<char>(size) + "\xff\xd8"));
  EXPECT_EQ(topics[1].name, "/cam/compressed");
  EXPECT_EQ(topics[1].messages.at(0).second, own);
}

TEST(McapRoundTrip, CdrFromAChannelGoesOutAsRos2HasIt) {
  const Bytes imu = cdr_imu(7'000'000'000, "imu", 2);
  const fs::path recording = recording_of({{"imu-1#sensor_msgs/Imu", imu, at(0s)},
                                           {"imu-1#sensor_msgs/Imu", imu, at(1s)},
                                           {"/tf_static#tf2_msgs/msg/TFMessage", cdr_tf({{0, "a", "b"}}), at(2s)}});
  const std::vector<Topic> topics = read_mcap(converted(recording, "out.mcap"));
  ASSERT_EQ(topics.size(), 2);
  EXPECT_EQ(topics[0].name + ' ' + topics[0].type, "/imu_1 sensor_msgs/msg/Imu");
  EXPECT_EQ(topics[0].description.type_hash, "RIHS01_7d9a00ff131080897a5ec7e26e315954b8eae3353c3f995c55faf71574000b5b");
  EXPECT_THAT(topics[0].description.schema, HasSubstr("MSG: geometry_msgs/Quaternion"));
  EXPECT_THAT(topics[0].messages, ElementsAre(Pair(Envelope{at(0s) * 1000, 7'000'000'000, 0}, imu),
                                              Pair(Envelope{at(1s) * 1000, 7'000'000'000, 1}, imu)));
  EXPECT_EQ(topics[1].description.qos, formats::latched_qos());
}

TEST(McapRoundTrip, KeepsTheNameOfAnLcmChannelThatHasNoType) {
  const std::string rover = "package rover; struct battery_t { double volts; }";
  fs::create_directories(scratch() / "types");
  write_file(scratch() / "types/rover.lcm", bytes(rover));
  const Bytes message = start(*msg::Schemas({}, {.text = rover}).find("rover.battery_t")).f64(24).take();
  const fs::path log = log_file(lcm_log({{"BATTERY", message, at(0s)}}));
  const fs::path first = converted(log, "first.mcap", {.types = {scratch() / "types"}});
  const fs::path second = converted(converted(first, "run.db"), "second.mcap");
  EXPECT_EQ(read_mcap(second).at(0).type, "rover.battery_t");
  EXPECT_EQ(read_file(converted(second, "back.lcm")), read_file(log));
}

/// Ten messages a second apart from 1000.6 on, and then the recorder vanishes.
void record_with_ledger() {
  store::Writer writer(output(), {.notes = {{"pilot", "Ada\nLovelace"}}});
  Feed feed;
  for (int i = 0; i < 10; ++i) feed.add(raw);
  feed.note({.kind = "mark", .text = "first \"one\"", .ts = 1001.25, .arrival = 1});
  feed.note({.kind = "resume", .text = "bad \xff", .ts = 1007.25, .arrival = 7, .value = 0.1});
  feed.lose({.stream = &raw, .cause = "queue_overflow", .count = 3, .ts = 1001.25});
  feed.lose({.cause = "sequence_gap", .count = 5, .ts = 1007.25});
  feed.commit(writer);
}

std::vector<std::string> events_of(const Report& report) {
  std::vector<std::string> texts;
  texts.reserve(report.events.size());
  for (const RunEvent& one : report.events) {
    texts.push_back(fmt::format("{} {} {} {} {}", one.kind, one.text, one.ts, one.arrival, one.value.value_or(-1)));
  }
  return texts;
}

TEST(McapRoundTrip, CarriesMarksNotesAndLosses) {
  record_with_ledger();
  const fs::path first = converted(output(), "first.mcap");
  EXPECT_THAT(totals_of(first),
              testing::IsSupersetOf(Properties{{"state", "unclean"}, {"lost", "8"}, {"loss_exact", "false"}}));
  const fs::path back = converted(first, "back.db");
  for (const fs::path& file : {first, converted(first, "second.mcap"), back, converted(back, "third.mcap")}) {
    SCOPED_TRACE(file);
    const Report report = Recording(file).report();
    EXPECT_THAT(events_of(report), ElementsAre("mark first \"one\" 1001.25 1 -1", "resume bad \\xff 1007.25 7 0.1"));
    EXPECT_THAT(report.meta, Contains(Pair("pilot", "Ada\nLovelace")));
    EXPECT_THAT(report.causes,
                UnorderedElementsAre(Pair("queue_overflow", 3), Pair("sequence_gap", 5), Pair("recorder_died", 0)));
    EXPECT_EQ(report.streams.at(0).lost, 3);
    EXPECT_EQ(report.streams.at(0).type, "");
    EXPECT_EQ(report.lost_unattributed, 5);
  }
}

TEST(McapRoundTrip, CarriesOnlyWhatItsWindowReaches) {
  record_with_ledger();
  const fs::path early = converted(output(), "early.mcap", {.select = {.duration = 3s}});
  EXPECT_THAT(totals_of(early), testing::IsSupersetOf(Properties{{"state", "closed"}, {"lost", "3"}}));
  EXPECT_THAT(Recording(early).report().causes, ElementsAre(Pair("queue_overflow", 3)));
  const Report late = Recording(converted(output(), "late.mcap", {.select = {.start = 5s}})).report();
  EXPECT_THAT(late.causes, UnorderedElementsAre(Pair("sequence_gap", 5), Pair("recorder_died", 0)));
  EXPECT_THAT(events_of(late), ElementsAre("resume bad \\xff 1007.25 2 0.1"));
}

TEST(McapRoundTrip, CarriesTheDamageOfItsInputAndTheTotalsOfAnEarlierRelease) {
  const fs::path input = write_mcap(
      {{"/a", "", {"json"}, {{{epoch_ns}, counted(0)}}}},
      {{"reel", {{"state", "failed"}, {"lost", "4"}, {"cause.queue_overflow", "4"}, {"cause.codec_failed", "2"}}}});
  fs::resize_file(input, fs::file_size(input) - 10);
  EXPECT_EQ(run_reel({"convert", input, scratch() / "out.mcap"}).status, 3);
  EXPECT_THAT(Recording(scratch() / "out.mcap").report().causes,
              UnorderedElementsAre(Pair("queue_overflow", 4), Pair("run_failed", 0), Pair("input_damaged", 0)));
}

TEST(McapRoundTrip, AddsUpLossesBeyondItsLimit) {
  input::CarriedLedger ledger;
  for (int i = 0; i < 5000; ++i) ledger.losses.push_back({"/a", "", "queue_overflow", 2, 1.0 * i, i + 0.5});
  const auto losses = input::CarriedLedger::read(ledger.write({.state = State::closed}), 0, 0).losses;
  ASSERT_EQ(losses.size(), input::carried_losses_max + 1);
  EXPECT_EQ(std::tie(losses.back().count, losses.back().first_ts, losses.back().last_ts),
            std::tuple(2U * 904U, 4096, 4999.5));
}

class RobotBag : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (python_.empty()) GTEST_SKIP() << "needs a Python with rosbags, in $REEL_ROSBAGS_PYTHON";
  }
  void rosbags(Arguments arguments) const {
    arguments.insert(arguments.begin(), {python_, REEL_ROBOT_BAG});
    Process script(arguments);
    EXPECT_EQ(script.wait(), 0) << script.err();
  }

  std::string python_{os::environment("REEL_ROSBAGS_PYTHON")};
};
INSTANTIATE_TEST_SUITE_P(Storage, RobotBag, testing::Values("mcap", "db3"));

TEST_P(RobotBag, GoesThroughEachCommandAndRosbagsReadsItBack) {
  const std::string bag = scratch() / "bag";
  const auto file = [](const char* name) { return (scratch() / name).string(); };
  rosbags({"write", bag, GetParam()});
  expect_success({"convert", bag, file("run.db")});
  for (const std::string& input : {bag, file("run.db")}) {
    SCOPED_TRACE(input);
    const std::string report = expect_success({"report", input, "-o", file("run.html"), "--force", "--json"});
    EXPECT_NE(field(report, "verdict"), "bad") << report;
    EXPECT_THAT(text(read_file(file("run.html"))), HasSubstr("data:image/"));
    fs::remove_all(file("frames"));
    expect_success({"cat", input, "/camera/image_raw", "--images", file("frames")});
    EXPECT_EQ(files_in(file("frames")).size(), 30);
    expect_success({"convert", input, file("whole.mcap"), "--force"});
    rosbags({"compare", bag, file("whole.mcap")});
    expect_success({"cut", input, "-o", file("cut.db"), "--start", "0.95s", "--end", "1.95s", "--force"});
    EXPECT_EQ(number(expect_success({"cat", file("cut.db"), "/lidar/points", "--count", "1"}), "pose.x"), 10.5);
    expect_success({"convert", file("cut.db"), file("cut.mcap"), "--force"});
    rosbags({"compare", bag, file("cut.mcap"), "10", "20"});
    EXPECT_THAT(Recording(file("cut.mcap")).report().meta, Contains(Pair("robot", "rover")));
    EXPECT_THAT(Recording(file("cut.mcap")).verify().problems, IsEmpty());
  }
}

}  // namespace
}  // namespace reel::test
