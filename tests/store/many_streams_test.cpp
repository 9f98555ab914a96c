// Streams that appear together are created by another way than those that come one by one, and must not show it.

#include "store/fixtures.hpp"
#include "store/format/schema.hpp"
#include "support/fault_vfs.hpp"

namespace reel::test {
namespace {

using testing::IsEmpty;

constexpr std::size_t many = store::bulk_streams_min + 3;

std::vector<store::Stream> numbered_streams(std::size_t count = many) {
  std::vector<store::Stream> streams(count, imu);
  for (std::size_t i = 0; i < count; ++i) {
    streams[i].name = fmt::format("s{}", i);
    streams[i].topic = '/' + streams[i].name;
    if (i % 2 == 1) streams[i].python_class.clear();
  }
  return streams;
}

void add_to_each(Feed& feed, const std::vector<store::Stream>& streams) {
  for (const store::Stream& stream : streams) feed.add(stream).pose = Pose{.x = 1};
}

/// Also checks that the file is sound.
std::string contents(const std::filesystem::path& file) {
  const Verification verification = Recording(file).verify();
  EXPECT_THAT(verification.problems, IsEmpty());
  const Foreign other(file);
  EXPECT_EQ(other.query("PRAGMA integrity_check"), "ok");
  return describe(verification.report) +
         other.query("SELECT type, name, tbl_name, sql FROM sqlite_master; SELECT * FROM _streams");
}

TEST(ManyStreams, MakeTheSameFileTogetherAsOneByOne) {
  const std::vector<store::Stream> streams = numbered_streams();
  const auto record_to = [&](const std::filesystem::path& file, bool together) {
    store::Writer writer(file, {});
    Feed feed;
    feed.add(imu).pose = Pose{};
    feed.commit(writer);
    const Foreign other(file);
    other.execute("CREATE TABLE notes (id INTEGER PRIMARY KEY AUTOINCREMENT, text UNIQUE); CREATE VIEW v AS SELECT 1");
    feed.add(imu).pose = Pose{};
    for (const store::Stream& stream : streams) {
      feed.add(stream).pose = Pose{.x = 1};
      if (!together) feed.commit(writer);
    }
    feed.commit(writer);
    EXPECT_EQ(other.query("SELECT count(*) FROM imu_rtree; SELECT x_min FROM s32_rtree"), "2;1.0");
    add_to_each(feed, streams);
    feed.close(writer);
    return contents(file);
  };
  EXPECT_EQ(record_to(output(), true), record_to(scratch() / "singly.db", false));
}

TEST(ManyStreams, AreAppendedToAndReplacedTogether) {
  std::size_t count = many;
  for (const auto& [choice, rows] : {std::pair(OnExisting::error, many), std::pair(OnExisting::append, 3 * many),
                                     std::pair(OnExisting::replace_streams, 2 * many)}) {
    const std::vector<store::Stream> streams = numbered_streams(std::exchange(count, 2 * many));
    store::Writer writer(output(), {.on_existing = choice});
    Feed feed;
    feed.next_arrival = writer.first_arrival();
    add_to_each(feed, streams);
    feed.close(writer);
    std::ignore = contents(output());
    EXPECT_EQ(rows_in(output()), rows);
  }
}

TEST(ManyStreams, AFailedWriteLeavesNoneOfThemAndCanBeTriedAgain) {
  FaultVfs disk;
  const std::vector<store::Stream> streams = numbered_streams();
  store::Writer writer(output(), {.vfs = disk.name()});
  Feed feed;
  feed.add(imu);
  feed.commit(writer);
  const std::string before = contents(output());
  add_to_each(feed, streams);
  disk.set_hook(
      [](const FileOperation& op) { return op.kind == FileOperation::Kind::write ? SQLITE_FULL : SQLITE_OK; });
  EXPECT_THAT([&] { std::ignore = writer.commit(feed.batch()); }, FailsWith(Errc::no_space));
  disk.set_hook({});
  EXPECT_EQ(contents(output()), before);
  feed.close(writer);
  std::ignore = contents(output());
  EXPECT_EQ(rows_in(output()), many + 1);
}

TEST(ManyStreams, AnotherProgramsTableInTheWayFailsTheBatchAndHarmsNothing) {
  const std::vector<store::Stream> streams = numbered_streams();
  for (const char* table : {"S20", "s20_rtree_node"}) {
    store::Writer writer(output(), {.on_existing = OnExisting::overwrite});
    Foreign().execute(fmt::format("CREATE TABLE {0} (x); INSERT INTO {0} VALUES (7)", table));
    Feed feed;
    add_to_each(feed, streams);
    EXPECT_THAT([&] { std::ignore = writer.commit(feed.batch()); }, FailsWith(Errc::write_failed, "already exists"));
    Feed later;
    later.add(imu);
    later.close(writer);
    std::ignore = contents(output());
    EXPECT_EQ(Foreign().query(fmt::format("SELECT x FROM {}; SELECT name FROM _reel_streams", table)), "7;imu");
  }
}

}  // namespace
}  // namespace reel::test
