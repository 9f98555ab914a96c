// `reel play --to ros2`, heard by nodes that use nothing of reel's.

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "msg/lcm/wire.hpp"
#include "msg/samples.hpp"
#include "os/error.hpp"
#include "os/file/fd.hpp"
#include "replay/scenes.hpp"
#include "support/cdr.hpp"
#include "support/db3.hpp"
#include "tools/program.hpp"
#include "tools/ros2/node.hpp"

namespace reel::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr std::int64_t start_ns = 1'800'000'000'000'000'000;
const std::string string_type = "std_msgs/msg/String";
const std::string sub_clock = "sub /clock keep-all type=rosgraph_msgs/msg/Clock";
const std::string latched = "- {history: 1, depth: 1, reliability: 1, durability: 1}\n";
const std::string best_effort = "- {history: 1, depth: 5, reliability: 2, durability: 2}\n";

struct Said {
  std::int64_t topic;  ///< From 1.
  std::chrono::nanoseconds time;
  std::string text;
};

/// A bag of strings. Each topic comes with its QoS.
std::string bag_of(const std::vector<std::pair<std::string, std::string>>& topics, const std::vector<Said>& messages) {
  const std::filesystem::path path = scratch() / "bag.db3";
  const Db3Writer bag(path);
  bag.sql("BEGIN");
  for (const auto& [topic, qos] : topics) bag.topic(topic, string_type, qos);
  for (const Said& said : messages) {
    bag.message(said.topic, start_ns + said.time.count(), CdrWriter().string(said.text).take());
  }
  bag.sql("COMMIT");
  return path;
}

Arguments play(const std::string& file, Arguments more = {}) {
  more.insert(more.begin(), {"play", file, "--to", "ros2", "--json"});
  return more;
}

/// A play that stands before its first message, with its clock running, so that no test races discovery.
class HeldPlay : public Process {
 public:
  HeldPlay(const std::string& file, Arguments more) : HeldPlay(held(play(file, std::move(more))), make_pipe()) {}

  [[nodiscard]] bool step() const { return ::write(keys_.get(), "s", 1) == 1; }
  [[nodiscard]] bool resume() const { return ::write(keys_.get(), " ", 1) == 1; }

 private:
  using Pipe = std::pair<os::Fd, os::Fd>;

  static Arguments held(Arguments arguments) {
    arguments.insert(arguments.end(), {"--paused", "--clock"});
    return arguments;
  }

  static Pipe make_pipe() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw os::system_error("pipe2");
    return {os::Fd(ends[0]), os::Fd(ends[1])};
  }

  HeldPlay(const Arguments& arguments, Pipe ends)
      : Process(reel_after([&] { ::dup2(ends.first.get(), STDIN_FILENO); }, arguments)),
        keys_(std::move(ends.second)) {}

  os::Fd keys_;
};

/// Endpoints are discovered in the order of their making, and the clock's publisher is a play's last. So a node whose
/// last subscriber is `sub_clock` has all its matches, on both sides, when it hears the time.
bool is_found(const Node& node) { return node.hears("/clock", 1); }

/// The strings that a reader has heard, up to the first space.
std::vector<std::string> words(const Node& node, const std::string& name) {
  std::vector<std::string> all;
  for (const Bytes& message : node.heard(name)) {
    const std::string rest = text(ByteView(message).subspan(8));
    all.push_back(rest.substr(0, rest.find_first_of(std::string_view(" \0", 2))));
  }
  return all;
}

/// What /clock has said, since the bag's start.
std::vector<std::chrono::nanoseconds> times(const Node& node) {
  std::vector<std::chrono::nanoseconds> all;
  for (const Bytes& message : node.heard("/clock")) {
    std::array<std::uint32_t, 3> fields{};
    std::memcpy(fields.data(), message.data(), std::min(message.size(), sizeof fields));
    all.emplace_back(std::int64_t{fields[1]} * 1'000'000'000 + fields[2] - start_ns);
  }
  return all;
}

Bytes padded(Bytes message) {
  message.resize((message.size() + 3) / 4 * 4);
  return message;
}

std::vector<Said> counting(std::size_t count, std::size_t bytes) {
  std::vector<Said> messages;
  messages.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    messages.push_back({1, std::chrono::seconds(i), fmt::format("{} {}", i, std::string(bytes, 'x'))});
  }
  return messages;
}

TEST(PlayRos2, AtSpeedZeroBothVendorsHearEveryMessageThroughAShallowHistory) {
  REEL_NEEDS_NODE(fastdds);
  // Cyclone's node reads only strings, so a latched one shows in the clock's place that the play knows the node.
  const std::vector<std::string> subscriptions{"sub /a keep-all", "sub /probe transient-local"};
  Node fast(fastdds, subscriptions);
  Node other(cyclone, subscriptions);
  std::vector<Said> messages = counting(300, 10);
  for (std::size_t i = 0; i < messages.size(); i += 30) messages[i].text.resize(300'000, 'x');
  messages.insert(messages.begin(), Said{2, -1s, "probe"});
  HeldPlay player(bag_of({{"/a", "- {depth: 1, reliability: 1}"}, {"/probe", latched}}, messages), {"--speed", "0"});
  ASSERT_TRUE(player.step());
  for (Node* node : {&fast, &other}) {
    node->run({"await /a"});
    ASSERT_TRUE(node->hears("/probe", 1)) << player.err();
  }
  ASSERT_TRUE(player.resume());
  EXPECT_EQ(player.wait(), 0) << player.err();
  EXPECT_EQ(field(player.out(), "published"), "301");
  std::vector<std::string> expected(300);
  for (std::size_t i = 0; i < expected.size(); ++i) expected[i] = std::to_string(i);
  for (const Node* node : {&fast, &other}) {
    ASSERT_TRUE(node->hears("/a", 300));
    EXPECT_EQ(words(*node, "/a"), expected);
  }
}

TEST(PlayRos2, OffersTheRecordedQosAndHashAndKeepsEachLatchedWritersMessage) {
  REEL_NEEDS_NODE(fastdds);
  Node fast(fastdds, {"sub /live", "sub /fast", "sub /raised", sub_clock});
  Node watcher(cyclone);
  const std::string bag = bag_of(
      {{"/live", ""}, {"/one", latched}, {"/two", latched + latched}, {"/fast", best_effort}, {"/raised", best_effort}},
      {{2, 0ms, "old"},
       {2, 1ms, "new"},
       {3, 2ms, "quiet"},
       {3, 3ms, "loud1"},
       {3, 4ms, "loud2"},
       {4, 5ms, "unheard"},
       {5, 6ms, "heard"},
       {1, 7ms, "ready"},
       {1, 50min, "never"}});
  HeldPlay player(bag, {"--ros2-qos", "rai*=reliable", "--ros2-qos", "/typo=volatile"});
  ASSERT_TRUE(is_found(fast) && player.resume()) << player.err();
  ASSERT_TRUE(fast.hears("/live", 1) && fast.hears("/raised", 1)) << player.err();
  fast.run({"sub /one transient-local", "sub /two transient-local"});
  ASSERT_TRUE(fast.hears("/one", 1) && fast.hears("/two", 3));
  EXPECT_THAT(words(fast, "/one"), ElementsAre("new"));
  EXPECT_THAT(words(fast, "/two"), ElementsAre("quiet", "loud1", "loud2"));
  watcher.run({"offer /fast"});
  EXPECT_THAT(watcher.out(),
              HasSubstr("offer /fast std_msgs::msg::dds_::String_ best-effort volatile 5 "
                        "typehash=RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18;"));
  player.signal(SIGINT);
  EXPECT_EQ(player.wait(), 1);
  EXPECT_THAT(fast.heard("/fast"), IsEmpty());
  EXPECT_THAT(player.err(), AllOf(HasSubstr("a subscriber of /fast asks for a stronger QoS"),
                                  HasSubstr("--ros2-qos /typo has no effect"), Not(HasSubstr("rai*"))));
}

TEST(PlayRos2, TranslatesLcmAndNamesWhatItCannot) {
  REEL_NEEDS_NODE(fastdds);
  Node fast(fastdds, {"sub /a_b", "sub /cmd_vel", "sub /cam type=sensor_msgs/msg/CompressedImage", sub_clock});
  const std::string tf_static = "/tf_static#tf2_msgs.TFMessage";
  const std::string words_channel = "/a-b#std_msgs.String";
  const std::string log = log_file(lcm_log({{tf_static, tf_message({{"base", "lidar", 1, {}}}), at(0s)},
                                            {tf_static, tf_message({{"base", "imu", 1, {}}}), at(0s)},
                                            {words_channel, string_message("early"), at(0s)},
                                            {"/cam#sensor_msgs.Image", image(1, 1, "jpeg", 0, bytes("JFIF")), at(2s)},
                                            {"/own#my.Type", bytes("x"), at(2s)},
                                            {"BARE", bytes("x"), at(2s)},
                                            {"/quiet#std_msgs.String", string_message("go"), at(2s)},
                                            {words_channel, bytes("broken"), at(2s)},
                                            {words_channel, string_message("hello"), at(2s)},
                                            {words_channel, string_message("never"), at(50min)}}));
  HeldPlay player(log, {"--start", "2s", "--remap", "quiet:=cmd_vel"});
  ASSERT_TRUE(is_found(fast) && player.resume()) << player.err();
  ASSERT_TRUE(fast.hears("/a_b", 1) && fast.hears("/cam", 1)) << player.err();
  EXPECT_THAT(fast.heard("/a_b"), ElementsAre(padded(CdrWriter().string("hello").take())));
  EXPECT_THAT(text(fast.heard("/cam")[0]), AllOf(HasSubstr("jpeg"), HasSubstr("JFIF")));
  fast.run({"sub /tf_static transient-local type=tf2_msgs/msg/TFMessage"});
  ASSERT_TRUE(fast.hears("/tf_static", 2));
  EXPECT_THAT(fast.heard("/tf_static"),
              ElementsAre(cdr_tf({{1'000'000'000, "base", "lidar"}}), cdr_tf({{1'000'000'000, "base", "imu"}})));
  player.signal(SIGINT);
  player.wait();
  EXPECT_THAT(fast.heard("/cmd_vel"), IsEmpty());
  EXPECT_EQ(field(player.out(), "held_back[0]"), "quiet");
  EXPECT_THAT(player.err(),
              AllOf(HasSubstr("on /a_b, because"), HasSubstr("ROS 2 has no type my.Type"),
                    HasSubstr("BARE is skipped: it has no type"), HasSubstr("skipped 1 message of " + words_channel)));
}

TEST(PlayRos2, TheClockRunsThroughSilencesAndGoesBackOnlyWithTheLoop) {
  REEL_NEEDS_NODE(fastdds);
  const Node fast(fastdds, {sub_clock});
  const std::string bag = bag_of({{"/a", ""}}, {{1, 0s, "first"}, {1, 100s, "last"}});
  HeldPlay player(bag, {"--loop", "--speed", "400"});
  ASSERT_TRUE(is_found(fast) && player.resume()) << player.err();
  std::vector<std::chrono::nanoseconds> all;
  ASSERT_TRUE(eventually([&] {
    all = times(fast);
    return !std::ranges::is_sorted(all) && std::ranges::any_of(all, [](auto time) { return time > 0s && time < 100s; });
  })) << player.err();
  const auto second_lap = std::ranges::is_sorted_until(all);
  EXPECT_EQ(all.front(), 0s);
  EXPECT_EQ(second_lap[-1], 100s);
  EXPECT_EQ(second_lap[0], 0s);
  EXPECT_EQ(std::ranges::max(all), 100s);
  player.signal(SIGINT);
  EXPECT_EQ(player.wait(), 0);
}

TEST(PlayRos2, TheClockStandsInAPauseAndARecordedOneIsNotDoubled) {
  REEL_NEEDS_NODE(fastdds);
  const std::filesystem::path path = scratch() / "sim.db3";
  {
    const Db3Writer bag(path);
    bag.topic("/clock", "rosgraph_msgs/msg/Clock");
    bag.topic("/a", string_type);
    bag.message(1, start_ns, CdrWriter().u32(start_ns / 1'000'000'000 - 7).u32(0).take());
    bag.message(2, start_ns + 5000, CdrWriter().string("x").take());
    bag.message(2, start_ns + 6000, bytes("x"));
  }
  const Node early(fastdds, {sub_clock});
  Process own(reel_command(play(path, {"--clock", "--loop", "--speed", "0.001"})));
  ASSERT_TRUE(early.hears("/clock", 10)) << own.err();
  own.signal(SIGINT);
  EXPECT_EQ(own.wait(), 3);
  EXPECT_THAT(own.err(), AllOf(HasSubstr("the recording's own /clock"), HasSubstr("too short to be CDR")));
  EXPECT_THAT(times(early), testing::Each(-7s));

  const Node late(fastdds, {sub_clock});
  const HeldPlay paused(path, {"--exclude", "/clock"});
  ASSERT_TRUE(late.hears("/clock", 10)) << paused.err();
  EXPECT_THAT(times(late), testing::Each(5us));
}

TEST(PlayRos2, NamesTheTopicWhoseSubscriberDoesNotAcknowledge) {
  REEL_NEEDS_NODE(fastdds);
  const Node frozen(fastdds, {"sub /a", sub_clock + " best-effort"}, {"NODE_LEASE_MS=600000"});
  HeldPlay player(bag_of({{"/a", ""}, {"/b", ""}}, {{1, 0s, "x"}, {2, 0s, "y"}}), {});
  ASSERT_TRUE(is_found(frozen)) << player.err();
  frozen.freeze();
  ASSERT_TRUE(player.resume());
  EXPECT_EQ(player.wait(), 0);
  EXPECT_THAT(player.err(), HasSubstr("a subscriber of /a stopped acknowledging"));
}

TEST(PlayRos2, NamesTheTopicWhoseSubscriberWasDroppedAtSpeedZero) {
  REEL_NEEDS_NODE(fastdds);
  const Node frozen(fastdds, {"sub /a keep-all", sub_clock + " best-effort"}, {"NODE_LEASE_MS=6000"});
  HeldPlay player(bag_of({{"/a", ""}}, counting(20, 100'000)), {"--speed", "0"});
  ASSERT_TRUE(is_found(frozen)) << player.err();
  // Its acknowledgement renews the lease, so that the play is held up for most of it.
  ASSERT_TRUE(player.step() && frozen.hears("/a", 1)) << player.err();
  frozen.freeze();
  ASSERT_TRUE(player.resume());
  EXPECT_EQ(player.wait(), 0);
  EXPECT_THAT(player.err(), HasSubstr("a subscriber of /a stopped acknowledging"));
}

TEST(PlayRos2, ASignalEndsTheWaitForAFrozenSubscriber) {
  REEL_NEEDS_NODE(fastdds);
  const Node frozen(fastdds, {"sub /a keep-all"}, {"NODE_LEASE_MS=600000"});
  Process player(reel_command(play(bag_of({{"/a", ""}}, counting(20, 100'000)), {"--speed", "0", "--loop"})));
  ASSERT_TRUE(frozen.hears("/a", 1)) << player.err();
  frozen.freeze();
  player.signal(SIGINT);
  EXPECT_EQ(player.wait(), 0);
  EXPECT_EQ(field(player.out(), "stopped"), "true");
}

// The play gives the node up, which still knows the play, and so sees no reason to announce its subscribers again.
TEST(PlayRos2, ASubscriberThatWasSilentBeyondItsLeaseHearsAgain) {
  REEL_NEEDS_NODE(fastdds);
  ::setenv("CYCLONEDDS_URI", "<Discovery><LeaseDuration>10 min</LeaseDuration></Discovery>", 1);
  const Node node(fastdds, {"sub /bulk keep-all", "sub /lap keep-all"}, {"NODE_LEASE_MS=1500"});
  const Node witness(fastdds, {"sub /lap keep-all"});
  const std::string bag = bag_of({{"/bulk", ""}, {"/lap", ""}}, {{1, 0s, std::string(200'000, 'x')}, {2, 1s, "x"}});
  const Process player(reel_command(play(bag, {"--speed", "0", "--loop"})));
  // More than a publisher sends to a subscriber that does not acknowledge.
  const auto goes_on = [](const Node& which) { return which.hears("/lap", which.heard("/lap").size() + 50); };
  ASSERT_TRUE(goes_on(node) && goes_on(witness)) << player.err();
  // The first time, the play may not have acknowledged the node's announcements yet.
  for (int round = 0; round < 2; ++round) {
    node.freeze();
    ASSERT_TRUE(goes_on(witness)) << player.err();
    node.signal(SIGCONT);
    ASSERT_TRUE(goes_on(node)) << "round " << round << player.err();
  }
}

TEST(PlayRos2, ALatchedCommandFromBeforeTheStartIsNotPlayed) {
  REEL_NEEDS_NODE(fastdds);
  const Node node(fastdds, {"sub /cmd_mode", "sub /map", sub_clock});
  const std::string bag =
      bag_of({{"/cmd_mode", latched}, {"/map", latched}}, {{1, 0s, "stale"}, {2, 1s, "map"}, {1, 3s, "fresh"}});
  HeldPlay player(bag, {"--start", "2s", "--speed", "0", "--allow", "cmd_mode"});
  ASSERT_TRUE(is_found(node) && player.resume()) << player.err();
  EXPECT_EQ(player.wait(), 0);
  ASSERT_TRUE(node.hears("/map", 1) && node.hears("/cmd_mode", 1));
  EXPECT_THAT(words(node, "/cmd_mode"), ElementsAre("fresh"));
  EXPECT_THAT(player.err(), HasSubstr("what cmd_mode had latched before the start is not played"));
}

TEST(PlayRos2, RefusesWhatRos2CannotTake) {
  const std::string bag = bag_of({{"/a", ""}}, {{1, 0s, "x"}});
  for (const auto& [remap, advice] : {std::pair{"/a=/b-c", "such as /b_c"}, {"/a", "OLD=NEW"}, {"/a=", "each side"}}) {
    const Finished run = run_reel(play(bag, {"--remap", remap}));
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.err, HasSubstr(advice));
  }
}

}  // namespace
}  // namespace reel::test
