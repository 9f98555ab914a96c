// Seeking, stepping, silences and stamps.

#include <algorithm>
#include <map>

#include "os/clock.hpp"
#include "reel/fields.hpp"
#include "replay/playing.hpp"
#include "replay/restamper.hpp"
#include "replay/scenes.hpp"
#include "support/cdr.hpp"

namespace reel::test {
namespace {

using std::chrono::seconds;
using testing::ElementsAre;
using testing::HasSubstr;

/// A pose each second, and a transform every five.
std::filesystem::path drive() {
  std::vector<LogEvent> events;
  for (int i = 0; i < 20; ++i) {
    const double ts = scene_start_ts + i;
    if (i % 5 == 0) events.push_back({tf_channel, tf_message({{"map", "base", ts, {}}}), at(seconds(i))});
    events.push_back({"/pose#geometry_msgs.PoseStamped", pose_stamped(ts, "base"), at(seconds(i))});
  }
  return recording_of(events);
}

class Steering : public testing::Test {
 protected:
  Steering() { control_->pause(); }

  /// "STREAM SECOND" of what a step sends, or "none".
  std::string step(std::string_view stream = {}) {
    auto answer = control_->step_to(stream);
    answer.wait();
    // Its lock also orders the play's release of an exception before ours, whose count ThreadSanitizer cannot see.
    EXPECT_TRUE(control_->paused());
    const std::optional<Sent> sent = answer.get();
    return sent ? sent->stream + ' ' + std::to_string(std::lround(sent->ts - scene_start_ts)) : "none";
  }

  std::shared_ptr<PlayControl> control_ = std::make_shared<PlayControl>();
};

TEST_F(Steering, ASeekGoesEitherWayAndBringsItsContext) {
  const Playing playing(drive(), {.select = {.start = 2s, .duration = 15s}, .control = control_});
  control_->seek(12s);
  EXPECT_EQ(control_->position(), 12s);
  EXPECT_THAT((std::vector{step(), step(), step()}), ElementsAre("tf 10", "pose 12", "pose 13"));
  control_->seek(-1s);
  EXPECT_THAT((std::vector{step(), step()}), ElementsAre("tf 0", "pose 2"));
  control_->seek(16s);
  EXPECT_EQ(step("pose"), "pose 16");
  EXPECT_EQ(playing.report.wait_for(patience), std::future_status::ready) << "the window's end stays";
}

TEST_F(Steering, ASeekPastTheEndEndsALapOrThePlay) {
  {
    const Playing looping(drive(), {.select = {.duration = 9s}, .loop = true, .control = control_});
    control_->seek(1h);
    EXPECT_EQ(step("pose"), "pose 0");
  }
  Playing once(drive(), {.control = control_});
  control_->seek(1h);
  EXPECT_FALSE(once.report.get().stopped);
}

TEST_F(Steering, AStepToAStreamSendsAllBeforeIt) {
  Subscriber subscriber = everything();
  Playing playing(drive(), {.control = control_});
  EXPECT_EQ(step("pose"), "pose 0");
  const Sent sent = control_->step_to("/tf").get().value();
  EXPECT_EQ(Fields(Schema::of(sent.type, sent.definition), sent.message).number("transforms[0].header.stamp"),
            scene_start_ts + 5);
  EXPECT_TRUE(control_->paused());
  int heard = 0;
  while (subscriber.receive(0s)) ++heard;
  EXPECT_EQ(heard, 7);
  EXPECT_THAT([&] { return step("lidar"); }, FailsWith(Errc::not_found, "step to one of tf, pose"));
  control_->seek(18s);
  EXPECT_EQ(step("tf"), "tf 15");
  EXPECT_EQ(step("tf"), "none");
}

TEST_F(Steering, APauseEndsAStepToAStreamButNoSingleStep) {
  auto far = control_->step_to("pose");
  auto single = control_->step_to({});
  control_->pause();
  const Playing playing(drive(), {.control = control_});
  EXPECT_FALSE(far.get());
  EXPECT_EQ(single.get().value().stream, "tf");
}

TEST_F(Steering, TheSpeedChangesDuringAWait) {
  Playing playing(drive(), {.speed = 1e-6, .control = control_});
  control_->resume();
  ASSERT_TRUE(eventually([&] { return control_->silence() > 0s; }));
  EXPECT_EQ(control_->speed(), 1e-6);
  control_->set_speed(1e6);
  EXPECT_EQ(playing.report.get().published, 24);
}

TEST(Silence, IsNamedOnceUnlessItIsShortened) {
  const auto file = log_file(lcm_log({{"/a", {}, at(0s)}, {"/a", {}, at(15min)}, {"/a", {}, at(30min)}}));
  std::vector<std::string> lines;
  PlayOptions options{.control = std::make_shared<PlayControl>(),
                      .on_log = [&](LogLevel /*level*/, std::string_view line) { lines.emplace_back(line); }};
  Playing playing(file, options);
  for (const seconds position : {0min, 15min}) {
    ASSERT_TRUE(
        eventually([&] { return options.control->position() == position && options.control->silence() > 10min; }));
    options.control->skip_silence();
  }
  EXPECT_EQ(playing.report.get().published, 3);
  options.silence_max = 20ms;
  EXPECT_GE(play(file, options).duration, 40ms);
  EXPECT_THAT(lines, ElementsAre(HasSubstr("a silence of 0:15:00 follows at 0 ms")));
}

TEST(Restamp, StampsOfALoopKeepRisingAndThoseThatWereEqualStaySo) {
  Subscriber subscriber = everything(4);
  const double before = os::wall_now();
  const Playing playing(drive(), {.speed = 0, .loop = true, .restamp = true});
  std::map<std::string, std::vector<double>> stamps;
  for (int i = 0; i < 3 * 24; ++i) {
    const Message message = subscriber.receive(patience).value();
    stamps[std::string(message.topic())].push_back(msg::MessageType(message.type()).stamp(message.data()).ts.value());
  }
  const std::vector<double>& poses = stamps["/pose"];
  EXPECT_NEAR(poses[0], before + 30, 30);
  EXPECT_NEAR(poses[19] - poses[0], 19, 1e-6);
  EXPECT_EQ(std::ranges::adjacent_find(poses, std::greater_equal()), poses.end());
  for (std::size_t i = 0; i < 12; ++i) EXPECT_EQ(stamps["/tf"].at(i), poses.at(5 * i));
}

TEST(Restamp, ALapsRepeatIsNewerThanAllOfTheLapBefore) {
  Subscriber subscriber = everything(4);
  const Playing playing(drive(), {.speed = 0, .select = {.start = 4s, .duration = 2s}, .loop = true, .restamp = true});
  std::vector<double> stamps;
  while (stamps.size() < 6) {
    const Message message = subscriber.receive(patience).value();
    if (message.topic() == "/tf") stamps.push_back(msg::MessageType(message.type()).stamp(message.data()).ts.value());
  }
  EXPECT_NEAR(stamps[1] - stamps[0], 5, 1e-6) << "the first keeps its age";
  EXPECT_EQ(std::ranges::adjacent_find(stamps, std::greater_equal()), stamps.end());
}

TEST(Restamp, NamesWhatItCannotChange) {
  std::string said;
  const auto file = log_file(lcm_log({{"/note", bytes("a")}, {"/note", bytes("b")}}));
  std::ignore =
      play(file, {.on_log = [&](LogLevel /*level*/, std::string_view line) { said += line; }, .restamp = true});
  EXPECT_THAT(said, testing::MatchesRegex("--restamp leaves messages of note as they are[^-]*--types"));
}

class Stamps : public testing::Test {
 protected:
  /// The stamps of a tf message that came so long into the scene, and is played at 1000 s.
  std::vector<double> shift(seconds arrival, const Bytes& message, const char* name = "tf2_msgs.TFMessage") {
    const auto [type, is_new] = types_.try_emplace(name, name);
    const input::Cue cue{
        .track = type->second.is_ros() ? 1U : 0U, .time = std::chrono::microseconds(at(arrival)), .elapsed = arrival};
    std::vector<double> stamps;
    type->second.each_transform(restamper_.apply(cue, type->second, message, 1000s),
                                [&](const msg::Transform& one) { stamps.push_back(one.ts); });
    return stamps;
  }
  static Bytes stamped(const std::vector<double>& stamps) {
    std::vector<msg::Transform> transforms(stamps.size());
    std::ranges::transform(stamps, transforms.begin(), [](double ts) { return msg::Transform{"a", "b", ts, {}}; });
    return tf_message(transforms);
  }

  std::map<std::string, msg::MessageType> types_;
  replay::Restamper restamper_;
};

TEST_F(Stamps, EachClockComesToThePresentAndZeroStays) {
  EXPECT_THAT(shift(0s, stamped({scene_start_ts - 0.25, 50, 0})), ElementsAre(999.75, 1000, 0));
  EXPECT_THAT(shift(1s, stamped({53, scene_start_ts + 1})), ElementsAre(1003, 1001));
  EXPECT_THAT(shift(2s, cdr_tf({{54'000'000'000, "a", "b"}}), "tf2_msgs/msg/TFMessage"), ElementsAre(1004));
  restamper_.jump();
  EXPECT_THAT(shift(0s, stamped({50, scene_start_ts})), ElementsAre(1004.001, 1002.001)) << "neither goes back";
}

}  // namespace
}  // namespace reel::test
