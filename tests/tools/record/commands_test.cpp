// Usage, and the commands around the recorder: pub, info, verify and play.

#include <csignal>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "msg/lcm/wire.hpp"
#include "reel/codec.hpp"
#include "reel/publisher.hpp"
#include "reel/recording.hpp"
#include "reel/subscriber.hpp"
#include "tools/dimos/traffic.hpp"

namespace reel::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

Subscriber listen(std::size_t queue_messages = 64) {
  return Subscriber({"*"}, {.delivery = Delivery::queued, .queue_messages = queue_messages});
}

std::vector<std::string> payloads(Subscriber& subscriber) {
  std::vector<std::string> found;
  while (const auto message = subscriber.receive(0s)) found.push_back(text(message->data()));
  return found;
}

void record_counters(const std::string& topic, const std::string& count) {
  RecordProcess recorder;
  expect_success({"pub", topic, "--count", count});
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
}

TEST(Usage, EveryCommandHasHelpWithExamples) {
  const std::string overview = expect_success({"--help"});
  for (const std::string command : {"record", "pub", "play", "info", "verify", "recover", "topics", "echo", "call",
                                    "bench", "cat", "cut", "merge", "convert", "report", "status", "ctl", "doctor"}) {
    EXPECT_THAT(overview, HasSubstr("\n  " + command + " "));
    EXPECT_THAT(expect_success({command, "--help"}),
                AllOf(HasSubstr("Examples:\n  reel " + command), HasSubstr("--json")));
  }
  EXPECT_THAT(expect_success({"--version"}), testing::MatchesRegex("reel [0-9]+\\.[0-9]+\\.[0-9]+\n"));
}

TEST(Usage, AMistakeExitsWith2NamesItselfAndCreatesNothing) {
  const std::vector<std::pair<Arguments, std::string>> mistakes{
      {{}, "name a command"},
      {{"recrod"}, "'recrod' is unknown; name a command: record"},
      {{"record", "-o", "--json"}, "value is missing"},
      {{"pub", "/a", "--subscribers", "1000"}, "at most 512"},
      {{"record"}, "--output"},
      {record_arguments({"--loud"}), "--loud"},
      {record_arguments({"--duration", "soon"}), "--duration: 'soon' is not a time"},
      {record_arguments({"--duration", "0"}), "above zero"},
      {record_arguments({"--memory", "lots"}), "--memory: 'lots' is not a size"},
      {record_arguments({"--from", "pigeon"}), "one of: shm"},
      {record_arguments({"--on-existing", "keep"}), "backup, error, overwrite"},
      {record_arguments({"--codec", "jpeg"}), "STREAM=CODEC"},
      {record_arguments({"--codec", "rgb=png"}), "png"},
      {record_arguments({"--codec", "rgb=jpeg:101"}), "1 to 100"},
      {{"pub"}, "TOPIC"},
      {{"pub", "/a", "--count", "-1"}, "whole number"},
      {{"pub", "/a", "--rate", "nan"}, "--rate"},
      {{"pub", "/a", "--size", "8", "--file", "x"}, "not both"},
      {{"topics", "--window", "0"}, "--window"},
      {{"echo"}, "TOPIC"},
      {{"serve", "a", "--message-size-max", "big"}, "--message-size-max"},
      {{"call", "a", "--timeout", "soon"}, "--timeout"},
      {{"info"}, "FILE"},
      {{"verify", "a.db", "b.db"}, "b.db"},
      {{"bench", "--scale", "0"}, "--scale"},
      {{"bench", "--fault", "fire"}, "encoder-stall"},
  };
  for (const auto& [arguments, named] : mistakes) {
    const Finished finished = run_reel(arguments);
    EXPECT_EQ(finished.status, 2) << testing::PrintToString(arguments);
    EXPECT_THAT(finished.err, AllOf(HasSubstr(named), HasSubstr("--help"), Not(HasSubstr("ready"))));
    EXPECT_THAT(finished.out, IsEmpty());
  }
  EXPECT_FALSE(std::filesystem::exists(output_file()));
}

TEST(Usage, AFileThatCannotBeReadExitsWith1AndIsNamed) {
  const std::string garbage = scratch() / "garbage";
  write_file(garbage, bytes(std::string(5000, 'x')));
  for (const std::string& file : {garbage, std::string(scratch() / "absent")}) {
    for (const char* command : {"info", "verify", "play"}) {
      const Finished finished = run_reel({command, file});
      EXPECT_EQ(finished.status, 1) << command << ' ' << file;
      EXPECT_THAT(finished.err, HasSubstr(file));
    }
  }
  EXPECT_FALSE(std::filesystem::exists(scratch() / "absent"));
}

TEST(Verify, PassesNeitherALiveRecordingNorAnEmptyOne) {
  RecordProcess recorder;
  const Finished live = run_reel({"verify", output_file()});
  EXPECT_EQ(live.status, 1);
  EXPECT_THAT(live.err, HasSubstr("still being recorded"));
  ASSERT_EQ(recorder.interrupt(), 1);
  const Finished empty = run_reel({"verify", output_file()});
  EXPECT_EQ(empty.status, 1);
  EXPECT_THAT(empty.err, HasSubstr("no message"));
}

TEST(Usage, AResultThatCannotBeWrittenIsAFailure) {
  Process process(reel_after([] { ::dup2(::open("/dev/full", O_WRONLY), STDOUT_FILENO); }, {"--version"}));
  EXPECT_EQ(process.wait(), 1);
  EXPECT_THAT(process.err(), HasSubstr("stdout"));
}

TEST(Pub, PayloadsStartWithAsMuchOfTheCounterAsFits) {
  using namespace std::string_literals;
  Subscriber subscriber = listen();
  for (const std::size_t size : {0, 3, 10}) {
    const std::string json = expect_success({"pub", "/a", "--count", "2", "--size", std::to_string(size), "--json"});
    EXPECT_EQ(number(json, "bytes"), 2 * size);
    EXPECT_THAT(payloads(subscriber),
                testing::ElementsAre(std::string(size, '\0'), ("\1"s + std::string(9, '\0')).substr(0, size)));
  }
}

TEST(Pub, SendsAFileAsItIsUnderItsType) {
  Subscriber subscriber = listen();
  write_file(scratch() / "message", bytes("hello"));
  EXPECT_THAT(expect_success({"pub", "/a", "--type", "demo.Text", "--file", scratch() / "message", "--count", "1"}),
              HasSubstr("Published 1 message of 5 B on /a"));
  const auto message = subscriber.receive(0s);
  ASSERT_TRUE(message);
  EXPECT_EQ(text(message->data()), "hello");
  EXPECT_EQ(message->type(), "demo.Text");
}

TEST(Pub, IsNeverAheadOfItsRate) {
  EXPECT_GE(number(expect_success({"pub", "/a", "--count", "11", "--rate", "100", "--json"}), "duration_s"), 0.1);
}

TEST(Pub, WithoutACountRunsUntilStopped) {
  Subscriber subscriber = listen();
  Process pub(reel_command({"pub", "/a", "--json"}));
  ASSERT_TRUE(subscriber.receive(patience));
  ASSERT_TRUE(subscriber.receive(patience));
  pub.signal(SIGINT);
  EXPECT_EQ(pub.wait(), 0);
  EXPECT_GE(number(pub.out(), "published"), 2);
}

TEST(Pub, ASignalEndsTheWaitForSubscribers) {
  Process pub(reel_command({"pub", "/a", "--count", "5", "--subscribers", "1", "--json"}));
  ASSERT_TRUE(pub.prints("waiting for 1 subscriber"));
  pub.signal(SIGTERM);
  EXPECT_EQ(pub.wait(), 1);
  EXPECT_EQ(number(pub.out(), "published"), 0);
}

TEST(Pub, ASignalEndsTheWaitForRoom) {
  Subscriber subscriber = listen(1);
  Process pub(reel_command({"pub", "/a", "--count", "5", "--wait", "--json"}));
  const auto borrowed = subscriber.receive(patience);
  ASSERT_TRUE(borrowed);
  pub.signal(SIGINT);
  EXPECT_EQ(pub.wait(), 1);
  EXPECT_EQ(number(pub.out(), "published"), 1);
}

TEST(Verify, FindsAChangedPayloadThatInfoLooksForOnlyInASmallFile) {
  record_counters("/a", "10");
  execute_sql(output_file(), "UPDATE a_blob SET data = zeroblob(64) WHERE id = 4");
  const Finished finished = run_reel({"verify", output_file(), "--json"});
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(field(finished.out, "problems[0]"), HasSubstr("checksum"));
  EXPECT_EQ(run_reel({"info", output_file()}).status, 1);
  execute_sql(output_file(), "CREATE TABLE ballast AS SELECT zeroblob(17000000)");
  expect_success({"info", output_file()});
}

TEST(Info, NamesFromAFileCannotDriveTheTerminalOrBreakTheJson) {
  record_counters("/a", "1");
  execute_sql(output_file(), "UPDATE _reel_streams SET type = CAST(x'1b5b324aff' AS TEXT)");
  EXPECT_THAT(expect_success({"info", output_file()}), HasSubstr("\\x1b[2J\\xff"));
  EXPECT_EQ(field(expect_success({"info", output_file(), "--json"}), "streams[0].type"), "\\x1b[2J\\xff");
}

/// Writes an LCM log with one message, "hi", on each channel, ten minutes apart.
std::string write_log(const std::vector<std::string>& channels) {
  msg::WireWriter log;
  std::int64_t event = 0;
  for (const std::string& channel : channels) {
    log.u32(0xEDA1DA01).i64(event).i64(event * 600'000'000).i32(static_cast<std::int32_t>(channel.size())).i32(2);
    log.raw(bytes(channel + "hi"));
    ++event;
  }
  write_file(scratch() / "log.lcm", log.take());
  return scratch() / "log.lcm";
}

TEST(Play, ASignalEndsItBetweenMessages) {
  Subscriber subscriber = listen();
  Process play(reel_command({"play", write_log({"/a", "/b"}), "--json"}));
  ASSERT_TRUE(subscriber.receive(patience));
  play.signal(SIGINT);
  EXPECT_EQ(play.wait(), 1);
  EXPECT_EQ(number(play.out(), "published"), 1);
  EXPECT_EQ(field(play.out(), "stopped"), "true");
}

TEST(Play, ASkippedTopicExitsWith3) {
  const Publisher rival("/a#demo.Other");
  const Finished finished = run_reel({"play", write_log({"/a#demo.Text", "/b"}), "--speed", "0", "--json"});
  EXPECT_EQ(finished.status, 3) << finished.err;
  EXPECT_EQ(number(finished.out, "published"), 1);
  EXPECT_THAT(field(finished.out, "skipped[0].reason"), HasSubstr("demo.Other"));
}

TEST(Play, RecordingAPlayedLogGivesWhatDimosRecordedFromIt) {
  REEL_NEEDS_DIMOS_FILES();
  RecordProcess recorder(with_dimos_codecs());
  expect_success({"play", dimos_file("lcm/traffic.lcm"), "--speed", "0", "--allow", "cmd_vel"});
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
  expect_as_dimos_recorded();
}

}  // namespace
}  // namespace reel::test
