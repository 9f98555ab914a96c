// `reel record --on-existing append` after a crash, while the publishers go on.

#include <csignal>
#include <list>
#include <random>
#include <thread>

#include <fmt/format.h>

#include "reel/publisher.hpp"
#include "reel/recording.hpp"
#include "shm/helpers.hpp"
#include "sqlite/database.hpp"
#include "tools/program.hpp"

namespace reel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
namespace fs = std::filesystem;

/// The first number and the count of a loss.
using Range = std::pair<std::uint64_t, std::uint64_t>;

std::vector<Range> losses(const std::string& stream, const std::string& cause = "recorder_down") {
  const sqlite::Database database(output_file(), {});
  sqlite::Statement rows(database,
                         "SELECT first_sequence, l.count FROM _reel_losses l JOIN _reel_streams s ON s.id = stream "
                         "WHERE name = ? AND cause GLOB ? ORDER BY l.id");
  std::vector<Range> ranges;
  for (rows.with(stream, cause); rows.next();) ranges.emplace_back(rows.number(0), rows.number(1));
  return ranges;
}

/// What a crash at this instant would leave. It reads a copy, since an exclusive recorder lets no reader in.
std::uint64_t committed(const Process& recorder, const char* sql) {
  const std::string copy = scratch() / "copy.db";
  recorder.freeze();
  for (const char* suffix : {"", "-wal", "-journal"}) {
    fs::remove(copy + suffix);
    if (fs::exists(output_file() + suffix)) fs::copy_file(output_file() + suffix, copy + suffix);
  }
  recorder.signal(SIGCONT);
  const sqlite::Database database(copy, {.access = sqlite::Access::write});
  sqlite::Statement query(database, sql);
  return query.next() ? query.number(0) : 0;
}

void crash(Process& recorder) {
  recorder.signal(SIGKILL);
  EXPECT_EQ(recorder.wait(), 128 + SIGKILL) << recorder.err();
}

class Restart : public testing::TestWithParam<std::string> {
 protected:
  static Arguments appending(Arguments more = {}) {
    more.insert(more.begin(), {"--on-existing", "append", "--storage", GetParam(), "--sync-interval", "30ms"});
    return more;
  }

  /// Crashes `recorder` once the file has so many messages.
  static void crash_at(Process& recorder, std::uint64_t messages) {
    EXPECT_TRUE(eventually([&] { return committed(recorder, "SELECT sum(messages) FROM _reel_streams") == messages; }));
    crash(recorder);
  }

  static void record_and_crash(Publisher& publisher, const Counters& counters) {
    RecordProcess recorder(appending());
    publish(publisher, counters);
    crash_at(recorder, counters.size());
  }
};
INSTANTIATE_TEST_SUITE_P(Storage, Restart, testing::Values("shared", "exclusive"),
                         [](const auto& test) { return test.param; });

void expect_each_number_once(const std::string& stream, std::uint64_t published) {
  Counters numbers = stored_counters(output_file(), stream);
  EXPECT_TRUE(std::ranges::is_sorted(numbers)) << stream;
  for (const auto& [first, count] : losses(stream, "*")) std::ranges::copy(range(first, count), back_inserter(numbers));
  std::ranges::sort(numbers);
  EXPECT_EQ(numbers, range(0, published)) << stream;
}

TEST_P(Restart, StoredAndLostAreWhatWasPublishedWhereverItIsKilled) {
  RecordProcess first(appending());
  const std::vector<std::pair<std::string, std::string>> rates{{"fast", "3000"}, {"slow", "40"}, {"big", "100"}};
  std::list<Process> publishers;
  for (const auto& [name, rate] : rates) {
    publishers.emplace_back(
        reel_command({"pub", name, "--rate", rate, "--size", name == "big" ? "40KiB" : "64", "--json"}));
  }
  ASSERT_TRUE(eventually([&] { return committed(first, "SELECT count(*) FROM _reel_publishers") == rates.size(); }));
  crash(first);

  std::mt19937 random(5);
  for (int round = 0; round < std::max(4, sampled(16)); ++round) {
    // Some die while they open the file, and some with messages waiting in their queues for want of memory.
    Process recorder(
        reel_command(record_arguments(appending(round % 3 == 0 ? Arguments{"--memory", "48KiB"} : Arguments{}))));
    if (round % 4 != 1) {
      ASSERT_TRUE(recorder.prints("ready")) << recorder.err();
    }
    std::this_thread::sleep_for(random() % (round % 4 == 1 ? 40'000 : 150'000) * 1us);
    crash(recorder);
  }

  RecordProcess last(appending());
  for (Process& publisher : publishers) {
    publisher.signal(SIGINT);
    ASSERT_EQ(publisher.wait(), 0);
  }
  last.interrupt();
  const Verification verified = Recording(output_file()).verify();
  EXPECT_THAT(verified.problems, IsEmpty());
  EXPECT_EQ(verified.report.state, State::closed);
  EXPECT_FALSE(verified.report.loss_exact);
  EXPECT_EQ(verified.report.causes.at("recorder_died"), 0);
  EXPECT_GT(verified.report.causes.at("recorder_down"), 0);
  std::uint64_t unaccounted = 0;
  for (const Process& publisher : publishers) {
    const auto published = static_cast<std::uint64_t>(number(publisher.out(), "published"));
    expect_each_number_once(field(publisher.out(), "topic"), published);
    unaccounted += published;
  }
  for (const StreamReport& stream : verified.report.streams) unaccounted -= stream.messages + stream.lost;
  EXPECT_EQ(unaccounted, 0);
}

TEST_P(Restart, EntersTheExactRangeAndFailsTheRunWithoutStoppingIt) {
  Publisher publisher("a", small);
  record_and_crash(publisher, range(0, 5));
  publish(publisher, range(5, 7));
  RecordProcess recorder(appending({"--on-loss", "stop"}));
  // The publisher has been silent since, so no message can have revealed it.
  ASSERT_TRUE(recorder.prints("a: lost 7 messages (recorder_down)"));
  ASSERT_TRUE(eventually([&] { return committed(recorder, "SELECT sum(lost) FROM _reel_causes") == 7; }));
  publish(publisher, {12});
  EXPECT_EQ(recorder.interrupt(), 3);
  EXPECT_EQ(number(recorder.out(), "streams[0].causes.recorder_down"), 7);
  EXPECT_THAT(losses("a"), ElementsAre(Range(5, 7)));
  EXPECT_THAT(stored_counters(output_file(), "a"), ElementsAre(0, 1, 2, 3, 4, 12));
}

TEST_P(Restart, AccountsAsWellAfterARecovery) {
  Publisher publisher("a", small);
  record_and_crash(publisher, range(0, 5));
  publish(publisher, range(5, 3));
  const Finished recovery = run_reel({"recover", output_file(), "--json"});
  ASSERT_EQ(field(recovery.out, "state"), "closed") << recovery.err;
  RecordProcess recorder(appending());
  publish(publisher, {8});
  EXPECT_EQ(recorder.interrupt(), 3);
  EXPECT_THAT(losses("a"), ElementsAre(Range(5, 3)));
  expect_each_number_once("a", 9);
}

TEST_P(Restart, CountsNothingAgainThatWasLostOrSetAside) {
  Publisher flood("flood", small);
  Publisher camera("camera#sensor_msgs.Image", small);
  const Arguments arguments = appending({"--codec", "camera=jpeg"});
  RecordProcess first(arguments);
  first.freeze();
  publish(flood, range(0, 1030));
  publish(camera, range(0, 3));
  first.signal(SIGCONT);
  ASSERT_TRUE(eventually([&] { return committed(first, "SELECT sum(lost + set_aside) FROM _reel_causes") == 9; }));
  crash(first);
  publish(flood, {1030});
  publish(camera, {3});
  EXPECT_EQ(RecordProcess(arguments).interrupt(), 3);
  EXPECT_THAT(losses("flood", "*"), ElementsAre(Range(1024, 6), Range(1030, 1)));
  EXPECT_THAT(losses("camera", "*"), ElementsAre(Range(3, 1)));
}

TEST_P(Restart, StoresALatchedMessageOnce) {
  Publisher same("same", {.latched = true});
  Publisher changed("changed", {.latched = true});
  publish(same, {0});
  publish(changed, {0});
  RecordProcess first(appending());
  crash_at(first, 2);
  publish(changed, {1, 2, 3});
  EXPECT_EQ(RecordProcess(appending()).interrupt(), 3);
  EXPECT_THAT(stored_counters(output_file(), "same"), ElementsAre(0));
  EXPECT_THAT(losses("same"), IsEmpty());
  EXPECT_THAT(stored_counters(output_file(), "changed"), ElementsAre(0, 3));
  EXPECT_THAT(losses("changed"), ElementsAre(Range(1, 2)));
}

TEST_P(Restart, ClaimsNothingOfPublishersThatItCannotKnow) {
  {
    Publisher gone("a", small);
    record_and_crash(gone, range(0, 2));
    publish(gone, {2});
  }
  Publisher newcomer("a", small);
  publish(newcomer, range(10, 5));
  RecordProcess recorder(appending());
  publish(newcomer, {15});
  EXPECT_EQ(recorder.interrupt(), 0);
  EXPECT_THAT(stored_counters(output_file(), "a"), ElementsAre(0, 1, 15));
  const Finished verify = run_reel({"verify", output_file(), "--json"});
  EXPECT_EQ(verify.status, 3);
  EXPECT_EQ(field(verify.out, "causes"), R"({"recorder_died":0})");
  EXPECT_EQ(field(verify.out, "loss_exact"), "false");
}

TEST_P(Restart, AStopOnPurposeIsNoLossAndStillBringsNoDuplicate) {
  Publisher latched("latched", {.latched = true});
  Publisher publisher("a", small);
  publish(latched, {0});
  for (std::uint64_t run = 0; run < 2; ++run) {
    RecordProcess recorder(appending());
    publish(publisher, {2 * run});
    EXPECT_EQ(recorder.interrupt(), 0);
    publish(publisher, {2 * run + 1});
  }
  EXPECT_THAT(stored_counters(output_file(), "latched"), ElementsAre(0));
  EXPECT_THAT(stored_counters(output_file(), "a"), ElementsAre(0, 2));
  EXPECT_THAT(expect_success({"verify", output_file()}), HasSubstr("Nothing lost."));

  // Nor can a later crash turn the pause into a loss.
  RecordProcess crashed(appending());
  crash(crashed);
  RecordProcess recorder(appending());
  publish(publisher, {4});
  EXPECT_EQ(recorder.interrupt(), 0);
  EXPECT_THAT(losses("a"), IsEmpty());
}

TEST_P(Restart, AReplacedStreamStartsAnew) {
  Publisher publisher("a", {.latched = true});
  record_and_crash(publisher, {0});
  publish(publisher, {1, 2});
  for (int run = 0; run < 2; ++run) {
    EXPECT_EQ(RecordProcess(appending({"--on-existing", "replace-streams"})).interrupt(), 0);
    EXPECT_THAT(stored_counters(output_file(), "a"), ElementsAre(2));
    EXPECT_THAT(losses("a"), IsEmpty());
  }
}

}  // namespace
}  // namespace reel::test
