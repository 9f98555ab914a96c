// What becomes of a run's parts: under --keep, after a restart, at a file system's limit, and in the next run's way.

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <set>

#include "record/running.hpp"
#include "store/files/backups.hpp"
#include "store/files/durable_files.hpp"
#include "store/files/part_names.hpp"
#include "store/format/ledger.hpp"
#include "store/format/notes.hpp"
#include "store/format/unmet.hpp"
#include "store/read/file_view.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using Script = std::deque<transport::Event>;

fs::path part(std::uint64_t number) { return store::part_file(output(), number); }

std::vector<std::uint64_t> numbers_there() {
  std::vector<std::uint64_t> numbers;
  for (const auto& [number, file] : store::numbered_files(output())) numbers.push_back(number);
  return numbers;
}

std::map<std::uint64_t, std::uint64_t> noted_in(std::uint64_t number) {
  return store::read_removed(store::FileView(part(number)).database()).ranges();
}

bool is_followed(std::uint64_t number) { return store::ends_in_split(store::FileView(part(number)).database()); }

/// The messages `first` to `last` of one publisher.
Script messages(std::uint64_t first, std::uint64_t last, std::size_t size = 8) {
  static std::deque<Bytes> payloads;
  Script script;
  for (std::uint64_t i = first; i <= last; ++i) {
    script.emplace_back(transport::Sample{"/a", "", payloads.emplace_back(counted(i, size)), os::Clock::now(),
                                          transport::Origin{7, i}});
  }
  return script;
}

record::Wiring wired(const RecorderOptions& options, Script script, std::optional<std::uint64_t> limit = {}) {
  record::Wiring wiring = scripted(std::move(script));
  wiring.store = {.on_existing = options.on_existing,
                  .keep_backups = options.keep_backups,
                  .storage = options.storage,
                  .file_bytes_max = limit};
  return wiring;
}

Report run(const RecorderOptions& options, Script script, std::optional<std::uint64_t> limit = {}) {
  Session session(options, wired(options, std::move(script), limit));
  session.start();
  return finish(session);
}

/// Each message is a part of its own.
RecorderOptions tiny_parts(OnExisting choice = OnExisting::append) {
  return {.output = output(), .from = {}, .on_existing = choice, .split_bytes = 1};
}

void await(Session& session, const std::shared_ptr<record::PartOrder>& order) {
  ASSERT_TRUE(eventually([&] { return session.handover().commands.result_of(*order).has_value(); }));
}

/// Makes a part what a power cut leaves of one that has just been begun.
void blank(std::uint64_t number) {
  const store::Notes notes = store::notes_of(part(number)).value();
  const store::Writer unclosed(part(number), {.on_existing = OnExisting::overwrite, .notes = notes});
}

TEST(PartNumbers, AreTheSetOfWhatWasAddedInTheFewestRanges) {
  std::mt19937 random(1);
  store::PartNumbers numbers;
  std::set<std::uint64_t> expected;
  for (int step = 0; step < 60; ++step) {
    const std::uint64_t first = 1 + random() % 100;
    const std::uint64_t last = first + random() % 4;
    numbers.add(first, last);
    for (std::uint64_t number = first; number <= last; ++number) expected.insert(number);
    for (std::uint64_t number = 0; number < 110; ++number)
      ASSERT_EQ(numbers.contains(number), expected.contains(number));
    for (const auto& [start, end] : numbers.ranges()) ASSERT_FALSE(expected.contains(end + 1));
  }
}

TEST(Keep, NotesAPartInOneThatStaysBeforeItGoesAndEveryLaterPartKnows) {
  FaultVfs vfs;
  Barrier disk;
  {
    Running session({.output = output(), .from = {}, .split_bytes = 1 << 20, .keep_bytes = 1}, &vfs);
    for (std::uint64_t number = 1; number <= 3; ++number) {
      append(session, "/a", counted(number));
      if (number == 2) session.mark("stays");
      await(session, session.split());
    }
    EXPECT_THAT(numbers_there(), ElementsAre(2, 3, 4));
    vfs.set_hook([&](const FileOperation& operation) {
      std::array<char, 16> thread{};
      ::pthread_getname_np(::pthread_self(), thread.data(), thread.size());
      if (operation.kind == FileOperation::Kind::sync && std::string_view(thread.data()) == "reel-closer") disk.pass();
      return SQLITE_OK;
    });
    append(session, "/a", counted(4));
    const auto order = session.split();
    ASSERT_TRUE(eventually([&] { return disk.arrived > 0; }));
    EXPECT_THAT(noted_in(4), ElementsAre(Pair(1, 1), Pair(3, 3)));
    EXPECT_TRUE(fs::exists(part(3))) << "the note is not yet on the device";
    disk.open();
    await(session, order);
    const Report report = finish(session);
    EXPECT_THAT(store::standing_unmet(report.events),
                testing::Contains(testing::Field(&RunEvent::text, HasSubstr("of --keep, because marked"))));
  }
  EXPECT_THAT(numbers_there(), ElementsAre(2, 5));
  const auto all = ElementsAre(Pair(1, 1), Pair(3, 4));
  EXPECT_THAT(noted_in(5), all);

  run(tiny_parts(), messages(0, 1));
  EXPECT_THAT(noted_in(6), all) << "also without --keep";
  Running box({.output = output(), .from = {}, .on_existing = OnExisting::append, .snapshot = 1h});
  await(box, box.snapshot());
  EXPECT_THAT(noted_in(7), all);
  EXPECT_TRUE(is_followed(6));
}

TEST(RestartAfterASplit, CountsItsGapWhateverIsLeftOfTheLastPart) {
  const std::map<std::string, std::function<void()>> endings{{"blank", [] { blank(3); }},
                                                             {"empty", [] { fs::resize_file(part(3), 0); }},
                                                             {"damaged", [] { fs::resize_file(part(3), 5000); }}};
  for (const auto& [name, spoil] : endings) {
    SCOPED_TRACE(name);
    for (const auto& [number, file] : store::numbered_files(output())) store::remove_database(file);
    run(tiny_parts(), messages(0, 2));
    spoil();
    EXPECT_THAT(run(tiny_parts(), messages(9, 9)).causes, ElementsAre(Pair("recorder_down", 7)));
  }
}

TEST(RestartAfterASplit, KeepsTheContextAndOwesNothingAfterAStopOnPurpose) {
  const Bytes map = bytes("map");
  Script script = messages(0, 1);
  script.emplace_front(transport::Sample{"/map", "", map, os::Clock::now(), transport::Origin{8, 0}, true});
  run(tiny_parts(), script);
  blank(3);
  run(tiny_parts(), {});
  EXPECT_EQ(stream_in(Recording(part(3)).report(), "map").count, 1);
  EXPECT_THAT(run(tiny_parts(), messages(9, 9)).causes, IsEmpty());
  verified_report();
}

TEST(RestartAfterASplit, KnowsAPublisherThatWasSilentForManyPartsOfTheRunBetween) {
  // It leaves a blank part, as a crash just after a split does.
  const auto crashing = [](Script script) {
    run(tiny_parts(), std::move(script));
    blank(numbers_there().back());
  };
  crashing(messages(0, 2));
  Script others = messages(0, 4);
  for (transport::Event& event : others) {
    std::get<transport::Sample>(event).topic = "/b";
    std::get<transport::Sample>(event).origin->publisher = 8;
  }
  crashing(others);
  EXPECT_THAT(run(tiny_parts(), messages(9, 9)).causes, ElementsAre(Pair("recorder_down", 7)));
}

TEST(RestartAfterASplit, LeavesTheHoleOfALastPartThatHasGone) {
  run(tiny_parts(), messages(0, 2));
  fs::remove(part(3));
  EXPECT_THAT(run(tiny_parts(), messages(9, 9)).causes, IsEmpty()) << "the part may only be elsewhere";
  EXPECT_THAT(numbers_there(), ElementsAre(1, 2, 4));
  EXPECT_FALSE(Recording(output()).report().loss_exact);
}

TEST(FileLimit, EndsAPartAndNotTheRun) {
  constexpr std::uint64_t limit = 2 << 20;
  for (const Storage storage : {Storage::shared, Storage::exclusive}) {
    const RecorderOptions options{.output = output(), .on_existing = OnExisting::overwrite, .storage = storage};
    // These leave half of each page empty.
    const Report report = run(options, messages(0, 599, 4200), limit);
    EXPECT_EQ(report.state, State::closed);
    EXPECT_EQ(stored_counters(), range(0, 600));
    ASSERT_GT(report.parts, 2);
    for (std::uint64_t number = 1; number <= report.parts; ++number) {
      EXPECT_LT(fs::file_size(part(number)), limit);
      EXPECT_EQ(is_followed(number), number < report.parts);
    }
  }
}

TEST(FileLimit, CountsAWalThatAReaderMakesGrow) {
  constexpr std::uint64_t limit = 2 << 20;
  const RecorderOptions options{.output = output(), .from = {}};
  Session session(options, wired(options, {}, limit));
  session.start();
  const store::FileView reader(output());
  for (std::uint64_t sent = 1; session.status().report.parts == 1; ++sent) {
    append(session, "/a", counted(sent));
    std::ignore = session.handover().queue.want_durable();
    ASSERT_TRUE(eventually([&] { return session.handover().queue.progress().committed == sent; }));
    ASSERT_LT(fs::file_size(output() += "-wal"), limit);
  }
  EXPECT_EQ(finish(session).state, State::closed);
}

TEST(FileLimit, AnAppendGoesOnBesideAFullFile) {
  const RecorderOptions options{.output = output(), .on_existing = OnExisting::append};
  run(options, messages(0, 9, 100'000));
  const std::uint64_t limit = fs::file_size(output());
  EXPECT_EQ(run(options, messages(10, 11), limit).state, State::closed);
  EXPECT_THAT(numbers_there(), ElementsAre(1, 2));
  EXPECT_EQ(fs::file_size(part(1)), limit);
  EXPECT_TRUE(is_followed(1));
  EXPECT_EQ(stored_counters(), range(0, 12));
}

TEST(FileLimit, ASnapshotSavesItsNewestPart) {
  constexpr std::uint64_t limit = 2 << 20;
  const RecorderOptions options{.output = output(), .from = {}, .snapshot = 1h};
  Session session(options, wired(options, {}, limit));
  session.start();
  for (std::uint64_t i = 0; i < 30; ++i) append(session, "/a", counted(i, 100'000));
  await(session, session.snapshot());
  const Report report = finish(session);
  ASSERT_THAT(report.causes, ElementsAre(Pair("no_space", testing::Lt(15))));
  EXPECT_LT(fs::file_size(part(1)), limit);
  EXPECT_EQ(stored_counters(), range(report.lost, 30 - report.lost));
}

std::vector<fs::path> backups() {
  std::vector<fs::path> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(scratch())) {
    if (entry.path().filename().native().starts_with("run.2")) found.push_back(entry.path());
  }
  std::ranges::sort(found);
  return found;
}

TEST(Overwrite, DeletesOnlyTheRecordingsOwnParts) {
  run(tiny_parts(), messages(0, 2));
  fs::resize_file(part(3), 5000);
  run({.output = part(7)}, messages(0, 0));
  sqlite::Database(part(8), {.access = sqlite::Access::create}).execute("CREATE TABLE mine (x)");
  run(tiny_parts(OnExisting::overwrite), messages(0, 0));
  EXPECT_THAT(numbers_there(), ElementsAre(7, 8, 9));
  ASSERT_EQ(backups().size(), 1);
  EXPECT_EQ(fs::file_size(backups()[0] / part(3).filename()), 5000) << "nobody can tell whose it is";
}

TEST(KeepBackups, DeletesFilesButNeverAFolderOfPartsAndSaysSo) {
  RecorderOptions options = tiny_parts(OnExisting::backup);
  options.keep_backups = 1;
  run({.output = output()}, messages(0, 0));
  run({.output = output()}, messages(0, 0));
  const auto warning = testing::Field(&RunEvent::text, HasSubstr("--keep-backups has no effect"));
  EXPECT_THAT(run(options, messages(0, 1)).events, testing::Not(testing::Contains(warning)));
  ASSERT_EQ(backups().size(), 1);
  const fs::path file = backups()[0];

  run(options, messages(0, 2));
  const Report report = run(options, messages(0, 0));
  const std::vector<fs::path> folders = store::backed_up_parts(output());
  ASSERT_EQ(folders.size(), 2);
  EXPECT_THAT(backups(), testing::UnorderedElementsAre(file, folders[0], folders[1]));
  EXPECT_EQ(Recording(folders[0]).report().parts, 2);
  EXPECT_EQ(Recording(folders[1]).report().parts, 3);
  const auto names = testing::Field(&RunEvent::text,
                                    HasSubstr(folders[0].filename().native() + ", " + folders[1].filename().native()));
  EXPECT_THAT(store::standing_unmet(report.events), testing::Contains(testing::AllOf(warning, names)));
}

}  // namespace
}  // namespace reel::test
