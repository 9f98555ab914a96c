// Recovering what a real drain timeout set aside.

#include <fmt/format.h>

#include "codec/jpeg.hpp"
#include "msg/poses.hpp"
#include "record/running.hpp"
#include "reel/recover.hpp"

namespace reel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// `codec` under the name `id`, which waits at `barrier`, if there is one, with each message but its first.
class Stalling final : public Codec {
 public:
  Stalling(std::shared_ptr<const Codec> codec, std::string id, Barrier* barrier)
      : codec_(std::move(codec)), id_(std::move(id)), barrier_(barrier) {}

  [[nodiscard]] std::string id() const override { return id_; }
  [[nodiscard]] Bytes encode(ByteView message, const std::stop_token& stop) const override {
    if (calls_++ > 0 && barrier_ != nullptr) barrier_->pass();
    return codec_->encode(message, stop);
  }
  [[nodiscard]] Bytes decode(ByteView stored) const override { return codec_->decode(stored); }

 private:
  std::shared_ptr<const Codec> codec_;
  std::string id_;
  Barrier* barrier_;
  mutable std::atomic<int> calls_{0};
};

/// Three rounds of tf and two cameras. If `stall`, all after the first are set aside.
void record_rounds(bool stall, const std::string& depth_codec = "lz4+lcm") {
  Barrier barrier;
  const auto stalling = [&](std::shared_ptr<const Codec> codec, const std::string& id) {
    return StreamOptions{.codec = std::make_shared<Stalling>(std::move(codec), id, stall ? &barrier : nullptr)};
  };
  const RecorderOptions options{.output = output(),
                                .from = {},
                                .streams = {{"tf", stalling(make_codec("lcm"), "lcm")},
                                            {"rgb", stalling(make_jpeg_codec(83), "jpeg")},
                                            {"depth", stalling(make_codec("lz4+lcm"), depth_codec)}},
                                .on_existing = OnExisting::overwrite,
                                .drain_timeout = stall ? std::chrono::nanoseconds(50ms) : patience};
  Running session(options);
  for (int round = 0; round < 3; ++round) {
    const double ts = 100 + round / 16.0;
    std::vector<msg::Transform> transforms{{"world", "camera", ts, Pose{.x = 1.0 + round}}};
    if (round > 0) transforms.push_back({"world", "arm", ts + 0.25, Pose{.y = 2}});
    append(session, "/tf#tf2_msgs.TFMessage", tf_message(transforms));
    append(session, "/rgb#sensor_msgs.Image", image(16, 16, "rgb8", 48, counted(round, 768)));
    append(session, "/depth#sensor_msgs.Image", image(16, 16, "16UC1", 32, counted(round, 512)));
    if (round == 0) {
      ASSERT_TRUE(eventually([] { return stored_counters().size() == 3; }));
    }
  }
  EXPECT_EQ(finish(session).set_aside, stall ? 6 : 0);
  barrier.open();
}

/// All of each row that does not depend on the wall clock.
std::vector<std::string> rows() {
  std::vector<std::string> result;
  Recording(output()).read([&](const Row& row) {
    result.push_back(fmt::format("{} {} {} {} {}", row.stream, *row.arrival, row.ts, row.pose ? row.pose->x : -1,
                                 std::hash<std::string>()(text(row.payload))));
    return true;
  });
  return result;
}

TEST(RecoverTimeout, GivesTheRowsOfAnUndisturbedRun) {
  record_rounds(false);
  const std::vector<std::string> undisturbed = rows();
  ASSERT_EQ(undisturbed.size(), 11);
  EXPECT_THAT(undisturbed.back(), testing::StartsWith("depth 8 100.000000005 1 "));

  record_rounds(true);
  EXPECT_THAT(verified_report().error, HasSubstr("`reel recover`"));
  const Recovery recovery = recover(output());
  EXPECT_EQ(recovery.encoded, 6);
  EXPECT_THAT(recovery.warnings, IsEmpty());
  EXPECT_EQ(rows(), undisturbed);
  const Report report = verified_report();
  EXPECT_EQ(report.state, State::closed);
  EXPECT_THAT(report.causes, IsEmpty());
  EXPECT_TRUE(report.loss_exact);
  EXPECT_THAT(report.events.back().text, HasSubstr("drain timeout"));
}

TEST(RecoverTimeout, NeedsACustomCodecToBeGiven) {
  record_rounds(true, "mine");
  const Recovery without = recover(output());
  EXPECT_EQ(without.encoded, 4);
  EXPECT_EQ(without.report.set_aside, 2);
  EXPECT_THAT(without.warnings, ElementsAre(testing::ContainsRegex("^depth: 2 .* the codec mine")));
  EXPECT_FALSE(recover(output()).changed);

  const auto mine = std::make_shared<Stalling>(make_codec("lz4+lcm"), "mine", nullptr);
  EXPECT_EQ(recover(output(), {.codecs = {mine}}).encoded, 2);
  EXPECT_THAT(verified_report().causes, IsEmpty());
}

TEST(RecoverTimeout, APictureShowsItsJpegQuality) {
  const Bytes picture = image(16, 16, "mono8", 16, counted(1, 256));
  for (int quality = 1; quality <= 100; ++quality) {
    EXPECT_EQ(codec::jpeg_quality_of(make_jpeg_codec(quality)->encode(picture, {})), quality);
  }
  EXPECT_FALSE(codec::jpeg_quality_of(picture));
  EXPECT_FALSE(codec::jpeg_quality_of({}));
}

}  // namespace
}  // namespace reel::test
