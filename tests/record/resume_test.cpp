// Taking up publishers whose numbers promise less than shared memory's, and the cases that no process can be timed for.

#include "record/admit/resume.hpp"

#include "record/running.hpp"

namespace reel::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;
using transport::Gap;
using transport::Origin;
using Script = std::deque<transport::Event>;

transport::Sample sample(std::string_view topic, std::uint64_t publisher, std::uint64_t sequence) {
  static const Bytes payload = counted(0);
  return {topic, "", payload, os::Clock::now(), Origin{publisher, sequence}};
}

/// Adds a run of `script`, which is numbered as loosely as Zenoh's messages. Unless it is `stopped`, it fails.
Report add_run(Script script, bool stopped = false) {
  record::Wiring wiring = scripted(std::move(script));
  wiring.store.on_existing = OnExisting::append;
  Session session({.output = output(), .on_existing = OnExisting::append}, std::move(wiring));
  session.start();
  if (!stopped) session.handover().state.fail(Error(Errc::system, "cut short"));
  return finish(session);
}

TEST(Resume, ALooseNumberingGivesItsFirstGapAndLosesNoMessage) {
  add_run({sample("a", 1, 4), sample("a", 1, 2), sample("b", 2, 9)});
  // The second has begun again from 0, under the same id.
  const Report report = add_run({sample("a", 1, 8), sample("a", 1, 20), sample("b", 2, 0)}, true);
  EXPECT_THAT(report.causes, ElementsAre(Pair("recorder_down", 3)));
  EXPECT_EQ(stream_in(report, "a").lost, 3);
  EXPECT_EQ(stream_in(report, "b").messages, 1);
  verified_report();
}

TEST(Resume, NumbersThatSpanTopicsBlameNone) {
  add_run({sample("a", 1, 0), sample("b", 1, 1), sample("a", 2, 0)});
  EXPECT_THAT(add_run({sample("a", 1, 5), sample("b", 2, 5)}, true).causes, IsEmpty());
}

TEST(Resume, ALossWithoutARangeIsNotCountedAgain) {
  add_run({sample("a", 1, 0), Gap{"a", "", "queue_overflow", 2}, sample("b", 2, 0)});
  const Report report = add_run({sample("a", 1, 3), Gap{"b", "", "queue_overflow", 2}, sample("b", 2, 3)}, true);
  EXPECT_THAT(report.causes, ElementsAre(Pair("queue_overflow", 2)));
}

TEST(Resume, AGapIsOwedAcrossRunsThatWereCutShortButNotAcrossAStop) {
  add_run({sample("a", 1, 0), sample("b", 2, 0)});
  add_run({});
  EXPECT_EQ(add_run({sample("a", 1, 5)}, true).lost, 4);
  add_run({});
  EXPECT_EQ(add_run({sample("b", 2, 5)}, true).lost, 0);
}

// A recorder subscribes before it claims the file, so its queues can hold what the last one has still stored.
TEST(Resume, AStrictNumberingCutsOutAllThatTheFileAccountsFor) {
  auto source = std::make_unique<ScriptedSource>();
  source->strict = true;
  source->script = {sample("a", 1, 5), Gap{"a", "", "queue_overflow", 2, Origin{1, 6}}, sample("a", 1, 8),
                    Gap{"a", "", "queue_overflow", 3, Origin{1, 9}}, sample("a", 1, 13)};
  record::Sources sources;
  sources.push_back(std::move(source));
  sources = record::resume(std::move(sources), {{1, {.end_sequence = 10, .owed = true}}});
  const auto is_gap = [](const char* cause, std::uint64_t first, std::uint64_t count) {
    return testing::VariantWith<Gap>(testing::Truly(
        [=](const Gap& gap) { return gap.cause == cause && gap.first->sequence == first && gap.count == count; }));
  };
  EXPECT_THAT(sources[0]->poll(), is_gap("queue_overflow", 10, 2));
  EXPECT_THAT(sources[0]->poll(), is_gap("recorder_down", 12, 1));
  EXPECT_EQ(std::get<transport::Sample>(sources[0]->poll()).origin->sequence, 13);
  EXPECT_EQ(sources[0]->poll().index(), 0);
}

}  // namespace
}  // namespace reel::test
