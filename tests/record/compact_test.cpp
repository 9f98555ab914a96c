// `compact`, and how compression gives way under a backlog.

#include "codec/sensors.hpp"
#include "record/queue/throttle.hpp"
#include "record/running.hpp"

namespace reel::test {
namespace {

using codec::Effort;
using record::Throttle;
using testing::Contains;
using testing::Field;

constexpr const char* camera = "/camera#sensor_msgs.Image";

Bytes frame(unsigned seed) { return sensor_image("lcm", "mono8", {.width = 320, .height = 200, .seed = seed}); }

TEST(Compact, GivesImagesAndCloudsDeltaUnlessTheyAreGivenACodec) {
  const Bytes cloud = sensor_cloud("lcm", lidar());
  Running session(
      {.output = output(), .from = {}, .streams = {{"chosen", {.codec = make_codec("zstd+lcm")}}}, .compact = true});
  append(session, camera, frame(1));
  append(session, "/chosen#sensor_msgs.Image", frame(2));
  append(session, "/lidar#sensor_msgs.PointCloud2", cloud);
  append(session, "/other#my.Type", counted(0));
  const Report live = finish(session);
  for (const Report& report : {live, verified_report()}) {
    EXPECT_EQ(stream_in(report, "camera").codec, "delta+lcm");
    EXPECT_EQ(stream_in(report, "chosen").codec, "zstd+lcm");
    EXPECT_EQ(stream_in(report, "lidar").codec, "delta+lcm");
    EXPECT_EQ(stream_in(report, "other").codec, "lcm");
    EXPECT_EQ(stream_in(report, "lidar").message_bytes, cloud.size());
    EXPECT_LT(stream_in(report, "lidar").bytes, cloud.size() / 2);
    EXPECT_EQ(stream_in(report, "chosen").message_bytes, frame(2).size());
  }
  auto rows = stored_rows();
  EXPECT_EQ(rows["camera"].at(0).message, frame(1));
  EXPECT_EQ(rows["lidar"].at(0).message, cloud);
}

TEST(Compact, ABacklogStepsDownLosesNothingAndIsNotedInTheFile) {
  constexpr unsigned frames = 40;
  Barrier barrier;
  Running session({.output = output(),
                   .from = {},
                   .streams = {{"slow", hooked([&](ByteView, const std::stop_token&) { barrier.pass(); })}},
                   .memory_bytes = 4'000'000,
                   .encoder_threads = 1,
                   .compact = true});
  append(session, "/slow", counted(0));
  for (unsigned i = 0; i < frames; ++i) append(session, camera, frame(i));
  barrier.open();
  finish(session);

  const std::vector<StoredRow> rows = stored_rows()["camera"];
  ASSERT_EQ(rows.size(), frames);
  for (unsigned i = 0; i < frames; ++i) EXPECT_TRUE(rows[i].message == frame(i)) << i;
  std::byte last_method{0xff};
  Recording(output()).read([&](const Row& row) {
    last_method = row.payload.front();
    return true;
  });
  EXPECT_EQ(last_method, std::byte{0}) << "over a quarter of the budget was waiting";
  EXPECT_THAT(verified_report().events, Contains(Field(&RunEvent::kind, "step_down")).Times(1));
}

TEST(Throttle, FollowsTheLongestWaitAndTheWaitingBytes) {
  const os::Time start;
  Throttle throttle(8000);
  throttle.enqueue(start, 1000);
  EXPECT_EQ(throttle.effort(start + 200ms), Effort::usual);
  EXPECT_EQ(throttle.effort(start + 201ms), Effort::quick);
  EXPECT_EQ(throttle.effort(start + 401ms), Effort::none);
  throttle.enqueue(start, 1);
  EXPECT_EQ(throttle.effort(start), Effort::quick);
  throttle.enqueue(start, 1000);
  EXPECT_EQ(throttle.effort(start), Effort::none);
  EXPECT_EQ(throttle.dequeue(start), Effort::quick);
  EXPECT_EQ(throttle.dequeue(start), Effort::usual);
  EXPECT_EQ(throttle.dequeue(start + 1s), Effort::none);
  EXPECT_EQ(throttle.effort(start + 1s), Effort::usual);
  throttle.set_writer_starved(true);
  EXPECT_EQ(throttle.effort(start + 1s), Effort::quick);
}

TEST(Throttle, NotesEachStretchOnce) {
  const os::Time start;
  const codec::Traits& delta = *codec::find("delta+lcm");
  Throttle throttle(8000);
  const auto event = [&](os::Duration at, const codec::Traits& codec, Effort effort) {
    return throttle.count(start + at, codec, effort).value_or(RunEvent{});
  };
  EXPECT_EQ(event(0s, *codec::find("lz4+lcm"), Effort::quick).kind, "") << "that is all LZ4 does";
  EXPECT_EQ(event(0s, delta, Effort::quick).kind, "step_down");
  EXPECT_EQ(event(1s, delta, Effort::usual).kind, "");
  EXPECT_EQ(event(2s, delta, Effort::none).kind, "");
  EXPECT_EQ(event(6s, delta, Effort::usual).kind, "");
  const RunEvent up = event(7s, delta, Effort::usual);
  EXPECT_EQ(up.kind, "step_up");
  EXPECT_EQ(up.value, 2);
  EXPECT_EQ(event(8s, delta, Effort::usual).kind, "");
  EXPECT_EQ(event(9s, delta, Effort::none).kind, "step_down");
}

}  // namespace
}  // namespace reel::test
