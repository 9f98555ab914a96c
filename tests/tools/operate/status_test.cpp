// `reel status` and `reel ctl`.

#include <csignal>

#include <sys/stat.h>
#include <unistd.h>

#include "os/error.hpp"
#include "reel/rpc_client.hpp"
#include "rpc/server_file.hpp"
#include "store/fixtures.hpp"
#include "tools/operate/operating.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Contains;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

TEST(Status, FailsWithoutARecorder) {
  const Finished finished = run_reel({"status", "--json"});
  EXPECT_EQ(finished.status, 1);
  EXPECT_EQ(field(finished.out, "recorders"), "[]");
  EXPECT_THAT(finished.err, HasSubstr("no recorder is running"));
  EXPECT_THAT(run_reel({"status", "--prometheus"}).out, HasSubstr("\nreel_recorders 0\n"));
  EXPECT_EQ(run_reel({"ctl", "stop"}).status, 1);
}

TEST(Status, ShowsAHealthyRunInEachForm) {
  RecordProcess recorder({"--min-free", "0"});
  Counting source;
  source.send(5);
  ASSERT_TRUE(status_reaches("stored", 5));
  ASSERT_TRUE(eventually([] { return number(recorder_status(), "sync_lag_s") == 0; }));
  const std::string json = field(expect_success({"status", "--json"}), "recorders[0]");
  for (const auto& [path, value] : std::map<std::string, std::string>{{"pid", std::to_string(recorder.pid())},
                                                                      {"state", "recording"},
                                                                      {"healthy", "true"},
                                                                      {"file", output_file()},
                                                                      {"backlog_bytes", "0"},
                                                                      {"streams[0].name", "a"},
                                                                      {"streams[0].heard", "5"},
                                                                      {"streams[0].poses_missing", "5"}}) {
    EXPECT_EQ(field(json, path), value) << path;
  }
  for (const char* path : {"streams[0].age_s", "disk_free_bytes", "elapsed_s"})
    EXPECT_GT(number(json, path), 0) << path;
  EXPECT_THAT(field(json, "wait_path"), testing::AnyOf("uring", "threads"));
  EXPECT_THAT(expect_success({"status"}), AllOf(StartsWith("OK"), ContainsRegex("\na +[0-9.]+ +[0-9.]+ m?s +5 +0 +5")));
  EXPECT_THAT(expect_success({"status", "--prometheus"}),
              HasSubstr(fmt::format("# TYPE reel_stream_stored_messages_total counter\n"
                                    "reel_stream_stored_messages_total{{output=\"{}\",stream=\"a\"}} 5\n",
                                    output_file())));

  Process watch(reel_command({"status", "--watch", "--json", "--interval", "20ms"}));
  ASSERT_TRUE(watch.prints(R"("stored":5,)"));
  source.send(1);
  EXPECT_TRUE(watch.prints(R"("stored":6,)"));
}

TEST(Status, ASilentOrSlowStreamIsAnAlarmInTheLogTheFileAndTheExitStatus) {
  RecordProcess recorder({"--expected-rate", "slow=1000", "--expected-rate", "absent=10"});
  const Process slow(reel_command({"pub", "/slow", "--rate", "20"}));
  expect_success({"pub", "/dying", "--rate", "40", "--count", "20"});
  for (const char* alarm : {"alarm: slow: slow, at", "alarm: dying: silent after 20", "alarm: absent: silent since"}) {
    ASSERT_TRUE(recorder.prints(alarm)) << recorder.err();
  }
  const Finished alarmed = run_reel({"status"});
  EXPECT_EQ(alarmed.status, 3);
  EXPECT_THAT(alarmed.out, AllOf(StartsWith("CHECK"), HasSubstr("ALARM  dying: silent"), HasSubstr("never")));
  EXPECT_EQ(field(recorder_status(), "streams[1].alarm"), "silent");

  const Process revived(reel_command({"pub", "/dying", "--rate", "40"}));
  ASSERT_TRUE(recorder.prints("dying: heard again"));
  EXPECT_EQ(recorder.interrupt(), 0);
  EXPECT_THAT(events_in(output_file()),
              AllOf(Contains(StartsWith("alarm slow: slow")), Contains(StartsWith("alarm dying")),
                    Contains("alarm_cleared dying: heard again")));
}

TEST(Status, SaysWhatWasLostAndWhyAndThatAFrozenRecorderDoesNotAnswer) {
  RecordProcess recorder({"--queue-messages", "2"});
  Publisher publisher("/a");
  recorder.freeze();
  for (int i = 0; i < 5; ++i) publisher.publish(counted(i));
  const Finished frozen = run_reel({"status", "--timeout", "50ms"});
  EXPECT_EQ(frozen.status, 1);
  EXPECT_THAT(frozen.out, HasSubstr(fmt::format("kill -CONT {}", recorder.pid())));
  recorder.signal(SIGCONT);
  ASSERT_TRUE(status_reaches("lost", 3));
  const Finished lossy = run_reel({"status"});
  EXPECT_EQ(lossy.status, 3);
  EXPECT_THAT(lossy.out, HasSubstr("LOST   a: 3 queue_overflow"));
  EXPECT_EQ(run_reel({"ctl", "stop"}).status, 3);
}

TEST(Status, AnswersWhileNothingCanBeWritten) {
  RecordProcess recorder;
  std::optional<Foreign> lock(std::in_place);
  lock->execute("PRAGMA busy_timeout = 60000; BEGIN IMMEDIATE");
  Counting source;
  source.send(3);
  ASSERT_TRUE(status_reaches("commit_lag_s", 1.1));
  const Finished stalled = run_reel({"status", "--json"});
  EXPECT_EQ(stalled.status, 3);
  EXPECT_GT(number(stalled.out, "recorders[0].backlog_bytes"), 0);
  EXPECT_THAT(field(stalled.out, "recorders[0].alarms[0]"), HasSubstr("for the disk"));
  expect_success({"ctl", "mark", "stalled"});
  lock.reset();
  EXPECT_TRUE(eventually([] { return run_reel({"status"}).status == 0; }));
}

TEST(Ctl, APauseGoesByTheTimeOfPublishingAndIsNoLoss) {
  RecordProcess recorder({"--memory", "2KiB", "--meta", "site=quarry", "--meta", "note=a=b"});
  // The budget takes three, so the others are still queued when the pause begins and ends.
  std::optional<Foreign> lock(std::in_place);
  lock->execute("PRAGMA busy_timeout = 60000; BEGIN IMMEDIATE");
  Counting source;
  source.send(6);
  expect_success({"ctl", "pause"});
  EXPECT_EQ(field(recorder_status(), "state"), "paused");
  source.send(2);
  Publisher("/map", {.latched = true}).publish(counted(42));
  expect_success({"ctl", "resume"});
  source.send(1);
  expect_success({"ctl", "mark", "it", "fell"});
  lock.reset();

  EXPECT_THAT(expect_success({"ctl", "stop"}), HasSubstr("Nothing lost."));
  EXPECT_THAT(stored_counters(output_file(), "a"), ElementsAre(0, 1, 2, 3, 4, 5, 8));
  EXPECT_THAT(stored_counters(output_file(), "map"), ElementsAre(42));
  EXPECT_THAT(events_in(output_file()),
              ElementsAre("pause paused", StartsWith("resume resumed after"), "mark it fell"));
  EXPECT_EQ(recorder.wait(), 0);
  const std::string info = expect_success({"verify", output_file(), "--json"});
  EXPECT_EQ(field(info, "meta.note"), "a=b");
  EXPECT_EQ("reel " + field(info, "meta.reel_version") + '\n', expect_success({"--version"}));
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size());
  EXPECT_EQ(field(info, "meta.host"), host.data());
  expect_success({"cut", output_file(), "-o", scratch() / "cut.db"});
  EXPECT_THAT(expect_success({"info", scratch() / "cut.db"}),
              AllOf(HasSubstr("site=quarry"), HasSubstr("mark: it fell")));
}

TEST(Ctl, AQueueThatOverflowsInAPauseLosesNothing) {
  RecordProcess recorder({"--queue-messages", "2"});
  Publisher publisher("/a");
  expect_success({"ctl", "pause"});
  EXPECT_THAT(run_reel({"status"}).out, testing::AnyOf(StartsWith("PAUSED"), HasSubstr("nothing has been heard")));
  recorder.freeze();
  for (int i = 0; i < 5; ++i) publisher.publish(counted(i));
  recorder.signal(SIGCONT);
  ASSERT_TRUE(eventually([] { return recorder_status().find(R"("heard":5,)") != std::string::npos; }));
  expect_success({"ctl", "resume"});
  publisher.publish(counted(5));
  EXPECT_EQ(recorder.interrupt(), 0) << recorder.err();
  EXPECT_THAT(stored_counters(output_file(), "a"), ElementsAre(5));
}

TEST(Ctl, StopFailsAsTheRecorderDoesIfNothingWasHeard) {
  RecordProcess recorder({"-o", scratch() / "a \"b\\.db"});
  EXPECT_THAT(run_reel({"status", "--prometheus"}).out, HasSubstr(R"(/a \"b\\.db"} )"));
  EXPECT_EQ(run_reel({"ctl", "stop"}).status, 1);
  EXPECT_EQ(recorder.wait(), 1);
}

TEST(Ctl, ARestartDoesNotCountAPauseAsLost) {
  std::optional<RecordProcess> recorder(std::in_place);
  Counting source;
  source.send(1);
  ASSERT_TRUE(status_reaches("stored", 1));
  expect_success({"ctl", "pause"});
  source.send(5);
  ASSERT_TRUE(eventually([] { return !events_in(output_file(), "pause").empty(); }));
  recorder.emplace(Arguments{"--on-existing", "append"});  // Which kills the first.
  source.send(1);
  EXPECT_EQ(recorder->interrupt(), 0) << recorder->err();
  EXPECT_THAT(Recording(output_file()).report().causes, ElementsAre(testing::Pair("recorder_died", 0)));

  // Once a row has come after the pause, the gap is known again.
  recorder.emplace(Arguments{"--on-existing", "append"});
  expect_success({"ctl", "pause"});
  source.send(5);
  expect_success({"ctl", "resume"});
  source.send(1);
  ASSERT_TRUE(status_reaches("stored", 1));
  recorder.reset();
  source.send(3);
  recorder.emplace(Arguments{"--on-existing", "append"});
  EXPECT_EQ(recorder->interrupt(), 3);
  EXPECT_EQ(Recording(output_file()).report().lost, 3);
}

TEST(Ctl, NeedsToBeToldWhichOfSeveral) {
  RecordProcess first;
  RecordProcess second({"-o", scratch() / "other.db"});
  EXPECT_NO_THROW(std::ignore = field(run_reel({"status", "--json"}).out, "recorders[1]"));
  const Finished ambiguous = run_reel({"ctl", "pause"});
  EXPECT_EQ(ambiguous.status, 2);
  EXPECT_THAT(ambiguous.err, AllOf(HasSubstr("other.db"), HasSubstr("--recorder")));
  EXPECT_EQ(field(expect_success({"ctl", "pause", "-r", "other.db", "--json"}), "state"), "paused");
  EXPECT_EQ(field(run_reel({"status", std::to_string(first.pid()), "--json"}).out, "recorders[0].state"), "recording");
  for (const Arguments& mistake : {Arguments{"ctl", "mark"}, {"ctl", "dance"}, {"ctl", "snapshot", "-r", "run.db"}}) {
    EXPECT_EQ(run_reel(mistake).status, 2) << mistake[1];
  }
  EXPECT_EQ(run_reel({"ctl", "stop", "-r", "third.db"}).status, 1);
}

TEST(Ctl, OnlyTheSameUserMayAlsoInASharedDomain) {
  if (::geteuid() != 0) GTEST_SKIP() << "needs root, to be two users";
  ::setenv("REEL_SHM_MODE", "666", 1);
  RecordProcess recorder;
  const std::string name = rpc::ServerFile::names(shm::Folder::from_environment()).at(0);
  Process other([&] {
    if (::setuid(65534) != 0) throw os::system_error("cannot become another user");
    Publisher("/a").publish(counted(0));
    EXPECT_THAT(rpc::ServerFile::names(shm::Folder::from_environment()), ElementsAre());
    EXPECT_THAT([&] { return Client(name).call("stop", {}, patience); }, FailsWith(Errc::system, "another user"));
    return testing::Test::HasFailure() ? 1 : 0;
  });
  EXPECT_EQ(other.wait(), 0) << other.out() << other.err();
  ASSERT_TRUE(status_reaches("stored", 1));
  EXPECT_EQ(field(recorder_status(), "state"), "recording");
}

}  // namespace
}  // namespace reel::test
