// `--compact` on the command line: there and back again, and what `info` says of it.

#include "codec/sensors.hpp"
#include "msg/samples.hpp"
#include "reel/recording.hpp"
#include "tools/program.hpp"

namespace reel::test {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string path(const char* name) { return scratch() / name; }

std::vector<Bytes> messages_of(const std::string& file) {
  std::vector<Bytes> messages;
  const auto add = [&](const Row& row) {
    messages.emplace_back(row.message.begin(), row.message.end());
    return true;
  };
  Recording(file).read(add, {.decode = true});
  return messages;
}

/// Large and small ones in turn, more than the encoders take at once.
std::vector<Bytes> make_log() {
  std::vector<LogEvent> events;
  for (unsigned i = 0; i < 60; ++i) {
    Raster points = lidar();
    points.seed = i;
    const std::int64_t us = 100'000'000 + i * 1000;
    const Raster grey{.width = i % 5 == 0 ? 20U : 320U, .height = 200, .seed = i};
    events.push_back({"/camera#sensor_msgs.Image", sensor_image("lcm", "mono8", grey), us});
    events.push_back({"/lidar#sensor_msgs.PointCloud2", sensor_cloud("lcm", points), us + 1});
    events.push_back({"/note", counted(i), us + 2});
  }
  write_file(path("log.lcm"), lcm_log(events));
  std::vector<Bytes> messages(events.size());
  std::ranges::transform(events, messages.begin(), &LogEvent::payload);
  return messages;
}

TEST(CompactCommand, ConvertsBetweenAnyCodecsAndKeepsEveryMessage) {
  const std::vector<Bytes> sent = make_log();
  expect_success({"convert", path("log.lcm"), path("plain.db")});
  expect_success({"convert", path("log.lcm"), path("imported.db"), "--compact"});
  expect_success({"convert", path("plain.db"), path("compact.db"), "--compact"});
  expect_success({"convert", path("compact.db"), path("zstd.db"), "--codec", "camera=zstd+lcm"});
  expect_success({"convert", path("zstd.db"), path("back.db"), "--codec", "camera=lz4+lcm", "--codec", "lidar=lcm"});
  for (const char* name : {"imported.db", "compact.db", "zstd.db", "back.db"}) {
    expect_success({"verify", path(name)});
    EXPECT_TRUE(messages_of(path(name)) == sent) << name;
  }
  const auto stream = [](const char* file, std::size_t index) {
    return Recording(path(file)).report().streams.at(index);
  };
  for (const std::size_t index : {0, 1}) {
    EXPECT_EQ(stream("compact.db", index).codec, "delta+lcm");
    EXPECT_EQ(stream("compact.db", index).bytes, stream("imported.db", index).bytes);
    EXPECT_LT(stream("compact.db", index).bytes, stream("plain.db", index).bytes);
    EXPECT_EQ(stream("compact.db", index).message_bytes, stream("plain.db", index).message_bytes);
  }
  // dimos lists what `_streams` does, and fails on a codec that it lacks.
  const auto expect_listed = [](const char* file, int count) {
    execute_sql(path(file), "CREATE TEMP TABLE t (n CHECK (n = " + std::to_string(count) +
                                ")); INSERT INTO t SELECT count(*) FROM _streams WHERE name IN ('camera', 'lidar')");
  };
  expect_listed("compact.db", 0);
  expect_listed("back.db", 2);
}

TEST(CompactCommand, InfoShowsEachStreamsRatio) {
  const std::vector<Bytes> sent = make_log();
  expect_success({"convert", path("log.lcm"), path("compact.db"), "--compact"});
  const std::string json = expect_success({"info", path("compact.db"), "--json"});
  const auto cloud_bytes = static_cast<double>(60 * sent[1].size());
  EXPECT_EQ(number(json, "streams[1].message_bytes"), cloud_bytes);
  EXPECT_NEAR(number(json, "streams[1].ratio"), cloud_bytes / number(json, "streams[1].bytes"), 0.01);
  EXPECT_EQ(number(json, "streams[2].ratio"), 1);
  EXPECT_THAT(expect_success({"info", path("compact.db")}), HasSubstr("RATIO"));

  // As after release 0.1.0 has appended, which adds to the stored bytes alone.
  execute_sql(path("compact.db"), "UPDATE _reel_streams SET measured_bytes = bytes - 1 WHERE name != 'note'");
  EXPECT_THAT(expect_success({"info", path("compact.db")}), Not(HasSubstr("RATIO")));
}

TEST(CompactCommand, SaysWhenItHadNoEffect) {
  write_file(path("log.lcm"), lcm_log({{"/note", counted(0), 1}}));
  const char* notice = "--compact had no effect";
  EXPECT_THAT(run_reel({"convert", path("log.lcm"), path("a.db"), "--compact"}).err, HasSubstr(notice));
  EXPECT_THAT(run_reel({"convert", path("a.db"), path("b.db"), "--compact"}).err, HasSubstr(notice));
}

TEST(CompactCommand, NamesAPythonClassThatItCannotKeep) {
  make_log();
  write_file(path("robot.toml"), bytes("[streams.camera]\npython_class = \"my.Image\"\n"));
  expect_success({"convert", path("log.lcm"), path("a.db"), "--config", path("robot.toml")});
  EXPECT_THAT(
      run_reel({"convert", path("a.db"), path("b.db"), "--compact"}).err,
      testing::AllOf(HasSubstr("camera: the copy does not keep its Python class my.Image"), Not(HasSubstr("lidar:"))));
}

TEST(CompactCommand, RecordsWithDelta) {
  const Bytes frame = sensor_image("lcm", "rgb8", Raster::of(3, 1));
  write_file(path("frame.lcm"), frame);
  RecordProcess recorder({"--compact"});
  expect_success({"pub", "/camera", "--type", "sensor_msgs.Image", "--file", path("frame.lcm"), "--count", "1",
                  "--subscribers", "1"});
  ASSERT_TRUE(rows_reach(1));
  EXPECT_EQ(recorder.interrupt(), 0);
  EXPECT_EQ(Recording(output_file()).report().streams.at(0).codec, "delta+lcm");
  EXPECT_THAT(messages_of(output_file()), testing::ElementsAre(frame));
}

}  // namespace
}  // namespace reel::test
