// What was asked for and did not happen is said, and `~` is the home folder.

#include "store/format/unmet.hpp"

#include <cstdlib>
#include <fstream>

#include <fmt/format.h>

#include "cli/command.hpp"
#include "msg/poses.hpp"
#include "record/health/wishes.hpp"
#include "record/running.hpp"
#include "reel/export.hpp"
#include "store/files/part_names.hpp"
#include "tools/program.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;
using testing::UnorderedElementsAre;
using Texts = std::vector<std::string>;

template <class Items>
Texts texts(const Items& items) {
  Texts all;
  all.reserve(items.size());
  for (const auto& item : items) all.push_back(item.text);
  return all;
}

Texts standing(const Report& report) { return texts(store::standing_unmet(report.events)); }

Assessment assess(const fs::path& file) { return write_report(file, scratch() / "page.html", {.force = true}); }

TEST(IdleSettings, AreEachNamed) {
  const auto named = [](const RecorderOptions& options) { return texts(record::idle_settings(options)); };
  EXPECT_THAT(named({}), IsEmpty());
  EXPECT_THAT(named({.keep_backups = 3, .min_free_bytes = 0, .split_time = 1s}), IsEmpty());
  EXPECT_THAT(named({.split_bytes = os::mib, .keep_bytes = 9 * os::mib}), IsEmpty());
  EXPECT_THAT(named({.from = {Transport::zenoh}, .zenoh = {.mode = "peer"}, .queue_bytes = os::mib}), IsEmpty());
  for (const auto& [options, start] : std::vector<std::pair<RecorderOptions, std::string>>{
           {{.split_bytes = 1024}, "--split-size is only 1,024 bytes"},
           {{.split_time = 1s, .keep_bytes = 50}, "--keep is only 50 bytes"},
           {{.split_bytes = 9 * os::mib, .keep_bytes = os::mib}, "--keep cannot be met"},
           {{.memory_bytes = 2048}, "--memory is only"},
           {{.queue_bytes = 64}, "--queue-size is only"},
           {{.min_free_bytes = 5}, "--min-free is only"},
           {{.from = {Transport::lcm}, .lcm = {.receive_buffer_bytes = 64}}, "lcm.receive_buffer is only"},
           {{.streams = {{"a", {.queue_bytes = 8}}}}, "a: its queue_size is only"},
           {{.on_existing = OnExisting::append, .keep_backups = 1}, "--keep-backups has no effect, because"},
           {{.snapshot = 1s, .sync_interval = 1s}, "--sync-interval has no effect"},
           {{.storage = Storage::exclusive, .commit_interval = 1s}, "commit_interval has no effect"},
           {{.lcm = {.url = "udpm://x"}}, "the lcm settings have no effect without --from lcm"},
           {{.zenoh = {.gossip = false}}, "the zenoh settings have no effect without --from zenoh"},
           {{.from = {Transport::lcm}, .queue_bytes = os::mib}, "--queue-size has no effect"},
           {{.from = {Transport::zenoh}, .queue_messages = 5}, "--queue-messages has no effect"},
           {{.from = {Transport::lcm}, .streams = {{"a", {.queue_messages = 8}}}}, "a: the bounds of its queue"},
           {{.streams = {{"a", {.codec = make_codec("raw"), .store = false}}}}, "a: its codec has no effect"}}) {
    EXPECT_THAT(named(options), ElementsAre(StartsWith(start)));
  }
}

TEST(Patterns, ThatMatchedNothingGetTheHintThatFits) {
  record::Patterns patterns({.include = {"imu", "/lidr", "/cam/.*", "arm_joints", "foot_force", "/debug/x", "/a/b"},
                             .exclude = {"/debug/*", "*/x", "a_b", "/typo#sensor_msgs.*"}});
  patterns.note_recorded({"/imu", ""}, "imu");
  patterns.note_recorded({"/a/b", ""}, "a_b");
  patterns.note_unwanted({"/arm/joints", ""});
  patterns.note_unwanted({"/debug/x", ""});
  const auto says = [](const char* subject, const char* hint) { return AllOf(HasSubstr(subject), HasSubstr(hint)); };
  EXPECT_THAT(texts(patterns.unmet()),
              ElementsAre(says("pattern '/lidr'", "spelling"), says("'/cam/.*'", "regex"),
                          says("'arm_joints'", "such as /arm/joints"), says("'foot_force'", "a stream's name"),
                          says("'/debug/x'", "is excluded"), says("exclusion 'a_b'", "such as /a/b"),
                          says("'/typo#", "spelling")));
}

TEST(Unmet, IsSaidOnceAtTheEndOfAShortRun) {
  LogBook log;
  Publisher wanted("/imu", small);
  const Publisher unwanted("/debug/x", small);
  Running session({.output = output(),
                   .include = {"/imu", "/lidr"},
                   .exclude = {"/debug/*", "/secret"},
                   .tf = {.world_frame = "map"},
                   .streams = {{"cam*", {.codec = make_codec("raw")}}, {"imu", {.pose = pose::Latest{"odmo"}}}},
                   .queue_bytes = os::mib,
                   .on_log = log.sink()});
  wanted.publish(counted(0));
  const Texts said = standing(finish(session));
  EXPECT_THAT(said, UnorderedElementsAre(HasSubstr("pattern '/lidr'"), HasSubstr("exclusion '/secret'"),
                                         AllOf(HasSubstr("'cam*'"), HasSubstr("glob")), HasSubstr("'odmo'"),
                                         HasSubstr("tf settings")));
  for (const std::string& sentence : said) EXPECT_EQ(log.count(sentence), 1) << sentence;
  EXPECT_EQ(standing(verified_report()), said);
  EXPECT_FALSE(session.shortfall());
}

TEST(Unmet, IsInEachPartAndOnceInTheirReport) {
  Running session({.output = output(), .from = {}, .split_bytes = 1});
  for (int i = 0; i < 3; ++i) append(session, "a", counted(0));
  EXPECT_EQ(finish(session).parts, 3);
  const auto is_named = ElementsAre(StartsWith("--split-size is only 1 byte"));
  EXPECT_THAT(standing(Recording(store::part_file(output(), 3)).report()), is_named);
  EXPECT_THAT(assess(output()).findings, is_named);
}

TEST(ReportOfParts, NamesAMissingMiddleOrLastOne) {
  Running session({.output = output(), .from = {}, .split_bytes = os::mib});
  for (int i = 0; i < 4; ++i) append(session, "a", counted(0, 600 * os::kib));
  ASSERT_EQ(finish(session).parts, 4);
  EXPECT_EQ(assess(output()).verdict, Verdict::good);
  fs::remove(store::part_file(output(), 4));
  EXPECT_EQ(assess(output()).verdict, Verdict::bad);
  fs::remove(store::part_file(output(), 2));
  EXPECT_THAT(assess(output()).findings, ElementsAre(HasSubstr("part 2"), HasSubstr("4")));
}

TEST(Unmet, IsInTheStatusOfABlackBoxThatHasWrittenNothing) {
  Running session({.output = output(), .from = {}, .min_free_bytes = 5, .snapshot = 1s});
  EXPECT_THAT(standing(session.status().report), ElementsAre(StartsWith("--min-free")));
}

TEST(Unmet, OfKeepIsInTheStatusOfABlackBoxBeforeItsNextSnapshot) {
  Running session({.output = output(), .from = {}, .snapshot = 1h, .keep_bytes = 256 * os::kib});
  for (int i = 0; i < 2; ++i) {
    append(session, "a", counted(0));
    session.mark("keep this");
    const auto order = session.snapshot();
    ASSERT_TRUE(eventually([&] { return session.handover().commands.result_of(*order).has_value(); }));
  }
  ASSERT_TRUE(eventually([&] { return !standing(session.status().report).empty(); }));
  EXPECT_THAT(standing(session.status().report), ElementsAre(HasSubstr("because marked ones")));
}

TEST(Unmet, ShowsInTheStatusDuringTheRunUntilItMatches) {
  RecordProcess recorder({"/lidr", "/late"});
  const auto status = [](const char* form) { return run_reel({"status", "--timeout", "60", form}).out; };
  ASSERT_TRUE(recorder.prints("warning: the pattern '/late' has matched nothing")) << recorder.err();
  EXPECT_THAT(field(status("--json"), "recorders[0].warnings"), AllOf(HasSubstr("/lidr"), HasSubstr("/late")));

  expect_success({"pub", "/late", "--count", "1", "--wait"});
  ASSERT_TRUE(recorder.prints("no longer so: the pattern '/late'")) << recorder.err();
  EXPECT_THAT(run_reel({"status", "--timeout", "60"}).out,
              AllOf(HasSubstr("\nWARN   the pattern '/lidr'"), Not(HasSubstr("/late"))));
  EXPECT_THAT(status("--prometheus"), AllOf(HasSubstr(fmt::format("reel_warnings{{output=\"{}\"}} 1\n", output_file())),
                                            HasSubstr("text=\"the pattern '/lidr'")));
  EXPECT_EQ(recorder.interrupt(), 0);
  const Assessment assessment = assess(output_file());
  EXPECT_EQ(assessment.verdict, Verdict::doubtful);
  EXPECT_THAT(assessment.findings, ElementsAre(HasSubstr("'/lidr'")));
}

TEST(Unmet, PosesAreAFindingWhereARuleFailedAndNotWhereTheyAreOptional) {
  const auto findings = [](bool stores_tf) {
    Running session(
        {.output = output(),
         .from = {},
         .streams = {{"tf", {.store = stores_tf}}, {"easy", {.pose_optional = true}}, {"own", {.pose = pose::Self{}}}},
         .on_existing = OnExisting::overwrite});
    append(session, "/tf#tf2_msgs.TFMessage", tf_message({{"map", "base_link", os::wall_now(), {1}}}));
    for (const char* topic : {"adrift", "easy", "own"}) append(session, topic, counted(0));
    finish(session);
    return assess(output()).findings;
  };
  for (const bool stores_tf : {true, false}) {
    EXPECT_THAT(findings(stores_tf), ElementsAre(AllOf(StartsWith("adrift: "), HasSubstr("no pose")),
                                                 AllOf(StartsWith("own: "), HasSubstr("no pose"))));
  }
}

/// Runs the program in scratch(), with scratch()/home as its home folder.
int run_at_home(const Arguments& arguments) {
  const auto move_in = [folder = scratch()] {
    ::setenv("HOME", (folder / "home").c_str(), 1);
    fs::current_path(folder);
  };
  return Process(reel_after(move_in, arguments)).wait();
}

TEST(Home, IsUnderstoodInFlagsArgumentsListsAndConfigFiles) {
  const fs::path home = scratch() / "home";
  fs::create_directories(home / "types");
  std::ofstream(home / "types/a.lcm") << "package my; struct A { int8_t x; }";
  std::ofstream(home / "robot.toml") << "output = '~/runs/run.db'\ntypes = '~'\nduration = '1ms'";
  std::ignore = run_at_home({"record", "--config=~/robot.toml"});
  EXPECT_TRUE(fs::exists(home / "runs/run.db"));
  std::ignore = run_at_home({"record", "--output=~/flag.db", "--types=~/types", "--duration=1ms"});
  EXPECT_EQ(run_at_home({"report", "~/flag.db", "--types=~/types", "--output=~/page.html"}), 0);
  EXPECT_TRUE(fs::exists(home / "page.html"));
  EXPECT_FALSE(fs::exists(scratch() / "~"));
}

TEST(Home, IsOnlyWhatAShellWouldExpand) {
  for (const char* path : {"./~/a", "a/~", "~no such user/a", "~run.db"}) EXPECT_EQ(config::expand_home(path), path);
  EXPECT_EQ(config::expand_home("~root/a"), "/root/a");
}

}  // namespace
}  // namespace reel::test
