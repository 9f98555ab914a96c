#include "reel/play.hpp"

#include <algorithm>
#include <cmath>
#include <future>
#include <limits>

#include "formats/lcm_log/lcm_log.hpp"
#include "msg/lcm/wire.hpp"
#include "msg/message_type.hpp"
#include "msg/samples.hpp"
#include "os/clock.hpp"
#include "reel/publisher.hpp"
#include "reel/subscriber.hpp"
#include "replay/playing.hpp"
#include "replay/scenes.hpp"
#include "support/db3.hpp"

namespace reel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const PlayOptions flat_out{.speed = 0};
/// What dimos sends in every transform, and what a row of tf has.
constexpr int dimos_seq = 1;

/// "topic type payload" of each message that is waiting.
std::vector<std::string> drain(Subscriber& subscriber) {
  std::vector<std::string> messages;
  while (const auto message = subscriber.receive(0s)) {
    messages.push_back(std::string(message->topic()) + " " + std::string(message->type()) + " " +
                       text(message->data()));
  }
  return messages;
}

std::vector<LogEvent> counting(std::uint64_t count) {
  std::vector<LogEvent> events;
  events.reserve(count);
  for (std::uint64_t i = 0; i < count; ++i) events.push_back({"/count", counted(i)});
  return events;
}

TEST(Play, PublishesEachEventOnItsTopicInOrder) {
  Subscriber subscriber = everything();
  const PlayReport report = play(log_file(lcm_log({{"LCM_SELF_TEST", bytes("lcm self test")},
                                                   {"/a#p.T", bytes("one")},
                                                   {"PLAIN", bytes("two")},
                                                   {"/empty", {}},
                                                   {"/a#p.Other", bytes("three")},
                                                   {"/a#p.T", bytes("four")}})));
  EXPECT_THAT(drain(subscriber),
              ElementsAre("/a p.T one", "PLAIN  two", "/empty  ", "/a#p.Other p.Other three", "/a p.T four"));
  EXPECT_EQ(report.published, 5);
  EXPECT_EQ(report.bytes, 15);
  EXPECT_FALSE(report.stopped);
  EXPECT_THAT(report.skipped, testing::IsEmpty());
}

TEST(Play, SlotsFitAChannelsLargestMessage) {
  Subscriber subscriber = everything();
  const Bytes large = counted(1, 1 << 20);
  EXPECT_EQ(play(log_file(lcm_log({{"/a", counted(0)}, {"/a", large}}))).published, 2);
  EXPECT_EQ(subscriber.receive(0s).value().data().size(), 8);
  EXPECT_TRUE(std::ranges::equal(subscriber.receive(0s).value().data(), large));
}

TEST(Play, NoMessageIsEarly) {
  Subscriber subscriber = everything();
  const auto file = log_file(lcm_log({{"/a", counted(0), 5'000'000}, {"/a", counted(1), 5'020'000}}));
  const os::Time before = os::Clock::now();
  const PlayReport report = play(file, {.speed = 0.5});
  ASSERT_TRUE(subscriber.receive(0s));
  EXPECT_GE(subscriber.receive(0s).value().publish_time(), before + 40ms);
  EXPECT_GE(report.duration, 40ms);
}

TEST(Play, AtSpeedZeroEvenATinyQueueLosesNothing) {
  Subscriber subscriber = everything(1);
  Playing playing(counting(200), flat_out);
  for (std::uint64_t i = 0; i < 200; ++i) ASSERT_EQ(counter_of(subscriber.receive(patience).value().data()), i);
  EXPECT_EQ(playing.report.get().published, 200);
}

TEST(Play, OnTheLogsTimingAFullQueueDoesNotHoldItUp) {
  Subscriber subscriber = everything(2);
  EXPECT_EQ(play(log_file(lcm_log(counting(10)))).published, 10);
  EXPECT_EQ(drain(subscriber).size(), 2);
  EXPECT_EQ(subscriber.lost(), 8);
}

TEST(Play, StopsDuringAPause) {
  Subscriber subscriber = everything();
  Playing playing({{"/a", counted(0), 0}, {"/a", counted(1), 3'000'000'000}}, {});
  ASSERT_TRUE(subscriber.receive(patience));
  playing.stop.request_stop();
  const PlayReport report = playing.report.get();
  EXPECT_TRUE(report.stopped);
  EXPECT_EQ(report.published, 1);
}

TEST(Play, StopsWhileWaitingForRoom) {
  Subscriber subscriber = everything(1);
  Playing playing(counting(3), flat_out);
  const auto borrowed = subscriber.receive(patience);
  ASSERT_TRUE(borrowed);
  playing.stop.request_stop();
  const PlayReport report = playing.report.get();
  EXPECT_TRUE(report.stopped);
  EXPECT_EQ(report.published, 1);
}

TEST(Play, StopsBeforeItBegins) {
  std::stop_source stop;
  stop.request_stop();
  const PlayReport report = play(log_file(lcm_log(counting(3))), {.stop = stop.get_token()});
  EXPECT_TRUE(report.stopped);
  EXPECT_EQ(report.published, 0);
}

TEST(Play, AChannelThatIsNoTopicIsSkippedAndReported) {
  Subscriber subscriber = everything();
  const std::string name(300, 'n');
  const PlayReport report = play(log_file(lcm_log({{name, bytes("x")}, {"/a", bytes("y")}, {name, bytes("z")}})));
  EXPECT_THAT(drain(subscriber), ElementsAre("/a  y"));
  EXPECT_THAT(report.skipped, ElementsAre(testing::FieldsAre(name, HasSubstr("bytes"), 2)));
}

TEST(Play, AnUntypedChannelKeepsItsNameBesideATypedOne) {
  Subscriber subscriber = everything();
  EXPECT_EQ(play(log_file(lcm_log({{"/a#p.T", bytes("x")}, {"/a", bytes("y")}}))).published, 2);
  EXPECT_THAT(drain(subscriber), ElementsAre("/a#p.T p.T x", "/a  y"));
}

TEST(Play, ATopicThatIsLiveWithAnotherTypeIsSkippedAndReported) {
  const Publisher live("/a#p.Live");
  const PlayReport report = play(log_file(lcm_log({{"/a#p.T", bytes("x")}, {"/b", bytes("y")}})));
  EXPECT_EQ(report.published, 1);
  EXPECT_THAT(report.skipped, ElementsAre(testing::FieldsAre("/a#p.T", testing::HasSubstr("p.Live"), 1)));
}

TEST(Play, ACutLogPlaysItsGoodPartAndThenFails) {
  Subscriber subscriber = everything();
  Bytes log = lcm_log(counting(3));
  log.pop_back();
  for (const bool loop : {false, true}) {
    EXPECT_THAT([&] { return play(log_file(log), {.loop = loop}); }, FailsWith(Errc::damaged, "cut short"));
    EXPECT_EQ(drain(subscriber).size(), 2);
  }
}

TEST(Play, ADamagedLogPlaysItsWholeEventsAndSaysSoOnce) {
  Subscriber subscriber = everything();
  Bytes log = lcm_log(counting(4));
  log[log.size() / 4] = std::byte{0};
  log.pop_back();
  std::vector<std::string> said;
  const PlayReport report = play(
      log_file(log),
      {.on_log = [&](LogLevel /*level*/, std::string_view line) { said.emplace_back(line); }, .accept_damage = true});
  EXPECT_TRUE(report.input_damaged);
  EXPECT_THAT(said, ElementsAre(HasSubstr("bytes 42 to 84 of"), HasSubstr("cut short")));
  EXPECT_EQ(drain(subscriber).size(), 2);
}

TEST(Play, ALoopOverDamageThatShowsLateGivesTheSameLapsAndSaysSoOnce) {
  const std::filesystem::path file = scratch() / "a.db3";
  const Db3Writer bag(file, 2, "PRAGMA page_size = 512");
  bag.topic("/a", "p/msg/A");
  for (const std::int64_t n : {0, 1, 2}) bag.message(1, n, counted(static_cast<std::uint64_t>(n), 3000));
  Bytes content = read_file(file);
  const std::size_t middle = text(content).find(text(counted(1, 3000)).substr(1500, 24));
  ASSERT_NE(middle, std::string::npos);
  std::ranges::fill(std::span(content).subspan(middle / 512 * 512, 512), std::byte{0});
  write_file(file, content);

  Subscriber subscriber = everything();
  std::vector<std::string> said;
  const auto note = [&](LogLevel /*level*/, std::string_view line) { said.emplace_back(line); };
  Playing playing(file, {.speed = 0, .loop = true, .on_log = note, .accept_damage = true});
  for (std::uint64_t i = 0; i < 7; ++i) ASSERT_EQ(counter_of(subscriber.receive(patience).value().data()), i % 2 * 2);
  playing.stop.request_stop();
  EXPECT_TRUE(playing.report.get().input_damaged);
  EXPECT_THAT(said, ElementsAre(HasSubstr("row 2 of")));
}

TEST(Play, ATopicWithoutMessagesIsNeitherSkippedNorHeldBack) {
  const Db3Writer bag(scratch() / "a.db3");
  for (const std::string& topic : {std::string("/a"), std::string("/cmd_vel"), std::string(300, 'n')}) {
    bag.topic(topic, "p/msg/A");
  }
  bag.message(1, 0, counted(0));
  const PlayReport report = play(scratch() / "a.db3");
  EXPECT_EQ(report.published, 1);
  EXPECT_THAT(report.skipped, IsEmpty());
  EXPECT_THAT(report.held_back, IsEmpty());
}

TEST(Play, RefusesWhatCannotBePlayed) {
  EXPECT_THAT([] { return play(log_file(bytes("hello"))); }, FailsWith(Errc::damaged, "not an LCM log"));
  for (const double speed : {-1.0, std::nan(""), std::numeric_limits<double>::infinity()}) {
    EXPECT_THAT([&] { return play(log_file({}), {.speed = speed}); }, FailsWith(Errc::invalid_argument, "speed"));
  }
  std::vector<LogEvent> many(4097);
  for (std::size_t i = 0; i < many.size(); ++i) many[i].channel = std::to_string(i);
  EXPECT_THAT([&] { return play(log_file(lcm_log(many))); }, FailsWith(Errc::limit_exceeded, "4096 channels"));
}

TEST(Play, AnExtremeSpeedDoesNotOverflow) {
  Subscriber subscriber = everything();
  Playing playing({{"/a", counted(0), 0}, {"/a", counted(1), 1'000'000}}, {.speed = 1e-300});
  ASSERT_TRUE(subscriber.receive(patience));
  playing.stop.request_stop();
  EXPECT_EQ(playing.report.get().published, 1);
}

/// What holds for a log and for a recording alike.
class PlayEither : public testing::TestWithParam<std::string> {
 protected:
  static std::filesystem::path file_of(const std::vector<LogEvent>& events) {
    return GetParam() == "log" ? log_file(lcm_log(events)) : recording_of(events);
  }

  Subscriber subscriber_ = everything();
};
INSTANTIATE_TEST_SUITE_P(From, PlayEither, testing::Values("log", "recording"),
                         [](const auto& test) { return test.param; });

TEST_P(PlayEither, TheWindowCountsFromTheFirstMessageOfAnyStream) {
  const auto file = file_of({{"/other", bytes("x"), at(0s)},
                             {"/a", bytes("1"), at(1s)},
                             {"/a", bytes("2"), at(2s)},
                             {"/other", bytes("y"), at(2500ms)},
                             {"/a", bytes("3"), at(3s)},
                             {"/a", bytes("4"), at(4s)}});
  EXPECT_EQ(play(file, {.speed = 0, .select = {.streams = {"a"}, .start = 2s, .duration = 2s}}).published, 2);
  EXPECT_THAT(drain(subscriber_), ElementsAre("/a  2", "/a  3"));
  EXPECT_THAT([&] { return play(file, {.select = {.start = 5s}}); }, FailsWith(Errc::not_found, "ends after 4"));
  EXPECT_THAT([&] { return play(file, {.select = {.streams = {"b"}}}); }, FailsWith(Errc::not_found, "other, a"));
}

TEST_P(PlayEither, CommandsAreHeldBackUnlessNamed) {
  std::vector<LogEvent> events;
  for (const char* channel : {"/cmd_vel#geometry_msgs.Twist", "/arm#sensor_msgs.JointCommand", "/rt/lowcmd",
                              "/legs#sensor_msgs.MotorCommandArray", "/rpc/Arm/move/req", "/rpc/Arm/move/res",
                              "/drive#geometry_msgs.Twist", "/nav_vel#geometry_msgs.TwistStamped", "/joint_targets",
                              "/estop", "/controller_state", "/joint_state#sensor_msgs.JointState"}) {
    events.push_back({channel, bytes("x")});
  }
  const auto file = file_of(events);
  std::string notices;
  const auto note = [&](LogLevel, std::string_view text) { notices += text; };
  const PlayReport report = play(file, {.speed = 0, .select = {.streams = {"*"}}, .on_log = note});
  EXPECT_THAT(report.held_back, testing::UnorderedElementsAre("cmd_vel", "arm", "rt_lowcmd", "legs", "rpc_Arm_move_req",
                                                              "drive", "nav_vel", "joint_targets", "estop"));
  EXPECT_THAT(drain(subscriber_),
              ElementsAre("/rpc/Arm/move/res  x", "/controller_state  x", "/joint_state sensor_msgs.JointState x"));
  EXPECT_THAT(notices, HasSubstr("--allow cmd_vel"));

  EXPECT_THAT(play(file, {.speed = 0, .select = {.streams = {"cmd*"}}}).held_back, ElementsAre("cmd_vel"));
  EXPECT_THAT(drain(subscriber_), IsEmpty());
  EXPECT_EQ(play(file, {.speed = 0, .select = {.streams = {"/cmd_vel", "l*"}}, .allow = {"legs"}}).published, 2);
  EXPECT_THAT([&] { return play(file, {.allow = {"cmd_val"}}); }, FailsWith(Errc::not_found, "cmd_val"));
  EXPECT_THAT([&] { return play(file, {.allow = {"cmd*"}}); }, FailsWith(Errc::invalid_argument, "letter for letter"));
}

TEST_P(PlayEither, RemapsSwapAndMergeButNeverMixTypes) {
  const auto file = file_of({{"/a#p.T", bytes("1")}, {"/b#p.U", bytes("2")}, {"/c#p.T", bytes("3")}});
  std::string notices;
  const auto remapped = [&](std::map<std::string, std::string> remap, const Selection& select = {}) {
    const auto note = [&](LogLevel, std::string_view text) { notices += text; };
    std::ignore = play(file, {.speed = 0, .select = select, .on_log = note, .remap = std::move(remap)});
    return drain(subscriber_);
  };
  EXPECT_THAT(remapped({{"/a", "/b"}, {"b", "a"}}), ElementsAre("/b p.T 1", "/a p.U 2", "/c p.T 3"));
  EXPECT_THAT(notices, IsEmpty());
  EXPECT_THAT(remapped({{"/c", "/a"}, {"/b", "/x"}}, {.exclude = {"b"}}), ElementsAre("/a p.T 1", "/a p.T 3"));
  EXPECT_THAT(notices, testing::AllOf(HasSubstr("both a and c on /a"), HasSubstr("--remap /b has no effect")));
  EXPECT_THAT([&] { return remapped({{"/a", "/b"}}); }, FailsWith(Errc::invalid_argument, "types differ"));
  EXPECT_THAT([&] { return remapped({{"/a", "/x"}, {"a", "/y"}}); }, FailsWith(Errc::invalid_argument, "keep one"));
  EXPECT_THAT([&] { return remapped({{"/d", "/x"}}); }, FailsWith(Errc::not_found, "/d"));
  EXPECT_THAT([&] { return remapped({{"*", "/x"}}); }, FailsWith(Errc::invalid_argument, "letter for letter"));
  EXPECT_THAT([&] { return play(file, {.clock = true}); }, FailsWith(Errc::invalid_argument, "--to ros2"));
  EXPECT_THAT(drain(subscriber_), IsEmpty());
}

TEST_P(PlayEither, CommandsAreJudgedBeforeAndAfterARemap) {
  const auto file = file_of({{"/cmd_vel", bytes("1")},
                             {"/odom#geometry_msgs.TwistStamped", bytes("2")},
                             {"/jog#control_msgs/msg/JointJog", bytes("3")},
                             {"/fmu/in/arm", bytes("4")},
                             {"/fmu//in/go", bytes("5")}});
  PlayOptions options{.speed = 0, .remap = {{"/cmd_vel", "/harmless"}, {"/odom", "/drive"}}};
  EXPECT_THAT(play(file, options).held_back,
              testing::UnorderedElementsAre("cmd_vel", "odom", "jog", "fmu_in_arm", "fmu__in_go"));
  EXPECT_THAT(drain(subscriber_), IsEmpty());
  options.select.streams = {"odom"};
  EXPECT_THAT(play(file, options).held_back, ElementsAre("odom"));
  EXPECT_THAT(drain(subscriber_), IsEmpty());
  options.select = {};
  options.allow = {"cmd_vel", "/drive"};
  EXPECT_EQ(play(file, options).published, 2);
  EXPECT_THAT(drain(subscriber_), ElementsAre("/harmless  1", "/drive geometry_msgs.TwistStamped 2"));
}

TEST_P(PlayEither, LoopsOverItsWindow) {
  const auto file = file_of({{"/a", counted(0), at(0ms)},
                             {"/a", counted(1), at(1ms)},
                             {"/a", counted(2), at(2ms)},
                             {"/a", counted(3), at(3ms)}});
  Playing playing(file, {.speed = 0, .select = {.start = 1ms, .duration = 2ms}, .loop = true});
  for (std::uint64_t i = 0; i < 7; ++i) ASSERT_EQ(counter_of(subscriber_.receive(patience).value().data()), 1 + i % 2);
  playing.stop.request_stop();
  EXPECT_TRUE(playing.report.get().stopped);
}

TEST_P(PlayEither, AStepSendsOneMessageHoweverLongItsWait) {
  const auto control = std::make_shared<PlayControl>();
  control->pause();
  const auto file = file_of({{"/a", counted(0), at(0s)},
                             {"/a", counted(1), at(50min)},
                             {"/a", counted(2), at(50min)},
                             {"/a", counted(3), at(50min)}});
  Playing playing(file, {.control = control});
  for (std::uint64_t i = 0; i < 2; ++i) {
    const os::Time before = os::Clock::now();
    control->step();
    const Message message = subscriber_.receive(patience).value();
    EXPECT_EQ(counter_of(message.data()), i);
    EXPECT_GE(message.publish_time(), before);
  }
  EXPECT_EQ(control->position(), 50min);
  EXPECT_TRUE(control->paused());
  const os::Time before = os::Clock::now();
  control->resume();
  EXPECT_GE(subscriber_.receive(patience).value().publish_time(), before);
  EXPECT_EQ(playing.report.get().published, 4);
}

TEST(PlayRecording, GivesBackWhatWasSentWhateverItsCodec) {
  Subscriber subscriber = everything();
  const std::vector<LogEvent> events{
      {"/cam#sensor_msgs.Image", image(4, 2, "mono8", 4, counted(5)), at(0ms)},
      {tf_channel, tf_message({{"world", "base", 1, {}}, {"base", "arm", 1, {}}}, dimos_seq), at(1ms)},
      {tf_channel, tf_message({{"world", "base", 2, {}}}, dimos_seq), at(1ms)},
      {"/plain", {}, at(2ms)}};
  EXPECT_EQ(play(recording_of(events), flat_out).published, events.size());
  for (const LogEvent& event : events) {
    const Message message = subscriber.receive(0s).value();
    EXPECT_THAT(event.channel, testing::StartsWith(std::string(message.topic())));
    EXPECT_EQ(text(message.data()), text(event.payload)) << event.channel;
  }
}

TEST(PlayRecording, AWindowStartsWithTheLastTf) {
  Subscriber subscriber = everything();
  const auto tf_at = [](double x) { return tf_message({{"world", "base", 1, {.x = x}}}, dimos_seq); };
  const auto file =
      recording_of({{tf_channel, tf_at(1), at(0s)}, {tf_channel, tf_at(2), at(1s)}, {"/a", bytes("x"), at(40min)}});
  EXPECT_EQ(play(file, {.select = {.start = 40min}}).published, 2);
  EXPECT_EQ(text(subscriber.receive(0s).value().data()), text(tf_at(2)));
  EXPECT_THAT([&] { return play(file, {.select = {.start = 50min}}); }, FailsWith(Errc::not_found, "ends after"));
  EXPECT_THAT(drain(subscriber), ElementsAre("/a  x"));
}

TEST(PlayRecording, ADamagedPayloadIsNotSent) {
  Subscriber subscriber = everything();
  const auto file = recording_of({{"/a", bytes("one")}, {"/a", bytes("two")}});
  Foreign(file).execute("UPDATE a_blob SET data = x'74776F21' WHERE id = 2");
  EXPECT_THAT([&] { return play(file, flat_out); }, FailsWith(Errc::damaged, "row 2 of a"));
  EXPECT_THAT(drain(subscriber), ElementsAre("/a  one"));
}

TEST(PlayRecording, ACodecOfOnesOwnIsUsedOrItsStreamIsSkipped) {
  Subscriber subscriber = everything();
  const auto file = recording_of({{"/a", bytes("eno")}, {"/b", bytes("two")}});
  Foreign(file).execute("UPDATE _reel_streams SET codec = 'reversed' WHERE name = 'a'");
  EXPECT_THAT(play(file, flat_out).skipped, ElementsAre(testing::FieldsAre("/a", HasSubstr("reversed"), 1)));
  EXPECT_THAT(drain(subscriber), ElementsAre("/b  two"));
  EXPECT_THAT(play(file, {.speed = 0, .codecs = {std::make_shared<Reversed>()}}).skipped, IsEmpty());
  EXPECT_THAT(drain(subscriber), ElementsAre("/a  one", "/b  two"));
}

TEST(PlayRecording, DimosFilesPlayWithJpegAsStoredOrExpanded) {
  REEL_NEEDS_DIMOS_FILES();
  const auto file = dimos_file("recordings/recording.db");
  Subscriber subscriber = everything();
  for (const bool expand : {false, true}) {
    EXPECT_EQ(play(file, {.speed = 0, .select = {.streams = {"color_image"}}, .decode_jpeg = expand}).published, 20);
    while (const auto message = subscriber.receive(0s)) {
      EXPECT_EQ(message->topic(), "/color_image");
      EXPECT_EQ(msg::MessageType("sensor_msgs.Image").picture(message->data()).value().encoding,
                expand ? "rgb8" : "jpeg");
    }
  }
}

TEST(Play, DeliversRealTrafficUnchanged) {
  REEL_NEEDS_DIMOS_FILES();
  const auto file = dimos_file("lcm/traffic.lcm");
  Subscriber subscriber = everything();
  EXPECT_EQ(play(file, {.speed = 0, .allow = {"cmd_vel"}}).published, 330);

  formats::LcmLogReader log(file);
  while (const auto event = log.next()) {
    if (event->channel == msg::lcm_self_test_channel) continue;
    const Message message = subscriber.receive(0s).value();
    ASSERT_THAT(event->channel, testing::StartsWith(std::string(message.topic())));
    ASSERT_TRUE(std::ranges::equal(message.data(), log.read(*event))) << event->channel;
  }
}

}  // namespace
}  // namespace reel::test
