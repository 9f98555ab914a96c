#include "reel/recorder.hpp"

#include <map>

#include <boost/asio/bind_cancellation_slot.hpp>

#include "msg/lcm/wire.hpp"
#include "msg/schema/schema.hpp"
#include "os/clock.hpp"
#include "record/helpers.hpp"
#include "support/coroutine.hpp"
#include "support/fault_vfs.hpp"
#include "support/process.hpp"
#include "support/wait_paths.hpp"

namespace reel::test {
namespace {

using testing::ElementsAre;
using testing::Pair;

Report finish(Recorder& recorder) {
  recorder.stop();
  return Executor().await(recorder.run());
}

asio::awaitable<void> append_all(Recorder& recorder, std::string topic, Counters counters, std::size_t size) {
  for (const std::uint64_t counter : counters) {
    const Bytes payload = counted(counter, size);
    co_await recorder.append(topic, payload);
  }
}

using Recorded = OnWaitPath;
REEL_ON_BOTH_WAIT_PATHS(Recorded);

TEST_P(Recorded, StoresTopicsInPublishOrderWhileEncodersOvertakeEachOther) {
  Process source([] {
    Publisher plain("/plain", small);
    Publisher encoded("/encoded", small);
    const Publisher ignored("/other", small);
    if (!plain.wait_for_subscribers(1, patience)) return 1;
    for (std::uint64_t i = 0; i < 3000; ++i) (i % 3 == 0 ? plain : encoded).publish(counted(i));
    Publisher("/other").publish(counted(0));
    return 0;
  });
  Barrier first;
  const auto hold_first = [&](ByteView message, const std::stop_token&) {
    if (counter_of(message) == 1) first.pass();
    if (counter_of(message) == 2999) first.open();
  };
  Recorder recorder({.output = output(), .include = {"plain", "/enc*"}, .streams = {{"encoded", hooked(hold_first)}}});
  ASSERT_EQ(source.wait(), 0) << source.err();

  const Report report = finish(recorder);
  EXPECT_EQ(report.state, State::closed);
  EXPECT_EQ(stored_counters(), range(0, 3000));
  EXPECT_EQ(verified_report().streams.at(1).codec, "hooked");
  EXPECT_GT(recorder.status().commit_latency_p99, 0s);
  EXPECT_EQ(recorder.status().backlog_bytes, 0);
}

TEST(Recorder, AppendsFromManyThreadsWaitForRoomAndKeepTheirOrder) {
  Executor executor(4);
  Recorder recorder({.output = output(), .from = {}, .memory_bytes = 16'000});
  std::vector<std::future<void>> appenders;
  appenders.reserve(8);
  for (int i = 0; i < 8; ++i)
    appenders.push_back(executor.spawn(append_all(recorder, "t" + std::to_string(i), range(0, 100), 1000)));
  for (auto& appender : appenders) appender.get();
  finish(recorder);

  std::map<std::string, std::uint64_t> next;
  Recording(output()).read([&](const Row& row) {
    EXPECT_EQ(counter_of(row.payload), next[std::string(row.stream)]++);
    return true;
  });
  EXPECT_THAT(next, testing::AllOf(testing::SizeIs(8), testing::Each(Pair(testing::_, 100))));
}

TEST(Recorder, HeldLockIsWaitedOutAndAFullBudgetRefusesAtOnce) {
  Executor executor;
  LogBook log;
  Recorder recorder({.output = output(), .from = {}, .memory_bytes = 100'000, .on_log = log.sink()});
  std::optional<ForeignLock> lock(std::in_place);
  std::uint64_t count = 0;
  while (recorder.try_append("a", counted(count, 1000)) == Admission::accepted) ++count;
  EXPECT_EQ(recorder.try_append("a", counted(count, 1000)), Admission::full);
  EXPECT_EQ(recorder.try_append("a", counted(count, 100'000)), Admission::too_large);
  auto waiting = executor.spawn(append_all(recorder, "a", {count}, 1000));
  auto synced = executor.spawn(recorder.sync());
  ASSERT_TRUE(eventually([&] { return log.has("holds the write lock"); }));
  EXPECT_FALSE(is_ready(waiting) || is_ready(synced));

  lock.reset();
  waiting.get();
  synced.get();
  EXPECT_GE(stored_counters().size(), count);
  finish(recorder);
  EXPECT_EQ(stored_counters(), range(0, count + 1));
  EXPECT_EQ(recorder.try_append("a", {}), Admission::stopped);
}

TEST(Recorder, SyncWaitsForTheDevice) {
  Executor executor;
  Barrier device;
  FaultVfs vfs;
  sqlite3_vfs_register(sqlite3_vfs_find(vfs.name().c_str()), 1);
  Recorder recorder({.output = output(), .from = {}, .sync_interval = 1h});
  executor.await(append_all(recorder, "a", {0}, 8));
  ASSERT_TRUE(eventually([] { return stored_counters().size() == 1; }));
  vfs.set_hook([&](const FileOperation& operation) {
    if (operation.kind == FileOperation::Kind::sync) device.pass();
    return SQLITE_OK;
  });
  auto synced = executor.spawn(recorder.sync());
  ASSERT_TRUE(eventually([&] { return device.arrived == 1; }));
  EXPECT_FALSE(is_ready(synced));
  device.open();
  synced.get();
}

TEST(Recorder, LogMayCallBackFromTheVeryStart) {
  write_file(output(), bytes("an earlier run"));
  Recorder recorder({.output = output(), .on_log = [&recorder](auto, auto) { recorder.stop(); }});
  EXPECT_EQ(Executor().await(recorder.run()).state, State::closed);
}

TEST(Recorder, WaitingAppendEndsOnCancellationAndOnStop) {
  asio::io_context context;
  Recorder recorder({.output = output(), .from = {}, .memory_bytes = 2000});
  std::optional<ForeignLock> lock(std::in_place);
  asio::cancellation_signal cancel;
  auto cancelled = asio::co_spawn(context, append_all(recorder, "a", {0, 1}, 1000),
                                  asio::bind_cancellation_slot(cancel.slot(), asio::use_future));
  auto stopped = asio::co_spawn(context, append_all(recorder, "a", {2}, 1000), asio::use_future);
  context.poll();
  cancel.emit(asio::cancellation_type::terminal);
  context.poll();
  recorder.stop();
  context.run();
  EXPECT_THROW(cancelled.get(), boost::system::system_error);
  EXPECT_THAT([&] { stopped.get(); }, FailsWith(Errc::stopped));
  lock.reset();
  finish(recorder);
  EXPECT_THAT(stored_counters(), ElementsAre(0));
}

TEST(Recorder, CancellingRunDrainsAndStillReports) {
  asio::io_context context;
  Recorder recorder({.output = output()});
  asio::cancellation_signal cancel;
  auto report = asio::co_spawn(context, recorder.run(), asio::bind_cancellation_slot(cancel.slot(), asio::use_future));
  context.poll();
  Publisher publisher("a", small);
  publish(publisher, range(0, 500));
  cancel.emit(asio::cancellation_type::terminal);
  context.run();
  EXPECT_EQ(report.get().streams.at(0).count, 500);
  EXPECT_EQ(verified_report().state, State::closed);
}

asio::awaitable<void> own_a_recorder(RecorderOptions options) {
  Recorder recorder(std::move(options));
  const Counters counters = range(0, 10);
  co_await append_all(recorder, "a", counters, 8);
  co_await recorder.run();
}

TEST(Recorder, DestroyingTheContextStillClosesTheFile) {
  {
    asio::io_context context;
    asio::co_spawn(context, own_a_recorder({.output = output()}),
                   [](const std::exception_ptr&) { ADD_FAILURE() << "it was never stopped"; });
    context.poll();
  }
  EXPECT_EQ(verified_report().state, State::closed);
  EXPECT_EQ(stored_counters(), range(0, 10));
}

TEST(Recorder, DurationEndsTheRunAndAnUnusedSettingIsPointedOut) {
  LogBook log;
  Recorder recorder({.output = output(), .streams = {{"dpeth", {}}}, .duration = 20ms, .on_log = log.sink()});
  const Report report = Executor().await(recorder.run());
  EXPECT_EQ(report.state, State::closed);
  EXPECT_TRUE(log.has("no stream called 'dpeth'"));
}

TEST(Recorder, RejectedMessageIsSetAsideAndFailsTheRun) {
  LogBook log;
  const auto reject_one = [](ByteView message, const std::stop_token&) {
    if (counter_of(message) == 1) throw std::runtime_error("one is unlucky");
  };
  Recorder recorder({.output = output(), .streams = {{"/a", hooked(reject_one)}}, .on_log = log.sink()});
  Executor().await(append_all(recorder, "/a", range(0, 3), 8));
  EXPECT_THAT([&] { finish(recorder); }, FailsWith(Errc::messages_lost, "codec_failed 1"));
  EXPECT_TRUE(log.has("one is unlucky"));
  EXPECT_THAT(stored_counters(), ElementsAre(0, 2));
  EXPECT_EQ(verified_report().set_aside, 1);
}

TEST(Recorder, LossStopsTheRunIfAsked) {
  Recorder recorder({.output = output(), .on_loss = OnLoss::stop, .memory_bytes = 2000});
  Publisher publisher("a");
  publisher.publish(counted(0, 4000));
  try {
    Executor().await(recorder.run());
    ADD_FAILURE() << "the run must fail";
  } catch (const RecorderError& error) {
    EXPECT_EQ(error.code(), Errc::messages_lost);
    EXPECT_THAT(error.report().streams.at(0).causes, ElementsAre(Pair("too_large", 1)));
  }
}

Bytes tf_batch(const std::vector<std::int32_t>& seconds) {
  msg::WireWriter wire;
  wire.u64(msg::Schemas::builtin().find("tf2_msgs.TFMessage")->fingerprint)
      .i32(static_cast<std::int32_t>(seconds.size()));
  for (const std::int32_t second : seconds) {
    wire.i32(1).i32(second).i32(500'000'000).string("world").string("base");
    for (int i = 0; i < 7; ++i) wire.f64(0);
  }
  return wire.take();
}

TEST(Recorder, TfBatchBecomesARowPerTransformTimedByStampElseArrival) {
  Recorder recorder({.output = output(), .from = {}});
  const double before = os::wall_now();
  for (const Bytes& message : {tf_batch({7, 5}), tf_batch({}), bytes("cut short")}) {
    ASSERT_EQ(recorder.try_append("/tf#tf2_msgs.TFMessage", message), Admission::accepted);
  }
  finish(recorder);

  std::vector<std::pair<std::uint64_t, double>> rows;
  Recording(output()).read([&](const Row& row) {
    rows.emplace_back(*row.arrival, row.ts);
    return true;
  });
  const auto arrival = testing::DoubleNear(before, os::to_seconds(patience));
  EXPECT_THAT(rows, ElementsAre(Pair(0, 7.5), Pair(0, 5.5), Pair(1, arrival), Pair(2, arrival)));
  EXPECT_EQ(verified_report().streams.at(0).messages, 3);
}

TEST(Recorder, WrongOptionsLeaveTheOutputAlone) {
  write_file(output(), bytes("precious"));
  EXPECT_THAT([] { Recorder({.output = output(), .memory_bytes = 1}); }, FailsWith(Errc::invalid_argument, "memory"));
  EXPECT_THAT([] { Recorder({.output = output(), .include = {""}}); }, FailsWith(Errc::invalid_argument, "pattern"));
  EXPECT_EQ(text(read_file(output())), "precious");
}

TEST(Readme, ExampleRecordsWhatItAppends) {
  Process example({"env", "-C", scratch(), README_EXAMPLE});
  ASSERT_EQ(example.wait(), 0) << example.err();
  EXPECT_THAT(example.out(), testing::HasSubstr("note: 1"));
  EXPECT_EQ(verified_report().streams.at(0).count, 1);
}

}  // namespace
}  // namespace reel::test
