// The writer on the stock VFS, where its writes really are asynchronous, direct and preallocated.

#include <csignal>

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "os/file/fd.hpp"
#include "os/units.hpp"
#include "sqlite/vfs/write_shims.hpp"
#include "store/fixtures.hpp"
#include "support/process.hpp"
#include "support/wait_paths.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using store::Writer;
using testing::IsEmpty;

constexpr std::size_t frame_bytes = 300'000;

/// Three commits that each outgrow SQLite's cache, so that pages are spilled and read back. Returns the rows.
int fill(Writer& writer, Feed& feed) {
  for (int commit = 0; commit < 3; ++commit) {
    for (int i = 0; i < 40; ++i) {
      feed.add(raw, frame_bytes);
      feed.add(imu, 329).pose = Pose{.x = 1.0 * i};
    }
    feed.commit(writer);
    writer.maintain();
  }
  return 3 * 80;
}

void expect_sound(const fs::path& file, std::uint64_t rows) {
  const Verification found = Recording(file).verify();
  EXPECT_THAT(found.problems, IsEmpty());
  EXPECT_EQ(found.rows_checked, rows);
}

std::uint64_t bytes_of_pages(const fs::path& file) {
  return std::stoull(Foreign(file).query("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"));
}

/// Only for a file that no connection of this process has open, since it closes a descriptor.
std::uint64_t cached_bytes(const fs::path& file) {
  const os::Fd fd = os::Fd::open(file, O_RDONLY);
  const std::size_t size = os::file_size(fd.get());
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  std::vector<unsigned char> resident((size + page - 1) / page);
  void* mapping = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, fd.get(), 0);
  EXPECT_EQ(::mincore(mapping, size, resident.data()), 0);
  ::munmap(mapping, size);
  return std::ranges::count_if(resident, [](unsigned char state) { return (state & 1U) != 0; }) * page;
}

bool in_memory(const fs::path& folder) {
  struct statfs system{};
  return ::statfs(folder.c_str(), &system) == 0 && system.f_type == TMPFS_MAGIC;
}

class WritePath : public OnWaitPath {};
REEL_ON_BOTH_WAIT_PATHS(WritePath);

TEST_P(WritePath, StoresEveryByteAndLeavesThePageCacheAlone) {
  if (in_memory(scratch())) GTEST_SKIP() << "needs a temporary folder on a disk";
  for (const Storage storage : {Storage::shared, Storage::exclusive}) {
    Writer writer(output(), {.on_existing = OnExisting::overwrite, .storage = storage});
    Feed feed;
    const int rows = fill(writer, feed);
    feed.close(writer);
    EXPECT_LT(cached_bytes(output()), fs::file_size(output()) / 10);
    expect_sound(output(), rows);
    EXPECT_EQ(fs::file_size(output()), bytes_of_pages(output()));
  }
}

TEST_P(WritePath, WorksInMemoryToo) {
  const fs::path file = shm_directory() / "run.db";
  for (const Storage storage : {Storage::shared, Storage::exclusive}) {
    Writer writer(file, {.on_existing = OnExisting::overwrite, .storage = storage});
    Feed feed;
    for (int i = 0; i < 10; ++i) feed.add(raw, frame_bytes);
    feed.close(writer);
    expect_sound(file, 10);
  }
}

TEST_P(WritePath, AppendsToPagesTooSmallForDirectWrites) {
  Foreign().execute("PRAGMA page_size = 1024; CREATE TABLE _streams (name TEXT PRIMARY KEY, config TEXT NOT NULL)");
  Writer writer(output(), {.on_existing = OnExisting::append, .storage = Storage::exclusive});
  Feed feed;
  const int rows = fill(writer, feed);
  feed.close(writer);
  expect_sound(output(), rows);
}

TEST_P(WritePath, KeepsItsLockAndWhatAKillLeavesOpensAndGoesOn) {
  Process recorder([] {
    Writer writer(output(), {.storage = Storage::exclusive});
    Feed feed;
    fill(writer, feed);
    std::puts("filled");
    std::fflush(stdout);
    return ::pause();
  });
  ASSERT_TRUE(recorder.prints("filled"));
  EXPECT_THAT([] { Foreign().execute("SELECT * FROM _streams"); }, FailsWith(Errc::write_failed, "locked"));
  recorder.signal(SIGKILL);
  recorder.wait();
  expect_sound(output(), 240);
  EXPECT_EQ(Foreign().query("PRAGMA integrity_check"), "ok");

  const fs::path copy = scratch() / "copy.db";
  for (const Storage storage : {Storage::shared, Storage::exclusive}) {
    fs::copy_file(output(), copy, fs::copy_options::overwrite_existing);
    Writer writer(copy, {.on_existing = OnExisting::append, .storage = storage});
    Feed feed;
    feed.next_arrival = writer.first_arrival();
    feed.add(raw, frame_bytes);
    feed.close(writer);
    expect_sound(copy, 241);
    EXPECT_EQ(fs::file_size(copy), bytes_of_pages(copy));
  }
}

TEST_P(WritePath, AKillAmidWritesLeavesWholeCommitsToAReaderThatWaitsForTheLock) {
  for (std::uintmax_t kill_at = 3 * os::mib; kill_at < 30 * os::mib; kill_at += 7 * os::mib) {
    fs::remove(output());
    Process recorder([] {
      Writer writer(output(), {.storage = Storage::exclusive});
      std::puts("locked");
      std::fflush(stdout);
      for (Feed feed; feed.next_arrival < 1000; feed.commit(writer)) {
        for (int i = 0; i < 10; ++i) feed.add(raw, frame_bytes);
      }
      return ::pause();
    });
    ASSERT_TRUE(recorder.prints("locked"));
    Process reader([] {
      const sqlite::Database database(output(), {.access = sqlite::Access::write});
      while (!database.try_execute("PRAGMA schema_version")) continue;  // It rolls back the moment that it can.
      return 0;
    });
    ASSERT_TRUE(eventually([&] { return fs::file_size(output()) > kill_at; }));
    recorder.signal(SIGKILL);
    ASSERT_EQ(reader.wait(), 0) << reader.err();
    const Verification found = Recording(output()).verify();
    EXPECT_THAT(found.problems, IsEmpty());
    EXPECT_EQ(found.rows_checked % 10, 0);
  }
}

TEST_P(WritePath, RoomThatIsAllocatedAheadCountsAsFree) {
  const sqlite::ShimVfs vfs("", sqlite::write_exclusively(output()));
  const sqlite::Database database(output(), {.access = sqlite::Access::create, .vfs = vfs.name()});
  database.execute("PRAGMA locking_mode = EXCLUSIVE; CREATE TABLE t AS SELECT zeroblob(3000000)");
  EXPECT_EQ(fs::file_size(output()),
            std::stoull(database.pragma("page_count")) * std::stoull(database.pragma("page_size")) +
                sqlite::allocated_ahead(database));
}

// The kernel refuses a write that is already under way, at each of several places in a transaction.
TEST_P(WritePath, ALateFailureFailsItsCommitWithTheCauseAndHarmsNoEarlierOne) {
  for (const Storage storage : {Storage::shared, Storage::exclusive}) {
    for (const rlim_t limit : {1 * os::mib, 5 * os::mib + 1000, 12 * os::mib}) {
      SCOPED_TRACE(limit);
      Process recorder([&] {
        Writer writer(output(), {.on_existing = OnExisting::overwrite, .storage = storage});
        Feed feed;
        feed.add(raw, frame_bytes);
        feed.commit(writer);
        std::signal(SIGXFSZ, SIG_IGN);
        const rlimit limits{limit, limit};
        ::setrlimit(RLIMIT_FSIZE, &limits);
        for (int i = 0; i < 42; ++i) feed.add(raw, frame_bytes);
        try {
          return static_cast<int>(writer.commit(feed.batch()));
        } catch (const Error& error) {
          return writer.close({}, error.what()) == store::Commit::done ? 3 : 4;
        }
      });
      ASSERT_EQ(recorder.wait(), 3) << recorder.err();
      expect_sound(output(), 1);
      EXPECT_THAT(Recording(output()).report().error, testing::HasSubstr("ulimit -f"));
    }
  }
}

}  // namespace
}  // namespace reel::test
