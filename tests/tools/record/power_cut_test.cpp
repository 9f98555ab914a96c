// Cuts the power under the real program: ext4 on a loop device stops writing at once, and is mounted anew.

#include <csignal>
#include <thread>

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/loop.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>

#include "os/clock.hpp"
#include "os/error.hpp"
#include "os/file/fd.hpp"
#include "reel/publisher.hpp"
#include "tools/program.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;

/// Only this process and its children see the mount, and the kernel frees it and the device when they have gone.
class LoopDisk {
 public:
  LoopDisk() = default;
  LoopDisk(const LoopDisk&) = delete;
  LoopDisk& operator=(const LoopDisk&) = delete;
  ~LoopDisk() { ::umount2(folder.c_str(), MNT_DETACH); }

  /// False if the system does not allow it. Call it before starting a thread.
  [[nodiscard]] bool set_up() {
    if (::unshare(CLONE_NEWNS) != 0 || ::mount("none", "/", "none", MS_REC | MS_PRIVATE, nullptr) != 0) return false;
    const fs::path image = scratch() / "disk.img";
    write_file(image, {});
    fs::resize_file(image, 512 << 20);
    fs::create_directory(folder);
    return Process({"/sbin/mkfs.ext4", "-q", "-b", "4096", image}).wait() == 0 && attach(image) && mount();
  }

  /// Nothing more reaches the device, not even ext4's own log.
  void cut_power() const {
    constexpr unsigned long ext4_ioc_shutdown = _IOR('X', 125, std::uint32_t);
    std::uint32_t no_log_flush = 2;
    const os::Fd root = os::Fd::open(folder, O_RDONLY);
    if (::ioctl(root.get(), ext4_ioc_shutdown, &no_log_flush) != 0) throw os::system_error("cannot shut ext4 down");
  }

  void reboot() const {
    if (::umount(folder.c_str()) != 0 || !mount()) throw os::system_error("cannot mount the disk again");
  }

  const fs::path folder = scratch() / "disk";

 private:
  bool attach(const fs::path& image) {
    const os::Fd control = os::Fd::try_open("/dev/loop-control", O_RDWR);
    const os::Fd backing = os::Fd::open(image, O_RDWR);
    loop_config config{.fd = static_cast<std::uint32_t>(backing.get())};
    config.info.lo_flags = LO_FLAGS_AUTOCLEAR;
    do {  // Another program may take the free device first.
      path_ = fmt::format("/dev/loop{}", ::ioctl(control.get(), LOOP_CTL_GET_FREE));
      device_ = os::Fd::try_open(path_, O_RDWR);
      if (device_ && ::ioctl(device_.get(), LOOP_CONFIGURE, &config) == 0) return true;
    } while (errno == EBUSY);
    return false;
  }

  [[nodiscard]] bool mount() const { return ::mount(path_.c_str(), folder.c_str(), "ext4", 0, nullptr) == 0; }

  std::string path_;
  os::Fd device_;
};

class RealPowerCut : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!disk.set_up()) GTEST_SKIP() << "needs root, a loop device and mkfs.ext4";
  }

  /// Records and cuts the power. Returns the worse of what the cut cost and the lag that the recorder reported.
  double lag_s_at_cut(std::size_t message_bytes, const Arguments& more) {
    Arguments arguments{"record", "-o", file, "--storage", GetParam(), "--json", "--queue-size", "2MiB"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    Process recorder(reel_command(arguments));
    EXPECT_TRUE(recorder.prints("ready")) << recorder.err();
    Publisher publisher("a", {.message_bytes_max = message_bytes});
    std::vector<os::Time> published;
    const auto publish = [&] {
      if (!publisher.wait_for_room(patience)) throw std::runtime_error("the recorder takes no more");
      publisher.publish(counted(published.size(), message_bytes));
      published.push_back(os::Clock::now());
    };
    for (publish(); published.back() - published.front() < 1700ms; publish()) std::this_thread::sleep_for(2ms);
    const os::Time cut = os::Clock::now();
    disk.cut_power();

    // Unlike a robot, the recorder lives to tell its worst lag.
    publish();
    recorder.signal(SIGTERM);
    EXPECT_EQ(recorder.wait(), 1) << recorder.err();
    EXPECT_EQ(field(recorder.out(), "state"), "failed");
    const double reported_s = number(recorder.out(), "sync_lag_max_s");
    disk.reboot();

    execute_sql(file, "SELECT * FROM _streams");  // Stock SQLite opens it.
    const std::string verified = run_reel({"verify", file, "--json"}).out;
    EXPECT_EQ(field(verified, "problems"), "[]");
    EXPECT_EQ(field(verified, "state"), "unclean");
    const auto rows = static_cast<std::uint64_t>(number(verified, "rows_checked"));
    if (rows > 0) {
      EXPECT_EQ(stored_counters(file, "a"), first_counters(rows));
    }
    EXPECT_LT(rows, published.size());
    const double cost_s = os::to_seconds(cut - published.at(rows));
    EXPECT_LE(cost_s, std::max(promise_s, reported_s)) << "the recorder did not admit its lag";
    fmt::print("The cut cost {:.3f} s; the recorder reported {:.3f} s.\n", cost_s, reported_s);
    return std::max(cost_s, reported_s);
  }

  /// A stall of the machine spoils one attempt, and a recorder that syncs too late spoils them all.
  [[nodiscard]] bool keeps_promise(std::size_t message_bytes, int attempts, const Arguments& more = {}) {
    for (; attempts > 0 && !HasFailure(); --attempts) {
      if (lag_s_at_cut(message_bytes, more) <= promise_s) return true;
    }
    return false;
  }

  static constexpr double promise_s = 1;
  LoopDisk disk;
  const fs::path file = disk.folder / "run.db";
};

INSTANTIATE_TEST_SUITE_P(, RealPowerCut, testing::Values("shared", "exclusive"),
                         [](const auto& test) { return test.param; });

TEST_P(RealPowerCut, CostsAtMostASecond) {
  // Small messages rely on the periodic sync, and large ones bring checkpoints.
  for (const std::size_t message_bytes : {1'000, 40'000}) EXPECT_TRUE(keeps_promise(message_bytes, 4)) << message_bytes;
}

// This shows that the test above can fail.
TEST_P(RealPowerCut, CostsMoreWithALongerSyncInterval) {
  EXPECT_FALSE(keeps_promise(1'000, 1, {"--sync-interval", "1500ms"}));
}

}  // namespace
}  // namespace reel::test
