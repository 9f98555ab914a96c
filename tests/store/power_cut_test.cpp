// Logs what runs do to a folder, and then builds and examines what a power cut may leave at moments throughout the log.

#include <algorithm>
#include <random>

#include "store/files/durable_files.hpp"
#include "store/fixtures.hpp"
#include "store/history.hpp"

namespace reel::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using Answer = WatchedDisk::Answer;
using Call = WatchedDisk::Call;
using Ending = RunPlan::Ending;

/// The tests that use it make more than 1,000 for each storage mode.
constexpr std::size_t cuts_per_test = 150;

/// Each moment just before and just after a sync, when most is at stake and most is promised; then others, by chance.
std::vector<std::size_t> moments(const std::vector<DiskEvent>& events, std::size_t from, std::size_t cuts,
                                 std::mt19937_64& random) {
  std::vector<std::size_t> chosen{events.size()};
  for (std::size_t i = from; i < events.size(); ++i) {
    if (events[i].kind != DiskEvent::Kind::write) chosen.push_back(i);
    if (events[i].kind == DiskEvent::Kind::sync) chosen.push_back(i + 1);
  }
  while (chosen.size() < cuts) {
    chosen.push_back(random() % 2 == 0 ? chosen[random() % chosen.size()] : from + random() % (events.size() - from));
  }
  return chosen;
}

/// The promises that cuts from `from` on break. `--gtest_repeat=N --gtest_shuffle` draws other cuts.
std::vector<std::string> cut_throughout(History& history, std::size_t from, std::size_t cuts = cuts_per_test,
                                        int stride = sweep_stride()) {
  std::mt19937_64 random(GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 1);
  std::vector<std::string> all;
  const std::vector<std::size_t> chosen = moments(history.disk().events(), from, cuts, random);
  for (std::size_t i = 0; i < chosen.size(); i += stride) {
    const std::size_t moment = chosen[i];
    const std::uint64_t seed = random();
    for (const std::string& broken : history.broken_by_cut(moment, seed)) {
      all.push_back(fmt::format("moment {}, seed {}: {}", moment, seed, broken));
    }
  }
  return all;
}

class PowerCut : public testing::TestWithParam<Storage> {
 protected:
  /// Leaves a recording at the output, with whatever its run had not synced still unsynced.
  void earlier(Storage storage, Ending ending) {
    EXPECT_EQ(history.run({.storage = storage, .ending = ending, .commits = 3}).error.has_value(),
              ending == Ending::crash_in_commit);
    EXPECT_EQ(sqlite::has_hot_journal(history.output()),
              storage == Storage::exclusive && ending == Ending::crash_in_commit);
  }

  void expect_every_cut_survived(OnExisting on_existing, int commits, std::size_t cuts = cuts_per_test) {
    const std::size_t from = history.disk().events().size();
    const History::Outcome outcome =
        history.run({.storage = GetParam(), .on_existing = on_existing, .commits = commits});
    ASSERT_FALSE(outcome.error) << outcome.error->what();
    Image logged = replay(history.disk().events(), std::nullopt);
    ASSERT_TRUE(logged["run.db"] == text(read_file(history.output()))) << "some write went past the log";
    EXPECT_THAT(cut_throughout(history, from, cuts), IsEmpty());
  }

  History history;
};

INSTANTIATE_TEST_SUITE_P(, PowerCut, testing::Values(Storage::shared, Storage::exclusive),
                         [](const auto& test) { return test.param == Storage::shared ? "shared" : "exclusive"; });

TEST_P(PowerCut, FromCreationToClose) {
  expect_every_cut_survived(OnExisting::backup, 12);
  const auto restarts_wal = [](const DiskEvent& event) {
    return event.offset == 0 && event.bytes.starts_with("7\x7f");
  };
  if (GetParam() == Storage::shared) {
    EXPECT_GT(std::ranges::count_if(history.disk().events(), restarts_wal), 2) << "it should have had checkpoints";
  }
}

TEST_P(PowerCut, WhileBackingUpAClosedFile) {
  earlier(GetParam(), Ending::close);
  expect_every_cut_survived(OnExisting::backup, 0);
}

TEST_P(PowerCut, WhileBackingUpACrashedFile) {
  earlier(GetParam(), Ending::crash_in_commit);
  expect_every_cut_survived(OnExisting::backup, 0);
}

TEST_P(PowerCut, WhileBackingUpWithoutHardLinks) {
  earlier(GetParam(), Ending::crash_in_commit);
  history.disk().set_hook([](Call call) { return call == Call::link ? Answer::fail : Answer::obey; });
  expect_every_cut_survived(OnExisting::backup, 0);
}

// FAT32 would otherwise put it on the device with a size of 0.
TEST_P(PowerCut, FindsEachRenamedFileSyncedBeforeItsFolder) {
  earlier(GetParam(), Ending::close);
  ASSERT_FALSE(history.run({.storage = GetParam(), .on_existing = OnExisting::backup, .commits = 0}).error);
  const std::vector<DiskEvent>& events = history.disk().events();
  int renames = 0;
  for (std::size_t i = 0; i < events.size(); ++i) {
    if (events[i].kind != DiskEvent::Kind::rename || events[i].from.empty() || events[i].to.empty()) continue;
    ++renames;
    EXPECT_EQ(events.at(i + 1).kind, DiskEvent::Kind::sync) << events[i].to;
    EXPECT_EQ(events.at(i + 1).file, events[i].file) << events[i].to;
    EXPECT_EQ(events.at(i + 2).kind, DiskEvent::Kind::sync_folder) << events[i].to;
  }
  EXPECT_EQ(renames, 3) << "two creations and a backup";
}

TEST_P(PowerCut, WhileOverwritingACrashedFile) {
  earlier(GetParam(), Ending::crash_in_commit);
  expect_every_cut_survived(OnExisting::overwrite, 1);
}

TEST_P(PowerCut, WhileAppendingToAClosedFile) {
  earlier(GetParam(), Ending::close);
  expect_every_cut_survived(OnExisting::append, 4);
}

TEST_P(PowerCut, WhileAppendingToACrashedWal) {
  earlier(Storage::shared, Ending::crash);
  expect_every_cut_survived(OnExisting::append, 4);
}

TEST_P(PowerCut, WhileAppendingToAHotJournal) {
  earlier(Storage::exclusive, Ending::crash_in_commit);
  expect_every_cut_survived(OnExisting::append, 4);
}

TEST_P(PowerCut, WhileRecovering) {
  earlier(GetParam(), Ending::crash_in_commit);
  const std::size_t from = history.disk().events().size();
  history.recover();
  EXPECT_THAT(cut_throughout(history, from), IsEmpty());
}

TEST_P(PowerCut, InACommitLargerThanTheCache) {
  ASSERT_EQ(history.run({.storage = GetParam(), .commits = 12}).rows, huge_arrival - 1);
  expect_every_cut_survived(OnExisting::append, 1, 0);
}

TEST_P(PowerCut, AfterTheCloseLeavesOneFile) {
  ASSERT_FALSE(history.run({.storage = GetParam()}).error);
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    EXPECT_THAT(replay(history.disk().events(), seed), testing::ElementsAre(testing::Key("run.db")));
  }
}

// These two show that the tests above can fail.

TEST_P(PowerCut, DamagesAFileWhoseSyncsAreIgnored) {
  int syncs = 0;
  history.disk().set_hook(
      [&](Call call) { return call == Call::sync && ++syncs > 2 ? Answer::pretend : Answer::obey; });
  ASSERT_FALSE(history.run({.storage = GetParam()}).error);
  const std::vector<std::string> broken = cut_throughout(history, 0, cuts_per_test, 1);
  EXPECT_THAT(broken, Contains(HasSubstr("were durable")));
  EXPECT_THAT(broken, Contains(HasSubstr("damaged")));
}

TEST_P(PowerCut, LosesAFileWhoseFolderIsNotSynced) {
  earlier(GetParam(), Ending::close);
  const std::size_t from = history.disk().events().size();
  history.disk().set_hook([](Call call) { return call == Call::sync_folder ? Answer::pretend : Answer::obey; });
  ASSERT_FALSE(history.run({.storage = GetParam(), .commits = 0}).error);
  EXPECT_THAT(cut_throughout(history, from), Contains(HasSubstr("recording 1 is gone")));
}

}  // namespace
}  // namespace reel::test
