// `reel record` under Docker's defaults: 64 MiB of /dev/shm, no io_uring, and PID 1.

#include <csignal>
#include <list>

#include <fmt/format.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "msg/samples.hpp"
#include "os/error.hpp"
#include "reel/recording.hpp"
#include "shm/helpers.hpp"
#include "shm/probes.hpp"
#include "support/seccomp.hpp"
#include "tools/program.hpp"

namespace reel::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr std::size_t frame_bytes = 640 * 480 * 3;
const PublisherOptions camera{.message_bytes_max = frame_bytes};

void with_dockers_shared_memory(const std::function<void()>& body) {
  const auto mount_privately = [] {
    return ::unshare(CLONE_NEWNS) == 0 && ::mount("none", "/", "", MS_REC | MS_PRIVATE, nullptr) == 0 &&
           ::mount("shm", "/dev/shm", "tmpfs", 0, "size=64m") == 0;
  };
  in_child("mount and PID namespaces, which take root", mount_privately, body);
}

/// The program as the first process of a container. The caller can start no other process, nor a thread, after it.
Process in_container(int io_uring_error, const Arguments& arguments) {
  if (::unshare(CLONE_NEWPID) != 0) throw os::system_error("cannot make a PID namespace");
  const auto prepare = [io_uring_error] {
    // LeakSanitizer looks for its threads in /proc.
    if (::getpid() != 1 || ::unshare(CLONE_NEWNS) != 0 || ::mount("proc", "/proc", "proc", 0, nullptr) != 0) {
      throw os::system_error("cannot become a container's first process");
    }
    refuse_io_uring(io_uring_error);
  };
  return Process(reel_after(prepare, arguments));
}

/// With the default queues, unlike record_arguments().
Arguments record(const Arguments& more = {}) {
  Arguments arguments{"record", "-o", output_file(), "--json"};
  arguments.insert(arguments.end(), more.begin(), more.end());
  return arguments;
}

void expect_cameras_recorded(int io_uring_error, std::size_t count, std::uint64_t frames) {
  with_dockers_shared_memory([&] {
    const std::string frame = scratch() / "frame";
    write_file(frame, image(640, 480, "rgb8", 640 * 3, counted(0, frame_bytes)));
    std::list<Process> cameras;
    while (cameras.size() < count) {
      cameras.emplace_back(
          reel_command({"pub", fmt::format("/camera{}#sensor_msgs.Image", cameras.size()), "--file", frame, "--rate",
                        "30", "--count", std::to_string(frames), "--subscribers", "1", "--wait"}));
    }
    Process recorder = in_container(io_uring_error, record());
    ASSERT_TRUE(recorder.prints("ready")) << recorder.err();
    for (Process& publisher : cameras) EXPECT_EQ(publisher.wait(), 0) << publisher.err();
    recorder.signal(SIGTERM);
    ASSERT_EQ(recorder.wait(), 0) << recorder.err();
    EXPECT_THAT(recorder.err(),
                ContainsRegex("warning: the queue of '/camera0' holds [0-9]+ messages instead of 72.*--shm-size"));

    const Report report = Recording(output_file()).report();
    EXPECT_EQ(report.state, State::closed);
    EXPECT_TRUE(report.loss_exact && report.causes.empty());
    EXPECT_EQ(report.streams.size(), count);
    for (const StreamReport& stream : report.streams) EXPECT_EQ(stream.count, frames);
  });
}

// Each sends more than /dev/shm could hold. The cameras wait for room, since the speed of the host is not under test.
TEST(Container, RecordsACameraWithoutLoss) { expect_cameras_recorded(EPERM, 1, 75); }
TEST(Container, RecordsThreeCamerasWithoutLoss) { expect_cameras_recorded(ENOSYS, 3, 30); }

TEST(Container, FullQueuesLeaveRoomForAnotherCameraAndItsViewer) {
  with_dockers_shared_memory([] {
    Process recorder(reel_command(record()));
    ASSERT_TRUE(recorder.prints("ready"));
    recorder.freeze();
    std::list<Publisher> early;
    for (const char* topic : {"a", "b", "c"}) early.emplace_back(topic, camera);
    for (Publisher& publisher : early) publish(publisher, range(0, 30));

    Publisher late("late", camera);
    Subscriber viewer({"late"});
    publish(late, range(0, 4));
    EXPECT_EQ(drain(viewer), range(3, 1));
    recorder.signal(SIGCONT);
    recorder.signal(SIGTERM);
    EXPECT_EQ(recorder.wait(), 3);
    EXPECT_GT(number(recorder.out(), "causes.no_memory"), 0);
    EXPECT_EQ(stored_counters(output_file(), "late"), range(0, 4));
  });
}

/// The log of a recorder that is stalled for 45 frames, and must lose none.
std::string log_with_queue_size(const std::string& size) {
  Process recorder(
      reel_command(record({"--queue-size", size, "--sync-interval", "60s", "--on-existing", "overwrite"})));
  EXPECT_TRUE(recorder.prints("ready"));
  recorder.freeze();
  Publisher publisher("a", camera);
  publish(publisher, range(0, 45));
  recorder.signal(SIGCONT);
  recorder.signal(SIGTERM);
  EXPECT_EQ(recorder.wait(), 0) << recorder.err();
  EXPECT_EQ(stored_counters(output_file(), "a"), range(0, 45));
  return recorder.err();
}

TEST(Container, AChosenQueueSizeIsKeptIfItFitsAndElseReported) {
  with_dockers_shared_memory([] {
    EXPECT_THAT(log_with_queue_size("40MiB"), Not(HasSubstr("warning")));
    EXPECT_THAT(log_with_queue_size("200MiB"), ContainsRegex("holds 5[0-9] messages instead of 227.*--shm-size"));
  });
}

TEST(Container, ASignalEndsItBeforeItHasBegunToRecord) {
  with_dockers_shared_memory([] {
    const std::string config = scratch() / "slow.toml";
    ASSERT_EQ(::mkfifo(config.c_str(), 0600), 0);
    Process recorder = in_container(EPERM, record({"--config", config}));
    os::Fd writer;
    ASSERT_TRUE(eventually([&] {
      return static_cast<bool>(writer = os::Fd(::open(config.c_str(), O_WRONLY | O_NONBLOCK)));
    })) << recorder.err();
    recorder.signal(SIGTERM);
    EXPECT_EQ(recorder.wait(), 128 + SIGTERM);
  });
}

}  // namespace
}  // namespace reel::test
