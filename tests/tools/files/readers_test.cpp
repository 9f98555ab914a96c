// What the commands that read do to a file, and `reel recover`.

#include <csignal>

#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>

#include "msg/samples.hpp"
#include "msg/schema/type_book.hpp"
#include "os/error.hpp"
#include "store/endings.hpp"
#include "tools/program.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

using Runner = std::function<Finished(const Arguments&)>;

Runner run_after(const std::function<void()>& prepare) {
  return [prepare](const Arguments& arguments) {
    Process process(reel_after(prepare, arguments));
    const int status = process.wait();
    return Finished{.status = status, .out = process.out(), .err = process.err()};
  };
}

void expect_readable(const Runner& run, const fs::path& file, State state) {
  const auto before = fingerprint(file);
  for (const std::string command : {"info", "verify"}) {
    const Finished finished = run({command, file, "--json"});
    ASSERT_EQ(finished.status, command == "info" || state == State::closed ? 0 : 1) << command << finished.err;
    ASSERT_NE(finished.out, "") << command << finished.err;
    EXPECT_EQ(field(finished.out, "state"), to_string(state));
    EXPECT_EQ(number(finished.out, "streams[0].count"), ending_rows);
    if (command == "verify") {
      EXPECT_EQ(field(finished.out, "problems"), "[]");
    }
  }
  EXPECT_EQ(fingerprint(file), before);
}

/// `run` cannot write the folder of any ending.
void expect_read_only(const Runner& run, const Ending& ending, const fs::path& file) {
  SCOPED_TRACE(ending.name);
  expect_readable(run, file, ending.state);
  const bool is_done = ending.name == "closed" || ending.name == "dimos_closed";
  const Finished recovery = run({"recover", file});
  EXPECT_EQ(recovery.status, is_done ? 0 : 1);
  EXPECT_THAT(is_done ? recovery.out : recovery.err, HasSubstr(is_done ? "left as it is" : "recover the copy"));
}

TEST(Readers, ChangeNothingHoweverARecordingEnded) {
  for (const Ending& ending : endings()) {
    SCOPED_TRACE(ending.name);
    const fs::path file = ending.create();
    const auto before = fingerprint(file);
    expect_readable(run_reel, file, ending.state);
    EXPECT_EQ(stored_counters(file, "imu"), first_counters(ending_rows));
    EXPECT_EQ(fingerprint(file), before);
  }
}

TEST(Readers, ChangeNothingInALiveRecording) {
  const fs::path file = scratch() / "live/run.db";
  Process recorder([&] {
    store::Writer writer(file, {});
    Feed feed;
    for (int i = 0; i < ending_rows; ++i) feed.add(imu);
    feed.commit(writer);
    fmt::print(stderr, "ready\n");
    return ::pause();
  });
  ASSERT_TRUE(recorder.prints("ready"));
  expect_readable(run_reel, file, State::recording);
}

TEST(Readers, WarnOfAClosedRecordingThatIsNotYetOneFile) {
  const fs::path file = ending("held_by_reader").create();
  for (const char* command : {"info", "verify"})
    EXPECT_THAT(run_reel({command, file}).err, HasSubstr("`reel recover`"));
  expect_success({"recover", file});
  for (const char* command : {"info", "verify"}) EXPECT_EQ(run_reel({command, file}).err, "");
}

bool mount_read_only() {
  // A user namespace lets an ordinary user mount too.
  const char* folder = scratch().c_str();
  return (::unshare(CLONE_NEWNS) == 0 || ::unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0) &&
         ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
         ::mount(folder, folder, nullptr, MS_BIND, nullptr) == 0 &&
         ::mount(nullptr, folder, nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY, nullptr) == 0;
}

TEST(Readers, WorkOnAReadOnlyMount) {
  if (Process([] { return mount_read_only() ? 0 : 1; }).wait() != 0) GTEST_SKIP() << "needs a mount namespace";
  const Runner run = run_after([] {
    if (!mount_read_only()) throw os::system_error("cannot mount");
  });
  for (const Ending& ending : endings()) expect_read_only(run, ending, ending.create());
}

/// Permissions do not bind root, but root's programs lose that exemption along with the capabilities.
void obey_permissions() {
  for (const int capability : {CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH}) {
    if (::geteuid() == 0 && ::prctl(PR_CAPBSET_DROP, capability) != 0) throw os::system_error("cannot drop a right");
  }
}

TEST(Readers, WorkInAFolderThatTheUserCannotWrite) {
  for (const Ending& ending : endings()) {
    const fs::path file = ending.create();
    const fs::path folder = file.parent_path();
    fs::permissions(folder, fs::perms::owner_read | fs::perms::owner_exec);
    for (const std::string& name : files_in(folder)) fs::permissions(folder / name, fs::perms::owner_read);
    expect_read_only(run_after(obey_permissions), ending, file);
    fs::permissions(folder, fs::perms::owner_all);
  }
}

TEST(Readers, SayWhyRatherThanIgnoreASidecarThatTheyCannotRead) {
  for (const auto& [name, suffix] :
       {std::pair("crashed", "-wal"), {"crashed_without_index", "-wal"}, {"hot_journal", "-journal"}}) {
    const fs::path file = ending(name).create();
    fs::permissions(file.native() + suffix, fs::perms::none);
    for (const char* command : {"info", "verify", "recover"}) {
      const Finished finished = run_after(obey_permissions)({command, file});
      EXPECT_EQ(finished.status, 1) << name;
      EXPECT_THAT(finished.err, AllOf(HasSubstr("permissions"), HasSubstr(suffix))) << name;
    }
  }
}

class Killed : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Storage, Killed, testing::Values("shared", "exclusive"),
                         [](const auto& test) { return test.param; });

TEST_P(Killed, RecorderLeavesAFileThatInfoSendsToRecover) {
  RecordProcess recorder({"--storage", GetParam(), "--sync-interval", "20ms"});
  const Process pub(reel_command({"pub", "/a", "--rate", "200", "--size", "16KiB", "--wait"}));
  ASSERT_TRUE(eventually([] {
    std::error_code absent;
    const std::uintmax_t wal_bytes = fs::file_size(output_file() + "-wal", absent);
    return fs::file_size(output_file()) + (absent ? 0 : wal_bytes) > 4'000'000;
  }));
  const Finished refused = run_reel({"recover", output_file()});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("a recorder"));
  if (GetParam() == "exclusive") {
    const Finished live = run_reel({"info", output_file()});
    EXPECT_EQ(live.status, 1);
    EXPECT_THAT(live.err, HasSubstr("wait for its close, or record with `--storage shared`"));
  }
  recorder.signal(SIGKILL);
  recorder.wait();

  EXPECT_THAT(expect_success({"info", output_file()}), AllOf(HasSubstr("unclean"), HasSubstr("`reel recover`")));
  const std::vector<std::uint64_t> counters = stored_counters(output_file(), "a");
  const Finished recovery = run_reel({"recover", output_file(), "--json"});
  ASSERT_EQ(recovery.status, 3) << recovery.err;
  for (const auto& [path, value] : std::map<std::string, std::string>{
           {"state", "closed"}, {"changed", "true"}, {"loss_exact", "false"}, {"causes.recorder_died", "0"}}) {
    EXPECT_EQ(field(recovery.out, path), value);
  }
  EXPECT_THAT(files_in(), Not(testing::Contains(testing::StartsWith("run.db-"))));
  EXPECT_EQ(stored_counters(output_file(), "a"), counters);
  EXPECT_EQ(run_reel({"verify", output_file()}).status, 3);
  EXPECT_THAT(run_reel({"recover", output_file()}).out, HasSubstr("left as it is"));
}

TEST(Readers, TakeALogAndExitWithThreeAfterDamage) {
  Bytes content =
      lcm_log({{"a", bytes("one"), 1'000'000}, {"a", bytes("two"), 1'500'000}, {"b", bytes("end"), 2'000'000}});
  for (const bool torn : {false, true}) {
    if (torn) content.pop_back();
    const std::string log = log_file(content);
    for (const char* command : {"info", "verify", "cat"}) {
      const Finished finished = run_reel({command, log, "--json"});
      EXPECT_EQ(finished.status, torn ? 3 : 0) << command << finished.err;
      EXPECT_EQ(std::ranges::count(finished.err, '\n'), torn ? 1 : 0) << finished.err;
      if (std::string_view(command) == "cat") {
        EXPECT_EQ(std::ranges::count(finished.out, '\n'), torn ? 2 : 3);
        continue;
      }
      EXPECT_EQ(field(finished.out, "causes"), torn ? R"({"input_damaged":0})" : "{}");
      EXPECT_EQ(number(finished.out, "streams[0].bytes"), 6);
      EXPECT_EQ(number(finished.out, "streams[0].rate_hz"), 2);
    }
  }
  EXPECT_THAT(run_reel({"verify", log_file(content)}).out, testing::HasSubstr("only in an MCAP file that has CRCs"));
  EXPECT_THAT(run_reel({"convert", log_file(content), scratch() / "a.db3"}).err, testing::HasSubstr("writes no .db3"));
  const Finished followed = run_reel({"cat", log_file(content), "--follow"});
  EXPECT_EQ(followed.status, 2);
  EXPECT_THAT(followed.err, testing::HasSubstr("only a recording can be followed"));
}

TEST(Readers, CatKnowsAPlainChannelByItsFingerprint) {
  const std::string types = scratch() / "types";
  std::filesystem::create_directory(types);
  write_file(types + "/a.lcm", bytes("package rover; struct cell_t { int32_t volts; }"));
  const Bytes message =
      start(*msg::TypeBook(std::vector<std::filesystem::path>{types}).type("rover.cell_t").schema()).i32(24).take();
  const std::string log = log_file(lcm_log({{"CELL", message}}));
  expect_success({"convert", log, output_file()});
  for (const std::string& file : {log, output_file()}) {
    EXPECT_EQ(number(expect_success({"cat", file}), "size"), 12);
    const std::string line = expect_success({"cat", file, "--types", types});
    EXPECT_EQ(field(line, "type"), "rover.cell_t");
    EXPECT_EQ(number(line, "message.volts"), 24);
    EXPECT_THAT(expect_success({"cat", file, "--types", types, "--csv"}), testing::EndsWith(",24\r\n"));
  }
  write_file(types + "/b.lcm", bytes("package rover; struct twin_t { int32_t volts; }"));
  const Finished doubtful = run_reel({"cat", log, "--types", types});
  EXPECT_EQ(number(doubtful.out, "size"), 12);
  EXPECT_THAT(doubtful.err, testing::HasSubstr("rover.twin_t"));
}

TEST(Writers, NameABagAndLeaveItAsItIs) {
  const std::string log =
      log_file(lcm_log({{"a#std_msgs.String", start(builtin("std_msgs.String")).string("x").take()}}));
  const std::string bag = scratch() / "bag.mcap";
  expect_success({"convert", log, bag});
  EXPECT_THAT(expect_success({"info", bag}), testing::HasSubstr("std_msgs/msg/String  raw (cdr)"));
  for (const auto& [file, name] : {std::pair(log, "is an LCM log"), std::pair(bag, "is an MCAP file")}) {
    const Bytes before = read_file(file);
    std::vector<Arguments> commands{{"recover", file}};
    for (const char* choice : {"append", "replace-streams", "overwrite", "backup"}) {
      commands.push_back({"record", "-o", file, "--on-existing", choice, "--duration", "1ms", "--queue-size", "1MiB"});
    }
    for (const Arguments& command : commands) {
      const Finished finished = run_reel(command);
      EXPECT_EQ(finished.status, 2);
      EXPECT_THAT(finished.err, testing::HasSubstr(name));
      EXPECT_EQ(read_file(file), before);
    }
  }
  EXPECT_THAT(files_in(), testing::UnorderedElementsAre(".logs", "log.lcm", "bag.mcap"));
}

}  // namespace
}  // namespace reel::test
