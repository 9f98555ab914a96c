#include "record/queue/policy.hpp"

#include <rapidcheck.h>

#include "record/health/latency.hpp"
#include "record/queue/backlog.hpp"
#include "support/support.hpp"

namespace reel::test {
namespace {

using record::Cadence;
using Action = Cadence::Action;
constexpr os::Time start{100s};

TEST(Cadence, CommitsAFirstRowAtOnceAndGathersTheRest) {
  Cadence cadence(50ms, 500ms);
  EXPECT_TRUE(cadence.next(start, {}).wake_on_row);
  EXPECT_EQ(cadence.next(start, {.rows_ready = true}).action, Action::commit);
  cadence.committed(start);

  const Cadence::Step step = cadence.next(start + 10ms, {.rows_ready = true});
  EXPECT_EQ(step.action, Action::sleep);
  EXPECT_EQ(step.until, start + 50ms);
  EXPECT_FALSE(step.wake_on_row);
  EXPECT_EQ(cadence.next(start + 10ms, {.rows_ready = true, .pressing = true}).action, Action::commit);
  EXPECT_EQ(cadence.next(start + 50ms, {.rows_ready = true}).action, Action::commit);
}

TEST(Cadence, SyncsInTimeWhetherQuietOrBusy) {
  Cadence cadence(50ms, 500ms);
  cadence.synced(start - 1s, start - 900ms);
  cadence.committed(start);
  cadence.committed(start + 200ms);
  EXPECT_EQ(cadence.next(start + 260ms, {}).until, start + 300ms) << "early by a commit and one and a half syncs";
  EXPECT_EQ(cadence.next(start + 300ms, {.rows_ready = true, .pressing = true}).action, Action::sync);
  EXPECT_EQ(cadence.next(start + 210ms, {.sync_wanted = true}).action, Action::sync);
  cadence.synced(start + 300ms, start + 301ms);
  EXPECT_EQ(cadence.next(start + 10s, {}).until, os::Time::max());
}

TEST(Cadence, BacksOffFromALockEvenWhenPressed) {
  Cadence cadence(50ms, 500ms);
  cadence.found_locked(start);
  EXPECT_EQ(cadence.next(start, {.rows_ready = true, .pressing = true}).until, start + Cadence::lock_retry);
}

TEST(DrainPlan, LeavesTimeToSaveALargeBacklog) {
  const record::DrainPlan plan(start, 10s);
  EXPECT_EQ(plan.abandon_encoders(start, os::mib), start + 10s);
  EXPECT_EQ(plan.abandon_encoders(start, 128 * os::mib), start + 8500ms);
  EXPECT_EQ(plan.abandon_encoders(start, 4 * os::gib), start + 5s);
  EXPECT_EQ(plan.abandon_encoders(start + 7s, 4 * os::gib), start + 10s)
      << "encoders that make progress get all the time";
  EXPECT_EQ(record::DrainPlan(start, os::Duration::max()).abandon_writer(), os::Time::max());
}

TEST(Backlog, GivesOutExactlyTheReadyPrefixWhateverOrderEncodersFinishIn) {
  EXPECT_TRUE(rc::check([](const std::vector<std::uint8_t>& picks) {
    record::Backlog backlog;
    std::vector<std::shared_ptr<record::Entry>> encoding;
    for (std::size_t i = 0; i < picks.size(); ++i)
      backlog.push(encoding.emplace_back(std::make_shared<record::Entry>()));
    std::uint64_t next = 0;
    for (const std::uint8_t pick : picks) {
      const auto finished = encoding.begin() + static_cast<std::ptrdiff_t>(pick % encoding.size());
      (*finished)->encoding.emplace();
      encoding.erase(finished);
      backlog.advance();
      for (const auto& entry : backlog.pop(backlog.front(record::batch_bytes_max).size()))
        RC_ASSERT(entry->arrival == next++);
      RC_ASSERT(next == (encoding.empty() ? picks.size() : encoding.front()->arrival));
    }
  }));
}

TEST(LossList, MergesOnlyWhatContinues) {
  record::LossList losses;
  for (const store::Origin origin : {store::Origin{2, 0}, {4, 0}, {2, 1}, {2, 3}})
    losses.add({.origin = origin}, "write_failed");
  EXPECT_THAT(losses.entries(), testing::ElementsAre(testing::Field(&record::Entry::loss_count, 2),
                                                     testing::Field(&record::Entry::loss_count, 1),
                                                     testing::Field(&record::Entry::loss_count, 1)));
}

TEST(LatencyHistogram, QuantileIsAtMostSevenPercentHigh) {
  EXPECT_EQ(record::LatencyHistogram().quantile(0.99), 0s);
  EXPECT_TRUE(rc::check([] {
    const std::int64_t ns = *rc::gen::inRange<std::int64_t>(0, std::int64_t{1} << *rc::gen::inRange(1, 60));
    record::LatencyHistogram histogram;
    for (int i = 0; i < 99; ++i) histogram.add(os::Duration(ns));
    histogram.add(os::Duration::max());
    RC_ASSERT(histogram.quantile(0.99).count() >= ns);
    RC_ASSERT(histogram.quantile(0.99).count() <= ns + ns / 15);
  }));
}

}  // namespace
}  // namespace reel::test
