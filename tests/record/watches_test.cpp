// The decisions about syncs, disk space, readers and clocks, in simulated time.

#include <deque>
#include <random>

#include "record/health/clock_watch.hpp"
#include "record/health/lag_alarm.hpp"
#include "record/health/reader_watch.hpp"
#include "record/health/space_watch.hpp"
#include "record/queue/policy.hpp"
#include "record/write/event_queue.hpp"
#include "support/support.hpp"

namespace reel::test {
namespace {

using os::mib;
using record::Cadence;
using record::ReaderWatch;
using record::SpaceWatch;
using testing::DoubleNear;
using testing::ElementsAre;
using Action = Cadence::Action;
constexpr os::Time start{100s};

struct Simulated {
  os::Duration worst_lag{0};
  int syncs = 0;
};

/// A minute of the production profile's 39 MiB/s under the default settings, with silences and encoder stalls of up to
/// 600 ms, on a disk that takes 200 MiB/s and 20 ms for a sync.
Simulated simulate(Storage storage, unsigned seed) {
  struct Message {
    os::Time arrival;
    os::Time ready;
  };
  constexpr std::size_t message_bytes = 400 * os::kib;
  std::mt19937 random(seed);
  const auto up_to = [&](unsigned ms) { return std::chrono::milliseconds(random() % ms); };
  std::deque<Message> backlog;
  for (os::Time at = start, ready = start; at < start + 60s; at += 10ms) {
    if (random() % 300 == 0) at += up_to(3000);
    ready = std::max(ready, at + (random() % 300 == 0 ? up_to(600) : 2ms));
    backlog.push_back({at, ready});
  }

  const RecorderOptions usual;
  const auto limits = record::BatchLimits::of(storage, usual.memory_bytes);
  Cadence cadence(usual.commit_interval, usual.sync_interval, storage);
  Simulated result;
  os::Time unsynced = os::Time::max();
  for (os::Time now = start; !backlog.empty() || cadence.unsynced();) {
    std::size_t ready = 0;
    while (ready < backlog.size() && backlog[ready].ready <= now && ready * message_bytes < limits.max) ++ready;
    const os::Time oldest = !backlog.empty() && backlog[0].arrival <= now ? backlog[0].arrival : os::Time::max();
    const Cadence::Demand demand{
        .rows_ready = ready > 0, .pressing = ready * message_bytes >= limits.plenty, .oldest = oldest};
    const Action action = cadence.next(now, demand).action;
    const os::Time started = now;
    if (action == Action::commit) {
      now += static_cast<int>(ready) * 2ms;
      backlog.erase(backlog.begin(), backlog.begin() + static_cast<std::ptrdiff_t>(ready));
      cadence.committed(started, oldest);
      unsynced = std::min(unsynced, oldest);
    } else if (action == Action::sync) {
      cadence.synced(started, now += 20ms);
      result.worst_lag = std::max(result.worst_lag, now - std::exchange(unsynced, os::Time::max()));
      ++result.syncs;
    } else {
      now += 1ms;
    }
  }
  return result;
}

TEST(Cadence, EveryMessageIsOnTheDeviceWithinASecondInBothModes) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    for (const Storage storage : {Storage::shared, Storage::exclusive}) {
      const Simulated result = simulate(storage, seed);
      EXPECT_LE(result.worst_lag / 1ms, 1000) << "seed " << seed << ", mode " << static_cast<int>(storage);
      EXPECT_LE(result.syncs, storage == Storage::shared ? 160 : 130) << "about two a second";
    }
  }
}

TEST(Cadence, ExclusiveCommitsOnceAnIntervalUnlessPressedOrLate) {
  Cadence cadence(50ms, 500ms, Storage::exclusive);
  cadence.committed(start, start);
  EXPECT_EQ(cadence.next(start + 30ms, {}).action, Action::sync) << "the commit has made its rows durable";
  cadence.synced(start + 30ms, start + 30ms);
  EXPECT_EQ(cadence.next(start + 60ms, {.rows_ready = true, .oldest = start + 1ms}).until, start + 500ms);
  EXPECT_EQ(cadence.next(start + 60ms, {.rows_ready = true, .pressing = true}).action, Action::commit);
  EXPECT_EQ(cadence.next(start + 60ms, {.rows_ready = true, .oldest = start - 200ms}).until, start + 300ms);
  EXPECT_EQ(cadence.next(start + 60ms, {.rows_ready = true, .oldest = start - 9s}).until, start + 100ms);
  EXPECT_EQ(record::BatchLimits::of(Storage::exclusive, 300 * mib).max, 100 * mib);
  EXPECT_EQ(record::BatchLimits::of(Storage::exclusive, 4 * os::gib).max, 256 * mib);
}

TEST(BatchLimits, GrowWithHundredsOfStreams) {
  EXPECT_EQ(record::BatchLimits::of(Storage::shared, os::gib).max_with(8), 8 * mib);
  EXPECT_EQ(record::BatchLimits::of(Storage::shared, os::gib).max_with(512), 32 * mib);
}

TEST(Cadence, LateRowsAreSyncedAtOnceButNotAfterEveryCommit) {
  Cadence cadence(50ms, 500ms);
  cadence.committed(start, start - 2s);
  EXPECT_EQ(cadence.next(start + 5ms, {.rows_ready = true, .pressing = true}).action, Action::sync);
  cadence.synced(start + 5ms, start + 10ms);
  cadence.committed(start + 10ms, start - 2s);
  EXPECT_EQ(cadence.next(start + 15ms, {.rows_ready = true, .pressing = true}).action, Action::commit);
  EXPECT_EQ(cadence.next(start + 110ms, {.rows_ready = true, .pressing = true}).action, Action::sync);
}

TEST(LagAlarm, RingsBeyondTheBoundOnceAMinuteOrWhenTwiceAsBad) {
  record::LagAlarm alarm(500ms);
  EXPECT_FALSE(alarm.rings(start, 1s));
  EXPECT_TRUE(alarm.rings(start, 1100ms));
  EXPECT_FALSE(alarm.rings(start + 1s, 2s));
  EXPECT_TRUE(alarm.rings(start + 2s, 2200ms));
  EXPECT_FALSE(alarm.rings(start + 61s, 1100ms));
  EXPECT_TRUE(alarm.rings(start + 62s, 1100ms));
  EXPECT_EQ(record::LagAlarm(0s).bound(), 1s);
  EXPECT_EQ(record::LagAlarm(5s).bound(), 5500ms);
  EXPECT_EQ(record::LagAlarm(os::Duration::max()).bound(), os::Duration::max());
}

TEST(EventQueue, HoldsAnEventForItsMessagesAndBoundsEachKind) {
  record::EventQueue queue;
  for (int i = 0; i < 1000; ++i) queue.add({.kind = "often", .arrival = 5});
  queue.add({.kind = "rare", .arrival = 9});
  EXPECT_TRUE(queue.up_to(4).empty());
  ASSERT_EQ(queue.up_to(8).size(), 100);
  EXPECT_THAT(queue.up_to(8).back().text, testing::HasSubstr("only logged"));
  queue.written(100);
  queue.add({.kind = "often", .arrival = 9});
  ASSERT_EQ(queue.last(7).size(), 1);
  EXPECT_EQ(queue.last(7)[0].arrival, 7);
}

TEST(ClockWatch, TellsStepsFromSuspendsAndIgnoresDrift) {
  record::ClockWatch watch({.wall_s = 1e9});
  for (int i = 1; i <= 100; ++i) EXPECT_FALSE(watch.look({.wall_s = 1e9 + i * 0.01}));
  const auto back = watch.look({.wall_s = 1e9 - 8e6 + 1}).value();
  EXPECT_EQ(back.step_s, -8e6);
  EXPECT_EQ(back.suspend_s, 0);
  EXPECT_TRUE(back.precedes(1e9 - 8e6 + 3));
  EXPECT_FALSE(back.precedes(1e9));
  const auto slept = watch.look({.wall_s = 1e9 - 8e6 + 61, .boot_s = 60}).value();
  EXPECT_EQ(slept.step_s, 0);
  EXPECT_EQ(slept.suspend_s, 60);
}

TEST(ReaderWatch, TellsOfAReaderThatStaysAndSpendsLittleOnRetries) {
  using News = ReaderWatch::News;
  ReaderWatch watch;
  EXPECT_EQ(watch.checkpointed(start, start, 16, 16), News::none);
  EXPECT_EQ(watch.retry_at(), start + ReaderWatch::retry);
  EXPECT_EQ(watch.checkpointed(start + 1s, start + 1s, 20, 0), News::none) << "it was only passing";
  EXPECT_EQ(watch.retry_at(), os::Time::max());

  EXPECT_EQ(watch.checkpointed(start + 9s, start + 9s, 16, 16), News::none);
  EXPECT_EQ(watch.checkpointed(start + 12s, start + 12s, 100, 100), News::holding);
  EXPECT_EQ(watch.checkpointed(start + 13s, start + 14s, 399, 399), News::none);
  EXPECT_EQ(watch.retry_at(), start + 34s);
  EXPECT_EQ(watch.checkpointed(start + 34s, start + 34s, 400, 400), News::holding);
  EXPECT_EQ(watch.checkpointed(start + 35s, start + 36s, 400, 200), News::none);
  EXPECT_EQ(watch.retry_at(), start + 36s) << "a step that copied something is followed by the next";
  EXPECT_EQ(watch.checkpointed(start + 36s, start + 37s, 200, 0), News::released);
  EXPECT_EQ(watch.held_for(), 28s);
}

SpaceWatch::Reading disk_with(std::uint64_t free, std::uint64_t backlog = 0, std::uint64_t wal = 0) {
  return {.disk = {.free_bytes = free, .total_bytes = 1024 * os::gib, .wal_bytes = wal}, .backlog_bytes = backlog};
}

struct Filled {
  std::vector<double> warnings;
  std::vector<double> really_left;
  std::uint64_t free = 0;
};

/// Writes 10 MiB/s to a disk that lasts an hour, until told to stop.
Filled fill(std::optional<os::Duration> duration) {
  SpaceWatch watch({}, Storage::shared, start, duration);
  Filled result{.free = (36'000 + 256) * mib};
  std::uint64_t stored = 0;
  for (os::Time now = start; result.free > 0 && (!duration || now < start + *duration); now += 100ms) {
    SpaceWatch::Reading reading = disk_with(result.free -= mib);
    reading.stored_bytes = stored += mib;
    const SpaceWatch::Verdict verdict = watch.look(now, reading);
    if (verdict.stop) break;
    if (!verdict.warning) continue;
    result.warnings.push_back(os::to_seconds(*verdict.warning));
    result.really_left.push_back(os::to_seconds(start + 1h - now));
  }
  return result;
}

TEST(SpaceWatch, WarnsAtFallingTimesAndStopsJustAboveTheMinimum) {
  const Filled filled = fill({});
  EXPECT_THAT(filled.warnings, ElementsAre(DoubleNear(1800, 1), DoubleNear(1200, 1), DoubleNear(600, 1),
                                           DoubleNear(120, 1), DoubleNear(30, 1), DoubleNear(10, 1)));
  EXPECT_THAT(filled.warnings, testing::Pointwise(DoubleNear(2), filled.really_left));
  EXPECT_THAT(filled.free / mib, testing::AllOf(testing::Gt(256), testing::Lt(276)));
  EXPECT_THAT(fill(59min).warnings, testing::IsEmpty()) << "the run ends first";
}

TEST(SpaceWatch, CountsTheWalAndTheBacklog) {
  const auto stops = [](std::optional<std::uint64_t> min_free, const SpaceWatch::Reading& reading) {
    return SpaceWatch(min_free, Storage::shared, start, {}).look(start, reading).stop;
  };
  EXPECT_FALSE(stops(100 * mib, disk_with(400 * mib, 50 * mib, 100 * mib)));
  EXPECT_TRUE(stops(100 * mib, disk_with(400 * mib, 0, 300 * mib)));
  EXPECT_TRUE(stops(100 * mib, disk_with(400 * mib, 300 * mib, 0)));
  EXPECT_FALSE(stops(0, disk_with(0, 300 * mib, 300 * mib)));
  EXPECT_FALSE(stops(100 * mib, {})) << "a file system that does not tell its size";
  const SpaceWatch unset({}, Storage::shared, start, {});
  EXPECT_EQ(unset.min_free({.total_bytes = 100 * mib}), 2 * mib);
  EXPECT_EQ(unset.min_free({.total_bytes = 100 * os::gib}), 256 * mib);
}

TEST(SpaceWatch, TheShutdownKeepsTheMinimumUnlessAnotherProgramHasTakenIt) {
  SpaceWatch flooded(100 * mib, Storage::exclusive, start, {});
  EXPECT_TRUE(flooded.look(start, disk_with(110 * mib, 500 * mib)).stop);
  EXPECT_THAT(flooded.batch_bytes_allowed() / mib, testing::AllOf(testing::Ge(8), testing::Lt(10)));
  EXPECT_FALSE(flooded.look(start, disk_with(100 * mib, 490 * mib)).stop) << "it says so once";
  EXPECT_EQ(flooded.batch_bytes_allowed(), 0);

  SpaceWatch robbed(100 * mib, Storage::exclusive, start, {});
  EXPECT_TRUE(robbed.look(start, disk_with(50 * mib, 5 * mib)).stop);
  EXPECT_GE(robbed.batch_bytes_allowed(), 5 * mib);
  EXPECT_FALSE(robbed.look(start, disk_with(20 * mib, 5 * mib)).stop);
  EXPECT_GE(robbed.batch_bytes_allowed(), 5 * mib) << "also if it goes on taking";
}

}  // namespace
}  // namespace reel::test
