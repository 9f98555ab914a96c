// `reel record` beside a reader that stays, and under a wall clock that is stepped.

#include <csignal>

#include <fmt/format.h>
#include <unistd.h>

#include "msg/poses.hpp"
#include "os/units.hpp"
#include "reel/recording.hpp"
#include "sqlite/database.hpp"
#include "tools/program.hpp"

namespace reel::test {
namespace {

using testing::AllOf;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::Not;
using testing::Optional;
namespace fs = std::filesystem;

void publish(const std::string& topic, int count, const std::string& size = "64") {
  expect_success({"pub", topic, "--count", std::to_string(count), "--size", size, "--wait", "--subscribers", "1"});
}

/// Without those that a busy machine can cause.
std::vector<RunEvent> events() {
  std::vector<RunEvent> all = Recording(output_file()).report().events;
  std::erase_if(all, [](const RunEvent& event) {
    return event.kind == "sync_lag" || event.kind == "disk_low" || event.kind.starts_with("alarm");
  });
  return all;
}

int hold_a_cursor() {
  const sqlite::Database database(output_file(), {});
  sqlite3_busy_timeout(database.get(), static_cast<int>(patience / 1ms));
  sqlite::Statement cursor(database, "SELECT id FROM early");
  if (!cursor.next()) return 1;
  std::puts("reading");
  std::fflush(stdout);
  return ::pause();
}

TEST(LongReader, IsReportedCostsNoMessageAndItsWalShrinksAlsoWhenQuiet) {
  const fs::path wal = output_file() + "-wal";
  RecordProcess recorder;
  publish("early", 2);
  ASSERT_TRUE(rows_reach(2));
  std::optional<Process> reader(std::in_place, hold_a_cursor);
  ASSERT_TRUE(reader->prints("reading")) << reader->err();
  publish("big", 160, "512KiB");
  ASSERT_TRUE(rows_reach(162));
  ASSERT_TRUE(recorder.prints("has held a read open")) << recorder.err();
  EXPECT_GT(fs::file_size(wal), 80 * os::mib);

  reader.reset();
  ASSERT_TRUE(recorder.prints("has let go")) << recorder.err();
  ASSERT_TRUE(eventually([] { return events().back().kind == "reader_left"; }));
  publish("late", 1);  // That look at the file may itself have kept the WAL from starting over.
  EXPECT_TRUE(eventually([&] { return fs::file_size(wal) <= 64 * os::mib; }));
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();

  EXPECT_THAT(recorder.err(), testing::ContainsRegex("the WAL has grown to [0-9.]+ MiB; .* finish or reset its query"));
  EXPECT_EQ(stored_counters(output_file(), "big"), first_counters(160));
  EXPECT_EQ(events().at(0).kind, "long_reader");
  EXPECT_GT(events().at(0).value, 8.0 * os::mib);
  EXPECT_THAT(expect_success({"verify", output_file()}), HasSubstr("After 162 messages: the long reader has let go"));
  EXPECT_FALSE(fs::exists(wal));
}

class ClockStep : public testing::Test {
  void SetUp() override {
    if (std::string_view(STEPPED_CLOCK_LIBRARY).empty()) GTEST_SKIP() << "a static program preloads no clock";
  }
};

constexpr long months_s = 200L * 86400;

void shift_clock(long seconds) {
  fs::create_symlink(std::to_string(seconds), scratch() / "clock.new");
  fs::rename(scratch() / "clock.new", scratch() / "clock");
}

std::function<int()> record_by_shifted_clock(const Arguments& more) {
  const auto preload = [] {
    const char* options = std::getenv("ASAN_OPTIONS");
    ::setenv("ASAN_OPTIONS", fmt::format("{}:verify_asan_link_order=0", options != nullptr ? options : "").c_str(), 1);
    ::setenv("LD_PRELOAD", STEPPED_CLOCK_LIBRARY, 1);
    ::setenv("STEPPED_CLOCK", (scratch() / "clock").c_str(), 1);
  };
  return reel_after(preload, record_arguments(more));
}

auto IsStep(long seconds, std::uint64_t arrival) {
  return AllOf(Field(&RunEvent::kind, "clock_step"), Field(&RunEvent::arrival, arrival),
               Field(&RunEvent::value, Optional(DoubleNear(static_cast<double>(seconds), 0.1))));
}

TEST_F(ClockStep, IsNotedAtItsMessageAndChangesNoOrderPoseOrReview) {
  write_file(scratch() / "tf.bin", tf_message({{"world", "base_link", os::wall_now(), {1}}}));
  write_file(scratch() / "robot.toml", bytes("duration = '1h'\n[tf]\ntolerance = '1h'\n"
                                             "[streams.a]\npose = 'identity'\nexpected_rate = 0.001\n"
                                             "[streams.b]\npose = 'latest:a:1h'\n"));
  Process recorder(record_by_shifted_clock({"--config", scratch() / "robot.toml"}));
  ASSERT_TRUE(recorder.prints("ready")) << recorder.err();
  expect_success({"pub", "tf", "--type", "tf2_msgs.TFMessage", "--file", scratch() / "tf.bin", "--count", "1"});
  publish("a", 4);
  ASSERT_TRUE(rows_reach(5));
  shift_clock(months_s);
  publish("b", 3);
  ASSERT_TRUE(rows_reach(8));
  shift_clock(-months_s);
  publish("c", 2);
  publish("a", 1);
  ASSERT_TRUE(rows_reach(11));
  shift_clock(months_s);
  ASSERT_TRUE(eventually([] { return events().size() == 3; })) << "no message follows this one";
  recorder.signal(SIGINT);
  ASSERT_EQ(recorder.wait(), 0) << recorder.err();

  EXPECT_THAT(events(), ElementsAre(IsStep(months_s, 5), IsStep(-2 * months_s, 8), IsStep(2 * months_s, 11)));
  std::string order;
  Recording(output_file()).read([&](const Row& row) {
    order += row.stream;
    EXPECT_TRUE(row.stream == "tf" || row.pose) << order;
    return true;
  });
  EXPECT_EQ(order, "tfaaaabbbcca");
  EXPECT_THAT(recorder.err(), AllOf(HasSubstr("set back by 400.0 days"), Not(HasSubstr("far below"))));
  EXPECT_LT(number(recorder.out(), "duration_s") + number(recorder.out(), "sync_lag_max_s"), 3600);
  EXPECT_THAT(expect_success({"info", output_file()}), Not(testing::ContainsRegex("\na [^\n]* 0\\.0 "))) << "its rate";
  const std::string verified = expect_success({"verify", output_file(), "--json"});
  EXPECT_EQ(field(verified, "events"), field(recorder.out(), "events"));
  EXPECT_EQ(field(verified, "sync_lag_max_s"), field(recorder.out(), "sync_lag_max_s"));
  EXPECT_THAT(field(verified, "events"), HasSubstr("\"kind\":\"clock_step\""));
}

TEST_F(ClockStep, IsFoundAmongMessagesThatAreNotYetCommitted) {
  Process recorder(record_by_shifted_clock({"--storage", "exclusive", "--sync-interval", "1h"}));
  ASSERT_TRUE(recorder.prints("ready")) << recorder.err();
  // The recorder names each stream as it takes its first message, and takes them one after the other.
  for (const char* topic : {"a", "b", "c", "d"}) {
    if (*topic == 'd') shift_clock(-months_s);
    publish(topic, 1);
    ASSERT_TRUE(recorder.prints(fmt::format("new stream {}", topic))) << recorder.err();
  }
  recorder.signal(SIGINT);
  ASSERT_EQ(recorder.wait(), 0) << recorder.err();
  std::uint64_t before_step = 0;
  Recording(output_file()).read([&](const Row& row) {
    before_step += row.reception_ts > os::wall_now() - 86400 ? 1 : 0;
    return true;
  });
  EXPECT_THAT(before_step, testing::AnyOf(2, 3));
  EXPECT_THAT(events(), ElementsAre(IsStep(-months_s, before_step)));
}

TEST_F(ClockStep, NeitherShortensNorStretchesTheDuration) {
  for (const long step : {months_s, -months_s}) {
    shift_clock(0);
    Process recorder(record_by_shifted_clock({"--duration", "1.5s"}));
    ASSERT_TRUE(recorder.prints("ready")) << recorder.err();
    shift_clock(step);
    recorder.wait();
    EXPECT_EQ(field(recorder.out(), "state"), "closed");
    EXPECT_THAT(number(recorder.out(), "duration_s"), AllOf(testing::Ge(1.5), testing::Lt(os::to_seconds(patience))));
  }
}

TEST(Summary, ShowsAFewEventsOfEachKindAndJsonShowsAll) {
  RecordProcess recorder;
  publish("a", 1);
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
  execute_sql(output_file(),
              "DELETE FROM _reel_events; UPDATE _reel_runs SET sync_lag_max_s = 2.5; "
              "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 50) "
              "INSERT INTO _reel_events (run, arrival, ts, kind, text) SELECT 1, 1, 0, iif(i < 50, 'x', 'y'), '#' || i "
              "FROM n");
  EXPECT_THAT(expect_success({"info", output_file()}),
              HasSubstr("After 1 message: #3\nAfter 1 message: #50\nAnd 46 more events, which --json lists.\n"
                        "The worst lag from arrival to the device was 2.5 s.\n"));
  EXPECT_EQ(field(expect_success({"info", output_file(), "--json"}), "events[48].text"), "#49");
}

}  // namespace
}  // namespace reel::test
