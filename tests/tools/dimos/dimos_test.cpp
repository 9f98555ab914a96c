// dimos's launch of a native module, through the real program, each test in a network of its own.

#include <array>
#include <sstream>

#include <fmt/format.h>

#include "msg/poses.hpp"
#include "reel/recording.hpp"
#include "support/netns.hpp"
#include "tools/dimos/module.hpp"
#include "transport/lcm/sender.hpp"

namespace reel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using transport::lcm::Sender;

const std::string counter = "/count#test.Counter";
const std::string pickle = "\x80\x04K\x01.";

class AsDimosModule : public testing::Test {
  void SetUp() override {
    REEL_NEEDS_PRIVATE_NETWORK();
    ::setenv("DIMOS_TRANSPORT", "lcm", 1);
  }
};

/// `name codec rows` of each stream in a file that is sound and closed, in order.
std::vector<std::string> streams() {
  const Verification verification = Recording(output_file()).verify();
  EXPECT_THAT(verification.problems, testing::IsEmpty());
  EXPECT_EQ(verification.report.state, State::closed);
  std::vector<std::string> lines;
  lines.reserve(verification.report.streams.size());
  for (const StreamReport& each : verification.report.streams)
    lines.push_back(fmt::format("{} {} {}", each.name, each.codec, each.count));
  std::ranges::sort(lines);
  return lines;
}

/// The level and message of each line, all of which must be JSON with just those.
std::string log_of(const Process& module) {
  EXPECT_EQ(module.out(), "");
  std::istringstream lines(module.err());
  std::string log;
  for (std::string line; std::getline(lines, line);) {
    log += fmt::format("{}: {}\n", field(line, "level"), field(line, "message"));
    EXPECT_THAT(line, testing::MatchesRegex(R"re(\{"level":"(info|warning|error)","message":"([^"\]|\\.)*"\})re"));
  }
  return log;
}

TEST_F(AsDimosModule, RecordsThePortsOfTheLineOnStdinAndNothingElse) {
  DimosModule module({"--help", "/help#std_msgs.String", "--db_path", "ignored.db", "dimos"}, R"({
      "topics": {"help": "/help#std_msgs.String", "eye": "/cam#sensor_msgs.Image", "depth": "/d#sensor_msgs.Image",
                 "blind": "/blind#sensor_msgs.Image", "status": "/status", "tf": "/tf#tf2_msgs.TFMessage"},
      "config": {"db_path": "run.db", "stream_remapping": {"eye": "color"}, "record_tf": false},
      "session": {}, "qos": {"/x": {}}})");
  ASSERT_TRUE(module.prints("ready")) << module.err();
  Sender sender;
  sender.send("/tf#tf2_msgs.TFMessage", tf_message({{"world", "camera", 100, {.x = 4}}}));
  sender.send("/other", bytes(pickle));
  sender.send("/status#std_msgs.Int8", counted(0));
  sender.send("/status", bytes(pickle));
  sender.send("/d#sensor_msgs.Image", image(8, 8, "16UC1", 16, Bytes(128)));
  sender.send("/cam#sensor_msgs.Image", image(8, 8, "rgb8", 24, Bytes(192)));
  ASSERT_TRUE(rows_reach(3));
  ASSERT_EQ(module.stop(), 0) << module.err();

  EXPECT_THAT(streams(),
              ElementsAre("blind lz4+lcm 0", "color jpeg 1", "depth lz4+lcm 1", "help lcm 0", "status pickle 1"));
  Recording(output_file()).read([](const Row& row) {
    EXPECT_EQ(row.pose.value_or(Pose{}).x, row.stream == "status" ? 0 : 4);
    return true;
  });
  const std::string log = log_of(module);
  EXPECT_THAT(log, HasSubstr(" to " + output_file()));
  EXPECT_THAT(log, HasSubstr("closed"));
}

TEST_F(AsDimosModule, TakesItsArgumentsWhenStdinIsEmptyWhateverThePortsAreCalled) {
  DimosModule module({"--help",
                      "/help#std_msgs.String",
                      "--output",
                      counter,
                      "--json",
                      "/json",
                      "--config",
                      "/config",
                      "--db_path",
                      "/p#std_msgs.String",
                      "--db_path",
                      output_file(),
                      "--on_existing",
                      "OnExisting.APPEND",
                      "--stream_remapping",
                      "{'output': 'count'}",
                      "--poseless_streams",
                      "json,output",
                      "--settings",
                      "{'meta': [\"by=o'neil\"], 'duration': None}",
                      "dimos"});
  ASSERT_TRUE(module.prints("ready")) << module.err();
  Sender().send(counter, counted(0));
  ASSERT_TRUE(rows_reach(1));
  ASSERT_EQ(module.stop(), 0) << module.err();
  EXPECT_THAT(streams(), ElementsAre("config pickle 0", "count lcm 1", "db_path lcm 0", "help lcm 0", "json pickle 0"));
  EXPECT_EQ(Recording(output_file()).report().meta.at("by"), "o'neil");
}

TEST_F(AsDimosModule, HearsAPortOnSharedMemory) {
  DimosModule module({"dimos"}, R"({"topics": {"count": "/count#test.Counter"}, "config": {"db_path": "run.db",
      "transports": {"count": "shm"}, "settings": {"queue_size": "2MiB", "queue_messages": 64}}})");
  ASSERT_TRUE(module.prints("ready")) << module.err();
  expect_success({"pub", "/count", "--type", "test.Counter", "--count", "3"});
  ASSERT_EQ(module.stop(), 0) << module.err();
  EXPECT_EQ(stored_counters(output_file(), "count"), first_counters(3));
}

TEST_F(AsDimosModule, ARunThatHeardNothingFailsButHasItsStreams) {
  DimosModule module({"dimos", "--count", counter, "--db_path", "run.db"});
  ASSERT_TRUE(module.prints("ready")) << module.err();
  EXPECT_EQ(module.stop(), 1);
  EXPECT_THAT(log_of(module), HasSubstr("error: nothing was heard"));
  EXPECT_THAT(log_of(module), HasSubstr("use `transports` with shm"));
  EXPECT_THAT(streams(), ElementsAre("count lcm 0"));
}

TEST_F(AsDimosModule, ClosesTheFileAlthoughItsLogPipesHaveClosed) {
  const auto close_pipes = [] {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) ::_exit(70);
    ::dup2(ends[1], STDOUT_FILENO);
    ::dup2(ends[1], STDERR_FILENO);
  };
  DimosModule module({"dimos", "--count", counter, "--db_path", "run.db"}, "", close_pipes);
  ASSERT_TRUE(eventually([] { return std::filesystem::exists(output_file()); }));
  Sender().send(counter, counted(0));
  ASSERT_TRUE(rows_reach(1));
  EXPECT_EQ(module.stop(), 0);
  EXPECT_THAT(streams(), ElementsAre("count lcm 1"));
}

TEST_F(AsDimosModule, WhatKeepsItFromStartingIsJsonToo) {
  const auto expect_refusal = [](const Arguments& arguments, const std::string& line, int status, const char* why) {
    DimosModule module(arguments, line);
    EXPECT_EQ(module.wait(), status) << why;
    EXPECT_THAT(log_of(module), testing::AllOf(testing::StartsWith("error: "), HasSubstr(why)));
  };
  expect_refusal({"dimos"}, "", 2, "no port is wired");
  expect_refusal({"dimos"}, "{", 2, "cannot read dimos's launch");
  expect_refusal({"dimos", "--count"}, "", 2, "starts no pair");
  expect_refusal({"--count", counter, "--record_tff", "true", "dimos"}, "", 2, "did you mean 'record_tf'");
  write_file(output_file(), bytes("precious"));
  expect_refusal({"dimos", "--count", counter, "--db_path", "run.db", "--on_existing", "error"}, "", 1, "exists");
  ::setenv("DIMOS_TRANSPORT", "ros", 1);
  expect_refusal({"dimos", "--count", counter}, "", 2, "set it to lcm or zenoh");
}

TEST_F(AsDimosModule, TheHelpDescribesItAndOtherCommandsKeepTheWord) {
  EXPECT_THAT(expect_success({"--help"}), HasSubstr("native module of dimos"));
  EXPECT_THAT(expect_success({"dimos", "--help"}), HasSubstr("--PORT TOPIC"));
  EXPECT_THAT(run_reel({"info", "--json", "dimos"}).err, Not(HasSubstr("\"level\"")));
}

}  // namespace
}  // namespace reel::test
