// When a running recorder makes rows durable, and what it says when that is late.

#include <thread>

#include "record/running.hpp"

namespace reel::test {
namespace {

std::uint64_t durable(Session& session) { return session.handover().queue.progress().durable; }

class BothModes : public testing::TestWithParam<Storage> {};
INSTANTIATE_TEST_SUITE_P(Lag, BothModes, testing::Values(Storage::shared, Storage::exclusive),
                         [](const auto& test) { return test.param == Storage::shared ? "shared" : "exclusive"; });

TEST(Lag, ExclusiveRowsWaitForTheIntervalUnlessAwaitedShortOfMemoryOrStopped) {
  Running session(
      {.output = output(), .from = {}, .storage = Storage::exclusive, .memory_bytes = 300'000, .sync_interval = 1h});
  append(session, "a", counted(0));
  ASSERT_TRUE(eventually([&] { return durable(session) == 1; })) << "the first has nothing to wait for";
  append(session, "a", counted(1));
  std::this_thread::sleep_for(300ms);  // Nothing is to happen.
  EXPECT_EQ(session.handover().queue.progress().committed, 1);
  EXPECT_EQ(session.handover().queue.want_durable(), 2);
  ASSERT_TRUE(eventually([&] { return durable(session) == 2; }));

  append(session, "a", counted(2, 110'000));
  ASSERT_TRUE(eventually([&] { return durable(session) == 3; })) << "a third of the memory";
  append(session, "a", counted(3, 90'000));
  EXPECT_EQ(session.try_append("a", counted(4, 250'000)), Admission::full);
  ASSERT_TRUE(eventually([&] { return durable(session) == 4; })) << "no room";
  append(session, "a", counted(4));
  EXPECT_GE(finish(session).sync_lag_max_s, 0.3);
  EXPECT_EQ(stored_counters(), range(0, 5));
}

TEST_P(BothModes, QuietStreamsBecomeDurableByThemselves) {
  Running session({.output = output(), .from = {}, .storage = GetParam()});
  for (std::uint64_t i = 0; i < 2; ++i) {
    append(session, "a", counted(i));
    ASSERT_TRUE(eventually([&] { return durable(session) == i + 1; }));
  }
  EXPECT_GT(session.handover().board.status().report.sync_lag_max_s, 0);
}

TEST_P(BothModes, SlowDiskIsToldOfAndItsLagReachesTheFileBeforeTheClose) {
  FaultVfs vfs;
  LogBook log;
  Running session({.output = output(), .from = {}, .storage = GetParam(), .on_log = log.sink()}, &vfs);
  std::atomic<bool> stalled{false};
  vfs.set_hook([&](const FileOperation& operation) {
    if (operation.kind == FileOperation::Kind::sync && !stalled.exchange(true)) std::this_thread::sleep_for(1200ms);
    return SQLITE_OK;
  });
  const os::Time before = os::Clock::now();
  append(session, "a", counted(0));
  ASSERT_TRUE(eventually([&] { return !session.handover().board.status().report.events.empty(); }));
  const double elapsed = os::to_seconds(os::Clock::now() - before);
  if (GetParam() == Storage::shared) {
    EXPECT_GE(Recording(output()).report().sync_lag_max_s, 1.2) << "as a crash would leave it";
  }

  for (const Report& report : {finish(session), verified_report()}) {
    EXPECT_THAT(report.sync_lag_max_s, testing::AllOf(testing::Ge(1.2), testing::Le(elapsed)));
    ASSERT_EQ(report.events.size(), 1);
    EXPECT_EQ(report.events[0].kind, "sync_lag");
    EXPECT_EQ(report.events[0].value, report.sync_lag_max_s);
  }
  EXPECT_EQ(log.count("to reach the device, beyond the bound of 1.0 s"), 1);
  EXPECT_FALSE(session.shortfall());
}

TEST(Lag, OfAMessageFromBeforeTheRunCountsFromItsStart) {
  const Bytes payload = counted(0);
  const os::Time before = os::Clock::now();
  Session session({.output = output()},
                  scripted({transport::Sample{.topic = "a", .payload = payload, .time = before - 1h}}));
  session.start();
  ASSERT_TRUE(eventually([&] { return durable(session) == 1; }));
  const double lag = finish(session).sync_lag_max_s;
  EXPECT_LE(lag, os::to_seconds(os::Clock::now() - before));
}

}  // namespace
}  // namespace reel::test
