// Fails the first call that a whole recorder makes to the disk, then the second, and so on.

#include <fmt/format.h>

#include "record/running.hpp"
#include "support/watched_disk.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::AnyOf;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::uint64_t earlier_rows = 2;

/// Has two messages made durable, offers two more, and stops. Returns how many were offered.
std::uint64_t feed(Session& session) {
  std::uint64_t offered = 0;
  const auto offer = [&] { offered += session.try_append("a", counted(offered, 5000)) == Admission::accepted ? 1 : 0; };
  offer();
  offer();
  const std::uint64_t wanted = session.handover().queue.want_durable();
  EXPECT_TRUE(eventually([&] { return session.handover().queue.progress().durable >= wanted || finished(session); }));
  offer();
  offer();
  finish(session);
  return offered;
}

/// The report of a file that stock SQLite has recovered, after checking that it is a sound prefix.
Report sound_report(const fs::path& file) {
  sqlite3* stock = nullptr;
  sqlite3_open(file.c_str(), &stock);
  EXPECT_EQ(sqlite3_exec(stock, "SELECT * FROM _streams", nullptr, nullptr, nullptr), SQLITE_OK);
  sqlite3_close(stock);
  const Recording recording(file);
  std::uint64_t next = 0;
  recording.read([&](const Row& row) {
    EXPECT_EQ(counter_of(row.payload), next++);
    return true;
  });
  const Verification verification = recording.verify();
  EXPECT_THAT(verification.problems, IsEmpty());
  return verification.report;
}

std::uint64_t rows(const Report& report) { return report.streams.empty() ? 0 : report.streams[0].count; }

class RecorderIoError : public testing::TestWithParam<std::tuple<Storage, bool>> {
 protected:
  void SetUp() override {
    const WatchedDisk disk(folder);
    Session session(options, wiring(disk));
    session.start();
    for (std::uint64_t i = 0; i < earlier_rows; ++i) append(session, "earlier", counted(i));
    finish(session);
    earlier = replay(disk.events(), std::nullopt);
  }

  [[nodiscard]] record::Wiring wiring(const WatchedDisk& disk) const {
    record::Wiring wiring = wire(options, nullptr, unhurried);
    wiring.store.vfs = disk.vfs();
    wiring.store.checkpoint_bytes = 32 << 10;
    return wiring;
  }

  void expect_honest_end(Session& session, std::uint64_t offered, const WatchedDisk& disk) const {
    const Report report = session.handover().board.status().report;
    const std::optional<Error> failure = session.shortfall();
    EXPECT_EQ(report.state, failure ? State::failed : State::closed);
    if (failure) {
      EXPECT_EQ(failure->code(), Errc::write_failed);
      EXPECT_THAT(failure->what(), AnyOf(HasSubstr("I/O error"), HasSubstr("Input/output error")));
      EXPECT_EQ(report.error, failure->what());
    }
    EXPECT_EQ(rows(report) + report.lost, offered);

    unpack(replay(disk.events(), std::nullopt), copy);
    const Report found = sound_report(copy / "run.db");
    EXPECT_GE(rows(found), rows(report));
    if (!lasting) {
      EXPECT_EQ(std::tuple(found.state, found.error, rows(found), found.lost),
                std::tuple(report.state, report.error, rows(report), report.lost));
    }
    if (found.state == State::closed) {
      EXPECT_EQ(rows(found), offered);
    }

    // What it called durable, or counted while calling its count exact, outlasts a power cut.
    unpack(replay(disk.events(), disk.now()), copy);
    EXPECT_GE(rows(sound_report(copy / "run.db")),
              report.loss_exact ? rows(report) : session.handover().queue.progress().durable);
  }

  /// False if the run has no such call.
  [[nodiscard]] bool run_with_fault(int faulty) const {
    SCOPED_TRACE(fmt::format("call {}", faulty));
    NthCallFails fault{.faulty = faulty, .lasting = lasting};
    WatchedDisk disk(folder, earlier);
    disk.set_hook(std::ref(fault));
    std::optional<Session> session;
    try {
      session.emplace(options, wiring(disk));
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), AnyOf(HasSubstr("I/O error"), HasSubstr("Input/output error")));
    }
    if (session) {
      session->start();
      const std::uint64_t offered = feed(*session);
      expect_honest_end(*session, offered, disk);
    }
    EXPECT_THAT(replay(disk.events(), faulty),
                testing::Contains(testing::Pair(testing::_, earlier.at("run.db"))).Times(1))
        << "the earlier recording is harmed";
    return fault.failed.has_value();
  }

  const bool lasting = std::get<1>(GetParam());
  const fs::path folder = shm_directory() / "disk";
  const fs::path copy = shm_directory() / "copy";
  const RecorderOptions options{
      .output = folder / "run.db", .from = {}, .storage = std::get<0>(GetParam()), .drain_timeout = patience};
  Image earlier;
};

INSTANTIATE_TEST_SUITE_P(, RecorderIoError,
                         testing::Combine(testing::Values(Storage::shared, Storage::exclusive), testing::Bool()),
                         [](const auto& test) {
                           return fmt::format("{}_{}",
                                              std::get<0>(test.param) == Storage::shared ? "shared" : "exclusive",
                                              std::get<1>(test.param) ? "lasting" : "once");
                         });

TEST_P(RecorderIoError, EndsTheRunHonestlyWhicheverCallFails) {
  int faulty = 0;
  while (run_with_fault(faulty) && !HasFailure()) faulty += sweep_stride();
  if (HasFailure()) return;
  EXPECT_GT(faulty, 50);
  RecordProperty("calls", faulty);
}

}  // namespace
}  // namespace reel::test
