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

TEST(Readme, HasOnlyCommandsThatAreRun) {
  const std::string ci = source_file(".ci/run");
  ASSERT_GE(commands("tools/").size(), 2);
  for (const std::string& command : commands("tools/")) EXPECT_THAT(ci, testing::ContainsRegex("\n *" + command));
  EXPECT_EQ(commands("tools/").size() + commands("reel ").size(), commands("").size());
}

TEST(Readme, ItsReelCommandsWorkInTheirOrder) {
  REEL_NEEDS_PRIVATE_NETWORK();
  // The robot that the README records over LCM.
  RecordProcess source(Arguments{});
  expect_success({"pub", "/robot", "--count", "20", "--rate", "100"});
  ASSERT_EQ(source.interrupt(), 0);
  fs::rename(output_file(), scratch() / "source.db");
  const Process robot(reel_command({"play", scratch() / "source.db", "--to", "lcm", "--loop"}));

  fs::create_symlink(reel_command({}).front(), scratch() / "reel");
  std::string script = "cd \"$0\"; PATH=$PWD:$PATH; trap 'kill $(jobs -p)' ERR\n";
  for (const std::string& command : commands("reel ")) {
    // The publisher has ended by then, so a late look finds the alarm of its silence. A loss would fail the recorder.
    script += command + (command == "reel status" ? " || (($? == 3))\n" : "\n");
  }
  Process shell({"bash", "-exc", script + "wait $!", scratch()});
  ASSERT_EQ(shell.wait(), 0) << shell.out() << shell.err();

  EXPECT_EQ(Recording(scratch() / "run.db").report().streams.at(0).count, 1000);
  EXPECT_EQ(Recording(scratch() / "imported.db").report().streams.at(0).count, 1000);
  EXPECT_EQ(Recording(scratch() / "robot.db").report().streams.at(0).topic, "/robot");
  EXPECT_TRUE(fs::exists(scratch() / "run.html") && fs::exists(scratch() / "run.mcap"));
}

}  // namespace
}  // namespace reel::test
