// Fails the first call that a run makes to the disk, then the second, and so on.

#include "store/fixtures.hpp"
#include "store/history.hpp"

namespace reel::test {
namespace {

using testing::AnyOf;
using testing::HasSubstr;
using testing::IsEmpty;
using Call = WatchedDisk::Call;

class IoError : public testing::TestWithParam<std::tuple<Storage, OnExisting, bool>> {
 protected:
  const Storage storage = std::get<0>(GetParam());
  const OnExisting on_existing = std::get<1>(GetParam());
  const bool lasting = std::get<2>(GetParam());

  void expect_cause(const History::Outcome& outcome, const NthCallFails& fault) const {
    if (outcome.error) {
      EXPECT_THAT(outcome.error->what(), AnyOf(HasSubstr("I/O error"), HasSubstr("Input/output error")));
      EXPECT_THAT(outcome.error->what(), HasSubstr(fast_folder("disk").string()));
      return;
    }
    // A run can do without a link, or shortening or deleting a file that it has finished with.
    EXPECT_NE(fault.failed, Call::write);
    if (fault.failed == Call::sync || fault.failed == Call::sync_folder) {
      EXPECT_FALSE(fault.wrote_after) << "it went on after a failed sync";
    }
    EXPECT_EQ(outcome.report->state, State::closed);
  }

  void expect_honest_count(const History::Outcome& outcome, const NthCallFails& fault, History& history) const {
    unpack(replay(history.disk().events(), std::nullopt), fast_folder("copy"));
    const Foreign file(fast_folder("copy") / "run.db");
    const std::uint64_t rows = std::stoul(file.query("SELECT max(end_arrival) FROM _reel_runs"));
    // A disk that dies in the last sync of a commit takes no retraction, so the file may hold more than was claimed.
    const bool in_doubt = lasting && storage == Storage::exclusive && fault.failed == Call::sync;
    EXPECT_THAT(rows, AnyOf(outcome.rows, in_doubt ? outcome.offered : outcome.rows));
    if (lasting) return;
    EXPECT_EQ(file.query("SELECT state FROM _reel_runs ORDER BY id DESC LIMIT 1"), outcome.error ? "failed" : "closed");
    EXPECT_EQ(outcome.rows + outcome.report->lost, outcome.offered);
    EXPECT_EQ(file.query("SELECT coalesce(sum(lost), 0) FROM _reel_causes"), std::to_string(outcome.report->lost));
  }

  /// False if the run has no such call.
  [[nodiscard]] bool run_with_fault(int faulty) const {
    History history;
    // A backup takes sidecars along, and appending has to recover the other mode's file.
    const bool was_shared = (storage == Storage::shared) == (on_existing == OnExisting::backup);
    history.run({.storage = was_shared ? Storage::shared : Storage::exclusive,
                 .ending = RunPlan::Ending::crash_in_commit,
                 .commits = 1});
    NthCallFails fault{.faulty = faulty, .lasting = lasting};
    history.disk().set_hook(std::ref(fault));
    const History::Outcome outcome =
        history.run({.storage = storage, .on_existing = on_existing, .commits = storage == Storage::shared ? 4 : 1});
    history.disk().set_hook({});
    if (!fault.failed) return false;

    SCOPED_TRACE(fmt::format("call {}, of kind {}: {}", faulty, static_cast<int>(*fault.failed),
                             outcome.error ? outcome.error->what() : "no error"));
    expect_cause(outcome, fault);
    if (outcome.report) expect_honest_count(outcome, fault, history);
    const std::size_t end = history.disk().events().size();
    EXPECT_THAT(history.broken_by_cut(end, std::nullopt), IsEmpty());
    if (fault.failed != Call::sync) return true;

    // Linux goes on showing what a failed sync has dropped, also to the next run or a recovery.
    EXPECT_THAT(history.broken_by_cut(end, faulty), IsEmpty());
    if (!outcome.report) return true;
    if (on_existing == OnExisting::append) {
      EXPECT_FALSE(history.run({.storage = storage, .on_existing = OnExisting::append, .commits = 1}).error);
    } else {
      history.recover();
    }
    for (std::size_t moment = end; moment < history.disk().events().size() && !HasFailure(); ++moment) {
      if (history.disk().events()[moment].kind != DiskEvent::Kind::sync) continue;
      EXPECT_THAT(history.broken_by_cut(moment, moment + faulty), IsEmpty()) << "afterwards, at " << moment;
    }
    return true;
  }
};

INSTANTIATE_TEST_SUITE_P(, IoError,
                         testing::Combine(testing::Values(Storage::shared, Storage::exclusive),
                                          testing::Values(OnExisting::backup, OnExisting::append), testing::Bool()),
                         [](const auto& test) {
                           return fmt::format("{}_{}_{}",
                                              std::get<0>(test.param) == Storage::shared ? "shared" : "exclusive",
                                              std::get<1>(test.param) == OnExisting::backup ? "backup" : "append",
                                              std::get<2>(test.param) ? "lasting" : "once");
                         });

TEST_P(IoError, EndsTheWriterHonestlyWhicheverCallFails) {
  int faulty = 0;
  while (run_with_fault(faulty) && !HasFailure()) faulty += sweep_stride();
  if (HasFailure()) return;
  EXPECT_GT(faulty, 50);
  RecordProperty("calls", faulty);
}

}  // namespace
}  // namespace reel::test
