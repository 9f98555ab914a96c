// What a real recorder says of publishers that took its memory, and of those that it may not open.

#include <csignal>
#include <filesystem>
#include <optional>

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "shm/helpers.hpp"
#include "shm/probes.hpp"
#include "tools/program.hpp"

namespace reel::test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(StoppedRecorder, CountsWhatARestartingPublisherDropped) {
  with_shared_memory("size=2m", [] {
    RecordProcess recorder;
    recorder.freeze();
    for (int start = 0; start < 60; ++start) {
      Publisher camera("cam", {.message_bytes_max = 32 << 10});
      publish(camera, range(0, 30));
    }
    recorder.signal(SIGCONT);
    EXPECT_EQ(recorder.interrupt(), 3) << recorder.err();
    const auto stored = static_cast<double>(stored_counters(output_file(), "cam").size());
    EXPECT_GT(stored, 0);
    EXPECT_EQ(stored + number(recorder.out(), "lost"), 1800);
    EXPECT_GT(number(recorder.out(), "causes.no_memory"), 0);
    EXPECT_EQ(field(recorder.out(), "loss_exact"), "true");
  });
}

/// A recorder that a file's mode binds, even as root.
Process bound_recorder(const Arguments& more = {}) {
  const auto prepare = [] { ::prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0); };
  return Process(reel_after(prepare, record_arguments(more)));
}

/// A publisher of /lidar whose file nobody may open.
struct Stranger : Process {
  Stranger() : Process(reel_command({"pub", "/lidar"})) {
    EXPECT_TRUE(prints("until stopped"));
    EXPECT_EQ(::chmod(topic_files().at(0).c_str(), 0), 0);
  }
};

TEST(UnreadablePublisher, IsAnAlarmUntilItEndsAndSpoilsNoLaterRun) {
  const Subscriber keeps_the_domain({"other"});
  std::optional<Stranger> lidar(std::in_place);
  Process first = bound_recorder();
  ASSERT_TRUE(first.prints("alarm: a publisher of '/lidar' cannot be heard")) << first.err();
  ASSERT_TRUE(first.prints("ready"));
  EXPECT_THAT(run_reel({"status"}).out, HasSubstr("'/lidar' cannot be heard"));
  lidar.reset();
  ASSERT_TRUE(first.prints("that could not be heard has ended")) << first.err();
  first.signal(SIGINT);
  EXPECT_EQ(first.wait(), 3);
  EXPECT_EQ(field(first.out(), "loss_exact"), "false");

  ASSERT_EQ(topic_files().size(), 1);
  Process second = bound_recorder({"--on-existing", "overwrite"});
  ASSERT_TRUE(second.prints("ready"));
  Publisher("/imu", small).publish(counted(0));
  second.signal(SIGINT);
  EXPECT_EQ(second.wait(), 0) << second.err();
  EXPECT_THAT(second.err(), Not(HasSubstr("lidar")));
}

TEST(UnreadablePublisher, StopsARunThatMayLoseNothing) {
  const Stranger lidar;
  Process recorder = bound_recorder({"--on-loss", "stop"});
  EXPECT_EQ(recorder.wait(), 3) << recorder.err();
  EXPECT_THAT(recorder.err(), HasSubstr("REEL_SHM_MODE"));
}

}  // namespace
}  // namespace reel::test
