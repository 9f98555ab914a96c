// `reel play` of a recording, and the commands that make files of one, as processes.

#include <csignal>
#include <fstream>

#include <fcntl.h>
#include <pty.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <termios.h>
#include <unistd.h>

#include "os/clock.hpp"
#include "os/file/fd.hpp"
#include "reel/publisher.hpp"
#include "reel/subscriber.hpp"
#include "replay/scenes.hpp"
#include "support/netns.hpp"
#include "tools/files/round_trip.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

TEST(RoundTrip, RecordPlayRecordGivesTheSamePayloadsInTheSameOrder) {
  RecordProcess recorder;
  expect_success({"play", varied_recording(), "--speed", "0"});
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
  const fs::path first = scratch() / "first.db";
  fs::rename(output_file(), first);
  expect_round_trip(first, {}, {"--speed", "0"});
}

TEST(RoundTrip, OverLcm) {
  REEL_NEEDS_PRIVATE_NETWORK();
  expect_round_trip(varied_recording(), {"--from", "lcm"}, {"--to", "lcm"});
}

TEST(RoundTrip, OfABag) { expect_round_trip(small_bag(), {}, {"--speed", "0"}); }

TEST(RoundTrip, OfABagOverLcm) {
  REEL_NEEDS_PRIVATE_NETWORK();
  expect_round_trip(small_bag(), {"--from", "lcm"}, {"--to", "lcm"});
}

TEST(Keys, StepResumeAndQuitOnATerminalThatIsLeftAsItWas) {
  int ours = -1;
  int theirs = -1;
  ASSERT_EQ(::openpty(&ours, &theirs, nullptr, nullptr, nullptr), 0);
  const os::Fd keyboard(ours);
  const os::Fd terminal(theirs);
  const auto echoes = [&] {
    termios modes{};
    return ::tcgetattr(theirs, &modes) == 0 && (modes.c_lflag & ECHO) != 0;
  };
  const auto press = [&](char key) { ASSERT_EQ(::write(ours, &key, 1), 1); };
  const fs::path file = recording_of({{"/a", counted(0), at(0s)},
                                      {"/a", counted(1), at(30min)},
                                      {"/a", counted(2), at(30min)},
                                      {"/a", counted(3), at(60min)}});
  const auto take_terminal = [&] {
    ::setsid();
    ::ioctl(theirs, TIOCSCTTY, 0);
    ::dup2(theirs, STDIN_FILENO);
  };
  Process play(reel_after(take_terminal, {"play", file, "--paused", "--json"}));
  Subscriber subscriber({"/a"}, {.delivery = Delivery::queued});
  ASSERT_TRUE(eventually([&] { return !echoes(); }));
  for (std::uint64_t count = 0; const char key : {'s', 's', ' '}) {
    const os::Time before = os::Clock::now();
    press(key);
    const Message message = subscriber.receive(patience).value();
    EXPECT_EQ(counter_of(message.data()), count++);
    EXPECT_GE(message.publish_time(), before);
  }
  press('q');
  EXPECT_EQ(play.wait(), 0) << play.err();
  EXPECT_EQ(number(play.out(), "published"), 3);
  EXPECT_TRUE(echoes());
}

TEST(Keys, APauseThatNoKeyCanEndFails) {
  const auto no_input = [] { ::dup2(os::Fd::open("/dev/null", O_RDONLY).get(), STDIN_FILENO); };
  Process play(reel_after(no_input, {"play", varied_recording(), "--paused"}));
  EXPECT_EQ(play.wait(), 1);
  EXPECT_THAT(play.err(), HasSubstr("stdin has ended"));
}

TEST(Stall, APlayDoesNotSendWhatItMissedInOneBurst) {
  Subscriber subscriber({"/a"}, {.delivery = Delivery::queued});
  const fs::path file =
      recording_of({{"/a", counted(0), at(0ms)}, {"/a", counted(1), at(300ms)}, {"/a", counted(2), at(400ms)}});
  Process play(reel_command({"play", file}));
  ASSERT_TRUE(subscriber.receive(patience));
  play.freeze();
  const os::Time frozen = os::Clock::now();
  ASSERT_TRUE(eventually([&] { return os::Clock::now() > frozen + 600ms; }));
  const os::Time thawed = os::Clock::now();
  play.signal(SIGCONT);
  // On a slow machine the second may have gone before the freeze.
  const bool missed_both = subscriber.receive(patience).value().publish_time() > thawed;
  EXPECT_GE(subscriber.receive(patience).value().publish_time(), missed_both ? thawed + 100ms : os::Time());
}

TEST(Stall, ACutBeforeOrAfterTheLossItCausedIsComplete) {
  RecordProcess recorder({"--queue-messages", "8"});
  Publisher publisher("/a");
  std::uint64_t sent = 0;
  const auto send = [&](int count) {
    for (; count > 0; --count) publisher.publish(counted(sent++));
  };
  send(4);
  ASSERT_TRUE(rows_reach(4));
  recorder.freeze();
  send(20);
  recorder.signal(SIGCONT);
  ASSERT_TRUE(rows_reach(12));
  send(1);
  ASSERT_TRUE(rows_reach(13));
  const os::Time resumed = os::Clock::now();
  ASSERT_TRUE(eventually([&] { return os::Clock::now() > resumed + 2ms; }));
  send(1);
  ASSERT_EQ(recorder.interrupt(), 3);

  std::vector<double> times;
  Recording(output()).read([&](const Row& row) { return times.push_back(row.reception_ts), true; });
  const auto after = [&](std::size_t row) {
    return std::chrono::duration_cast<os::Duration>(
        std::chrono::duration<double>((times[row] + times[row + 1]) / 2 - times[0]));
  };
  const auto lost_in = [](const Selection& window) {
    std::ignore = cut(output(), scratch() / "cut.db", {.select = window, .force = true});
    return Recording(scratch() / "cut.db").report().lost;
  };
  EXPECT_EQ(lost_in({.duration = after(3)}), 0);
  EXPECT_EQ(lost_in({.duration = after(11)}), 12);
  EXPECT_EQ(lost_in({.start = after(11)}), 12);
  EXPECT_EQ(lost_in({.start = after(12)}), 0);
}

/// The commands that write a file, by that file's name.
class Making : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { fs::create_directory(folder()); }

  static fs::path folder() { return scratch() / "out"; }
  static Arguments command(const fs::path& input) {
    const fs::path made = folder() / GetParam();
    const std::string name = made.stem();
    return name == "convert" ? Arguments{name, input, made, "--json"} : Arguments{name, input, "-o", made, "--json"};
  }
};
INSTANTIATE_TEST_SUITE_P(Command, Making,
                         testing::Values("cut.db", "merge.db", "convert.lcm", "convert.mcap", "report.html"),
                         [](const auto& test) { return store::plain_stream_name(test.param); });

TEST(Converting, TakesTheSettingsOfARecorderAndNamesTheRest) {
  const fs::path config = scratch() / "robot.toml";
  write_file(config, bytes("output = 'x.db'\n[tf]\nworld_frame = 'base'\n[streams.inertia]\ntopic = '/base/imu'\n"));
  const std::string result = expect_success({"convert", small_bag(), output_file(), "--config", config, "--codec",
                                             "inertia=lz4+cdr", "--pose", "tf=identity", "--json"});
  EXPECT_THAT(field(result, "notices"), HasSubstr("the config file's `output` had no effect"));
  EXPECT_THAT(field(result, "notices"), testing::Not(HasSubstr("world frame")));
  EXPECT_EQ(
      Foreign(output_file())
          .query(
              "SELECT name, codec FROM _reel_streams; SELECT count(pose_x) FROM tf; SELECT count(pose_x) FROM inertia"),
      "tf|cdr;inertia|lz4+cdr;10;10");
  EXPECT_EQ(run_reel({"convert", scratch() / "bag", scratch() / "no.db", "--pose", "tf=latest:tf"}).status, 2);
  expect_success({"convert", scratch() / "bag", scratch() / "base.db", "--tf-world-frame", "base"});
  EXPECT_EQ(Foreign(scratch() / "base.db").query("SELECT count(pose_x) FROM base_imu; SELECT text FROM _reel_events"),
            "10;the world frame is base");

  fs::rename(scratch() / "bag/bag_1.db3", scratch() / "bag/bag_2.db3");
  const Finished damaged = run_reel({"cut", scratch() / "bag", "-o", scratch() / "cut.db", "--json"});
  EXPECT_EQ(damaged.status, 3);
  EXPECT_EQ(field(damaged.out, "input_damaged"), "true");
}

TEST(Appending, AnotherDefinitionOfARos2TypeIsAnotherStream) {
  fs::create_directories(scratch() / "types/pkg/msg");
  {
    const Db3Writer bag(scratch() / "in.db3");
    bag.topic("/own", "pkg/msg/Own");
    bag.message(1, 1, CdrWriter().u32(1).take());
  }
  for (std::uint64_t rows = 0; const char* definition : {"uint32 a", "int32 a", "uint32 a # The same.", "int32 a"}) {
    write_file(scratch() / "types/pkg/msg/Own.msg", bytes(definition));
    RecordProcess recorder({"--on-existing", "append", "--types", scratch() / "types"});
    expect_success({"play", scratch() / "in.db3"});
    EXPECT_TRUE(rows_reach(++rows));
    ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
    EXPECT_EQ(recorder.err().find("another definition") != std::string::npos, rows == 2) << recorder.err();
  }
  EXPECT_EQ(Foreign(output_file()).query("SELECT count FROM _reel_streams"), "2;2");
}

TEST_P(Making, WritesItsFileAndNoOther) {
  EXPECT_EQ(field(expect_success(command(varied_recording())), "file"), folder() / GetParam());
  EXPECT_THAT(files_in(folder()), testing::ElementsAre(GetParam()));
}

TEST_P(Making, LeavesNothingWhenAWriteFails) {
  const auto limit = [] {
    const rlimit small{3000, 3000};
    ::setrlimit(RLIMIT_FSIZE, &small);
  };
  Process process(reel_after(limit, command(varied_recording())));
  EXPECT_EQ(process.wait(), 1);
  EXPECT_THAT(process.err(), HasSubstr(GetParam()));
  EXPECT_THAT(files_in(folder()), testing::IsEmpty());
}

/// The most memory that the program had resident.
long peak_kib(const Arguments& arguments) {
  const auto prepare = [] {
    ::setenv("ASAN_OPTIONS", "quarantine_size_mb=0:thread_local_quarantine_size_kb=0",
             1);  // It would keep what is freed.
    ::dup2(os::Fd::open("/dev/null", O_WRONLY).get(), STDOUT_FILENO);
  };
  Process process(reel_after(prepare, arguments));
  long peak = 0;
  EXPECT_TRUE(eventually([&] {
    std::ifstream status(fmt::format("/proc/{}/status", process.pid()));
    std::string name;
    status >> name >> name;
    for (std::string word; name == "reel" && status >> word;) {
      if (word == "VmHWM:") status >> peak;
    }
    return !process.running();
  }));
  EXPECT_EQ(process.wait(), 0) << process.err();
  return peak;
}

/// Of each command, on a recording of so many MiB.
std::vector<long> peaks_kib(int mib) {
  store::Writer writer(output(), {.on_existing = OnExisting::overwrite, .storage = Storage::exclusive});
  Feed feed;
  for (int i = 0; i < 16 * mib; ++i) {
    feed.add(raw, 64 << 10);
    if (i % 128 == 0) feed.commit(writer);
  }
  feed.close(writer);
  const std::string out = scratch() / "out";
  std::vector<long> peaks;
  for (const Arguments& command : std::vector<Arguments>{{"cat", output(), "--order", "time"},
                                                         {"cut", output(), "-o", out},
                                                         {"convert", output(), out + ".lcm"},
                                                         {"convert", output(), out + ".mcap"},
                                                         {"play", output(), "--speed", "0"}}) {
    peaks.push_back(peak_kib(command));
    for (const char* extension : {"", ".lcm", ".mcap"}) fs::remove(out + extension);
  }
  return peaks;
}

TEST(Streaming, NoCommandTakesMoreMemoryForALongerRecording) {
  const std::vector<long> shorter = peaks_kib(128);
  const std::vector<long> longer = peaks_kib(256);
  for (std::size_t i = 0; i < longer.size(); ++i) {
    EXPECT_GT(longer[i], 0) << i;
    EXPECT_LT(longer[i] - shorter[i], 48 * 1024) << i;
  }
}

}  // namespace
}  // namespace reel::test
