// What reel needs of SQLite, whatever its defaults are and wherever the process comes from.

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <string_view>
#include <tuple>

#include <gmock/gmock.h>

#include "reel/export.hpp"
#include "reel/recorder.hpp"
#include "reel/recording.hpp"
#include "sqlite/database.hpp"
#include "tools/program.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using sqlite::Access;
using sqlite::Database;

/// As in a SQLite that was built with SQLITE_DEFAULT_DEFENSIVE.
class DefensiveSqlite : public testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(sqlite3_auto_extension(reinterpret_cast<void (*)()>(defend)), SQLITE_OK); }
  void TearDown() override { sqlite3_reset_auto_extension(); }

  static void record(const fs::path& file, OnExisting on_existing) {
    Recorder recorder({.output = file,
                       .from = {},
                       .streams = {{"a", {.pose = pose::Identity{}}}},
                       .on_existing = on_existing,
                       .remote_control = false,
                       .on_log = [](LogLevel /*level*/, std::string_view /*text*/) {}});
    for (const char* topic : {"/a", "/b", "/a"}) ASSERT_EQ(recorder.try_append(topic, counted(0)), Admission::accepted);
  }

  static void expect_sound(const fs::path& file, std::uint64_t rows) {
    const Verification found = Recording(file).verify();
    EXPECT_EQ(found.report.state, State::closed) << found.report.error;
    EXPECT_EQ(found.rows_checked, rows);
    EXPECT_THAT(found.problems, testing::IsEmpty());
  }

 private:
  static int defend(sqlite3* handle, char** /*error*/, const sqlite3_api_routines* /*api*/) {
    return sqlite3_db_config(handle, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  }
};

TEST_F(DefensiveSqlite, RecordsAppendsAndCuts) {
  const fs::path file = scratch() / "run.db";
  record(file, OnExisting::error);
  expect_sound(file, 3);
  record(file, OnExisting::append);
  expect_sound(file, 6);
  EXPECT_EQ(cut(file, scratch() / "cut.db").messages, 6U);
  expect_sound(scratch() / "cut.db", 6);
}

TEST_F(DefensiveSqlite, StaysOnOnlyForReading) {
  const fs::path file = scratch() / "plain.db";
  const Database writer(file, {.access = Access::create});
  EXPECT_EQ(writer.pragma("journal_mode = OFF"), "off");
  int is_on = 0;
  sqlite3_db_config(Database(file, {}).get(), SQLITE_DBCONFIG_DEFENSIVE, -1, &is_on);
  EXPECT_EQ(is_on, 1);
}

void announce(const char* word) {
  std::puts(word);
  std::ignore = std::fflush(stdout);
}

TEST(ForkedChild, TakesItsOwnLockOnAFileThatItsParentWasReading) {
  const fs::path file = scratch() / "plain.db";
  const Database parents(file, {.access = Access::create});
  parents.execute("CREATE TABLE t (x); BEGIN; SELECT * FROM t");
  Process child([&] {
    const Database own(file, {});
    own.execute("BEGIN; SELECT * FROM t");
    announce("reading");
    return eventually([] { return fs::exists(scratch() / "done"); }) ? 0 : 1;
  });
  ASSERT_TRUE(child.prints("reading"));
  parents.execute("COMMIT");
  EXPECT_FALSE(parents.try_execute("BEGIN EXCLUSIVE"));
  write_file(scratch() / "done", {});
  EXPECT_EQ(child.wait(), 0);
  EXPECT_TRUE(parents.try_execute("BEGIN EXCLUSIVE"));
}

TEST(ForkedChild, IsNotHeldUpByALockThatItsParentHasSinceReleased) {
  const fs::path file = scratch() / "plain.db";
  const Database parents(file, {.access = Access::create});
  parents.execute("PRAGMA journal_mode = WAL; CREATE TABLE t (id); BEGIN IMMEDIATE");
  Process child([&] {
    const Database own(file, {.access = Access::write});
    announce(own.try_execute("INSERT INTO t VALUES (1)") ? "intruded" : "refused");
    return eventually([&] { return own.try_execute("INSERT INTO t VALUES (7)"); }) ? 0 : 1;
  });
  ASSERT_TRUE(child.prints("refused"));
  parents.execute("COMMIT");
  EXPECT_EQ(child.wait(), 0);
  EXPECT_EQ(parents.last_id("t"), 7);
}

}  // namespace
}  // namespace reel::test
