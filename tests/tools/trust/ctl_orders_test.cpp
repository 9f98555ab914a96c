// `reel ctl`'s orders to a recorder that is stopped, and a snapshot onto a disk that is too small.

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <list>
#include <string>

#include <sys/mount.h>

#include "record/control/remote_wire.hpp"
#include "reel/rpc_client.hpp"
#include "rpc/server_file.hpp"
#include "support/netns.hpp"
#include "tools/operate/operating.hpp"
#include "transport/lcm/sender.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

/// `reel ctl` processes whose orders wait for a recorder that is stopped. Their home folder is scratch().
class Orders {
 public:
  void give(Arguments arguments) {
    arguments.insert(arguments.begin(), "ctl");
    const auto move_in = [home = scratch()] { ::setenv("HOME", home.c_str(), 1); };
    const Process& ctl = all_.emplace_back(reel_after(move_in, arguments));
    ASSERT_TRUE(eventually([&] { return clients() == all_.size() && sleeps(ctl); })) << ctl.err();
  }
  void expect_success() {
    for (Process& ctl : all_) EXPECT_EQ(ctl.wait(), 0) << ctl.err();
  }

 private:
  static std::size_t clients() {
    return std::ranges::count_if(shm::Folder::from_environment().list(shm::owned_prefix), [](const std::string& name) {
      return name.find(shm::dependant_mark) != std::string::npos;
    });
  }
  static bool sleeps(const Process& process) {
    std::string stat;
    std::getline(std::ifstream(fmt::format("/proc/{}/stat", process.pid())), stat);
    return stat.find(") S ") != std::string::npos;
  }

  std::list<Process> all_;
};

TEST(Ctl, OrdersToAStoppedRecorderTakeEffectWhenTheyWereGiven) {
  RecordProcess recorder;
  const RecordProcess other({"-o", scratch() / "other.db", "/unheard"});
  Counting source;
  Orders orders;
  recorder.freeze();
  for (const Arguments& order : {Arguments{"mark", "here", "-r", std::to_string(recorder.pid())},
                                 {"pause", "-r", "run.db"},
                                 {"resume", "-r", "~/run.db"},
                                 {"split", "-r", output_file()}}) {
    source.send(2);
    orders.give(order);
  }
  source.send(2);
  recorder.signal(SIGCONT);
  orders.expect_success();
  EXPECT_EQ(recorder.interrupt(), 0) << recorder.err();
  EXPECT_THAT(stored_counters(part(1), "a"), ElementsAre(0, 1, 2, 3, 6, 7));
  EXPECT_THAT(stored_counters(part(2), "a"), ElementsAre(8, 9));
  const std::vector<RunEvent> events = Recording(part(1)).report().events;
  for (const auto& [kind, arrival] : {std::pair("mark", 2), {"pause", 4}, {"resume", 4}}) {
    const auto found = std::ranges::find(events, kind, &RunEvent::kind);
    ASSERT_NE(found, events.end()) << kind;
    EXPECT_EQ(found->arrival, arrival) << kind;
  }
}

TEST(Ctl, ASnapshotJustBeforeTheStopHasWhatWasQueuedAndWhatOverflowed) {
  RecordProcess recorder({"--snapshot", "1h", "--queue-messages", "4"});
  Publisher before("/a");
  Counting after("/b");
  Orders orders;
  recorder.freeze();
  for (int i = 0; i < 10; ++i) before.publish(counted(i));
  orders.give({"snapshot"});
  after.send(2);
  recorder.signal(SIGINT);
  recorder.signal(SIGCONT);
  orders.expect_success();
  EXPECT_EQ(recorder.wait(), 3) << recorder.err();
  const Report report = Recording(part(1)).report();
  EXPECT_EQ(report.streams.size(), 1);
  EXPECT_EQ(stored_counters(part(1), "a"), first_counters(4));
  EXPECT_THAT(report.causes, ElementsAre(Pair("queue_overflow", 6)));
}

TEST(Ctl, ASnapshotOfLcmHasWhatTheSocketHeldAndAdmitsWhatItDropped) {
  REEL_NEEDS_PRIVATE_NETWORK();
  const std::string url = "udpm://239.1.2.3:7000?recv_buf_size=100000";
  RecordProcess recorder({"--snapshot", "1h", "--from", "lcm", "--lcm-url", url});
  transport::lcm::Sender sender(url);
  Orders orders;
  recorder.freeze();
  for (std::uint64_t i = 0; i < 2000; ++i) sender.send("/flood", counted(i));
  orders.give({"snapshot"});
  recorder.signal(SIGINT);  // Which spares the second that LCM waits for a missing message.
  recorder.signal(SIGCONT);
  orders.expect_success();
  EXPECT_THAT(stored_counters(part(1), "flood"), Contains(99));
  EXPECT_TRUE(Recording(part(1)).report().causes.contains("socket_overflow")) << recorder.err();
}

TEST(Ctl, AnOrderWithoutATimeIsOfNow) {
  RecordProcess recorder;
  Counting source;
  source.send(3);
  Client old_ctl(rpc::ServerFile::names(shm::Folder::from_environment()).at(0));
  const std::string text = "a text of over eight bytes";
  EXPECT_EQ(record::status_from_wire(old_ctl.call("mark", std::as_bytes(std::span(text)), patience)).pid,
            recorder.pid());
  std::ignore = old_ctl.call("split", {}, patience);
  EXPECT_EQ(stored_counters(part(1), "a"), first_counters(3));
  EXPECT_THAT(events_in(part(1), "mark"), ElementsAre("mark " + text));
}

/// Run in a process of its own, since there is no way back out of the namespace.
int snapshot_onto_small_disk(const std::string& storage, std::size_t size) {
  const fs::path disk = scratch() / fmt::format("{}-{}", storage, size);
  fs::create_directory(disk);
  if (::unshare(CLONE_NEWNS) != 0 || ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
      ::mount("tmpfs", disk.c_str(), "tmpfs", 0, "size=6m") != 0) {
    return 77;
  }
  RecordProcess recorder({"-o", disk / "run.db", "--snapshot", "1h", "--storage", storage, "--min-free", "1MiB"});
  const auto count = static_cast<int>(6'000'000 / size);
  Counting("/a", size).send(count);
  expect_success({"ctl", "snapshot"});
  EXPECT_GE(fs::space(disk).available, 1 << 20);
  EXPECT_EQ(recorder.interrupt(), 3) << recorder.err();
  EXPECT_THAT(recorder.err(), HasSubstr("the disk had no room for"));

  const Verification verified = Recording(disk / "run.db").verify();
  EXPECT_THAT(verified.problems, testing::IsEmpty());
  const std::vector<std::uint64_t> stored = stored_counters(disk / "run.db", "a");
  EXPECT_GT(stored.size(), count / 10);
  EXPECT_EQ(stored.at(0), count - stored.size());
  EXPECT_EQ(stored.back(), count - 1);
  EXPECT_THAT(verified.report.causes, ElementsAre(Pair("no_space", count - stored.size())));
  EXPECT_THAT(events_in(disk / "run.db", "snapshot"), ElementsAre(HasSubstr("the disk had no room for")));
  std::fflush(nullptr);
  return testing::Test::HasFailure() ? 1 : 0;
}

TEST(Snapshot, ThatOutgrowsTheDiskSavesItsNewestPart) {
  // Rows of the second size fill only half of their pages.
  for (const auto& run : {std::pair("shared", 60'000), {"exclusive", 4200}}) {
    Process child([&] { return snapshot_onto_small_disk(run.first, run.second); });
    if (child.wait() == 77) GTEST_SKIP() << "needs a mount namespace";
    EXPECT_EQ(child.wait(), 0) << child.out() << child.err();
  }
}

}  // namespace
}  // namespace reel::test
