// Shutdown and failure, on a Session, which takes a VFS and sources of the test's choosing.

#include <thread>

#include "os/wait/event_fd.hpp"
#include "record/running.hpp"
#include "support/wait_paths.hpp"

namespace reel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

using Shutdown = OnWaitPath;
REEL_ON_BOTH_WAIT_PATHS(Shutdown);

void expect_failure(Session& session, Errc code, const std::string& part) {
  const std::optional<Error> error = session.shortfall();
  ASSERT_TRUE(error);
  EXPECT_EQ(error->code(), code);
  EXPECT_THAT(error->what(), HasSubstr(part));
}

TEST_P(Shutdown, AwaitsACallbackInFlightAndKeepsItsMessage) {
  Barrier callback;
  Running session({.output = output(), .drain_timeout = patience, .on_log = [&](auto, auto) { callback.pass(); }});
  Publisher publisher("a", small);
  publish(publisher, range(0, 10));
  ASSERT_TRUE(eventually([&] { return callback.arrived == 1; }));
  session.stop();
  session.stop();
  EXPECT_EQ(session.try_append("b", {}), Admission::stopped);
  EXPECT_FALSE(session.handover().queue.progress().sealed);
  callback.open();
  EXPECT_EQ(finish(session).state, State::closed);
  EXPECT_EQ(stored_counters(), range(0, 10));
}

TEST_P(Shutdown, AwaitsAnAppendInFlight) {
  Barrier callback;
  Running session(
      {.output = output(), .from = {}, .drain_timeout = patience, .on_log = [&](auto, auto) { callback.pass(); }});
  const std::jthread appender([&] { EXPECT_EQ(session.try_append("a", counted(7)), Admission::accepted); });
  ASSERT_TRUE(eventually([&] { return callback.arrived == 1; }));
  session.stop();
  callback.open();
  EXPECT_EQ(finish(session).state, State::closed);
  EXPECT_THAT(stored_counters(), ElementsAre(7));
}

TEST_P(Shutdown, CallbackThatNeverReturnsTimesOutAndAdmitsAnUnknownLoss) {
  Barrier callback;
  Running session({.output = output(), .drain_timeout = 50ms, .on_log = [&](auto, auto) { callback.pass(); }}, nullptr,
                  {1ms, 1ms, patience});
  Publisher publisher("a", small);
  publish(publisher, {0});
  ASSERT_TRUE(eventually([&] { return callback.arrived == 1; }));
  EXPECT_FALSE(finish(session).loss_exact);
  expect_failure(session, Errc::drain_timeout, "callback");
  callback.open();
  EXPECT_EQ(verified_report().state, State::failed);
  EXPECT_FALSE(verified_report().loss_exact);
}

TEST_P(Shutdown, FullBacklogDrainsTogetherWithTheQueuesAndCountsTheOverflow) {
  LogBook log;
  Running session({.output = output(),
                   .memory_bytes = 10'000,
                   .queue_messages = 100,
                   .drain_timeout = patience,
                   .on_log = log.sink()});
  std::optional<ForeignLock> lock(std::in_place);
  Publisher publisher("a", small);
  publish(publisher, range(0, 50));
  ASSERT_TRUE(eventually([&] { return log.has("memory budget"); }));
  const std::uint64_t accepted = session.handover().board.status().accepted;
  publish(publisher, range(50, 450));
  session.stop();
  lock.reset();

  const Report report = finish(session);
  EXPECT_EQ(stored_counters(), range(0, accepted + 100));
  EXPECT_THAT(report.streams.at(0).causes, ElementsAre(Pair("queue_overflow", 400 - accepted)));
  EXPECT_EQ(verified_report().lost, 400 - accepted);
  expect_failure(session, Errc::messages_lost, "queue_overflow");
  EXPECT_TRUE(log.has("a: lost"));
}

TEST_P(Shutdown, StuckEncoderIsReportedWithoutWaitingForItAndItsMessageIsSetAside) {
  Barrier encoder;
  std::atomic<bool> told_to_stop{false};
  const auto stick = [&](ByteView message, const std::stop_token& stop) {
    if (counter_of(message) != 1) return;
    encoder.pass();
    told_to_stop = stop.stop_requested();
  };
  {
    Running session({.output = output(), .from = {}, .streams = {{"a", hooked(stick)}}, .drain_timeout = 50ms});
    ASSERT_EQ(session.try_append("a", counted(0)), Admission::accepted);
    ASSERT_TRUE(eventually([] { return stored_counters().size() == 1; }));
    ASSERT_EQ(session.try_append("a", counted(1)), Admission::accepted);
    ASSERT_EQ(session.try_append("b", counted(2)), Admission::accepted);
    ASSERT_TRUE(eventually([&] { return encoder.arrived == 1; }));

    EXPECT_EQ(finish(session).state, State::failed);
    expect_failure(session, Errc::drain_timeout, "the encoder of a");
    encoder.open();
  }
  EXPECT_TRUE(told_to_stop) << "the destructor joins the encoder";
  const Report report = verified_report();
  EXPECT_EQ(report.state, State::failed);
  EXPECT_THAT(report.streams.at(0).causes, ElementsAre(Pair("drain_timeout", 1)));
  EXPECT_EQ(report.set_aside, 1);
  EXPECT_THAT(stored_counters(), ElementsAre(0, 2));
}

TEST_P(Shutdown, LockHeldPastTheDeadlineCountsBacklogAndQueueAsLost) {
  LogBook log;
  Running session({.output = output(), .memory_bytes = 10'000, .drain_timeout = 50ms, .on_log = log.sink()}, nullptr,
                  {1ms, patience, patience});
  const ForeignLock lock;
  Publisher publisher("a", small);
  publish(publisher, range(0, 100));
  ASSERT_TRUE(eventually([&] { return log.has("write lock"); }));
  const Report report = finish(session);
  expect_failure(session, Errc::drain_timeout, "write lock");
  EXPECT_THAT(report.streams.at(0).causes, ElementsAre(Pair("drain_timeout", 100)));
}

TEST_P(Shutdown, WriterStuckInTheDiskIsReportedWithoutIt) {
  FaultVfs vfs;
  Barrier disk;
  Running session({.output = output(), .from = {}, .drain_timeout = 50ms}, &vfs, {1ms, 1ms, 1ms});
  vfs.set_hook([&](const FileOperation&) { return disk.pass(), SQLITE_OK; });
  ASSERT_EQ(session.try_append("a", counted(0)), Admission::accepted);
  ASSERT_TRUE(eventually([&] { return disk.arrived == 1; }));
  const Report report = finish(session);
  expect_failure(session, Errc::drain_timeout, "disk");
  EXPECT_EQ(report.lost, 1);
  EXPECT_FALSE(report.loss_exact);
  disk.open();
}

TEST(Failure, FailedWriteEndsTheRunAndTheLedgerSaysWhatItCost) {
  FaultVfs vfs;
  Barrier disk;
  Running session({.output = output()}, &vfs);
  Publisher publisher("a", small);
  publish(publisher, range(0, 5));
  ASSERT_TRUE(eventually([&] { return session.handover().queue.progress().durable == 5; }))
      << "a quiet stream is synced too";
  vfs.set_hook([&](const FileOperation& operation) {
    disk.pass();
    return disk.arrived == 1 ? FaultVfs::io_error(operation) : SQLITE_OK;
  });
  publish(publisher, range(5, 20));
  disk.open();

  ASSERT_TRUE(eventually([&] { return finished(session); }));
  expect_failure(session, Errc::write_failed, "I/O");
  const Report report = verified_report();
  EXPECT_EQ(report.state, State::failed);
  EXPECT_THAT(report.error, HasSubstr("I/O"));
  EXPECT_THAT(report.streams.at(0).causes, ElementsAre(Pair("write_failed", 20)));
  EXPECT_EQ(stored_counters(), range(0, 5));
}

TEST(Failure, RowsAreNotDurableUntilASyncHasSucceeded) {
  FaultVfs vfs;
  Running session({.output = output(), .from = {}, .sync_interval = 1h}, &vfs);
  ASSERT_EQ(session.try_append("a", counted(0)), Admission::accepted);
  ASSERT_TRUE(eventually([&] { return session.handover().queue.progress().idle; }));
  vfs.set_hook([](const FileOperation& operation) {
    return operation.kind == FileOperation::Kind::sync ? FaultVfs::io_error(operation) : SQLITE_OK;
  });
  EXPECT_EQ(session.handover().queue.want_durable(), 1);
  ASSERT_TRUE(eventually([&] { return finished(session); }));
  EXPECT_EQ(session.handover().queue.progress().durable, 0);
  EXPECT_FALSE(session.handover().board.status().report.loss_exact);
  expect_failure(session, Errc::write_failed, "run.db");
}

TEST(Failure, BrokenSourceEndsTheRunWithItsCause) {
  struct Broken final : transport::Source {
    transport::Event poll() override { throw std::runtime_error("the cable is cut"); }
    bool prepare_wait() override { return true; }
    [[nodiscard]] int fd() const noexcept override { return event.fd(); }
    void close() override {}
    os::EventFd event;
  };
  record::Wiring wiring;
  wiring.sources.push_back(std::make_unique<Broken>());
  Session session({.output = output()}, std::move(wiring));
  session.start();
  ASSERT_TRUE(eventually([&] { return finished(session); }));
  expect_failure(session, Errc::system, "the cable is cut");
  EXPECT_EQ(verified_report().state, State::failed);
  EXPECT_FALSE(verified_report().loss_exact) << "its queues may have held anything";
  EXPECT_THAT(verified_report().causes, ElementsAre(Pair("source_failed", 0)));
}

TEST(Failure, RecordingMovedAwayFromItsWalFailsTheRun) {
  Running session({.output = output(), .from = {}});
  ASSERT_EQ(session.try_append("a", counted(0)), Admission::accepted);
  ASSERT_TRUE(
      eventually([&] { return session.handover().queue.progress().committed == 1; }));  // It is only in the WAL.
  std::filesystem::rename(output(), scratch() / "moved.db");
  // An idle recorder notices the move too, perhaps before this.
  const bool accepted = session.try_append("a", counted(1)) == Admission::accepted;
  ASSERT_TRUE(eventually([&] { return finished(session); }));
  expect_failure(session, Errc::write_failed, "moved");
  const StreamReport saved = Recording(scratch() / "moved.db").report().streams.at(0);
  EXPECT_GE(saved.count, 1);
  EXPECT_EQ(saved.count + saved.lost, accepted ? 2 : 1);
}

TEST(Failure, DeletedRecordingFailsTheRun) {
  for (const char* suffix : {"", "-wal"}) {
    Running session({.output = output(), .from = {}, .on_existing = OnExisting::overwrite});
    ASSERT_TRUE(std::filesystem::remove(output() += suffix));
    std::ignore = session.try_append("a", counted(0));  // An idle recorder may have noticed already.
    ASSERT_TRUE(eventually([&] { return finished(session); }));
    expect_failure(session, Errc::write_failed, "was deleted");
  }
}

}  // namespace
}  // namespace reel::test
