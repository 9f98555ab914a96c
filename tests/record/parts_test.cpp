// Splitting and the black box, with faults on the disk. tests/tools drives them through the program.

#include <fmt/format.h>

#include "msg/poses.hpp"
#include "record/running.hpp"
#include "reel/recorder.hpp"
#include "store/files/part_names.hpp"
#include "support/coroutine.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

fs::path part(std::uint64_t number) { return store::part_file(output(), number); }

bool on_thread(std::string_view name) {
  std::array<char, 16> own{};
  ::pthread_getname_np(::pthread_self(), own.data(), own.size());
  return name == own.data();
}

bool stores(Session& session, std::uint64_t messages) {
  return eventually([&] {
    const Report report = session.status().report;
    return !report.streams.empty() && report.streams[0].messages == messages;
  });
}

fs::path result_of(Session& session, const std::shared_ptr<record::PartOrder>& order) {
  EXPECT_TRUE(eventually([&] { return session.handover().commands.result_of(*order).has_value(); }));
  return session.handover().commands.result_of(*order).value_or("");
}

/// Each message is a part of its own.
RecorderOptions tiny_parts() { return {.output = output(), .from = {}, .split_bytes = 1}; }

TEST(Split, AStreamThatIsFirstHeardInALaterPartKeepsTheCodecOfTheFileAppendedTo) {
  {
    Running first({.output = output(), .from = {}, .streams = {{"a", {.codec = make_codec("lz4+lcm")}}}});
    append(first, "/a#pkg.A", counted(0));
  }
  Running session({.output = output(), .from = {}, .on_existing = OnExisting::append});
  append(session, "/b", counted(1));
  EXPECT_EQ(result_of(session, session.split()), part(1));
  append(session, "/a#pkg.A", counted(2));
  EXPECT_EQ(finish(session).state, State::closed);
  EXPECT_EQ(stream_in(Recording(part(2)).report(), "a").codec, "lz4+lcm");
}

TEST(Split, AStuckCloseHoldsUpNoRowAndOnlyThenTheSplits) {
  FaultVfs vfs;
  Barrier disk;
  vfs.set_hook([&](const FileOperation&) { return on_thread("reel-closer") ? disk.pass(), SQLITE_OK : SQLITE_OK; });
  LogBook log;
  RecorderOptions options = tiny_parts();
  options.on_log = log.sink();
  Running session(options, &vfs);
  for (std::uint64_t i = 0; i < 20; ++i) append(session, "/a", counted(i));
  ASSERT_TRUE(stores(session, 20));
  EXPECT_EQ(session.status().report.parts, 5);
  EXPECT_TRUE(eventually([&] { return disk.arrived > 0; }));
  EXPECT_EQ(disk.arrived, 1);
  EXPECT_TRUE(log.has("slow to close"));

  disk.open();
  EXPECT_EQ(result_of(session, session.split()), part(5));
  append(session, "/a", counted(20));
  EXPECT_EQ(finish(session).state, State::closed);
  EXPECT_EQ(verified_report().state, State::closed);
  EXPECT_EQ(stored_counters(), range(0, 21));
}

TEST(Split, ALockedCommitThatIsRetriedWithFewerRowsChangesNoPose) {
  FaultVfs vfs;
  Barrier disk;
  vfs.set_hook([&](const FileOperation&) { return on_thread("reel-closer") ? disk.pass(), SQLITE_OK : SQLITE_OK; });
  LogBook log;
  RecorderOptions options = tiny_parts();
  options.streams = {{"leader", {.store = false}}, {"follower", {.pose = pose::Latest{"leader"}}}};
  options.on_log = log.sink();
  Running session(options, &vfs);
  for (std::uint64_t i = 0; i < 6; ++i) append(session, "/a", counted(i));
  ASSERT_TRUE(stores(session, 6));

  // While no part can be closed, the writer tries all of these at once. Afterwards it takes them one by one.
  std::optional<ForeignLock> lock(std::in_place, part(5));
  for (const double x : {1, 2}) {
    append(session, "/tf#tf2_msgs.TFMessage", tf_message({{"world", "lens", 99.5 + x / 4, {x}}}));
    for (const std::string topic : {"/camera", "/camera", "/leader", "/follower"}) {
      append(session, topic + "#geometry_msgs.PointStamped", point_stamped(100, "lens"));
    }
  }
  ASSERT_TRUE(eventually([&] { return log.has("holds the write lock"); }));
  disk.open();
  ASSERT_TRUE(eventually([] { return Recording(part(4)).report().state == State::closed; }));
  lock.reset();
  finish(session);

  std::map<std::string, std::vector<double>> xs;
  for (const auto& [stream, rows] : stored_rows()) {
    for (const StoredRow& row : rows) xs[stream].push_back(row.pose ? row.pose->x : -1);
  }
  EXPECT_THAT(xs["camera"], ElementsAre(1, 1, 2, 2));
  EXPECT_THAT(xs["follower"], ElementsAre(1, 2));
}

TEST(Split, APartThatCannotBeClosedOrBegunFailsTheRunAndLosesNothingSilently) {
  for (const char* victim : {"reel-closer", "reel-writer"}) {
    SCOPED_TRACE(victim);
    FaultVfs vfs;
    RecorderOptions options = tiny_parts();
    options.on_existing = OnExisting::overwrite;
    Running session(options, &vfs);
    append(session, "/a", counted(0));
    ASSERT_TRUE(stores(session, 1));
    // In a WAL, only a close and a new file write to the database itself.
    vfs.set_hook([&](const FileOperation& operation) {
      return on_thread(victim) && operation.file == FileOperation::File::database ? FaultVfs::io_error(operation)
                                                                                  : SQLITE_OK;
    });
    append(session, "/a", counted(1));
    ASSERT_TRUE(eventually([&] { return finished(session); }));
    const Report report = finish(session);
    EXPECT_EQ(report.state, State::failed);
    EXPECT_EQ(session.shortfall().value().code(), Errc::write_failed);
    EXPECT_EQ(report.streams.at(0).messages + report.lost, 2);
    EXPECT_EQ(stored_counters(), range(0, report.streams.at(0).messages));
    const Report whole = verified_report();
    EXPECT_TRUE(whole.state == State::failed || !whole.causes.empty());
  }
}

TEST(Split, ABacklogMovesNoBoundaryInTime) {
  const os::Time start = os::Clock::now() - 1h;
  const Bytes payload = counted(0);
  std::deque<transport::Event> script;
  for (const auto time : {0s, 4s, 9s, 10s, 19s, 500s})
    script.emplace_back(transport::Sample{"/a", "", payload, start + time});
  Session session({.output = output(), .split_time = 10s}, scripted(script));
  session.start();
  EXPECT_EQ(finish(session).parts, 3);
  for (const auto& [number, rows] : std::map<int, int>{{1, 3}, {2, 2}, {3, 1}}) {
    EXPECT_EQ(Recording(part(number)).report().streams.at(0).count, rows);
  }
}

TEST(Status, AnswersWhileTheDiskIsStalled) {
  FaultVfs vfs;
  Barrier disk;
  Running session({.output = output(), .from = {}}, &vfs);
  vfs.set_hook([&](const FileOperation&) { return disk.pass(), SQLITE_OK; });
  append(session, "/a", counted(0));
  ASSERT_TRUE(eventually([&] { return !session.status().alarms.empty(); }));
  session.mark("still here");
  const RecorderStatus status = session.status();
  EXPECT_THAT(status.alarms, ElementsAre(HasSubstr("for the disk")));
  EXPECT_GT(status.commit_lag, 1s);
  EXPECT_EQ(status.streams.at(0).heard, 1);
  disk.open();
  ASSERT_TRUE(eventually([&] { return session.status().alarms.empty(); }));
  finish(session);
  EXPECT_EQ(std::ranges::count(verified_report().events, "mark", &RunEvent::kind), 1);
}

TEST(BlackBox, StaysWithinItsBudgetAndListensWhileItWrites) {
  constexpr std::size_t memory = 4 << 20;
  FaultVfs vfs;
  Barrier disk;
  vfs.set_hook([&](const FileOperation&) { return disk.pass(), SQLITE_OK; });
  LogBook log;
  Running session({.output = output(), .from = {}, .snapshot = 1h, .memory_bytes = memory, .on_log = log.sink()}, &vfs);
  const auto send = [&](std::uint64_t counter, std::size_t size) {
    ASSERT_TRUE(eventually([&] { return session.try_append("/a", counted(counter, size)) == Admission::accepted; }));
    EXPECT_LE(session.handover().queue.budget().used(), memory);
  };
  for (std::uint64_t i = 0; i < 100; ++i) send(i, 100'000);
  const auto first = session.snapshot();
  ASSERT_TRUE(eventually([&] { return disk.arrived > 0; }));
  for (std::uint64_t i = 100; i < 105; ++i) send(i, 100'000);
  disk.open();
  EXPECT_EQ(result_of(session, first), part(1));
  EXPECT_EQ(stored_counters(), range(69, 31));  // Three quarters of the budget.
  EXPECT_THAT(verified_report().events.at(0).text, HasSubstr("all that the memory budget held"));
  EXPECT_TRUE(log.has("holds only about"));

  const auto second = session.snapshot();
  EXPECT_EQ(result_of(session, second), part(2));
  EXPECT_EQ(stored_counters(), range(69, 36));
  // One that is larger than the room that it leaves pushes more out, and does not wait for ever.
  for (std::uint64_t i = 0; i < 40; ++i) send(i, 100'000);
  send(40, memory / 2);
  EXPECT_EQ(finish(session).parts, 2);
}

TEST(BlackBox, ASnapshotThatIsOrderedBeforeAStopIsWritten) {
  Barrier encoder;
  Running session({.output = output(),
                   .from = {},
                   .streams = {{"a", hooked([&](ByteView, const std::stop_token&) { encoder.pass(); })}},
                   .snapshot = 1h});
  append(session, "/a", counted(0));
  const auto order = session.snapshot();
  session.stop();
  encoder.open();
  EXPECT_EQ(finish(session).state, State::closed);
  EXPECT_EQ(session.handover().commands.result_of(*order), part(1));
  EXPECT_EQ(stored_counters(), range(0, 1));
}

TEST(BlackBox, AFailedWriteFailsTheRunAndItsPartSaysWhatIsMissing) {
  FaultVfs vfs;
  std::atomic<bool> failed = false;
  // Once, in the middle of the payloads.
  vfs.set_hook([&, bytes = std::uint64_t{0}](const FileOperation& operation) mutable {
    if (operation.file == FileOperation::File::wal && operation.kind == FileOperation::Kind::write)
      bytes += operation.bytes;
    return bytes > 500'000 && !failed.exchange(true) ? SQLITE_FULL : SQLITE_OK;
  });
  Running session({.output = output(), .from = {}, .snapshot = 1h}, &vfs);
  for (std::uint64_t i = 0; i < 3; ++i) append(session, "/a", counted(i, 1 << 20));
  const auto order = session.snapshot();
  ASSERT_TRUE(eventually([&] { return finished(session); }));
  EXPECT_EQ(session.shortfall().value().code(), Errc::no_space);
  EXPECT_FALSE(session.handover().commands.result_of(*order));
  for (const Report& report : {finish(session), verified_report()}) {
    EXPECT_EQ(report.state, State::failed);
    EXPECT_THAT(report.causes, ElementsAre(testing::Pair("write_failed", 3)));
  }
}

TEST(BlackBox, KeepsTheLastSecondsWithTheirLossesPosesAndContext) {
  const os::Time now = os::Clock::now();
  const Bytes transform = tf_message({{"world", "base", 5, {.x = 7}}});
  const Bytes point = point_stamped(5, "base");
  const Bytes map = bytes("map");
  const std::string_view type = "geometry_msgs.PointStamped";
  Session session(
      {.output = output(), .snapshot = 10min},
      scripted({transport::Sample{"/tf", msg::tf_type, transform, now - 40min},
                transport::Sample{"/map", "", map, now - 30min, {}, true},
                transport::Gap{"/p", std::string(type), "queue_overflow", 3},
                transport::Sample{"/p", type, point, now - 20min}, transport::Sample{"/p", type, point, now - 5min},
                transport::Gap{"/p", std::string(type), "queue_overflow", 4}}));
  session.start();
  ASSERT_TRUE(eventually([&] { return session.status().report.lost == 7; }));
  result_of(session, session.snapshot());
  EXPECT_EQ(finish(session).lost, 7);
  EXPECT_EQ(verified_report().lost, 4);
  std::vector<std::string> rows;
  Recording(output()).read([&](const Row& row) {
    rows.push_back(fmt::format("{}{} {}", row.repeat ? "*" : "", row.stream, row.pose.value_or(Pose{}).x));
    return true;
  });
  EXPECT_THAT(rows, ElementsAre("*tf 0", "*map 0", "p 7"));
}

/// On this thread, because ThreadSanitizer cannot see how libstdc++ shares an exception between two.
template <class T>
T run_here(asio::awaitable<T> coroutine) {
  asio::io_context context;
  std::future<T> result = asio::co_spawn(context, std::move(coroutine), asio::use_future);
  context.run();
  return result.get();
}

TEST(Controls, AreInTheApi) {
  Recorder recorder({.output = output(), .from = {}, .meta = {{"site", "quarry"}}});
  EXPECT_EQ(recorder.try_append("/a", counted(0)), Admission::accepted);
  recorder.pause();
  recorder.pause();
  EXPECT_EQ(recorder.try_append("/a", counted(9)), Admission::paused);
  EXPECT_TRUE(recorder.status().paused);
  recorder.resume();
  recorder.resume();
  recorder.mark("here");
  EXPECT_EQ(run_here(recorder.split()), part(1));
  EXPECT_THAT([&] { return run_here(recorder.snapshot()); }, FailsWith(Errc::invalid_argument, "no black box"));
  EXPECT_THAT([&] { recorder.mark(std::string(5000, 'x')); }, FailsWith(Errc::too_large));
  EXPECT_EQ(recorder.try_append("/a", counted(1)), Admission::accepted);
  recorder.stop();
  EXPECT_THAT([&] { recorder.mark("late"); }, FailsWith(Errc::stopped));

  const Report report = run_here(recorder.run());
  EXPECT_EQ(report.parts, 2);
  EXPECT_EQ(report.streams.at(0).messages, 2);
  EXPECT_EQ(report.meta.at("site"), "quarry");
  std::vector<std::string> kinds;
  for (const RunEvent& event : verified_report().events) {
    if (event.kind != "sync_lag") kinds.push_back(fmt::format("{} {}", event.kind, event.arrival));
  }
  EXPECT_THAT(kinds, ElementsAre("pause 1", "resume 1", "mark 1"));
  EXPECT_EQ(Recording(part(2)).report().meta.at("site"), "quarry");
}

TEST(Controls, ABlackBoxHasOnlyItsSnapshot) {
  Recorder recorder({.output = output(), .from = {}, .snapshot = 1s});
  EXPECT_THAT([&] { return run_here(recorder.split()); }, FailsWith(Errc::invalid_argument, "snapshot"));
  EXPECT_THAT([&] { run_here(recorder.sync()); }, FailsWith(Errc::invalid_argument, "snapshot"));
  EXPECT_EQ(run_here(recorder.snapshot()), part(1));
}

}  // namespace
}  // namespace reel::test
