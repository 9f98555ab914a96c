// What a long run must not accumulate, as far as that shows without a clock. bench/soak.cpp does the rest.

#include <csignal>
#include <deque>
#include <thread>

#include <fmt/format.h>
#include <sys/resource.h>

#include "bench/source.hpp"
#include "files/summary.hpp"
#include "record/running.hpp"
#include "shm/probes.hpp"
#include "support/footprint.hpp"
#include "tools/operate/operating.hpp"
#include "tools/program.hpp"

namespace reel::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

/// Without SQLite's page cache, which has a bound of its own and fills with the file.
std::int64_t heap_bytes() {
  sqlite3_int64 cache = 0;
  sqlite3_int64 peak = 0;
  sqlite3_status64(SQLITE_STATUS_PAGECACHE_OVERFLOW, &cache, &peak, 0);
  return static_cast<std::int64_t>(bench::heap_bytes()) - cache;
}

TEST(LongRun, ThousandsOfPublishersAndLossesLeaveNothingBehind) {
  constexpr int rounds = 6;
  constexpr int restarts = 400;
  constexpr std::size_t memory = 64 << 10;
  sqlite3_soft_heap_limit64(1);  // Keeps the page cache from growing, whose blocks an allocator may round up.
  Running session({.output = output(), .memory_bytes = memory, .queue_messages = 4, .commit_interval = 1ms});
  Publisher lossy("lossy", {.type = "Large", .message_bytes_max = memory});
  std::uint64_t sent = 0;
  std::vector<std::int64_t> heaps;
  std::vector<bench::Footprint> footprints;
  for (int round = 0; round < rounds; ++round) {
    for (int i = 0; i < restarts; ++i, ++sent) {
      Publisher(fmt::format("topic{}", i % 3), small).publish(counted(sent));
      ASSERT_TRUE(lossy.wait_for_room(patience));
      lossy.loan(memory).commit();
    }
    ASSERT_TRUE(eventually([&] {
      const Report report = session.handover().board.status().report;
      return cli::totals(report).messages == sent && report.lost == sent && topic_files().size() == 1;
    }));
    heaps.push_back(heap_bytes());
    footprints.push_back(bench::footprint_of(::getpid()));
  }
  EXPECT_THAT(finish(session).causes, ElementsAre(Pair("too_large", sent)));
  EXPECT_EQ(stored_counters(), range(0, sent));

  // A buffer grows now and then, to fit a larger batch. A leak grows in every round.
  std::int64_t least_growth = INT64_MAX;
  for (int round = 1; round < rounds; ++round) least_growth = std::min(least_growth, heaps[round] - heaps[round - 1]);
  EXPECT_LT(least_growth, 8 * restarts) << testing::PrintToString(heaps);
  EXPECT_GT(heaps.front(), 0);
  // The last publisher may not be let go yet, and allocators map as they please.
  EXPECT_LE(footprints.back().descriptors, footprints.front().descriptors + 2);
  EXPECT_LT(footprints.back().mappings, footprints.front().mappings + restarts / 4);
}

TEST(LongRun, KilledPublishersLeaveNothingBehind) {
  constexpr std::uint64_t kills = 200;
  RecordProcess recorder;
  Publisher steady("topic0", small);
  steady.publish(counted(0));
  ASSERT_TRUE(rows_reach(1));
  const bench::Footprint before = bench::footprint_of(recorder.pid());
  ASSERT_GT(before.descriptors, 0);
  for (std::uint64_t i = 1; i <= kills; ++i) {
    Process killed([i] {
      Publisher publisher(fmt::format("topic{}", i % 5), small);
      publisher.publish(counted(i));
      return std::raise(SIGKILL);
    });
    ASSERT_EQ(killed.wait(), 128 + SIGKILL);
  }
  ASSERT_TRUE(rows_reach(kills + 1));
  EXPECT_TRUE(eventually([&] {
    return topic_files().size() == 1 && bench::footprint_of(recorder.pid()).descriptors <= before.descriptors;
  }));
  EXPECT_LT(bench::footprint_of(recorder.pid()).mappings, before.mappings + kills / 2);
  EXPECT_EQ(recorder.interrupt(), 0) << recorder.err();
  EXPECT_EQ(stored_counters(), range(0, kills + 1));
}

class EachStorage : public testing::TestWithParam<std::string> {
 protected:
  /// With both limits at the usual 1,024 descriptors, so that the program cannot raise its own.
  static std::function<int()> recorder_main(Arguments more) {
    more.insert(more.end(), {"--storage", GetParam(), "--drain-timeout", "60s"});
    const auto limit = [] {
      const rlimit usual{1024, 1024};
      if (::setrlimit(RLIMIT_NOFILE, &usual) != 0) throw std::runtime_error("cannot set the limit of descriptors");
    };
    return reel_after(limit, record_arguments(more));
  }

  static Report terminate(Process& recorder) {
    recorder.signal(SIGTERM);
    EXPECT_EQ(recorder.wait(), 0) << recorder.err();
    for (const char* sidecar : {"-wal", "-shm", "-journal"}) {
      EXPECT_FALSE(std::filesystem::exists(output_file() + sidecar)) << sidecar;
    }
    const Report report = verified_report();
    EXPECT_EQ(report.state, State::closed);
    EXPECT_THAT(report.causes, IsEmpty());
    return report;
  }
};
INSTANTIATE_TEST_SUITE_P(LongRun, EachStorage, testing::Values("shared", "exclusive"),
                         [](const auto& test) { return test.param; });

TEST_P(EachStorage, FiveHundredStreamsFitTheUsualLimitOfDescriptors) {
  constexpr std::uint64_t streams = 500;
  constexpr std::uint64_t per_process = 100;
  constexpr std::uint64_t messages = 3;
  Process recorder(recorder_main({"--queue-messages", "4"}));
  ASSERT_TRUE(recorder.prints("ready")) << recorder.err();
  std::deque<Process> nodes;
  for (std::uint64_t first = 0; first < streams; first += per_process) {
    nodes.emplace_back([first]() -> int {
      std::vector<Publisher> publishers;
      publishers.reserve(per_process);
      for (std::uint64_t i = first; i < first + per_process; ++i) publishers.emplace_back(fmt::format("s{}", i), small);
      for (std::uint64_t counter = 0; counter < messages; ++counter) {
        for (Publisher& publisher : publishers) publisher.publish(counted(counter));
      }
      stay_until_killed();
    });
    ASSERT_TRUE(nodes.back().prints("ready")) << nodes.back().err();
    // So that neither one wait nor the drain has to last for the tables of all the streams.
    ASSERT_TRUE(status_reaches("stored", static_cast<double>((first + per_process) * messages)));
  }
  EXPECT_EQ(terminate(recorder).streams.size(), streams);
  const auto rows = stored_rows();
  EXPECT_EQ(rows.size(), streams);
  for (const auto& [name, stream] : rows) {
    Counters counters;
    for (const StoredRow& row : stream) counters.push_back(counter_of(row.message));
    EXPECT_EQ(counters, range(0, messages)) << name;
  }
}

TEST_P(EachStorage, SigtermUnderTheProfileLeavesOneClosedFileWithAllThatCameBefore) {
  constexpr double scale = 0.2;
  Arguments codecs{"--queue-size", "8MiB"};
  for (const auto& stream : bench::profile) codecs.push_back(fmt::format("--codec={}={}", stream.name, stream.codec));
  Process recorder(recorder_main(codecs));
  ASSERT_TRUE(recorder.prints("ready")) << recorder.err();
  const std::vector<bench::Sample> samples = bench::schedule(scale, 10min);
  const std::size_t owed = bench::schedule(scale, 1s).size();
  Process robot([&] {
    const bench::Generator generator;
    std::vector<Publisher> publishers;
    publishers.reserve(bench::profile.size());
    for (const auto& stream : bench::profile) publishers.push_back(bench::make_publisher(generator, {stream.sensor}));
    const os::Time start = os::Clock::now();
    for (std::size_t i = 0; i < samples.size(); ++i) {
      if (i == owed) say_ready();
      std::this_thread::sleep_until(start + samples[i].stamp);
      Publisher& publisher = publishers[bench::index_of(samples[i].sensor)];
      if (!publisher.wait_for_room(patience)) return 1;  // So that a slow machine loses nothing.
      bench::publish_sample(publisher, generator, samples[i]);
    }
    return 0;
  });
  ASSERT_TRUE(robot.prints("ready")) << robot.err();
  const Report report = terminate(recorder);
  EXPECT_TRUE(robot.running());
  for (const auto& stream : bench::profile) {
    EXPECT_GE(stream_in(report, stream.name).messages, bench::message_count(stream.sensor, scale, 1s)) << stream.name;
  }
}

}  // namespace
}  // namespace reel::test
