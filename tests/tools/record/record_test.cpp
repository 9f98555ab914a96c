// `reel record` from start to exit: how it stops, what it does to files, and how it fails.

#include <array>
#include <csignal>

#include <fcntl.h>
#include <pty.h>
#include <sys/resource.h>
#include <unistd.h>

#include "bench/faults.hpp"
#include "os/file/fd.hpp"
#include "reel/publisher.hpp"
#include "reel/recording.hpp"
#include "tools/program.hpp"

namespace reel::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
namespace fs = std::filesystem;

void publish(const std::string& topic, int count, const std::string& size = "64") {
  expect_success({"pub", topic, "--count", std::to_string(count), "--size", size, "--wait", "--subscribers", "1"});
}

/// Holds SQLite's write lock on output_file() from another process, until it is destroyed.
class LockHolder : public Process {
 public:
  LockHolder() : Process(hold) { EXPECT_TRUE(prints("locked")) << err(); }

 private:
  static int hold() {
    bench::hold_write_lock(output_file(), os::Duration::zero(), [] {
      std::puts("locked");
      std::fflush(stdout);
      ::pause();
    });
    return 0;
  }
};

/// Runs with REEL_IO unset, which is io_uring wherever the kernel allows it, and with the fallback forced.
class EitherWaitPath : public testing::TestWithParam<std::string> {
  void SetUp() override {
    if (GetParam() != "probed") ::setenv("REEL_IO", GetParam().c_str(), 1);
  }
};
INSTANTIATE_TEST_SUITE_P(Record, EitherWaitPath, testing::Values("probed", "threads"),
                         [](const auto& test) { return test.param; });

TEST_P(EitherWaitPath, StoresWhatIsPublishedAndThreeCommandsAgreeOnIt) {
  RecordProcess recorder;
  publish("/robot/joints#demo.Joints", 3000);
  publish("/big", 20, "300KiB");
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();

  EXPECT_EQ(stored_counters(output_file(), "robot_joints"), first_counters(3000));
  EXPECT_EQ(stored_counters(output_file(), "big"), first_counters(20));
  const std::string verified = expect_success({"verify", output_file(), "--json"});
  EXPECT_EQ(number(verified, "rows_checked"), 3020);
  EXPECT_EQ(field(verified, "problems"), "[]");
  for (const std::string& json : {recorder.out(), expect_success({"info", output_file(), "--json"}), verified}) {
    EXPECT_EQ(field(json, "state"), "closed");
    EXPECT_EQ(field(json, "error"), "");
    EXPECT_EQ(field(json, "loss_exact"), "true");
    EXPECT_EQ(number(json, "lost") + number(json, "lost_unattributed") + number(json, "set_aside"), 0);
    EXPECT_EQ(field(json, "streams[0].name"), "robot_joints");
    EXPECT_EQ(field(json, "streams[0].topic"), "/robot/joints");
    EXPECT_EQ(field(json, "streams[0].type"), "demo.Joints");
    EXPECT_EQ(field(json, "streams[0].codec"), "lcm");
    EXPECT_EQ(number(json, "streams[0].count"), 3000);
    EXPECT_EQ(number(json, "streams[0].lost") + number(json, "streams[0].set_aside"), 0);
    EXPECT_EQ(number(json, "streams[1].bytes"), 20 * 300 * 1024);
  }
  EXPECT_THAT(expect_success({"info", output_file()}),
              AllOf(HasSubstr("3,020 rows in 2 streams"), ContainsRegex("robot_joints +demo.Joints +lcm +3,000"),
                    HasSubstr("Nothing lost.")));
}

TEST_P(EitherWaitPath, AFrozenRecorderHoldsUpNoPublisherAndCountsEveryLoss) {
  RecordProcess recorder;
  recorder.freeze();
  // It could not end at all if it waited for the recorder.
  EXPECT_EQ(number(expect_success({"pub", "/flood", "--count", "50000", "--json"}), "published"), 50000);
  recorder.signal(SIGCONT);
  ASSERT_EQ(recorder.interrupt(), 3) << recorder.err();

  const std::string json = recorder.out();
  EXPECT_GT(number(json, "lost"), 0);
  EXPECT_EQ(number(json, "streams[0].count") + number(json, "lost"), 50000);
  EXPECT_EQ(number(json, "streams[0].causes.queue_overflow"), number(json, "lost"));
  EXPECT_EQ(field(json, "loss_exact"), "true");
  const Finished verify = run_reel({"verify", output_file()});
  EXPECT_EQ(verify.status, 3);
  EXPECT_THAT(verify.out, AllOf(HasSubstr("by queue_overflow"), HasSubstr("no problem")));
  EXPECT_EQ(number(expect_success({"info", output_file(), "--json"}), "lost"), number(json, "lost"));
}

TEST(Record, TakesOnlyTopicsThatMatchAPattern) {
  RecordProcess recorder({"/camera/*", "[lr]*[01]"});
  for (const char* topic : {"/camera/rgb", "/other", "/left1"}) expect_success({"pub", topic, "--count", "2"});
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
  std::vector<std::string> names;
  for (const StreamReport& stream : Recording(output_file()).report().streams) names.push_back(stream.name);
  EXPECT_THAT(names, testing::ElementsAre("camera_rgb", "left1"));
}

TEST(Record, EachStopSignalClosesTheFile) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // The tests themselves may be running under nohup.
    Process recorder(
        reel_after([] { std::signal(SIGHUP, SIG_DFL); }, record_arguments({"--on-existing", "overwrite"})));
    ASSERT_TRUE(recorder.prints("ready"));
    publish("/a", signal);
    recorder.signal(signal);
    EXPECT_EQ(recorder.wait(), 0) << recorder.err();
    EXPECT_EQ(field(recorder.out(), "state"), "closed");
    EXPECT_EQ(stored_counters(output_file(), "a"), first_counters(signal));
    EXPECT_FALSE(fs::exists(output_file() + "-wal"));
  }
}

TEST(Record, FurtherSignalsDoNotAbandonTheDrain) {
  RecordProcess recorder({"--drain-timeout", "60s"});
  {
    const LockHolder lock;
    publish("/a", 100);
    recorder.signal(SIGTERM);
    ASSERT_TRUE(recorder.prints("stopping"));
    for (const int signal : {SIGTERM, SIGINT, SIGHUP}) recorder.signal(signal);
  }
  EXPECT_EQ(recorder.wait(), 0) << recorder.err();
  EXPECT_EQ(stored_counters(output_file(), "a"), first_counters(100));
}

TEST(Record, StopsByItselfAfterItsDuration) {
  // Latched, so that there is no race to publish before the end.
  Publisher publisher("/a", {.latched = true});
  publisher.publish(counted(0));
  EXPECT_GE(number(expect_success(record_arguments({"--duration", "200ms"})), "duration_s"), 0.2);
  EXPECT_EQ(stored_counters(output_file(), "a"), first_counters(1));
}

TEST(Record, FailsIfItHeardNothing) {
  const Finished finished = run_reel(record_arguments({"--duration", "50ms"}));
  EXPECT_EQ(finished.status, 1);
  EXPECT_EQ(field(finished.out, "state"), "closed");
  EXPECT_THAT(field(finished.out, "error"), HasSubstr("nothing was heard"));
}

TEST(Record, SilenceBringsAHintThatNamesTheDomain) {
  RecordProcess recorder({"/typo"});
  ASSERT_TRUE(recorder.prints("nothing heard for 5"));
  EXPECT_THAT(recorder.err(), ContainsRegex(std::string("nothing heard.*/typo.*") + std::getenv("REEL_DOMAIN")));
  publish("/typo", 1);
  EXPECT_EQ(recorder.interrupt(), 0);
}

TEST(Record, BacksUpACrashedFileWithItsWal) {
  RecordProcess crashed;
  publish("/a", 50);
  ASSERT_TRUE(rows_reach(50));
  crashed.signal(SIGKILL);
  crashed.wait();
  ASSERT_GT(fs::file_size(output_file() + "-wal"), 0);

  RecordProcess recorder;
  publish("/b", 5);
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
  EXPECT_EQ(stored_counters(output_file(), "b"), first_counters(5));
  std::vector<std::string> backups;
  for (const fs::path& file : fs::directory_iterator(scratch())) {
    if (file.extension() == ".db" && file != output_file()) backups.push_back(file);
  }
  ASSERT_THAT(backups, testing::ElementsAre(ContainsRegex("run\\.[0-9]{14}\\.db")));
  EXPECT_EQ(stored_counters(backups[0], "a"), first_counters(50));
  EXPECT_EQ(field(expect_success({"info", backups[0], "--json"}), "state"), "unclean");
  EXPECT_EQ(run_reel({"verify", backups[0]}).status, 1);
}

TEST(Record, LeavesAnExistingFileAloneIfToldTo) {
  write_file(output_file(), bytes("precious"));
  const Finished finished = run_reel(record_arguments({"--on-existing", "error"}));
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.err, AllOf(HasSubstr(output_file()), Not(HasSubstr("ready"))));
  EXPECT_EQ(text(read_file(output_file())), "precious");
}

TEST(Record, RefusesAFileThatAnotherRecorderIsWriting) {
  RecordProcess first;
  publish("/a", 10);
  const Finished second = run_reel(record_arguments({"--on-existing", "overwrite"}));
  EXPECT_EQ(second.status, 1);
  EXPECT_THAT(second.err, AllOf(HasSubstr("another recorder"), Not(HasSubstr("ready"))));
  EXPECT_EQ(field(expect_success({"info", output_file(), "--json"}), "state"), "recording");
  EXPECT_EQ(first.interrupt(), 0);
  EXPECT_EQ(stored_counters(output_file(), "a"), first_counters(10));
}

TEST(Record, SetsAsideWhatACodecRejectsAndGoesOn) {
  RecordProcess recorder({"--codec", "camera=jpeg:80"});
  publish("/camera#sensor_msgs.Image", 3);
  publish("/a", 4);
  EXPECT_EQ(recorder.interrupt(), 3);
  EXPECT_THAT(recorder.err(), HasSubstr("jpeg"));
  EXPECT_EQ(number(recorder.out(), "streams[0].set_aside"), 3);
  EXPECT_EQ(number(recorder.out(), "streams[1].count"), 4);
  EXPECT_EQ(run_reel({"verify", output_file()}).status, 3);
}

TEST(Record, StopsAtTheFirstLossIfToldTo) {
  RecordProcess recorder({"--codec", "camera=jpeg", "--on-loss", "stop"});
  publish("/camera#sensor_msgs.Image", 1);
  EXPECT_EQ(recorder.wait(), 3);
  EXPECT_EQ(number(recorder.out(), "set_aside"), 1);
}

TEST(Record, AWriteFailureEndsTheRunWithItsCause) {
  RecordProcess recorder;
  // Set only now, and above the size of a queue, because the limit also holds for shared memory.
  const rlimit limit{.rlim_cur = 8 << 20, .rlim_max = 8 << 20};
  ASSERT_EQ(::prlimit(recorder.pid(), RLIMIT_FSIZE, &limit, nullptr), 0);
  publish("/a", 200, "100KiB");
  EXPECT_EQ(recorder.wait(), 1) << recorder.err();
  EXPECT_EQ(field(recorder.out(), "state"), "failed");
  EXPECT_THAT(field(recorder.out(), "error"), HasSubstr("File too large"));
  EXPECT_EQ(run_reel({"verify", output_file()}).status, 1);
}

TEST(Record, ADrainTimeoutEndsTheProgramWhileTheLockIsStillHeld) {
  RecordProcess recorder({"--drain-timeout", "200ms"});
  LockHolder lock;
  publish("/a", 10);
  ASSERT_TRUE(recorder.prints("holds the write lock")) << recorder.err();
  EXPECT_EQ(recorder.interrupt(), 1);
  EXPECT_TRUE(lock.running());
  EXPECT_EQ(field(recorder.out(), "state"), "failed");
  EXPECT_THAT(field(recorder.out(), "error"), HasSubstr("lock"));
}

/// Records with both outputs on `fd`, which nobody reads.
void expect_recording_despite(int fd) {
  const auto redirect = [fd] {
    ::dup2(fd, STDOUT_FILENO);
    ::dup2(fd, STDERR_FILENO);
  };
  Process recorder(reel_after(redirect, record_arguments()));
  publish("/a", 100);
  ASSERT_TRUE(eventually([] { return std::filesystem::exists(output_file()); }) && rows_reach(1));
  recorder.signal(SIGTERM);
  EXPECT_EQ(recorder.wait(), 0);
  EXPECT_EQ(stored_counters(output_file(), "a"), first_counters(100));
}

TEST(Record, AFullPipeStallsNeitherRecordingNorExit) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe2(ends.data(), O_CLOEXEC), 0);
  const os::Fd reader(ends[0]);
  const os::Fd writer(ends[1]);
  const Bytes filling(static_cast<std::size_t>(::fcntl(writer.get(), F_GETPIPE_SZ)));
  ASSERT_EQ(::write(writer.get(), filling.data(), filling.size()), std::ssize(filling));
  expect_recording_despite(writer.get());
}

TEST(Record, AClosedPipeStallsNeitherRecordingNorExit) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe2(ends.data(), O_CLOEXEC), 0);
  ::close(ends[0]);
  expect_recording_despite(os::Fd(ends[1]).get());
}

TEST(Record, ShowsAStatusLineOnATerminalAndNowhereElse) {
  int master = -1;
  int slave = -1;
  ASSERT_EQ(::openpty(&master, &slave, nullptr, nullptr, nullptr), 0);
  const os::Fd screen(master);
  const os::Fd terminal(slave);
  ::fcntl(master, F_SETFL, O_NONBLOCK);
  const auto attach = [slave] {
    ::setenv("TERM", "xterm", 1);
    ::dup2(slave, STDERR_FILENO);
  };
  RecordProcess on_file({"-o", scratch() / "other.db"});
  Process on_terminal(reel_after(attach, record_arguments()));
  expect_success({"pub", "/a", "--count", "42", "--subscribers", "2"});

  std::string shown;
  EXPECT_TRUE(eventually([&] {
    for (char c = 0; ::read(master, &c, 1) == 1;) shown += c;
    return shown.find("| 42 messages |") != std::string::npos && shown.find('\x1b') != std::string::npos;
  })) << shown;
  on_terminal.signal(SIGINT);
  EXPECT_EQ(on_terminal.wait(), 0);
  EXPECT_EQ(on_file.interrupt(), 0);
  EXPECT_THAT(on_file.err(), AllOf(Not(HasSubstr("\x1b")), Not(HasSubstr(" | "))));
}

}  // namespace
}  // namespace reel::test
