// What the tests of `reel record --from ros2` share.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "reel/recording.hpp"
#include "tools/program.hpp"
#include "tools/ros2/node.hpp"

namespace reel::test {

using Counters = std::vector<std::uint64_t>;
/// By the name of the writer.
using Stored = std::map<std::string, Counters>;

/// For a test that needs one node only, since the library at the other end makes no difference to it.
class OverDds : public testing::Test {
 protected:
  void SetUp() override { REEL_NEEDS_NODE(cyclone); }
};

/// Runs once with each library.
class BesideNodes : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { REEL_NEEDS_NODE(program()); }
  static const std::string& program() { return GetParam() == "FastDds" ? fastdds : cyclone; }
};

#define REEL_WITH_BOTH_LIBRARIES(suite) \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values("FastDds", "Cyclone"), [](const auto& test) { return test.param; })

inline Arguments from_ros2(Arguments more = {}) {
  more.insert(more.begin(), {"--from", "ros2", "--queue-size", "64MiB"});
  return more;
}

/// Returns when the recorder and `node` know all of each other's endpoints. A match does not prove that, where a topic
/// has several. But once discovery has caught up it keeps its order, except among what comes together: hence two
/// rounds.
inline void settle(Node& node) {
  static int rounds = 0;
  node.run({"await-all"});
  for (int i = 0; i < 2; ++i) {
    const std::string topic = fmt::format("/settle{}", rounds++);
    node.run({"pub " + topic, "await " + topic});
  }
}

/// The counters of the nodes' messages in `file`. Each must be, byte for byte, what its writer sent on its topic.
inline Stored stored(const std::filesystem::path& file = output_file()) {
  Stored counters;
  const auto check = [&](const Row& row) {
    const bool keyed = row.type == "test_msgs/msg/Keyed";
    if (!keyed && row.type != "std_msgs/msg/String") return true;
    std::string cdr = text(row.message);
    const std::string said = cdr.c_str() + std::min<std::size_t>(keyed ? 12 : 8, cdr.size());
    const std::string writer = said.substr(0, said.find(' '));
    const std::uint64_t counter = std::stoull(said.substr(writer.size()));
    const auto key = static_cast<std::uint32_t>(counter % node::keys);
    const std::string sent = node::cdr_of(node::text_of(writer, counter, said.size()), keyed ? &key : nullptr);
    // DDS pads to four bytes, and may say so in the header.
    EXPECT_LT(cdr.size() - sent.size(), 4) << writer;
    cdr[3] = '\0';
    EXPECT_TRUE(cdr.starts_with(sent)) << writer << ' ' << counter;
    EXPECT_EQ(row.topic, writer.substr(0, writer.find('@')));
    counters[writer].push_back(counter);
    return true;
  };
  Recording(file).read(check, {.decode = true});
  return counters;
}

inline StreamReport stream_of(const std::string& topic) {
  const Report report = Recording(output_file()).report();
  const auto found = std::ranges::find(report.streams, topic, &StreamReport::topic);
  return found != report.streams.end() ? *found : StreamReport{};
}

inline std::set<std::string> stored_topics() {
  std::set<std::string> topics;
  for (const StreamReport& stream : Recording(output_file()).report().streams) topics.insert(stream.topic);
  return topics;
}

/// Stored plus counted.
inline std::uint64_t accounted(const std::string& topic) {
  const StreamReport stream = stream_of(topic);
  return stream.messages + stream.set_aside + stream.lost;
}

/// Has the writers go on, since only a later message reveals a gap, until all that each has sent is accounted for.
/// `sent` has their totals by topic, and keeps up.
[[nodiscard]] inline testing::AssertionResult accounts_settle(Node& node, std::map<std::string, std::uint64_t>& sent) {
  std::chrono::steady_clock::time_point next;
  const bool settled = eventually([&] {
    const bool is_due = std::chrono::steady_clock::now() >= next;
    bool all = true;
    for (auto& [topic, count] : sent) {
      if (accounted(topic) == count) continue;
      all = false;
      if (!is_due) continue;
      node.run({"send " + topic + " 1"});
      ++count;
      next = std::chrono::steady_clock::now() + 500ms;
    }
    return all;
  });
  if (settled) return testing::AssertionSuccess();
  auto failure = testing::AssertionFailure();
  for (const auto& [topic, count] : sent) failure << topic << ": " << accounted(topic) << " of " << count << ". ";
  return failure;
}

/// The command for a writer that cannot be matched. Its alarm ends when the recorder gives its node up.
inline const std::string tell_tale = "pub /apart partition=lab aside";

inline std::size_t times_said(const Process& recorder, std::string_view part) {
  const std::string said = recorder.err();
  std::size_t times = 0;
  for (std::size_t at = 0; (at = said.find(part, at)) != std::string::npos; at += part.size()) ++times;
  return times;
}

/// `node` has the `tell_tale` writer and a short lease. It stays frozen.
[[nodiscard]] inline bool freeze_until_given_up(const Node& node, const Process& recorder) {
  const auto ended = [&] { return times_said(recorder, "'/apart' that could not be heard has gone"); };
  if (!eventually([&] { return times_said(recorder, "'/apart' cannot be heard") > ended(); })) return false;
  const std::size_t before = ended();
  node.freeze();
  return eventually([&] { return ended() > before; });
}

/// Matches counters that only rise, so that none comes twice.
MATCHER(Rises, "") { return std::ranges::adjacent_find(arg, std::ranges::greater_equal()) == arg.end(); }

}  // namespace reel::test
