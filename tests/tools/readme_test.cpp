// Every command in the README is run: those that build by .ci/run, and the others here.

#include <fstream>
#include <regex>
#include <sstream>

#include "reel/recording.hpp"
#include "support/netns.hpp"
#include "tools/program.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;

std::string source_file(const char* name) {
  std::ostringstream text;
  text << std::ifstream(fs::path(REEL_SOURCE_DIR) / name).rdbuf();
  return text.str();
}

/// The lines of the shell blocks, and the commands quoted in the text, that start with `prefix`.
std::vector<std::string> commands(const std::string& prefix) {
  std::vector<std::string> found;
  std::istringstream readme(source_file("README.md"));
  const std::regex quoted("`((reel |tools/|pip |docker )[^`]*)`");
  bool in_block = false;
  for (std::string line; std::getline(readme, line);) {
    if (line.starts_with("```")) {
      in_block = line == "```sh";
    } else if (in_block) {
      found.push_back(line.substr(0, line.find_last_not_of(' ', line.find(" #")) + 1));
    } else {
      for (std::sregex_iterator match(line.begin(), line.end(), quoted), end; match != end; ++match)
        found.push_back((*match)[1]);
    }
  }
  std::erase_if(found, [&](const std::string& command) { return !command.starts_with(prefix); });
  return found;
}

/// Runs the README's `reel` commands that do, or do not, need ROS 2, in their order.
void run_commands(bool ros2) {
  fs::create_symlink(reel_command({}).front(), scratch() / "reel");
  std::string script = "cd \"$0\"; PATH=$PWD:$PATH; trap 'kill $(jobs -p)' ERR\n";
  for (const std::string& command : commands("reel ")) {
    if ((command.find(" ros2") != std::string::npos) != ros2) continue;
    // The publisher has ended by then, so a late look finds the alarm of its silence. A loss would fail the recorder.
    script += command + (command == "reel status" ? " || (($? == 3))\n" : "\n");
  }
  Process shell({"bash", "-exc", script + "wait $!", scratch()});
  ASSERT_EQ(shell.wait(), 0) << shell.out() << shell.err();
}

/// The command of a robot that publishes `/robot` on `transport`.
Arguments robot_on(const std::string& transport, const Arguments& more) {
  RecordProcess source(Arguments{});
  Arguments pub{"pub", "/robot", "--count", "20", "--rate", "100"};
  pub.insert(pub.end(), more.begin(), more.end());
  expect_success(pub);
  EXPECT_EQ(source.interrupt(), 0);
  fs::rename(output_file(), scratch() / "source.db");
  return reel_command({"play", scratch() / "source.db", "--to", transport, "--loop"});
}

TEST(Readme, HasOnlyCommandsThatAreRun) {
  const std::string ci = source_file(".ci/run");
  ASSERT_GE(commands("tools/").size(), 2);
  for (const std::string& command : commands("tools/")) EXPECT_THAT(ci, testing::ContainsRegex("\n *" + command));
  EXPECT_EQ(commands("tools/").size() + commands("reel ").size(), commands("").size());
}

TEST(Readme, ItsReelCommandsWorkInTheirOrder) {
  REEL_NEEDS_PRIVATE_NETWORK();
  const Process robot(robot_on("lcm", {}));
  ASSERT_NO_FATAL_FAILURE(run_commands(false));

  EXPECT_EQ(Recording(scratch() / "run.db").report().streams.at(0).count, 1000);
  EXPECT_EQ(Recording(scratch() / "imported.db").report().streams.at(0).count, 1000);
  EXPECT_EQ(Recording(scratch() / "robot.db").report().streams.at(0).topic, "/robot");
  EXPECT_TRUE(fs::exists(scratch() / "run.html") && fs::exists(scratch() / "run.mcap"));
}

#ifdef REEL_HAS_DDS
TEST(Readme, ItsRos2CommandsWorkInTheirOrder) {
  REEL_NEEDS_PRIVATE_NETWORK();
  std::ofstream(scratch() / "hi.cdr") << std::string_view("\0\1\0\0\4\0\0\0hi!\0", 12);
  const Process robot(robot_on("ros2", {"--type", "std_msgs/msg/String", "--file", scratch() / "hi.cdr"}));
  ASSERT_NO_FATAL_FAILURE(run_commands(true));

  const StreamReport stream = Recording(scratch() / "ros.db").report().streams.at(0);
  EXPECT_EQ(stream.topic, "/robot");
  EXPECT_EQ(stream.type, "std_msgs/msg/String");
}
#endif

}  // namespace
}  // namespace reel::test
