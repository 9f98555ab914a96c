#include "msg/poses.hpp"

#include <limits>
#include <map>
#include <random>

#include <nlohmann/json.hpp>

namespace reel::test {
namespace {

using msg::TfTree;
using nlohmann::json;
using testing::DoubleNear;
using testing::Pointwise;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr Pose sample_pose{1, 2, 3, 0.1, 0.2, 0.3, 0.4};

/// -1 for no pose.
double x_of(TfTree& tree, std::string_view frame, double ts) {
  return tree.find("world", frame, ts, 0.5).value_or(Pose{-1}).x;
}

TEST(TfTree, AgreesWithDimosAndFindsThePathsThatItMisses) {
  REEL_NEEDS_DIMOS_FILES();
  const std::map<std::string, json> missed{{"forward_edge_shadows_reverse", {-7, 0, 0, 0, 0, 0, 1}},
                                           {"stale_direct_edge_blocks_valid_chain", {3, 0, 0, 0, 0, 0, 1}}};
  const json cases = json::parse(text(read_file(dimos_file("tf/cases.json")))).at("cases");
  ASSERT_FALSE(cases.empty());
  for (const json& example : cases) {
    const std::string name = example.at("name");
    TfTree tree;
    for (const json& one : example.at("transforms")) {
      const json& p = one.at("translation");
      const json& q = one.at("rotation");
      tree.add({one.at("parent").get<std::string>(), one.at("child").get<std::string>(), one.at("ts"),
                Pose{p[0], p[1], p[2], q[0], q[1], q[2], q[3]}});
    }
    // No time means the latest sample, and no tolerance the whole history.
    const json& query = example.at("query");
    const bool latest = query.at("time").is_null();
    const json tolerance = query.at("tolerance").is_null() ? json(TfTree::history_s) : query.at("tolerance");
    const auto found =
        tree.find(query.at("parent").get<std::string>(), query.at("child").get<std::string>(),
                  latest ? 1e12 : query.at("time").get<double>(), latest ? infinity : tolerance.get<double>());

    std::vector<testing::Matcher<std::vector<double>>> allowed;
    const json usual = missed.contains(name) ? missed.at(name) : example.at("pose");
    for (const json& pose : example.value("pose_any_of", json::array({usual}))) {
      allowed.emplace_back(
          Pointwise(DoubleNear(1e-12), pose.is_null() ? numbers({}) : pose.get<std::vector<double>>()));
    }
    EXPECT_THAT(numbers(found), testing::AnyOfArray(allowed)) << name;
  }
}

TEST(TfTree, FindsAPoseExactlyIfFreshEdgesJoinTheFrames) {
  std::mt19937 random(1);
  const auto name = [](std::size_t frame) { return frame == 0 ? "world" : std::to_string(frame); };
  for (int round = 0; round < 100; ++round) {
    // Frame i lies at x = i, so that every path gives the same answer.
    TfTree tree;
    std::vector<std::size_t> group{0, 1, 2, 3, 4, 5, 6};
    for (int edge = 0; edge < 10; ++edge) {
      const std::size_t from = random() % group.size();
      const std::size_t to = random() % group.size();
      const bool fresh = random() % 2 == 0;
      tree.add({name(from), name(to), fresh ? 100.0 : 95.0, {static_cast<double>(to) - static_cast<double>(from)}});
      if (fresh) std::ranges::replace(group, std::size_t{group[from]}, std::size_t{group[to]});
      for (std::size_t frame = 0; frame < group.size(); ++frame) {
        ASSERT_EQ(x_of(tree, name(frame), 100), group[frame] == group[0] ? static_cast<double>(frame) : -1);
      }
    }
  }
}

TEST(TfTree, NothingThatIsNotFiniteGetsInOrOut) {
  TfTree tree;
  tree.add({"world", "a", 100, {1}});
  tree.add({"world", "a", 100.25, {nan}});
  tree.add({"world", "a", infinity, {2}});
  tree.add({"world", "a", nan, {3}});
  EXPECT_EQ(x_of(tree, "a", 100.25), 1);
  EXPECT_EQ(x_of(tree, "a", nan), -1);
  tree.add({"a", "b", 100, {1.5e308}});
  tree.add({"b", "c", 100, {1.5e308}});
  EXPECT_EQ(x_of(tree, "c", 100), -1);
}

TEST(TfTree, FloodOfFramesIsBoundedAndSparesEdgesInUse) {
  TfTree tree;
  tree.add({"world", std::string(msg::frame_bytes_max + 1, 'x'), 100});
  EXPECT_TRUE(tree.empty());
  for (std::size_t i = 0; i < 2 * TfTree::links_max; ++i) {
    tree.add({"object" + std::to_string(i), "world", 100, {-5}});
    if (i % 1000 == 0) tree.add({"world", "base", 100 + static_cast<double>(i) / 1000, {static_cast<double>(i)}});
    ASSERT_LE(tree.links(), TfTree::links_max);
  }
  EXPECT_EQ(x_of(tree, "base", 101), 1000);
  EXPECT_EQ(x_of(tree, "object8191", 100), 5);
  EXPECT_EQ(x_of(tree, "object0", 100), -1);
}

TEST(TfTree, FloodOfSamplesIsBoundedAndSurvivesAClockSetBack) {
  TfTree tree;
  const std::size_t edges = TfTree::samples_max / TfTree::edge_samples_max + 1;
  for (std::size_t edge = 0; edge < edges; ++edge) {
    const std::string frame = std::to_string(edge);
    for (std::size_t i = 0; i < TfTree::edge_samples_max + 10; ++i) {
      tree.add({"world", frame, 1000 + static_cast<double>(i) * 1e-5, {1}});
    }
    if (edge == 0) {
      EXPECT_EQ(tree.samples(), TfTree::edge_samples_max);
    }
  }
  EXPECT_EQ(tree.samples(), TfTree::samples_max + TfTree::edge_samples_min);
  EXPECT_EQ(x_of(tree, std::to_string(edges - 1), 1000), 1);
  tree.add({"world", "0", 5, {2}});
  EXPECT_EQ(x_of(tree, "0", 5), 2);
}

TEST(TfTree, TakesAMessageUpToItsDamageAndTimesAZeroStampByArrival) {
  Bytes message = tf_message({{"world", "a", 0, {1}}, {"world", "b", 50, {2}}, {"world", "c", 50, {3}}});
  message.pop_back();
  TfTree tree;
  msg::MessageType(msg::tf_type).each_transform(message, [&](const msg::Transform& one) {
    tree.add(one, msg::Hold::briefly, 70);
  });
  EXPECT_EQ(x_of(tree, "a", 70), 1);
  EXPECT_EQ(x_of(tree, "b", 50), 2);
  EXPECT_EQ(x_of(tree, "c", 50), -1);
}

TEST(TfTree, StaticTransformsHoldUntilReplacedAndOutlastFloodsAndRestarts) {
  using msg::Hold;
  EXPECT_EQ(msg::hold_of("/robot/tf_static", false), Hold::for_ever);
  EXPECT_EQ(msg::hold_of("/tf", true), Hold::latched);
  EXPECT_EQ(msg::hold_of("/not_tf_static", false), Hold::briefly);
  TfTree tree;
  tree.add({"world", "a", 500, {1}}, Hold::for_ever);
  tree.add({"world", "a", 400, {2}}, Hold::for_ever);
  tree.add({"world", "b", 100, {10}}, Hold::latched);
  tree.add({"world", "b", 101, {20}}, Hold::latched);
  EXPECT_EQ(x_of(tree, "b", 100), 10);
  tree.add({"a", "c", 1, {100}}, Hold::for_ever);
  for (std::size_t i = 0; i < 2 * TfTree::links_max; ++i) tree.add({"world", std::to_string(i), 100});
  for (const double ts : {100, 101, 1, 2, 3}) tree.add({"world", "d", ts});
  EXPECT_EQ(x_of(tree, "b", 100), 20);
  EXPECT_EQ(x_of(tree, "c", 1e9), 102);
  tree.add({"b", "c", 1, {200}}, Hold::for_ever);
  EXPECT_EQ(x_of(tree, "c", 0), 220);
}

TEST(TfTree, AClockThatRestartsClearsTheHistoryAtOnce) {
  for (const int steps : {8, 24, 200}) {
    TfTree tree;
    int restarts = 0;
    for (int step = 0; step < 3 * steps; ++step) {
      const double ts = 1 + step % steps / 4.0;
      if (tree.add({"world", "a", ts, {static_cast<double>(step)}})) ++restarts;
      if (step < steps) tree.add({"world", "gone", ts, {1}});
      if (step < 2) tree.add({"world", "far", 1e9 + step, {1}});
      ASSERT_EQ(x_of(tree, "a", ts), step) << steps;
      ASSERT_EQ(x_of(tree, "gone", ts), step < steps ? 1 : -1) << steps << " " << step;
    }
    EXPECT_EQ(restarts, 2);
    EXPECT_EQ(x_of(tree, "far", 1e9), 1);
    EXPECT_LE(tree.samples(), std::min(steps, 41) + 2);
  }
}

TEST(TfTree, TheZeroStampsOfASimulatorsStartAreNoRestart) {
  TfTree tree;
  double arrival = 1e9;
  std::vector<double> jumps;
  for (const double ts : {0, 0, 0, 1, 2, 3, 4, 0, 0, 1, 2, 3}) {
    if (const auto jump = tree.add({"world", "a", ts}, msg::Hold::briefly, ++arrival)) jumps.push_back(jump->from);
  }
  EXPECT_EQ(jumps, std::vector{4.0});
}

TEST(TfTree, LateAndStrayStampsAreNoRestart) {
  for (const auto& stamps : std::vector<std::vector<double>>{{95, 100.5},
                                                             {95, 96, 100.5},
                                                             {9999, 100.5, 101, 101.5},
                                                             {99.5, 99.75, 100, 100.25},
                                                             {5, 100.5, 100.75, 5.5, 101, 101.25, 6, 101.5}}) {
    TfTree tree;
    tree.add({"world", "slow", 100, {1}});
    for (const double ts : {99.75, 100.0}) tree.add({"world", "a", ts, {2}});
    for (const double ts : stamps) {
      EXPECT_FALSE(tree.add({"world", "a", ts, {2}})) << ts;
      EXPECT_EQ(x_of(tree, "slow", 100.25), 1) << ts;
    }
    EXPECT_FALSE(tree.may_have_restarted());
  }
}

std::vector<double> own_pose(const msg::Type& type, ByteView message) {
  EXPECT_TRUE(typed(type).has_pose());
  return numbers(typed(type).pose(message));
}

TEST(OwnPose, ReadsThePoseOfEverySampleThatHasOne) {
  REEL_NEEDS_DIMOS_FILES();
  const std::map<std::string, std::string> places{{"geometry_msgs.Pose.bin", ""},
                                                  {"geometry_msgs.PoseStamped.bin", "/pose"},
                                                  {"geometry_msgs.PoseWithCovariance.bin", "/pose"},
                                                  {"geometry_msgs.PoseWithCovarianceStamped.bin", "/pose/pose"},
                                                  {"geometry_msgs.Transform.bin", "/transforms/0/transform"},
                                                  {"tf2_msgs.TFMessage.single.bin", "/transforms/0/transform"},
                                                  {"nav_msgs.Odometry.bin", "/pose/pose"},
                                                  {"nav_msgs.OccupancyGrid.bin", "/info/origin"},
                                                  {"vision_msgs.Detection3D.bin", "/bbox/center"}};
  const json samples = json::parse(text(read_file(dimos_file("messages/index.json")))).at("messages");
  std::size_t checked = 0;
  for (const json& sample : samples) {
    const std::string file = sample.at("file");
    const msg::MessageType type(sample.at("lcm_type").get<std::string>());
    std::vector<double> expected;
    if (places.contains(file)) {
      const json& pose = sample.at("fields").at(json::json_pointer(places.at(file)));
      const json& p = pose.at(pose.contains("position") ? "position" : "translation");
      const json& q = pose.at(pose.contains("position") ? "orientation" : "rotation");
      expected = numbers(Pose{p["x"], p["y"], p["z"], q["x"], q["y"], q["z"], q["w"]});
      ++checked;
    }
    EXPECT_EQ(numbers(type.pose(read_file(dimos_file("messages/" + file)))), expected) << file;
  }
  EXPECT_EQ(checked, places.size());
}

TEST(OwnPose, FindsThePoseInATypeOfYourOwn) {
  msg::Schemas schemas = msg::Schemas::builtin();
  schemas.add({"",
               "struct Arm { string name; geometry_msgs.Pose goal, pose; }"
               "struct V { float x, y, z, w; } struct Tag { V rotation, translation; }"
               "struct Loop { int32_t n; Loop next; geometry_msgs.Pose poses[n]; }"});
  auto arm = start(*schemas.find("Arm"));
  EXPECT_EQ(own_pose(*schemas.find("Arm"), put(put(arm.string("left"), {}), sample_pose).take()), numbers(sample_pose));
  auto tag = start(*schemas.find("Tag"));
  for (const float number : {4.0F, 5.0F, 6.0F, 7.0F, 1.0F, 2.0F, 3.0F, 0.0F}) tag.f32(number);
  EXPECT_EQ(own_pose(*schemas.find("Tag"), tag.take()), numbers(Pose{1, 2, 3, 4, 5, 6, 7}));
  EXPECT_FALSE(typed(*schemas.find("Loop")).has_pose());
}

TEST(OwnPose, TruncatedMessageHasNone) {
  const msg::Type& type = builtin("geometry_msgs.PoseStamped");
  const Bytes message = pose_stamped(5, "map", sample_pose);
  EXPECT_EQ(own_pose(type, message), numbers(sample_pose));
  for (std::size_t size = 0; size < message.size(); ++size) {
    EXPECT_THAT(own_pose(type, ByteView(message).first(size)), testing::IsEmpty());
  }
}

}  // namespace
}  // namespace reel::test
