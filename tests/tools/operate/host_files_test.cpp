// The files in tools/host: the shell completion, the man page and the systemd unit.

#include <csignal>
#include <iterator>
#include <sstream>

#include "tools/operate/operating.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

fs::path program() { return reel_command({}).back(); }

fs::path in_checkout(const std::string& name) { return fs::path(REEL_SOURCE_DIR) / name; }

Finished run(const Arguments& command) {
  Process process(command);
  const int status = process.wait();
  return {.status = status, .out = process.out(), .err = process.err()};
}

bool has(const std::string& tool) { return run({"sh", "-c", "command -v " + tool}).status == 0; }

Arguments lines_of(const Finished& finished) {
  EXPECT_EQ(finished.err, "");
  Arguments lines;
  std::istringstream text(finished.out);
  for (std::string line; std::getline(text, line);) {
    if (!line.empty()) lines.push_back(line);
  }
  return lines;
}

/// What bash offers for the last of `words`, in a folder with "a run.db", "robot.toml" and "runs/".
Arguments offers(const Arguments& words) {
  const fs::path folder = scratch() / "files";
  fs::create_directories(folder / "runs");
  write_file(folder / "a run.db", {});
  write_file(folder / "robot.toml", {});
  const std::string script = R"sh(source "$0" && cd "$1" && shift || exit
    COMP_WORDS=(reel "$@") COMP_CWORD=$#
    [[ $(complete -p reel) =~ -F\ ([a-z_]+) ]] && "${BASH_REMATCH[1]}"
    printf '%s\n' "${COMPREPLY[@]}")sh";
  Arguments command{"bash", "--norc", "-c", script, in_checkout("tools/host/reel.bash"), folder};
  command.insert(command.end(), words.begin(), words.end());
  return lines_of(run(command));
}

TEST(HostFiles, TheCompletionAndTheManPageAreWhatTheHelpSays) {
  Arguments command{in_checkout("tools/host/generate"), scratch()};
  for (const std::string& word : reel_command({})) command.push_back(word);
  const Finished generated = run(command);
  ASSERT_EQ(generated.status, 0) << generated.err;
  for (const std::string name : {"reel.bash", "reel.1"}) {
    const Finished difference = run({"diff", in_checkout("tools/host/" + name), scratch() / name});
    EXPECT_EQ(difference.status, 0) << name << " is stale; run `tools/host/generate` after a release build\n"
                                    << difference.out;
  }
}

TEST(Completion, OffersCommandsAndTheirFlags) {
  EXPECT_THAT(offers({"rec"}), UnorderedElementsAre("record", "recover"));
  EXPECT_THAT(offers({"--v"}), ElementsAre("--version"));
  EXPECT_THAT(offers({"record", "--on"}), UnorderedElementsAre("--on-existing", "--on-loss"));
  EXPECT_THAT(offers({"info", "-"}), UnorderedElementsAre("-h", "--help", "--json"));
  EXPECT_THAT(offers({"nonsense", ""}), IsEmpty());
}

TEST(Completion, OffersFixedWords) {
  EXPECT_THAT(offers({"record", "--from", ""}), UnorderedElementsAre("shm", "lcm", "zenoh", "ros2", "ros2-zenoh"));
  EXPECT_THAT(offers({"bench", "--from", ""}), UnorderedElementsAre("shm", "lcm", "ros2"));
  EXPECT_THAT(offers({"record", "--storage", "=", "e"}), ElementsAre("exclusive"));
  EXPECT_THAT(offers({"record", "--storage", "="}), UnorderedElementsAre("shared", "exclusive"));
  EXPECT_THAT(offers({"ctl", "--timeout", "5", "s"}), UnorderedElementsAre("split", "snapshot", "stop"));
  EXPECT_THAT(offers({"ctl", "mark", ""}), IsEmpty());
  EXPECT_THAT(offers({"record", "--codec", "rgb", "=", "j"}), ElementsAre("jpeg", "jpeg+cdr"));
  EXPECT_THAT(offers({"record", "--codec", ""}), IsEmpty());
}

TEST(Completion, OffersFilesOnlyWhereOneBelongs) {
  EXPECT_THAT(offers({"info", "--json", "a"}), ElementsAre("a run.db"));
  EXPECT_THAT(offers({"record", "--config", "ro"}), ElementsAre("robot.toml"));
  EXPECT_THAT(offers({"record", "--types", ""}), ElementsAre("runs"));
  EXPECT_THAT(offers({"merge", "x.db", "y.db", ""}), Contains("a run.db"));
  EXPECT_THAT(offers({"cat", "x.db", ""}), IsEmpty());
  EXPECT_THAT(offers({"record", "--duration", ""}), IsEmpty());
}

TEST(Completion, WorksInZsh) {
  if (!has("zsh")) GTEST_SKIP() << "needs zsh";
  // As bashcompinit's _bash_complete calls it, which itself needs a terminal.
  const std::string script = R"sh(autoload -U compinit bashcompinit && compinit -D -u && bashcompinit && source "$0"
    COMP_WORDS=(reel record --on-loss '') COMP_CWORD=3 words=(reel record --on-loss '') CURRENT=4
    compgen -F _reel)sh";
  EXPECT_THAT(lines_of(run({"zsh", "-f", "-c", script, in_checkout("tools/host/reel.bash")})),
              UnorderedElementsAre("continue", "stop"));
}

TEST(ManPage, RendersWithoutAWarning) {
  if (!has("groff")) GTEST_SKIP() << "needs groff";
  const Finished page = run({"groff", "-man", "-ww", "-Tascii", "-P-cbou", in_checkout("tools/host/reel.1")});
  EXPECT_EQ(page.err, "");
  EXPECT_THAT(page.out, HasSubstr("--drain-timeout TIME"));
  EXPECT_THAT(page.out, HasSubstr("reel record '/camera/*' /imu"));
}

/// The unit as it is installed, but for this build's program.
std::string unit() {
  std::string content = text(read_file(in_checkout("tools/host/reel@.service.in")));
  const std::string variable = "@CMAKE_INSTALL_FULL_BINDIR@";
  return content.replace(content.find(variable), variable.size(), program().parent_path());
}

TEST(Unit, PassesSystemdsOwnCheck) {
  if (!has("systemd-analyze")) GTEST_SKIP() << "needs systemd-analyze";
  const fs::path file = scratch() / "reel@robot.service";
  write_file(file, bytes(unit()));
  const Finished check = run({"systemd-analyze", "verify", "--man=no", file});
  EXPECT_EQ(check.status, 0) << check.err;
  // An unknown key is only a warning.
  EXPECT_THAT(check.err, testing::Not(HasSubstr("reel@")));
}

TEST(Unit, ItsCommandWithTheExampleGoesOnInTheSameRecording) {
  const std::string content = unit();
  std::istringstream words(content.substr(content.find(" record ", content.find("\nExecStart="))));
  std::string line;
  std::getline(words, line);
  words.str(line);
  Arguments arguments{std::istream_iterator<std::string>(words), {}};
  arguments.insert(arguments.end(), {"--config", in_checkout("docs/examples/service.toml"), "-o", output_file(),
                                     "--queue-size", "2MiB"});
  Counting source;
  for (int start = 0; start < 2; ++start) {
    Process recorder(reel_command(arguments));
    ASSERT_TRUE(recorder.prints("ready")) << recorder.err();
    source.send(2);
    recorder.signal(SIGTERM);
    EXPECT_EQ(recorder.wait(), 0) << recorder.err();
  }
  EXPECT_EQ(number(expect_success({"info", output_file(), "--json"}), "streams[0].count"), 4);
}

}  // namespace
}  // namespace reel::test
