// Which topics are recorded, under which names and types, and within which limits.

#include <algorithm>
#include <array>
#include <set>

#include "msg/lcm/wire.hpp"
#include "msg/poses.hpp"
#include "os/error.hpp"
#include "record/running.hpp"
#include "record/settings.hpp"
#include "support/cdr.hpp"

namespace reel::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using transport::Gap;

const Bytes pickle = bytes("\x80\x02N.");

transport::Sample sample(std::string_view topic, ByteView payload, std::string_view type = {}) {
  return {topic, type, payload, os::Clock::now()};
}

Report record_script(const RecorderOptions& options, record::Wiring wiring) {
  Session session(options, std::move(wiring));
  session.start();
  return finish(session);
}

std::vector<std::string> names(const Report& report) {
  std::vector<std::string> all;
  all.reserve(report.streams.size());
  for (const StreamReport& stream : report.streams) all.push_back(stream.name);
  return all;
}

/// The stream's entry in dimos's list; empty if it has none.
std::string dimos_config(const std::string& name) {
  sqlite3* database = nullptr;
  sqlite3_open_v2(output().c_str(), &database, SQLITE_OPEN_READONLY, nullptr);
  std::string config;
  const auto keep = [](void* into, int, char** values, char**) {
    return *static_cast<std::string*>(into) = *values, 0;
  };
  const std::string query = "SELECT config FROM _streams WHERE name = '" + name + "'";
  EXPECT_EQ(sqlite3_exec(database, query.c_str(), keep, &config, nullptr), SQLITE_OK);
  sqlite3_close(database);
  return config;
}

TEST(Streams, AreTheTopicsAndTheDeclaredOnesLessTheExcluded) {
  LogBook log;
  Running session({.output = output(),
                   .include = {"/cam/*"},
                   .exclude = {"*/debug", "secret"},
                   .streams = {{"cam_left", {.topic = "/arm/st*te"}},
                               {"hidden", {.topic = "/secret"}},
                               {"other", {.queue_messages = 5}}},
                   .on_log = log.sink()});
  for (const char* topic : {"/cam/left", "/cam/debug", "/arm/st*te", "/arm/state", "/secret", "/other"}) {
    Publisher(topic, small).publish(counted(0));
  }
  const Report report = finish(session);
  EXPECT_THAT(names(report), ElementsAre(testing::StartsWith("cam_left_"), "cam_left"));
  EXPECT_EQ(stream_in(report, "cam_left").topic, "/arm/st*te");
  EXPECT_TRUE(log.has("hidden: nothing was heard on its topic /secret"));
}

TEST(Streams, HaveTheirOwnQueues) {
  const RecorderOptions options{.output = output(),
                                .exclude = {"/cam/off"},
                                .streams = {{"cam_left", {.queue_messages = 3}},
                                            {"/cam/off", {.queue_messages = 4}},
                                            {"depth", {.topic = "/d", .queue_bytes = 5 * small.message_bytes_max}}},
                                .queue_messages = 8};
  record::Wiring wiring = record::Wiring::of(options);  // Subscribed, but nobody reads yet.
  for (const char* topic : {"/cam/left", "/cam/off", "/d", "/usual"}) {
    Publisher publisher(topic, small);
    publish(publisher, range(0, 10));
  }
  const Report report = record_script(options, std::move(wiring));
  EXPECT_EQ(report.streams.size(), 3);
  EXPECT_EQ(stream_in(report, "cam_left").count, 3);
  EXPECT_EQ(stream_in(report, "depth").count, 5);
  EXPECT_EQ(stream_in(report, "usual").count, 8);
}

TEST(Streams, TakeTheirClassAndAreCheckedAgainstTheirRate) {
  LogBook log;
  Running session({.output = output(),
                   .from = {},
                   .streams = {{"buttons", {.python_class = "teleop.Buttons", .expected_rate_hz = 1e9}},
                               {"/buttons", {.codec = make_codec("lz4+lcm")}},
                               {"blob", {.python_class = "my.Blob", .expected_rate_hz = 0.001}}},
                   .on_log = log.sink()});
  append(session, "/buttons#std_msgs.UInt32", start(builtin("std_msgs.UInt32")).u32(1).take());
  append(session, "/blob", counted(0));
  finish(session);
  EXPECT_THAT(dimos_config("buttons"), testing::AllOf(HasSubstr("teleop.Buttons"), HasSubstr("lz4+lcm")));
  EXPECT_EQ(dimos_config("blob"), "") << "dimos has no codec raw";
  EXPECT_TRUE(log.has("blob: its Python class has no effect"));
  EXPECT_EQ(stream_in(verified_report(), "buttons").expected_rate_hz, 1e9);
  EXPECT_EQ(log.count("far below"), 1);
  EXPECT_TRUE(log.has("buttons: heard at"));
}

TEST(Streams, WrongSettingsLeaveTheOutputAlone) {
  write_file(output(), bytes("precious"));
  const std::vector<std::pair<RecorderOptions, std::string>> wrong{
      {{.exclude = {""}}, "pattern"},
      {{.include = std::vector<std::string>(1025, "a"), .from = {}}, "1024"},
      {{.tf = {.world_frame = ""}}, "frame"},
      {{.tf = {.tolerance = -1s}}, "tolerance"},
      {{.types = {scratch() / "absent"}}, "absent"},
      {{.streams = {{"a b", {.topic = "/a"}}}}, "cannot be called"},
      {{.streams = {{"a", {.topic = "/a"}}, {"A_blob", {.topic = "/b"}}}}, "collide"},
      {{.streams = {{"a", {.topic = "/a"}}, {"b", {.topic = "a#my.Type"}}}}, "both record"},
      {{.streams = {{"a", {.python_class = "a\".b"}}}}, "module.Class"},
      {{.streams = {{"a", {.pose = pose::Latest{}}}}}, "names no stream"},
      {{.streams = {{"a", {.pose = pose::Latest{"a"}}}}}, "itself"},
      {{.streams = {{"a", {.pose = pose::Latest{"b", -1s}}}}}, "age"},
      {{.streams = {{"a", {.pose = pose::Function()}}}}, "function"},
      {{.streams = {{"a", {.queue_bytes = 0}}}}, "queue"},
      {{.streams = {{"a", {.expected_rate_hz = 0}}}}, "rate"}};
  for (auto [options, part] : wrong) {
    options.output = output();
    EXPECT_THAT([given = options] { const Running session(given); }, testing::ThrowsMessage<Error>(HasSubstr(part)));
  }
  EXPECT_EQ(text(read_file(output())), "precious");
}

TEST(Streams, LossBeforeTheFirstMessageDoesNotDecideTheCodec) {
  LogBook log;
  Session session({.output = output(), .on_log = log.sink()},
                  scripted({Gap{"status", "", "incomplete", 2}, Gap{"never", "", "incomplete", 1},
                            Gap{"", "", "socket_overflow", 3}, Gap{"", "", "sequence_gap", 4}}));
  session.start();
  ASSERT_TRUE(eventually([&] { return session.handover().board.status().report.lost == 10; }));
  append(session, "status", pickle);
  ASSERT_TRUE(eventually([] { return Recording(output()).report().lost == 9; }));
  EXPECT_EQ(finish(session).lost, 10);

  const Report report = verified_report();
  EXPECT_EQ(stream_in(report, "status").codec, "pickle");
  EXPECT_EQ(stream_in(report, "status").lost, 2);
  EXPECT_EQ(stream_in(report, "never").lost, 1);
  EXPECT_THAT(dimos_config("status"), HasSubstr("pickle"));
  for (const char* advised : {"(incomplete); ", "(socket_overflow); ", "(sequence_gap); "})
    EXPECT_TRUE(log.has(advised));
}

TEST(Sources, BlindSpotIsToldOnceAndMakesTheLossInexactWithoutFailing) {
  LogBook log;
  Session session({.output = output(), .on_log = log.sink()}, scripted({sample("a", pickle)}, "it cannot see a tail"));
  session.start();
  EXPECT_FALSE(finish(session).loss_exact);
  EXPECT_FALSE(session.shortfall());
  EXPECT_FALSE(verified_report().loss_exact);
  EXPECT_EQ(log.count("it cannot see a tail"), 1);
}

TEST(Sources, BacklogsAreMergedByTime) {
  std::vector<Bytes> payloads;
  payloads.reserve(300);
  std::array<std::deque<transport::Event>, 2> scripts;
  for (std::uint64_t i = 0; i < 300; ++i) {
    scripts.at(i * i % 7 % 2)
        .emplace_back(transport::Sample{"a", "", payloads.emplace_back(counted(i)), os::Time(i * 1ms)});
  }
  record::Wiring wiring = scripted(scripts[1]);
  wiring.sources.push_back(std::move(scripted(scripts[0]).sources.front()));
  Session session({.output = output(), .memory_bytes = 20'000, .drain_timeout = patience}, std::move(wiring));
  session.start();
  finish(session);
  EXPECT_EQ(stored_counters(), range(0, 300));
}

TEST(Sources, OneThatNeverRunsDryStarvesNoOther) {
  struct Endless final : transport::Source {
    transport::Event poll() override { return closed ? transport::Event() : sample("flood", pickle); }
    bool prepare_wait() override { return true; }
    [[nodiscard]] int fd() const noexcept override { return event.fd(); }
    void close() override { closed = true; }
    bool closed = false;
    os::EventFd event;
  };
  const RecorderOptions options{.output = output(), .memory_bytes = 20'000, .drain_timeout = patience};
  record::Wiring wiring = record::Wiring::of(options);
  wiring.sources.insert(wiring.sources.begin(), std::make_unique<Endless>());
  Session session(options, std::move(wiring));
  session.start();
  Publisher publisher("large");
  for (std::uint64_t i = 0; i < 5; ++i) publisher.publish(counted(i, 15'000));
  EXPECT_TRUE(eventually([&] {
    return std::ranges::count(session.handover().board.status().report.streams, 5, [](const StreamReport& stream) {
             return stream.name == "large" ? static_cast<int>(stream.count) : 0;
           }) == 1;
  }));
}

TEST(Appending, ALosslessCodecThatIsAskedForNeverGivesWayToJpeg) {
  const Bytes message = counted(0);
  record_script({.output = output(), .streams = {{"a", {.codec = make_codec("jpeg")}}}},
                scripted({sample("a", message, "sensor_msgs.Image")}));
  const Report report = record_script(
      {.output = output(), .streams = {{"a", {.codec = make_codec("lz4+lcm")}}}, .on_existing = OnExisting::append},
      [&] {
        record::Wiring wiring = scripted({sample("a", message, "sensor_msgs.Image")});
        wiring.store.on_existing = OnExisting::append;
        return wiring;
      }());
  EXPECT_THAT(names(report), ElementsAre(testing::StartsWith("a_")));
  EXPECT_EQ(report.streams.at(0).count, 1);
}

TEST(Streams, WhatDimosCannotDecodeIsWarnedOf) {
  LogBook log;
  msg::WireWriter cut;
  const Bytes message = cut.u64(msg::Schemas::builtin().find("sensor_msgs.Imu")->fingerprint).i32(0).take();
  const Report report =
      record_script({.output = output(), .on_log = log.sink()},
                    scripted({sample("imu", message, "sensor_msgs.Imu"), sample("imu_blob", message)}));
  EXPECT_EQ(report.streams.at(0).count, 1);
  EXPECT_THAT(log.text(),
              testing::AllOf(HasSubstr("imu: a message is cut short"), HasSubstr("the name imu_blob is taken")));
}

TEST(Appending, ContinuesTheOrderKeepsCodecsAndAnswersForThisRunOnly) {
  const Bytes first = counted(0);
  const Report lossy = record_script(
      {.output = output(), .streams = {{"a", {.codec = make_codec("lz4+lcm")}}, {"own", hooked([](auto, auto&) {})}}},
      scripted(
          {sample("a", first, "my.T"), sample("own", first), sample("old", first), Gap{"a", "my.T", "incomplete"}}));
  ASSERT_FALSE(lossy.loss_exact);

  LogBook log;
  Running session({.output = output(),
                   .from = {},
                   .streams = {{"a", {.codec = make_codec("lcm")}}, {"OLD", {.topic = "new"}}},
                   .on_existing = OnExisting::append,
                   .on_loss = OnLoss::stop,
                   .on_log = log.sink()});
  EXPECT_THAT(session.handover().board.status().report.streams, testing::IsEmpty());
  for (const char* channel : {"a#my.T", "own", "new"}) append(session, channel, counted(1));
  const Report report = finish(session);
  EXPECT_FALSE(session.shortfall());
  EXPECT_TRUE(report.loss_exact);
  EXPECT_THAT(names(report), ElementsAre("a", testing::StartsWith("own_"), "new"));
  EXPECT_EQ(stream_in(report, "a").count, 1);
  EXPECT_THAT(log.text(), testing::AllOf(HasSubstr("a: it keeps the codec lz4+lcm"), HasSubstr("the codec hooked"),
                                         HasSubstr("cannot be called 'OLD'")));

  EXPECT_EQ(stored_rows().at("a").at(1).message, counted(1));
  std::uint64_t arrival = 0;
  Recording(output()).read([&](const Row& row) { return row.arrival == arrival++; });
  EXPECT_EQ(arrival, 6);
  EXPECT_FALSE(verified_report().loss_exact);
}

TEST(Appending, ToCdrStreamsThatTheFirstReleaseGaveLcmsCodecs) {
  const std::string type = "sensor_msgs/msg/Image";
  const store::Stream plain{"a", "a", type, "lz4+lcm"};
  const store::Stream lossy{"b", "b", type, "jpeg"};
  std::ignore = store::Writer(output(), {}).close({.streams = std::array{&plain, &lossy}}, "");
  LogBook log;
  Running session({.output = output(),
                   .from = {},
                   .streams = {{"a", {.codec = make_codec("lz4+lcm")}}},
                   .on_existing = OnExisting::append,
                   .on_log = log.sink()});
  const Bytes picture = cdr_image(1, "cam", 8, 8, "rgb8", 24, Bytes(192));
  for (const char* topic : {"a#", "b#"}) append(session, topic + type, picture);
  const std::vector<std::string> added = names(finish(session));
  ASSERT_THAT(added, ElementsAre("a", testing::StartsWith("b_")));
  for (const std::string& name : added) EXPECT_EQ(stored_rows().at(name).at(0).message, picture);
  EXPECT_THAT(log.text(), testing::AllOf(HasSubstr("jpeg, which is for another"), testing::Not(HasSubstr("it keeps"))));
}

TEST(Appending, ReplacedStreamTakesTheNewCodec) {
  record_script({.output = output()}, scripted({sample("a", pickle), sample("b", pickle)}));
  Running session({.output = output(), .from = {}, .on_existing = OnExisting::replace_streams});
  append(session, "a", counted(1));
  EXPECT_THAT(names(finish(session)), ElementsAre("a"));
  auto rows = stored_rows();
  EXPECT_THAT(rows["a"], ElementsAre(testing::Field(&StoredRow::message, counted(1))));
  EXPECT_EQ(rows["b"].size(), 1);
}

TEST(Types, OfYourOwnGiveStampAndPoseAndAreStored) {
  write_file(scratch() / "tip.lcm", bytes("package my; struct Tip { std_msgs.Header header; geometry_msgs.Pose at; }"));
  LogBook log;
  Running session({.output = output(),
                   .from = {},
                   .types = {scratch() / "tip.lcm"},
                   .streams = {{"tip", {.pose = pose::Self{}}}},
                   .on_log = log.sink()});
  msg::Schemas schemas = msg::Schemas::builtin();
  schemas.add({"", text(read_file(scratch() / "tip.lcm"))});
  auto tip = start(*schemas.find("my.Tip"));
  const Bytes good = put(put_header(tip, 5, ""), {7}).take();
  const Bytes foreign = pose_stamped(5, "", {7});
  for (const Bytes& message : {good, foreign, foreign}) append(session, "tip#my.Tip", message);
  append(session, "unknown#my.Unknown", foreign);
  finish(session);

  auto rows = stored_rows();
  EXPECT_EQ(rows["tip"].at(0).ts, 5);
  EXPECT_EQ(numbers(rows["tip"].at(0).pose), numbers(Pose{7}));
  for (const StoredRow& row : {rows["tip"].at(1), rows["unknown"].at(0)}) {
    EXPECT_EQ(row.message, foreign);
    EXPECT_DOUBLE_EQ(row.ts, row.reception_ts);
  }
  EXPECT_EQ(log.count("fingerprint"), 1);
  msg::Schemas rebuilt;
  rebuilt.add({"", Recording(output()).schema("tip")});
  EXPECT_EQ(rebuilt.find("my.Tip")->fingerprint, schemas.find("my.Tip")->fingerprint);
  EXPECT_EQ(Recording(output()).schema("unknown"), "");
}

TEST(Limits, TopicNamesAreData) {
  // clang-format off
  const std::vector<std::string> topics{
      "a\"b'c`d", "x\"; DROP TABLE _streams; --", "\x1b[2J\r\n\a", "../../up", "/", ".", "\xff\xc3", "caf\xc3\xa9", "{}%s%n",
      "nul\0a"s, "nul\0b"s, std::string(255, 'x'), std::string(20'000, 'x'), "select", "1", "_streams", "sqlite_master",
      "_reel_runs", "imu", "/imu", "IMU", "imu_blob", "imu_rtree_node", "imu_tag_reception_ts", "a/b", "a.b", "a#b"};
  // clang-format on
  std::deque<transport::Event> script;
  for (const std::string& topic : topics) {
    script.emplace_back(Gap{topic, topic, "incomplete", 1});
    script.emplace_back(sample(topic, std::as_bytes(std::span(topic)), topic));
    script.emplace_back(sample(topic, pickle));
  }
  LogBook log;
  // The interval keeps a busy machine from adding a warning of its lag.
  EXPECT_EQ(
      record_script({.output = output(), .sync_interval = patience, .on_log = log.sink()}, scripted(script)).state,
      State::closed);

  const Report report = verified_report();
  ASSERT_EQ(report.streams.size(), 2 * topics.size());
  auto rows = stored_rows();
  for (std::size_t i = 0; i < topics.size(); ++i) {
    const StreamReport& stream = report.streams[2 * i];
    EXPECT_EQ(stream.topic, topics[i]);
    EXPECT_EQ(stream.type, topics[i]);
    EXPECT_THAT(stream.name, testing::MatchesRegex("[A-Za-z_][A-Za-z0-9_]*"));
    EXPECT_EQ(text(rows[stream.name].at(0).message), topics[i]);
  }
  std::string logged = log.text();
  const auto renamed = std::ranges::count_if(
      report.streams, [](const StreamReport& stream) { return stream.name != store::plain_stream_name(stream.topic); });
  // A type with a slash is ROS 2's, and these have no definition.
  const auto undefined =
      std::ranges::count_if(topics, [](const auto& type) { return type.find('/') != std::string::npos; });
  EXPECT_EQ(std::ranges::count(logged, '\n'), 3 * topics.size() + 1 + renamed + undefined);
  std::erase(logged, '\n');
  EXPECT_EQ(os::printable(logged), logged);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch()), {}), 1);
}

TEST(Limits, RefuseAnAppendAndMakeALossOfAPublication) {
  Running session({.output = output(), .memory_bytes = 2000});
  const auto offer = [&](const std::string& channel) {
    return [&, channel] { std::ignore = session.try_append(channel, {}); };
  };
  EXPECT_THAT(offer("nul\0"s), FailsWith(Errc::invalid_argument, "NUL"));
  EXPECT_THAT(offer(std::string(256, 'x')), FailsWith(Errc::limit_exceeded, "255"));
  EXPECT_THAT(offer("a#" + std::string(256, 'x')), FailsWith(Errc::limit_exceeded, "255"));
  // These are streams, but cost no tables.
  const Bytes large(2000);
  for (std::size_t i = 0; i < record::streams_max; ++i) {
    ASSERT_EQ(session.try_append(std::to_string(i), large), Admission::too_large);
  }
  EXPECT_THAT(offer("one_more"), FailsWith(Errc::limit_exceeded, "1024"));
  Publisher("one_more", small).publish(counted(0));
  append(session, "7", counted(7));
  EXPECT_THAT(finish(session).causes, ElementsAre(Pair("stream_limit", 1)));
  EXPECT_THAT(stored_counters(), ElementsAre(7));
}

}  // namespace
}  // namespace reel::test
