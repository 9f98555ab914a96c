// Orders among the messages of a recorder that is behind, and what its backlog holds.

#include <algorithm>
#include <deque>
#include <mutex>
#include <random>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "msg/poses.hpp"
#include "record/running.hpp"
#include "store/files/part_names.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;
using transport::Gap;
using transport::Sample;

fs::path part(std::uint64_t number) { return store::part_file(output(), number); }

/// A source that a test fills, and that shows nothing of its queue while it is behind.
class QueueSource final : public transport::Source {
 public:
  void add(transport::Event event) {
    const std::lock_guard lock(mutex_);
    queue_.push_back(std::move(event));
    event_.set();
  }
  void publish(std::uint64_t counter, std::size_t size = 8, os::Time time = os::Clock::now()) {
    add(Sample{"/a", "", payloads_.emplace_back(counted(counter, size)), time});
  }
  void catch_up() {
    const std::lock_guard lock(mutex_);
    behind_ = false;
    event_.set();
  }

  transport::Event poll() override {
    const std::lock_guard lock(mutex_);
    event_.clear();
    unread_ = behind_;
    if (behind_ || queue_.empty()) return {};
    transport::Event next = std::move(queue_.front());
    queue_.pop_front();
    return next;
  }
  [[nodiscard]] os::Time unread_since() const noexcept override { return unread_ ? os::Time() : os::Time::max(); }
  bool prepare_wait() override { return true; }
  [[nodiscard]] int fd() const noexcept override { return event_.fd(); }
  void close() override { catch_up(); }

 private:
  std::deque<Bytes> payloads_;
  bool unread_ = true;
  std::mutex mutex_;  // Guards all below.
  std::deque<transport::Event> queue_;
  bool behind_ = true;
  os::EventFd event_;
};

/// A session whose sources start out behind.
struct Behind {
  explicit Behind(const RecorderOptions& options, int count = 1) : session(options, wiring(count)) { session.start(); }

  record::Wiring wiring(int count) {
    record::Wiring made{.graces = unhurried};
    for (; count > 0; --count) {
      auto source = std::make_unique<QueueSource>();
      sources.push_back(source.get());
      made.sources.push_back(std::move(source));
    }
    return made;
  }
  QueueSource* operator->() { return sources[0]; }
  fs::path result_of(const std::shared_ptr<record::PartOrder>& order) {
    EXPECT_TRUE(eventually([&] { return session.handover().commands.result_of(*order).has_value(); }));
    return session.handover().commands.result_of(*order).value_or("");
  }

  std::vector<QueueSource*> sources;  ///< They last until the session stops.
  Session session;
};

Counters counters_in(const fs::path& file) {
  Counters counters;
  Recording(file).read([&](const Row& row) {
    counters.push_back(counter_of(row.payload));
    return true;
  });
  return counters;
}

/// "kind arrival" of those whose kind starts with one of `kinds`.
std::vector<std::string> events_in(const fs::path& file, const std::vector<std::string>& kinds) {
  std::vector<std::string> events;
  for (const RunEvent& event : Recording(file).report().events) {
    if (std::ranges::any_of(kinds, [&](const std::string& kind) { return event.kind.starts_with(kind); }))
      events.push_back(fmt::format("{} {}", event.kind, event.arrival));
  }
  return events;
}

TEST(Orders, FallAmongTheBacklogAndTheAppendsByTime) {
  Behind run({.output = output(), .from = {}}, 2);  // The second stays silent.
  run.sources[1]->catch_up();
  run->publish(0);
  run.session.mark("first");
  run->publish(1);
  run.session.pause();
  run->publish(99);
  EXPECT_EQ(run.session.try_append("/a", counted(99)), Admission::paused);
  run.session.resume();
  run->publish(2);
  run->add(Gap{"/a", "", "queue_overflow", 5});
  const auto split = run.session.split();
  run.session.mark("second");
  append(run.session, "/a", counted(3));
  run->publish(4);
  run->add(Gap{"/a", "", "queue_overflow", 7});
  EXPECT_EQ(run.session.status().accepted, 1);
  run->catch_up();

  EXPECT_EQ(run.result_of(split), part(1));
  finish(run.session);
  EXPECT_EQ(counters_in(part(1)), range(0, 3));
  EXPECT_EQ(counters_in(part(2)), range(3, 2));
  EXPECT_THAT(events_in(part(1), {"mark", "pause", "resume"}), ElementsAre("mark 1", "pause 2", "resume 2"));
  EXPECT_THAT(events_in(part(2), {"mark", "pause", "resume"}), ElementsAre("mark 0"));
  EXPECT_EQ(Recording(part(1)).report().lost, 5);
  EXPECT_EQ(Recording(part(2)).report().lost, 7);
}

TEST(Orders, EachMarkDividesWhatCameBeforeItFromWhatCameAfter) {
  for (unsigned seed = 0; seed < 3; ++seed) {
    Behind run({.output = output(), .from = {}, .on_existing = OnExisting::overwrite}, 2);
    std::mt19937 random(seed);
    std::uint64_t sent = 0;
    std::vector<std::uint64_t> marks;
    for (int step = 0; step < 600; ++step) {
      const auto choice = random() % 100;
      if (choice == 0) run.sources[random() % 2]->catch_up();
      if (choice < 70) run.sources[choice % 2]->publish(sent++);
      if (choice >= 70 && choice < 90) append(run.session, "/a", counted(sent++));
      if (choice < 90) continue;
      run.session.mark("");
      marks.push_back(sent);
    }
    std::vector<std::uint64_t> arrivals;
    for (const RunEvent& event : finish(run.session).events) {
      if (event.kind == "mark") arrivals.push_back(event.arrival);
    }
    ASSERT_EQ(arrivals, marks) << seed;
    const Counters stored = stored_counters();
    ASSERT_EQ(stored.size(), sent);
    for (const std::uint64_t mark : marks) {
      EXPECT_TRUE(std::ranges::is_partitioned(stored, [&](std::uint64_t counter) { return counter < mark; })) << seed;
    }
  }
}

TEST(Orders, OneThatComesLateIsDatedAfterWhatIsAlreadyIn) {
  Behind run({.output = output(), .from = {}});
  run->catch_up();
  const os::Time given = os::Clock::now();
  run->publish(0);
  ASSERT_TRUE(eventually([&] { return run.session.status().accepted == 1; }));
  run->publish(1, 8, os::Clock::now());
  ASSERT_TRUE(eventually([&] { return run.session.status().accepted == 2; }));
  const auto order = run.session.split(given);
  EXPECT_GT(order->time, given);
  EXPECT_EQ(counters_in(run.result_of(order)), range(0, 2));
}

TEST(Orders, AppendsThatWaitBehindOneLeaveTheSourcesAWayToIt) {
  constexpr std::size_t memory = 1 << 20;
  Behind run({.output = output(), .from = {}, .memory_bytes = memory});
  run->publish(0, memory / 2);
  run->publish(1, memory / 2);
  const auto split = run.session.split();
  append(run.session, "/a", counted(2, memory * 3 / 4));
  EXPECT_EQ(run.session.try_append("/a", counted(3)), Admission::full);
  run->catch_up();
  EXPECT_EQ(counters_in(run.result_of(split)), range(0, 2));
  finish(run.session);
  EXPECT_EQ(counters_in(part(2)), range(2, 1));
}

TEST(Orders, OneThatWasGivenBeforeTheStopIsMetAndALaterOneRefused) {
  Behind run({.output = output(), .from = {}, .snapshot = 1h});
  run->publish(0);
  const auto order = run.session.snapshot();
  run->publish(1);
  run.session.stop();
  EXPECT_THAT([&] { return run.session.snapshot(); }, FailsWith(Errc::stopped));
  EXPECT_EQ(finish(run.session).state, State::closed);
  EXPECT_EQ(counters_in(run.result_of(order)), range(0, 1));
}

TEST(Snapshot, OfAFullBudgetEndsAtItsMoment) {
  Behind run({.output = output(), .from = {}, .snapshot = 1h, .memory_bytes = 1 << 20});
  for (std::uint64_t i = 0; i < 30; ++i) run->publish(i, 100'000);
  const auto first = run.session.snapshot();
  run.session.mark("afterwards");
  for (std::uint64_t i = 30; i < 33; ++i) run->publish(i, 100'000);
  const auto second = run.session.snapshot();
  for (std::uint64_t i = 33; i < 60; ++i) run->publish(i, 100'000);
  run->catch_up();
  EXPECT_EQ(counters_in(run.result_of(first)), range(23, 7));
  EXPECT_EQ(counters_in(run.result_of(second)), range(30, 3));
  EXPECT_THAT(events_in(part(1), {"mark"}), IsEmpty());
  EXPECT_THAT(events_in(part(2), {"mark"}), ElementsAre("mark 0"));
}

TEST(Snapshot, CountsBackFromItsMomentHoweverLateItIsWritten) {
  constexpr auto window = 50ms;
  Behind run({.output = output(), .from = {}, .snapshot = window});
  const os::Time moment = os::Clock::now();
  run->publish(0, 8, moment - window - 1ms);
  run->publish(1, 8, moment - window + 1ms);
  run->publish(2, 8, moment - 1ms);
  const auto order = run.session.snapshot(moment);
  ASSERT_TRUE(eventually([&] { return os::Clock::now() > moment + 2 * window; }));
  run->publish(3);
  run->catch_up();
  EXPECT_EQ(counters_in(run.result_of(order)), range(1, 2));
}

TEST(Snapshot, AdmitsALossThatBeganBeforeItsWindowAndMayHaveLasted) {
  Behind run({.output = output(), .from = {}, .snapshot = 10min});
  run->publish(0, 8, os::Clock::now() - 1h);
  run->add(Gap{"/a", "", "queue_overflow", 9});
  const auto order = run.session.snapshot();
  run->catch_up();
  EXPECT_THAT(Recording(run.result_of(order)).report().causes, ElementsAre(Pair("queue_overflow", 9)));
  EXPECT_THAT(counters_in(part(1)), IsEmpty());
}

TEST(Snapshot, AdmitsTheLossesOfAStreamThatHasYetToDeliverAMessage) {
  Behind run({.output = output(), .from = {}, .snapshot = 1h});
  run->add(Gap{"/b", "", "no_memory", 4});
  const auto first = run.session.snapshot();
  run->publish(0);
  run->add(Gap{"/b", "", "no_memory", 2});
  const Bytes pickle{std::byte{0x80}, std::byte{4}, std::byte{'N'}, std::byte{'.'}};  // Which settles another codec.
  run->add(Sample{"/b", "", pickle, os::Clock::now()});
  const auto second = run.session.snapshot();
  run->catch_up();
  EXPECT_THAT(Recording(run.result_of(first)).report().causes, ElementsAre(Pair("no_memory", 4)));
  EXPECT_THAT(Recording(run.result_of(second)).report().causes, ElementsAre(Pair("no_memory", 2)));
  EXPECT_EQ(finish(run.session).lost, 6);
  const Verification all = Recording(output()).verify();
  EXPECT_THAT(all.problems, IsEmpty());
  EXPECT_EQ(all.report.lost, 6);
  EXPECT_EQ(all.report.streams.size(), 2);
  EXPECT_THAT(Recording(part(1)).report().events,
              testing::Contains(testing::Field(&RunEvent::text, testing::StartsWith("b: all its"))));
}

TEST(Snapshot, TakesAnLcmLossThatComesToLightAfterIt) {
  Behind run({.output = output(), .from = {Transport::lcm}, .snapshot = 1h});
  run->publish(0);
  const os::Time before = os::Clock::now();
  const auto order = run.session.snapshot();
  run->publish(1);
  run->add(Gap{.cause = "sequence_gap", .count = 2, .time = before});
  run->add(Gap{.cause = "sequence_gap", .count = 5, .time = os::Clock::now()});
  EXPECT_EQ(finish(run.session).lost, 7);
  EXPECT_EQ(Recording(run.result_of(order)).report().lost, 2);
  EXPECT_EQ(counters_in(part(1)), range(0, 1));
}

TEST(SourceAlarm, StandsUntilItIsOverAndShowsInEachSnapshotMeanwhile) {
  LogBook log;
  Behind run({.output = output(), .from = {}, .snapshot = 1h, .on_log = log.sink()});
  const auto stands = [&] { return std::ranges::count(run.session.status().alarms, "/lidar is closed to us") > 0; };
  run->add(transport::Alarm{"lidar", "/lidar is closed to us"});
  run->add(transport::Alarm{"lidar", "/lidar is closed to us"});
  run->catch_up();
  ASSERT_TRUE(eventually(stands));
  run.result_of(run.session.snapshot());
  EXPECT_FALSE(Recording(run.result_of(run.session.snapshot())).report().loss_exact);
  EXPECT_THAT(events_in(part(2), {"alarm"}), ElementsAre("alarm 0"));

  run->add(transport::Alarm{"lidar", "/lidar has gone", true});
  ASSERT_TRUE(eventually([&] { return !stands(); }));
  EXPECT_TRUE(Recording(run.result_of(run.session.snapshot())).report().loss_exact);
  EXPECT_THAT(events_in(part(3), {"alarm"}), ElementsAre("alarm_cleared 0"));
  EXPECT_EQ(log.count("alarm: /lidar is closed to us"), 1);
}

TEST(Budget, AProducerThatStillLacksRoomAfterACommitHurriesTheNext) {
  constexpr std::size_t mib = 1 << 20;
  // A commit takes a third of the budget, and what it leaves is too little to be worth another.
  Behind run(
      {.output = output(), .from = {}, .storage = Storage::exclusive, .memory_bytes = 3 * mib, .sync_interval = 1h});
  for (std::uint64_t i = 0; i < 15; ++i) run->publish(i, mib / 10);
  run->publish(15, 3 * mib - mib / 20);
  run->catch_up();
  EXPECT_TRUE(eventually([&] { return run.session.status().accepted == 16; }));
}

TEST(Budget, IsChargedForEachRowOfATfMessage) {
  const Bytes message = tf_message(std::vector<msg::Transform>(50, {"world", "base", 5, {}}));
  // The message is kept for the poses, and each of its rows is in the entry's list and in the writer's.
  const std::size_t least = 2 * message.size() + 50 * (sizeof(record::EncodedRow) + sizeof(store::NewRow));
  Barrier encoder;
  RecorderOptions options{.output = output(), .from = {}, .snapshot = 1h};
  options.streams["slow"] = hooked([&](ByteView, const std::stop_token&) { encoder.pass(); });
  Running session(options);
  append(session, fmt::format("/tf#{}", msg::tf_type), message);
  const std::size_t first = session.handover().queue.budget().used();
  EXPECT_GT(first, least);
  append(session, fmt::format("/slow#{}", msg::tf_type), message);
  EXPECT_GT(session.handover().queue.budget().used(), 2 * least);
  encoder.open();
  ASSERT_TRUE(eventually([&] { return session.status().backlog_bytes == 0; }));
  EXPECT_GT(session.status().held_bytes, 2 * least);
}

}  // namespace
}  // namespace reel::test
