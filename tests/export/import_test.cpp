// What a recording keeps of a ROS 2 bag, and how it gets there.

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "reel/recover.hpp"
#include "replay/scenes.hpp"
#include "store/read/reader.hpp"
#include "support/cdr.hpp"
#include "support/db3.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr std::int64_t start_ns = 1'800'000'000'000'000'001;
constexpr std::int64_t second = 1'000'000'000;
const std::string latched_qos = "- history: 1\n  depth: 1\n  reliability: 1\n  durability: 1\n";

fs::path made(const std::string& name = "out.db") { return scratch() / name; }

Bytes frame(int i) { return cdr_image(start_ns + i * second, "base", 8, 8, "rgb8", 24, Bytes(192, std::byte(i))); }

/// Four seconds of tf, imu and camera. Two publishers have latched /own at the start, and /silent has no message.
fs::path write_bag(const std::string& name = "in.db3", const std::string& definition = "uint32 a # mine\r\n") {
  const Db3Writer bag(scratch() / name);
  bag.topic("/tf", "tf2_msgs/msg/TFMessage");
  bag.topic("/imu", "sensor_msgs/msg/Imu");
  bag.topic("/camera", "sensor_msgs/msg/Image");
  bag.topic("/own", "pkg/msg/Own", latched_qos);
  bag.topic("/own", "pkg/msg/Own", latched_qos);
  bag.topic("/silent", "std_msgs/msg/String");
  bag.definition("pkg/msg/Own", "ros2msg", definition);
  for (const std::int64_t topic : {4, 5}) bag.message(topic, start_ns, CdrWriter().u32(topic).take());
  for (int i = 0; i < 4; ++i) {
    const std::int64_t ns = start_ns + i * second;
    bag.message(1, ns + 1, cdr_tf({{ns, "world", "base", {1.0 * i, 0, 0, 0, 0, 0, 1}}, {ns, "base", "arm"}}));
    bag.message(2, ns + 2, cdr_imu(ns, "base"));
    bag.message(3, ns + 3, frame(i));
  }
  return scratch() / name;
}

/// "stream reception" of each row, in nanoseconds from the start, with a star for a repeat.
std::vector<std::string> envelopes_in(const fs::path& file) {
  EXPECT_THAT(Recording(file).verify().problems, IsEmpty());
  std::vector<std::string> rows;
  Recording(file).read(
      [&](const Row& row) {
        const std::int64_t ns = row.envelope ? row.envelope->reception_ns - start_ns : -1;
        rows.push_back(fmt::format("{} {}{}", row.stream, ns, row.repeat ? "*" : ""));
        return true;
      },
      {.set_aside = true});
  return rows;
}

std::vector<Bytes> messages_in(const fs::path& file, const std::string& stream) {
  std::vector<Bytes> messages;
  const auto keep = [&](const Row& row) {
    return !messages.emplace_back(row.message.begin(), row.message.end()).empty();
  };
  Recording(file).read(keep, {.select = {.streams = {stream}}, .decode = true});
  return messages;
}

msg::Description description_in(const fs::path& file) { return store::PartSet(file).streams().front().description; }

TEST(Import, KeepsMessagesTimesDefinitionsAndSilentStreams) {
  const fs::path bag = write_bag();
  const ExportReport report = convert(bag, made());
  EXPECT_EQ(report.messages, 14);
  EXPECT_FALSE(report.input_damaged);
  EXPECT_EQ(envelopes_in(made()), envelopes_in(bag));
  EXPECT_EQ(messages_in(made(), "camera"), std::vector({frame(0), frame(1), frame(2), frame(3)}));
  EXPECT_EQ(Foreign(made()).query("SELECT name, codec, count FROM _reel_streams; SELECT count(*) FROM _streams; "
                                  "SELECT group_concat(pose_x) FROM imu; SELECT start_ts, duration_s FROM _reel_runs"),
            "own|cdr|2;tf|cdr|4;imu|cdr|4;camera|delta+cdr|4;silent|cdr|0;0;0.0,1.0,2.0,3.0;1800000000.0|3.0");
  const msg::Description own = description_in(made());
  EXPECT_EQ(own.schema, "uint32 a # mine\r\n");
  EXPECT_EQ(own.qos, latched_qos);
  const Report ledger = Recording(made()).report();
  EXPECT_EQ(ledger.streams[0].encoding, "cdr");
  EXPECT_THAT(ledger.streams[0].type_version, testing::StartsWith("RIHS01_"));
  EXPECT_FALSE(ledger.loss_exact);

  std::ignore = cut(made(), made("copy.db"));
  EXPECT_EQ(envelopes_in(made("copy.db")), envelopes_in(bag));
  EXPECT_EQ(description_in(made("copy.db")), own);
}

TEST(Import, ACutOfABagIsThatOfItsRecording) {
  const fs::path bag = write_bag();
  std::ignore = convert(bag, made("whole.db"));
  for (const fs::path& input : {bag, made("whole.db")}) {
    std::ignore =
        cut(input, made(), {.select = {.exclude = {"camera"}, .start = 1500ms, .duration = 1s}, .force = true});
    EXPECT_THAT(envelopes_in(made()),
                ElementsAre("own 0*", "own 0*", "tf 1000000001*", "tf 2000000001", "imu 2000000002"));
    std::ignore = cut(input, made(), {.select = {.streams = {"imu"}, .start = 2500ms}, .force = true});
    EXPECT_EQ(Foreign(made()).query("SELECT name FROM _reel_streams; SELECT pose_x FROM imu"), "imu;3.0");
    EXPECT_THAT([&] { return cut(input, made("no.db"), {.select = {.streams = {"silent"}}}); },
                FailsWith(Errc::not_found, "holds no message"));
  }
}

TEST(Import, AMergeJoinsOnlyEqualDefinitions) {
  std::ignore = convert(write_bag("a.db3"), made("a.db"));
  const ExportReport report = merge({made("a.db"), write_bag("b.db3", "uint32 a"), write_bag("c.db3", "int32 a")},
                                    made(), {.select = {.exclude = {"camera"}}});
  EXPECT_EQ(envelopes_in(made()).size(), 30);
  EXPECT_EQ(Foreign(made()).query("SELECT name, count FROM _reel_streams"), "own|4;tf|12;imu|12;silent|0;own_2|2");
  EXPECT_THAT(report.notices, Contains(HasSubstr("c.db3 is now called own_2")));
  EXPECT_EQ(Recording(made()).schema("own_2"), "int32 a");
  EXPECT_THAT(files_in(), ElementsAre("a.db", "a.db3", "b.db3", "c.db3", "out.db"));

  fs::create_directory(made("both"));
  for (const std::string name : {"a", "c"}) std::ignore = convert(made(name + ".db3"), made("both/" + name + ".db"));
  EXPECT_EQ(std::ranges::count(Recording(made("both")).report().streams, "own", &StreamReport::name), 2);
  EXPECT_EQ(store::PartSet(made("both")).streams().size(), 6);
}

TEST(Import, AMergeNamesAWorldFrameOnlyIfItsInputsAgree) {
  const fs::path bag = write_bag();
  for (const std::string frame : {"world", "base"})
    std::ignore = convert(bag, made(frame + ".db"), {.tf = {.world_frame = frame}});
  const char* events = "SELECT DISTINCT text FROM _reel_events";
  const auto differ = Contains(HasSubstr("different frames (base in"));
  EXPECT_THAT(merge({made("world.db"), bag}, made()).notices, testing::Not(Contains(HasSubstr("different frames"))));
  EXPECT_EQ(Foreign(made()).query(events), "the world frame is world");
  EXPECT_THAT(merge({made("world.db"), made("base.db")}, made(), {.force = true}).notices, differ);
  EXPECT_EQ(Foreign(made()).query(events), "");
}

TEST(Import, TakesSettingsAndNamesThoseWithoutEffect) {
  const fs::path bag = write_bag();
  const ExportOptions options{.force = true,
                              .streams = {{"/camera", {.codec = make_codec("cdr")}},
                                          {"imu", {.pose = pose::Identity{}, .queue_bytes = 1}},
                                          {"own", {.pose = pose::None{}}},
                                          {"typo", {.codec = make_codec("raw")}}}};
  const char* outcome = "SELECT codec FROM _reel_streams WHERE name = 'camera'; SELECT max(pose_x) FROM imu";
  EXPECT_THAT(convert(bag, made(), options).notices,
              ElementsAre(HasSubstr("imu: `queue_size`"), HasSubstr("the world frame is world"), HasSubstr("'typo'")));
  EXPECT_EQ(Foreign(made()).query(outcome), "cdr;0.0");

  std::ignore = convert(bag, made("usual.db"));
  EXPECT_THAT(convert(made("usual.db"), made(), options).notices,
              UnorderedElementsAre(HasSubstr("imu: `queue_size`"), HasSubstr("imu: `pose`"), HasSubstr("own: `pose`"),
                                   HasSubstr("'typo'")));
  EXPECT_EQ(Foreign(made()).query(outcome), "cdr;3.0");
  EXPECT_EQ(envelopes_in(made()), envelopes_in(bag));
  EXPECT_EQ(messages_in(made(), "camera"), messages_in(bag, "camera"));

  const ExportOptions jpeg{.force = true, .streams = {{"imu", {.codec = make_codec("jpeg")}}}};
  EXPECT_THAT([&] { return convert(made("usual.db"), made(), jpeg); },
              FailsWith(Errc::invalid_argument, "rejects row 1"));
  const ExportReport rejected = convert(bag, made(), jpeg);
  EXPECT_THAT(rejected.notices, Contains(HasSubstr("imu: the codec jpeg+cdr rejects 4 messages, now set aside")));
  EXPECT_EQ(rejected.left_out, 4);
  EXPECT_EQ(envelopes_in(made()), envelopes_in(bag));
  EXPECT_THAT(convert(bag, made("out.lcm"), {.repose = true}).notices, Contains(HasSubstr("--repose had no effect")));
  EXPECT_THAT(cut(bag, made("out.db3"), {.streams = {{"imu", {.python_class = "a.B"}}}}).notices,
              ElementsAre(HasSubstr("world frame"), HasSubstr("Python class"), HasSubstr("ROS 2 cannot read")));
}

TEST(Import, GivesAnLcmRecordingAnotherCodecThatDimosReads) {
  const Bytes picture = image(4, 2, "mono8", 4, counted(5));
  const fs::path file = recording_of({{"/cam#sensor_msgs.Image", picture, at(0s)}});
  EXPECT_THAT(convert(file, made(), {.streams = {{"cam", {.codec = make_codec("lcm")}}}}).notices, IsEmpty());
  EXPECT_EQ(
      Foreign(made()).query("SELECT config ->> 'codec_id', config ->> 'payload_module' FROM _streams; "
                            "SELECT name FROM sqlite_master WHERE name IN ('_reel_envelopes', '_reel_descriptions')"),
      "lcm|dimos.msgs.sensor_msgs.Image.Image");
  EXPECT_THAT(messages_in(made(), "cam"), ElementsAre(picture));
  EXPECT_THAT(Recording(made()).verify().problems, IsEmpty());
}

TEST(Import, EntersDamageOnlyWhereTheWindowReachesIt) {
  Bytes content = lcm_log({{"/a", counted(0), at(0s)},
                           {"/a", counted(1), at(5s)},
                           {"/a", counted(2), at(9s)},
                           {"/a", counted(3), at(10s)}});
  content.pop_back();
  const fs::path log = log_file(content);
  const ExportReport report = convert(log, made());
  EXPECT_EQ(report.messages, 3);
  EXPECT_TRUE(report.input_damaged);
  EXPECT_THAT(report.notices, Contains(HasSubstr("(input_damaged); its ledger says so")));
  EXPECT_TRUE(merge({log}, made("merged.db")).input_damaged);
  for (const fs::path& input : {log, made(), made("merged.db")}) {
    const auto is_lossy = [&](const Selection& window) {
      std::ignore = cut(input, made("cut.db"), {.select = window, .force = true});
      return Recording(made("cut.db")).report().causes.contains("input_damaged");
    };
    EXPECT_FALSE(is_lossy({.duration = 1s})) << input;
    EXPECT_TRUE(is_lossy({.start = 8s})) << input;
  }
}

TEST(Import, TakesBackTheEventsAndLossesOfItsWindow) {
  {
    store::Writer writer(output(), {.notes = {{"site", "quarry"}}});
    Feed feed;
    for (const double time : {100, 101, 102, 103, 100, 101, 102, 103, 104, 105})
      feed.add(raw).reception_ts = time + 0.5;
    feed.note({.kind = "mark", .text = "early", .ts = 101, .arrival = 1});
    feed.note({.kind = "clock_step", .ts = 100, .arrival = 4, .value = -4});
    feed.note({.kind = "mark", .text = "late", .ts = 102, .arrival = 6});
    feed.lose({.stream = &raw, .cause = "queue_overflow", .count = 5, .ts = 105});
    feed.close(writer);
  }
  std::ignore = convert(output(), made("out.mcap"));
  const char* ledger = "SELECT kind, arrival FROM _reel_events; SELECT stream, count FROM _reel_losses";
  EXPECT_FALSE(convert(made("out.mcap"), made()).input_damaged);
  EXPECT_EQ(Foreign(made()).query(ledger), "mark|1;clock_step|4;mark|6;1|5");
  EXPECT_EQ(Recording(made()).report().meta.at("site"), "quarry");
  EXPECT_THAT(Recording(made()).verify().problems, IsEmpty());
  for (const fs::path& input : {output(), made("out.mcap")}) {
    std::ignore = cut(input, made("cut.db"), {.select = {.duration = 500ms}, .force = true});
    EXPECT_EQ(Foreign(made("cut.db")).query(ledger), "mark|1;clock_step|1") << input;  // A cut takes events by time.
  }
}

TEST(Import, LeavesABagsFolderAsItIs) {
  fs::create_directory(made("bag"));
  write_bag("bag/bag_0.db3");
  for (const char* name : {"bag/out.db", "bag/out.mcap"})
    EXPECT_THAT([&] { return convert(made("bag"), made(name)); },
                FailsWith(Errc::invalid_argument, "folder of the bag"));
  EXPECT_EQ(convert(made("bag"), made()).messages, 14);
}

TEST(Import, SpansSeveralBatches) {
  {
    const Db3Writer bag(made("in.db3"));
    bag.topic("/blob", "pkg/msg/Unknown");
    for (int i = 0; i < 9; ++i) bag.message(1, start_ns + i, counted(i, 9 << 20));
  }
  EXPECT_THAT(convert(made("in.db3"), made()).notices, Contains(HasSubstr("pkg/msg/Unknown")));
  EXPECT_EQ(envelopes_in(made()), envelopes_in(made("in.db3")));
}

TEST(Envelopes, DamageShowsAlsoInACut) {
  std::ignore = convert(write_bag(), made());
  Foreign(made()).execute("UPDATE _reel_envelopes SET publish_ns = 5 WHERE arrival = 3");
  std::ignore = cut(made(), made("cut.db"));
  EXPECT_THAT(Recording(made("cut.db")).verify().problems, ElementsAre(HasSubstr("imu: the envelope of arrival 3")));
  EXPECT_THAT([] { return convert(made(), made("out.mcap")); }, FailsWith(Errc::damaged, "checksum"));
  Foreign(made()).execute("UPDATE _reel_envelopes SET arrival = 99 WHERE arrival = 3");
  EXPECT_THAT(Recording(made()).verify().problems, ElementsAre("imu: 1 of its envelopes have no message"));
  Foreign(made()).execute("DELETE FROM _reel_envelopes WHERE arrival = 99");
  EXPECT_THAT(Recording(made()).verify().problems,
              ElementsAre("imu: the ledger has envelope count 4, but the file has 3"));
  Foreign(made()).execute("DROP TABLE _reel_envelopes");
  EXPECT_THAT(Recording(made()).verify().problems, testing::SizeIs(4));
}

TEST(Envelopes, OutlastARecoveryAndGoWithAReplacedStream) {
  const store::Stream stream{"a", "/a", "pkg/msg/T", "lz4+cdr"};
  {
    store::Writer writer(output(), {});
    Feed feed;
    for (std::int64_t i = 0; i < 3; ++i) {
      store::NewRow& row = feed.add(stream);
      row.envelope = Envelope{start_ns + i, -1, UINT32_MAX};
      if (i == 1) row.set_aside_cause = "drain_timeout";
    }
    feed.commit(writer);
  }
  EXPECT_EQ(recover(output()).encoded, 1);
  EXPECT_THAT(envelopes_in(output()), ElementsAre("a 0", "a 1", "a 2"));
  Recording(output()).read([](const Row& row) {
    EXPECT_EQ(row.envelope, (Envelope{start_ns + static_cast<std::int64_t>(*row.arrival), -1, UINT32_MAX}));
    return true;
  });
  store::Writer writer(output(), {.on_existing = OnExisting::replace_streams});
  Feed feed;
  feed.next_arrival = writer.first_arrival();
  feed.add(stream);
  feed.close(writer);
  EXPECT_THAT(envelopes_in(output()), ElementsAre("a -1"));
}

TEST(Descriptions, SurviveAppendsAndCutsByteForByte) {
  store::Stream stream{"a", "/a", "pkg.T", "raw"};
  stream.description = {.encoding = "protobuf",
                        .schema = std::string("\n\0\xff", 3),
                        .schema_language = "protobuf",
                        .qos = "- depth: 1",
                        .metadata = {{"", "x"}, {"qos", ""}},
                        .bare_channel = true};
  for (const char* qos : {"- depth: 1", "- depth: 2", "", "- depth: 1"}) {
    stream.description.qos = qos;
    store::Writer writer(output(), {.on_existing = OnExisting::append});
    Feed feed;
    feed.next_arrival = writer.first_arrival();
    feed.add(stream);
    feed.close(writer);
  }
  stream.description.qos = "- depth: 1\n- depth: 2";
  EXPECT_EQ(description_in(output()), stream.description);
  std::ignore = cut(output(), made());
  EXPECT_EQ(description_in(made()), stream.description);

  const store::StreamNames names = store::read_existing(output(), false).names;
  const std::string version = Recording(output()).report().streams.at(0).type_version;
  EXPECT_EQ(store::StreamNames(names).assign("/a", "pkg.T", {}, version), "a");
  for (const char* other : {"another", ""})  // The second is how LCM's messages come.
    EXPECT_THAT(store::StreamNames(names).assign("/a", "pkg.T", {}, other), testing::StartsWith("a_"));
}

// As when a part starts with the repeats of an earlier run.
TEST(Descriptions, OneRunKeepsEveryVersionOfAnLcmType) {
  store::Stream older{"a", "/a", "pkg.T", "lcm", "", {.schema = "second", .earlier_schemas = {"first"}}};
  store::Stream newer{"a", "/a", "pkg.T", "lcm", "", {.schema = "third"}};
  store::Writer writer(output(), {});
  Feed feed;
  feed.add(older);
  feed.add(newer);
  feed.close(writer);
  std::ignore = cut(output(), made());
  for (const fs::path& file : {output(), made()}) {
    EXPECT_EQ(description_in(file).schema, "third");
    EXPECT_THAT(description_in(file).earlier_schemas, UnorderedElementsAre("first", "second"));
  }
}

}  // namespace
}  // namespace reel::test
