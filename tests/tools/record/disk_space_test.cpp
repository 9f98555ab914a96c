// `reel record` on a real file system that is too small.

#include <csignal>
#include <thread>

#include <fcntl.h>
#include <sys/mount.h>

#include "os/units.hpp"
#include "reel/publisher.hpp"
#include "reel/recording.hpp"
#include "tools/operate/operating.hpp"
#include "tools/program.hpp"
#include "transport/lcm/network.hpp"

namespace reel::test {
namespace {

using os::mib;
using testing::AllOf;
using testing::HasSubstr;
namespace fs = std::filesystem;

bool unshare_mounts() {
  using transport::lcm::detail::write_text;
  const auto to_itself = [](unsigned id) { return std::to_string(id) + ' ' + std::to_string(id) + " 1"; };
  const std::string users = to_itself(::geteuid());
  const std::string groups = to_itself(::getegid());
  const bool unshared = ::unshare(CLONE_NEWNS) == 0 ||
                        (::unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && write_text("/proc/self/uid_map", users) &&
                         write_text("/proc/self/setgroups", "deny") && write_text("/proc/self/gid_map", groups));
  return unshared && ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0;
}

/// A disk of 48 MiB, in each storage mode.
class SmallDisk : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    fs::create_directory(disk);
    const auto mount = [this] {
      return unshare_mounts() && ::mount("tmpfs", disk.c_str(), "tmpfs", 0, "size=48m") == 0;
    };
    // A child tries first: there is no way back out of a namespace whose set-up is refused.
    if (Process([&] { return mount() ? 0 : 1; }).wait() != 0 || !mount()) {
      GTEST_SKIP() << "needs a mount namespace: root, or user namespaces";
    }
  }
  void TearDown() override { ::umount2(disk.c_str(), MNT_DETACH); }

  [[nodiscard]] Arguments record(const std::string& min_free, const Arguments& more = {}) const {
    Arguments arguments{"record", "-o",        file,       "--json",     "--queue-size",
                        "2MiB",   "--storage", GetParam(), "--min-free", min_free};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return arguments;
  }
  [[nodiscard]] std::uintmax_t free() const { return fs::space(disk).available; }
  /// As another program would.
  void fill_until(std::uintmax_t left) const {
    const os::Fd filler = os::Fd::open(disk / "filler", O_WRONLY | O_CREAT, 0600);
    while (free() > left) {
      const auto size = static_cast<off_t>(fs::file_size(disk / "filler"));
      if (::fallocate(filler.get(), 0, size, static_cast<off_t>(free() - left)) != 0) {
        ASSERT_EQ(errno, ENOSPC);
      }
    }
  }
  /// Leaves less than --min-free once `recorder` has stored `messages`: any still under way would be lost instead.
  void take_space_after(const Process& recorder, double messages) const {
    ASSERT_TRUE(status_reaches("stored", messages));
    recorder.freeze();  // So that it does not look while the disk is half filled.
    fill_until(8 * mib);
    recorder.signal(SIGCONT);
  }
  /// The file is sound, and holds just the first messages, as many as the recorder said.
  void expect_honest(const std::string& json) const {
    EXPECT_THAT(Recording(file).verify().problems, testing::IsEmpty());
    const auto count = static_cast<std::uint64_t>(number(json, "streams[0].count"));
    if (count > 0 || !Recording(file).report().streams.empty()) {
      EXPECT_EQ(stored_counters(file, "a"), first_counters(count));
    }
  }
  void expect_clean_stop(const std::string& json) const {
    EXPECT_THAT(field(json, "error"), AllOf(HasSubstr("of the disk free"), HasSubstr("--min-free")));
    const std::string info = expect_success({"info", file, "--json"});
    EXPECT_EQ(field(info, "state"), "closed");
    for (const char* key : {"state", "error", "events", "lost"}) EXPECT_EQ(field(info, key), field(json, key));
    EXPECT_THAT(field(json, "events"), HasSubstr("disk_stop"));
    EXPECT_FALSE(fs::exists(file + "-wal") || fs::exists(file + "-journal"));
    expect_honest(json);
  }

  fs::path disk = scratch() / "disk";
  std::string file = disk / "run.db";
};
INSTANTIATE_TEST_SUITE_P(DiskSpace, SmallDisk, testing::Values("shared", "exclusive"),
                         [](const auto& test) { return test.param; });

Arguments flood(const std::string& count = "400") {
  return reel_command({"pub", "a", "--size", "256KiB", "--count", count, "--wait", "--subscribers", "1"});
}

TEST_P(SmallDisk, WarnsWithTheTimeLeftAndStopsCleanlyAtMinFree) {
  // The budget, and so also a stall of this machine, leaves no more under way than the recorder allows for.
  Process recorder(reel_command(record("12MiB", {"--memory", "8MiB", "--queue-messages", "4"})));
  ASSERT_TRUE(recorder.prints("ready")) << recorder.err();
  Counting counting("a", 64 * os::kib);
  counting.send(64);  // Too little to stop it, so the warning comes first however the machine stalls.
  ASSERT_TRUE(recorder.prints("room for about")) << recorder.err();
  // At a sensor's pace, and more than the disk holds.
  for (; recorder.running() && counting.sent < 1000; std::this_thread::sleep_for(12ms)) counting.send(1);
  EXPECT_EQ(recorder.wait(), 1) << recorder.err();
  EXPECT_THAT(recorder.err(), testing::ContainsRegex("room for about [0-9.:]+ ?m?s? more at [0-9.]+ [KM]iB/s"));
  EXPECT_THAT(field(recorder.out(), "events"), HasSubstr("disk_low"));
  expect_clean_stop(recorder.out());
  EXPECT_EQ(number(recorder.out(), "lost"), 0);
  EXPECT_GE(free(), 12 * mib);
  EXPECT_GE(fs::file_size(file), 4 * mib);
  expect_success({"verify", file});
}

TEST_P(SmallDisk, AFloodThatCannotFitIsCountedAndLeavesMinFree) {
  Process recorder(reel_command(record("36MiB", {"--queue-size", "24MiB"})));
  ASSERT_TRUE(recorder.prints("ready")) << recorder.err();
  recorder.freeze();
  EXPECT_EQ(Process(flood("64")).wait(), 0);
  recorder.signal(SIGCONT);
  EXPECT_EQ(recorder.wait(), 1) << recorder.err();
  expect_clean_stop(recorder.out());
  EXPECT_EQ(number(recorder.out(), "streams[0].count") + number(recorder.out(), "causes.no_space"), 64);
  EXPECT_GE(free(), 36 * mib);
}

TEST_P(SmallDisk, StopsAlsoWhenQuietIfAnotherProgramTakesTheSpace) {
  Process recorder(reel_command(record("12MiB")));
  ASSERT_TRUE(recorder.prints("ready")) << recorder.err();
  EXPECT_EQ(Process(flood("4")).wait(), 0);
  take_space_after(recorder, 4);
  EXPECT_EQ(recorder.wait(), 1) << recorder.err();
  expect_clean_stop(recorder.out());
  EXPECT_EQ(number(recorder.out(), "streams[0].count"), 4);
}

TEST_P(SmallDisk, RefusesToStartAndLeavesAnExistingFileAlone) {
  write_file(file, bytes("precious"));
  for (const char* choice : {"backup", "overwrite"}) {
    const Finished refused = run_reel(record("64MiB", {"--on-existing", choice}));
    EXPECT_EQ(refused.status, 1);
    EXPECT_THAT(refused.err, HasSubstr("has 48.0 MiB free, and needs 64.8 MiB to start and keep 64.0 MiB free"));
  }
  fill_until(mib / 2);
  EXPECT_THAT(run_reel({"record", "-o", disk / "new" / "run.db"}).err,
              HasSubstr("needs 1.7 MiB to start and keep 983.0 KiB free"));
  EXPECT_EQ(text(read_file(file)), "precious");
  EXPECT_EQ(std::distance(fs::directory_iterator(disk), {}), 2);
}

TEST_P(SmallDisk, CountsWhatItOverwritesAsFree) {
  for (const char* suffix : {"", "-wal"}) write_file(file + suffix, Bytes(8 * mib));
  EXPECT_THAT(run_reel(record("42MiB", {"--duration", "1ms"})).err, HasSubstr("has 32.0 MiB free"));
  const Finished overwritten = run_reel(record("42MiB", {"--duration", "1ms", "--on-existing", "overwrite"}));
  EXPECT_EQ(field(overwritten.out, "state"), "closed") << overwritten.err;
}

TEST_P(SmallDisk, AnAppendAfterItsStopEntersTheGap) {
  Process recorder(reel_command(record("12MiB")));
  Publisher publisher("a");
  ASSERT_TRUE(publisher.wait_for_subscribers(1, patience));
  ASSERT_TRUE(recorder.prints("ready")) << recorder.err();
  publisher.publish(counted(0));
  take_space_after(recorder, 1);
  EXPECT_EQ(recorder.wait(), 1) << recorder.err();
  for (std::uint64_t i = 1; i <= 3; ++i) publisher.publish(counted(i));
  fs::remove(disk / "filler");

  Process next(reel_command(record("12MiB", {"--on-existing", "append"})));
  ASSERT_TRUE(publisher.wait_for_subscribers(1, patience));
  ASSERT_TRUE(next.prints("ready")) << next.err();
  publisher.publish(counted(4));
  next.signal(SIGTERM);
  EXPECT_EQ(next.wait(), 3) << next.err();
  const Report report = Recording(file).report();
  EXPECT_THAT(report.causes, testing::ElementsAre(testing::Pair("recorder_down", 3), testing::Pair("run_failed", 0)));
  EXPECT_FALSE(report.loss_exact);
}

TEST_P(SmallDisk, FilledByTheRecorderFailsWithItsCauseAndReleasesThePublisher) {
  Process recorder(reel_command(record("0", {"--memory", "8MiB"})));
  Process publisher(flood());
  EXPECT_EQ(recorder.wait(), 1) << recorder.err();
  EXPECT_EQ(publisher.wait(), 0) << publisher.err();
  EXPECT_EQ(field(recorder.out(), "state"), "failed");
  EXPECT_THAT(field(recorder.out(), "error"), HasSubstr("free some space"));
  EXPECT_GT(number(recorder.out(), "streams[0].count"), 40);
  EXPECT_GT(number(recorder.out(), "lost"), 0);
  expect_honest(recorder.out());
}

TEST_P(SmallDisk, FilledToTheLastByteByAnotherProgramFailsAndCountsEveryMessage) {
  Process recorder(reel_command(record("0", {"--queue-size", "8MiB"})));
  ASSERT_TRUE(recorder.prints("ready")) << recorder.err();
  recorder.freeze();
  EXPECT_EQ(Process(flood("8")).wait(), 0);
  fill_until(0);
  recorder.signal(SIGCONT);
  EXPECT_EQ(recorder.wait(), 1) << recorder.err();
  EXPECT_THAT(field(recorder.out(), "error"), HasSubstr("free some space"));
  EXPECT_EQ(number(recorder.out(), "lost"), 8);
  EXPECT_THAT(field(expect_success({"info", file, "--json"}), "state"), testing::AnyOf("failed", "unclean"));
  expect_honest(recorder.out());
}

}  // namespace
}  // namespace reel::test
