// What the format promises whatever made the file: those of release 0.1.0, the second checksum, and streams' names.

#include <cstddef>
#include <deque>
#include <filesystem>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "msg/samples.hpp"
#include "reel/export.hpp"
#include "reel/recover.hpp"
#include "store/fixtures.hpp"
#include "tools/trust/pieces.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

/// Unpacks a file of tests/store/released.
fs::path released(const std::string& name) {
  const Bytes packed = read_file(fs::path(REEL_SOURCE_DIR) / "tests/store/released" / (name + ".lz4"));
  write_file(scratch() / name, make_codec("lz4+lcm")->decode(packed));
  return scratch() / name;
}

std::vector<fs::path> released_parts() {
  return {released("run_part00000001.db"), released("run_part00000002.db"), released("run_part00000003.db")};
}

/// Of a sound recording: "stream@ts" of each row, with a star for a repeat and the x of a pose.
std::vector<std::string> rows_of(const fs::path& file, const Selection& selection = {}) {
  EXPECT_THAT(Recording(file).verify().problems, IsEmpty()) << file;
  std::vector<std::string> rows;
  Recording(file).read(
      [&](const Row& row) {
        EXPECT_FALSE(row.damaged);
        rows.push_back(fmt::format("{}{}@{}{}", row.repeat ? "*" : "", row.stream, row.ts,
                                   row.pose ? fmt::format(" x{}", row.pose->x) : ""));
        return true;
      },
      {.select = selection});
  return rows;
}

/// Adds a row and a set-aside message to `stream`, both with a pose.
void append_to(const fs::path& file, const store::Stream& stream, OnExisting how = OnExisting::append) {
  store::Writer writer(file, {.on_existing = how});
  Feed feed;
  feed.next_arrival = writer.first_arrival();
  feed.add(stream).pose = Pose{.x = 7};
  store::NewRow& aside = feed.add(stream);
  aside.pose = Pose{.x = 8};
  aside.set_aside_cause = "drain_timeout";
  feed.close(writer);
}

const store::Stream point{"point", "/point", "geometry_msgs.PointStamped", "lcm",
                          "dimos.msgs.geometry_msgs.PointStamped.PointStamped"};
const Selection stamped{.streams = {"info", "point"}};

TEST(Released, FilesOpenWhole) {
  const fs::path single = released("single.db");
  EXPECT_THAT(rows_of(single, stamped), ElementsAre("info@100", "point@1000 x1", "point@1001 x2", "point@1002 x3"));
  EXPECT_EQ(rows_in(single), 13);
  const Report report = Recording(single).report();
  EXPECT_THAT(report.causes, ElementsAre(Pair("codec_failed", 1), Pair("queue_overflow", 6)));
  EXPECT_EQ(report.state, State::closed);
  EXPECT_TRUE(report.loss_exact);

  EXPECT_THAT(rows_of(released_parts().back(), stamped), ElementsAre("*info@100", "point@1002 x3"));
  EXPECT_EQ(rows_of(scratch() / "run.db", stamped), rows_of(single, stamped));
  EXPECT_THAT(rows_of(released("cut.db"), stamped), ElementsAre("*info@100", "point@1001 x2", "point@1002 x3"));
}

TEST(Released, FilesAreAddedToAndRecoveredWithBothChecksums) {
  for (const char* name : {"single.db", "run_part00000003.db", "cut.db"}) {
    SCOPED_TRACE(name);
    const fs::path file = released(name);
    std::vector<std::string> expected = rows_of(file);
    std::optional<Foreign> open_meanwhile(file);
    open_meanwhile->execute("SELECT * FROM tf");
    append_to(file, point);
    EXPECT_EQ(open_meanwhile->query("SELECT count(reel_pose_checksum) FROM tf"), "0");
    open_meanwhile.reset();
    EXPECT_EQ(Foreign(file).query("SELECT count(pose_checksum) FROM _reel_set_aside"), "1");
    EXPECT_EQ(recover(file).encoded, 1);
    const std::vector<std::string> rows = rows_of(file);
    expected.insert(expected.end(), rows.end() - 2, rows.end());
    EXPECT_EQ(rows, expected);
    EXPECT_EQ(Foreign(file).query("SELECT pose_x FROM point WHERE reel_pose_checksum NOT NULL"), "7.0;8.0");
  }
}

TEST(Released, FilesAreCutAndMergedWithTodaysRepeats) {
  const fs::path single = released("single.db");
  const fs::path old_cut = released("cut.db");
  const fs::path piece = cut_to("piece.db", single, {.start = 500ms});
  EXPECT_THAT(rows_of(piece), Contains("*map@1001"));
  EXPECT_THAT(rows_of(piece, stamped), ElementsAre("*info@1001", "point@1001 x2", "point@1002 x3"));
  EXPECT_EQ(rows_of(cut_to("again.db", old_cut), stamped), rows_of(piece, stamped));
  EXPECT_EQ(Foreign(piece).query("SELECT count(reel_pose_checksum) FROM point UNION ALL "
                                 "SELECT count(pose_checksum) FROM _reel_set_aside"),
            "2;1");
  const fs::path start = cut_to("start.db", single, {.duration = 500ms});
  for (const fs::path& rest : {old_cut, piece}) EXPECT_EQ(rows_of(merged({rest, start})), rows_of(single));
  const std::vector<fs::path> parts = released_parts();
  EXPECT_EQ(rows_of(merged(parts)), rows_of(scratch() / "run.db"));
}

TEST(Released, AFileWithAStreamNamedLikeAPragmaOpens) {
  const fs::path file = released("pragma.db");
  EXPECT_EQ(rows_of(file).size(), 3);
  append_to(file, {"pragma_page_count", "/pragma_page_count", "", "raw", ""});
  EXPECT_EQ(rows_of(cut_to("copy.db", file)).size(), 4);
}

TEST(PoseChecksum, IsFixedByTheFormat) {
  const char* tags = R"({"reception_ts":1.5})";
  EXPECT_EQ(store::pose_checksum(store::columns_of(Pose{.x = 1, .y = -0.0, .z = -2.5}), tags), 0x86690d03d01d1530U);
  EXPECT_EQ(store::pose_checksum(store::columns_of(std::nullopt), tags), 0xecd868edc49999a0U);
}

TEST(PoseChecksum, ShowsAnyChangeToVerifyAndReadersAlsoAfterACut) {
  append_to(output(), imu);
  const Bytes sound = read_file(output());
  std::vector<std::string> damages{"imu SET tags = replace(tags, '1000', '1002')",
                                   "imu SET tags = NULL",
                                   "imu SET pose_qw = NULL",
                                   "imu SET reel_pose_checksum = 1",
                                   "_reel_set_aside SET reception_ts = reception_ts + 1e-6",
                                   "_reel_set_aside SET pose_qy = 1e-9"};
  for (const char* part : {"x", "y", "z", "qx", "qy", "qz", "qw"}) {
    damages.push_back(fmt::format("imu SET pose_{0} = pose_{0} * (1 + 1e-15) + 1e-300", part));
  }
  for (const std::string& damage : damages) {
    SCOPED_TRACE(damage);
    write_file(output(), sound);
    Foreign().execute("PRAGMA synchronous = OFF; UPDATE " + damage);
    const bool is_cut = damage.ends_with("NULL") || damage.ends_with("1e-9");
    const Recording recording(is_cut ? cut_to("copy.db", output()) : output());
    EXPECT_THAT(recording.verify().problems, ElementsAre(HasSubstr("imu: the pose or the")));
    int damaged = 0;
    recording.read([&](const Row& row) { return damaged += row.damaged ? 1 : 0, true; }, {.set_aside = true});
    EXPECT_EQ(damaged, 1);
  }
}

TEST(StreamNames, OfSqlitesBuiltInTablesAndOfOurQueriesBreakNothing) {
  std::deque<store::Stream> streams;
  for (const char* name : {"pragma_page_count", "Pragma_Page_Size", "pragma_index_list", "pragma_table_info",
                           "pragma_quick_check", "json_each", "json_tree", "dbstat", "fts4aux", "fts3tokenize", "rtree",
                           "aside", "main", "temp", "select", "rowid", "r", "s"}) {
    streams.push_back({name, std::string("/") + name, "sensor_msgs.Image", "jpeg", ""});
  }
  streams.push_back({std::string(60'000, 'a'), "/long", "sensor_msgs.Image", "jpeg", ""});
  const Bytes picture = image(8, 8, "rgb8", 24, counted(0, 192));
  // The first finds none of the streams that it is to replace.
  append_to(output(), raw);
  for (const OnExisting how : {OnExisting::replace_streams, OnExisting::append}) {
    store::Writer writer(output(), {.on_existing = how});
    Feed feed;
    feed.next_arrival = writer.first_arrival();
    for (const store::Stream& stream : streams) {
      store::NewRow& row = feed.add(stream);
      row.payload = picture;
      row.checksum = store::checksum(row.ts, picture);
      if (how == OnExisting::replace_streams) row.set_aside_cause = "drain_timeout";
    }
    feed.close(writer);
  }
  EXPECT_EQ(recover(output()).encoded, streams.size() + 1);
  EXPECT_EQ(rows_of(cut_to("copy.db", output())).size(), 2 * streams.size() + 2);
}

}  // namespace
}  // namespace reel::test
