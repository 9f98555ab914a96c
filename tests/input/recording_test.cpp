#include <algorithm>

#include <unistd.h>

#include "store/fixtures.hpp"
#include "store/read/verify.hpp"
#include "support/process.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Each row as "stream@arrival", or as "stream@reception time" if it has none.
std::string order_of(const fs::path& file, const ReadOptions& options = {}) {
  std::string order;
  const auto visit = [&](const Row& row) {
    order += fmt::format("{}@{} ", row.stream, row.arrival ? static_cast<double>(*row.arrival) : row.reception_ts);
    return true;
  };
  Recording(file).read(visit, options);
  return order;
}

fs::path copy_of_dimos_file(const char* name) {
  fs::copy_file(dimos_file("recordings") / name, scratch() / name);
  return scratch() / name;
}

TEST(Recording, ReadsInArrivalOrder) {
  record_sample();
  EXPECT_EQ(order_of(output()), "imu@0 tf@1 tf@1 order@2 imu@3 imu@6 tf@7 tf@7 order@8 imu@9 ");
  EXPECT_EQ(order_of(output(), {.select = {.streams = {"order", "tf", "tf"}}}), "tf@1 tf@1 order@2 tf@7 tf@7 order@8 ");
  EXPECT_THAT([] { order_of(output(), {.select = {.streams = {"gps"}}}); },
              FailsWith(Errc::not_found, "imu, tf, order"));

  int visits = 0;
  Recording(output()).read([&](const Row& row) {
    if (++visits < 5) return true;
    EXPECT_EQ(fmt::format("{} {} {}", row.codec, row.ts, row.reception_ts), "lcm 1003.5 1003.6");
    EXPECT_TRUE(std::ranges::equal(row.payload, counted(3, 50'000)));
    return false;
  });
  EXPECT_EQ(visits, 5);
}

TEST(Recording, GivesBackPosesAndCountsTheMissingOnes) {
  store::Writer writer(output(), {});
  Feed feed;
  // The R-tree's floats hold none of these exactly.
  for (const double x : {0.1, -1e300, 1e300, 1e-50}) feed.add(imu).pose = Pose{x, 2, 3, 0.5, -0.5, 0.25, 0.75};
  feed.add(imu).pose_missing = true;
  feed.add(imu);
  feed.close(writer);
  std::string poses;
  Recording(output()).read([&](const Row& row) {
    const auto& p = row.pose;
    poses += p ? fmt::format("{} {} {} {} {} {} {};", p->x, p->y, p->z, p->qx, p->qy, p->qz, p->qw) : "none;";
    return true;
  });
  EXPECT_THAT(poses, testing::MatchesRegex("0.1 2 3 0.5 -0.5 0.25 0.75;-1e.300 .*;1e.300 .*;1e-50 .*;none;none;"));
  const Verification verification = Recording(output()).verify();
  EXPECT_THAT(verification.problems, IsEmpty());
  EXPECT_EQ(verification.report.streams.at(0).poses_missing, 1);
  EXPECT_EQ(writer.report().streams.at(0).poses_missing, 1);
  EXPECT_EQ(Foreign().query("SELECT id FROM imu_rtree WHERE x_min <= 0.1 AND x_max >= 0.1 AND z_min = 3"), "1");
}

TEST(Recording, KeepsSchemasExpectedRatesAndWhetherLossIsExact) {
  store::Stream described = imu;
  described.expected_rate_hz = 400;
  for (const char* schema : {"struct A {}", "struct A {}", "struct A { byte b; }", ""}) {
    described.description.schema = schema;
    store::Writer writer(output(),
                         {.on_existing = OnExisting::append, .loss_exact = described.description.schema.empty()});
    EXPECT_EQ(writer.report().loss_exact, described.description.schema.empty());
    Feed feed;
    feed.next_arrival = writer.first_arrival();
    feed.add(described);
    feed.add(raw);
    feed.close(writer);
    described.expected_rate_hz.reset();
  }
  const Recording recording(output());
  EXPECT_EQ(recording.schema("imu"), "struct A { byte b; }");
  EXPECT_EQ(recording.schema("order"), "");
  EXPECT_THAT([&] { (void)recording.schema("gps"); }, FailsWith(Errc::not_found, "imu, order"));
  EXPECT_EQ(Foreign().query("SELECT run FROM _reel_schemas"), "1;3");
  EXPECT_EQ(recording.report().streams.at(0).expected_rate_hz, 400);
  EXPECT_FALSE(recording.report().loss_exact);
}

TEST(Recording, SeesOneSnapshotForEachCallAndDoesNotHoldUpTheClose) {
  store::Writer writer(output(), {});
  Feed feed;
  feed.add(imu);
  feed.add(imu);
  feed.commit(writer);
  const Recording recording(output());
  recording.read([&](const Row&) {
    feed.add(imu);
    feed.commit(writer);
    return feed.next_arrival < 10;
  });
  EXPECT_EQ(recording.report().streams.at(0).count, 4);
  feed.close(writer);
  EXPECT_FALSE(writer.sidecars_remain());
  EXPECT_EQ(recording.report().state, State::closed);
}

/// A folder for each way in which a recording of three rows can be left.
std::vector<fs::path> record_every_ending() {
  const auto file = [](const char* folder) { return scratch() / folder / "run.db"; };
  record(file("closed"), 3);
  record(file("wal_mode"), 3);
  Foreign(file("wal_mode")).execute("PRAGMA journal_mode = WAL");
  record(file("crashed"), 3, false);
  record(file("no_index"), 3, false);
  fs::remove(scratch() / "no_index/run.db-shm");
  return {file("closed"), file("wal_mode"), file("crashed"), file("no_index")};
}

TEST(Recording, NeitherChangesNorLitters) {
  for (const fs::path& file : record_every_ending()) {
    SCOPED_TRACE(file.native());
    const auto contents = [&] {
      std::vector<Bytes> result;
      for (const std::string& name : files_in(file.parent_path())) {
        result.push_back(name.ends_with("-shm") ? Bytes() : read_file(file.parent_path() / name));
      }
      return result;
    };
    const std::vector<Bytes> before = contents();
    EXPECT_EQ(Recording(file).verify().rows_checked, 3);
    EXPECT_TRUE(contents() == before);
  }
}

TEST(Recording, ReadsInAReadOnlyFolder) {
  using fs::perms;
  const perms readable = perms::owner_read | perms::group_read | perms::others_read;
  const perms searchable = readable | perms::owner_exec | perms::group_exec | perms::others_exec;
  fs::permissions(scratch(), searchable | perms::owner_write);
  for (const fs::path& file : record_every_ending()) {
    for (const std::string& name : files_in(file.parent_path())) fs::permissions(file.parent_path() / name, readable);
    fs::permissions(file.parent_path(), searchable);
    Process reader([&] {
      constexpr uid_t nobody = 65534;  // Permissions do not bind root.
      if (::geteuid() == 0 && ::setuid(nobody) != 0) return 2;
      return rows_in(file) == 3 ? 0 : 1;
    });
    EXPECT_EQ(reader.wait(), 0) << file << reader.err();
    fs::permissions(file.parent_path(), perms::owner_all);
  }
}

TEST(Recording, SaysWhatIsWrongWithAFile) {
  const auto open = [] { (void)Recording(output()).report(); };
  EXPECT_THAT(open, FailsWith(Errc::not_found, "run.db"));
  EXPECT_THAT([] { Recording{scratch()}; }, FailsWith(Errc::invalid_argument, "folder"));
  write_file(output(), {});
  EXPECT_THAT(open, FailsWith(Errc::damaged, "empty"));
  Foreign().execute("CREATE TABLE cats (name)");
  EXPECT_THAT(open, FailsWith(Errc::damaged, "not a recording made by reel or dimos"));
  write_file(output(), counted(1, 5000));
  EXPECT_THAT(open, FailsWith(Errc::damaged, "not a recording"));
  record_sample();
  fs::resize_file(output(), fs::file_size(output()) / 2);
  EXPECT_THAT(open, FailsWith(Errc::damaged, "incomplete"));
  record_sample();
  Foreign().execute("UPDATE _reel_runs SET state = 'odd'");
  EXPECT_THAT(open, FailsWith(Errc::damaged, "odd"));
  Foreign().execute("UPDATE _reel_meta SET value = 2");
  EXPECT_THAT(open, FailsWith(Errc::version_mismatch, "upgrade"));
  record_sample();
  Foreign().execute("DELETE FROM imu_blob WHERE id = 2");
  EXPECT_THAT([] { rows_in(output()); }, FailsWith(Errc::damaged, "row 2 of imu has no payload"));
  EXPECT_THAT(files_in(), ElementsAre("run.db"));
}

TEST(Recording, AddsUpRunsAndSkipsWhatALaterReleaseMayAdd) {
  record(output(), 2, false);
  Foreign().execute(
      "INSERT INTO _reel_runs (reel_version, start_ts, state, duration_s, end_arrival) VALUES ('9', 0, 'closed', 1, 2);"
      "ALTER TABLE _reel_runs ADD COLUMN host; ALTER TABLE imu ADD COLUMN reel_more; CREATE TABLE _reel_more (x)");
  const Verification verification = Recording(output()).verify();
  EXPECT_THAT(verification.problems, IsEmpty());
  EXPECT_THAT(describe(verification.report), testing::ContainsRegex("^closed .* exact false in 3.5 s"));
}

TEST(Recording, ReadsWhatDimosWrote) {
  REEL_NEEDS_DIMOS_FILES();
  const Recording recording(copy_of_dimos_file("recording.db"));
  const Verification verification = recording.verify();
  EXPECT_THAT(verification.problems, IsEmpty());
  EXPECT_EQ(verification.rows_checked, 0);
  EXPECT_EQ(verification.report.streams.size(), 15);
  EXPECT_THAT(describe(verification.report),
              testing::ContainsRegex("^closed .* exact false.*\ncolor_image  sensor_msgs.Image jpeg: 20 rows"));
  std::vector<double> times;
  std::vector<std::string> images;
  recording.read([&](const Row& row) {
    times.push_back(row.reception_ts);
    if (row.stream == "color_image") images.push_back(fmt::format("{} {}", row.reception_ts, row.payload.size()));
    return true;
  });
  EXPECT_EQ(times.size(), 462);
  EXPECT_EQ(images.at(0), "1798175826.0049698 930");
  EXPECT_EQ(rows_in(copy_of_dimos_file("legacy_memory2.db")), 9);
  EXPECT_THAT(files_in(), ElementsAre("legacy_memory2.db", "recording.db"));
}

TEST(Recording, MergesDimosRowsByReceptionAndReadsScalars) {
  Foreign().execute(R"(
      CREATE TABLE _streams (name TEXT PRIMARY KEY, config TEXT);
      INSERT INTO _streams VALUES ('volts', '{"payload_module": "builtins.float", "codec_id": "pickle"}'),
                                  ('old', '{"payload_module": "dimos_lcm.std_msgs.Bool.Bool", "codec_id": "lcm"}');
      CREATE TABLE volts (id INTEGER PRIMARY KEY, ts REAL, value NUMERIC, tags BLOB);
      INSERT INTO volts VALUES (1, 1, 0.1 + 0.2, NULL), (2, 3, 100.0, x'0c'), (3, 5, NULL, '{}');
      CREATE TABLE old (id INTEGER PRIMARY KEY, ts REAL, tags BLOB);
      CREATE TABLE old_blob (id INTEGER PRIMARY KEY, data BLOB);
      INSERT INTO old VALUES (1, 9, '{"reception_ts": 2}');
      INSERT INTO old_blob VALUES (1, x'41'))");
  EXPECT_EQ(order_of(output()), "volts@1 old@2 volts@3 volts@5 ");
  std::string payloads;
  Recording(output()).read([&](const Row& row) {
    payloads += fmt::format("{}:{} ", row.codec, text(row.payload));
    return true;
  });
  EXPECT_EQ(payloads, "raw:0.30000000000000004 lcm:A raw:100 raw:nan ");
  const Verification verification = Recording(output()).verify();
  EXPECT_THAT(verification.problems, IsEmpty());
  EXPECT_EQ(verification.report.streams.at(1).type, "std_msgs.Bool");
}

TEST(Verify, PassesASoundFileAndShowsProgress) {
  record_sample();
  std::vector<double> fractions;
  const Verification verification = Recording(output()).verify([&](double done) { fractions.push_back(done); });
  EXPECT_THAT(verification.problems, IsEmpty());
  EXPECT_EQ(verification.rows_checked, 12);
  EXPECT_TRUE(std::ranges::is_sorted(fractions));
  EXPECT_THAT(fractions, Contains(1.0));
}

TEST(Verify, CatchesEachKindOfDamage) {
  const std::pair<const char*, const char*> cases[] = {
      {"UPDATE imu_blob SET data = zeroblob(300) WHERE id = 1", "imu: row 1 does not match its checksum"},
      {"UPDATE imu SET ts = ts + 1e-6 WHERE id = 2", "imu: row 2 does not match its checksum"},
      {"UPDATE imu SET reel_checksum = NULL WHERE id = 2", "imu: row 2 does not match its checksum"},
      {"UPDATE _reel_set_aside SET data = x'00' WHERE arrival = 5", "arrival 5 does not match its checksum"},
      {"DELETE FROM imu_blob WHERE id = 3", "imu: row 3 has no payload"},
      {"DROP TABLE tf_blob", "tf: row 1 has no payload"},
      {"DROP TABLE tf", "no such table: tf"},
      {"INSERT INTO imu_blob VALUES (99, x'00')", "imu: payload 99 has no row"},
      {"DELETE FROM imu WHERE id = 2; DELETE FROM imu_blob WHERE id = 2", "arrivals 3 to 3 are missing"},
      {"DELETE FROM imu WHERE id = 4; DELETE FROM imu_blob WHERE id = 4", "arrivals 9 to 9 are missing"},
      {"DELETE FROM tf WHERE id = 2; DELETE FROM tf_blob WHERE id = 2", "tf: the ledger has row count 4, but"},
      {"UPDATE imu SET reel_arrival = 9 - reel_arrival WHERE id IN (2, 3)", "row 3 is out of order"},
      {"UPDATE imu SET reel_arrival = 0 WHERE id = 2", "arrival 0 is used twice"},
      {"UPDATE imu SET reel_arrival = 1 WHERE id = 2", "arrival 1 is used twice"},
      {"UPDATE imu SET reel_arrival = 4 WHERE id = 2", "arrival 4 is used twice"},
      {"UPDATE _reel_runs SET end_arrival = 9", "arrival 9 lies beyond"},
      {"UPDATE _reel_runs SET removed = 1", "0 arrivals are missing, but the ledger says that 1 were removed"},
      {"DELETE FROM _reel_streams WHERE name = 'tf'", "tf: the ledger does not list this stream"},
      {"UPDATE _reel_streams SET messages = 4", "tf: the ledger has message count 4, but the file has 2"},
      {"UPDATE _reel_streams SET bytes = 1", "byte count 1"},
      {"UPDATE _reel_streams SET first_ts = 1", "first time 1"},
      {"UPDATE _reel_streams SET last_ts = 1", "last time 1"},
      {"DELETE FROM _reel_losses WHERE stream = 1", "imu (queue_overflow): the ledger has lost count 5, but"},
      {"DELETE FROM _reel_causes WHERE stream = 0", "unattributed (damaged): the ledger has lost count 0, but"},
      {"UPDATE _reel_causes SET uncounted = 1", "uncounted losses 1"},
      {"DELETE FROM _reel_set_aside WHERE arrival = 4", "imu (codec_failed): the ledger has set-aside count 1"},
      {"DELETE FROM imu_rtree", "imu: the R-tree lacks the pose of row 1"},
      {"UPDATE imu SET pose_z = 3.001 WHERE id = 1", "imu: the R-tree lacks the pose of row 1"},
      {"INSERT INTO imu_rtree VALUES (2, 0, 0, 0, 0, 0, 0)", "the R-tree has row 2, which has no pose"},
      {"DELETE FROM imu_rtree_rowid", "imu: its R-tree is damaged"},
      {"DROP TABLE imu_rtree", "imu: it has no R-tree"},
      {"UPDATE _reel_streams SET poses_missing = 4", "imu: the ledger has count of missing poses 4"},
      {"PRAGMA writable_schema = ON; UPDATE sqlite_master SET sql = replace(sql, '(ts)', '(tags)')", "structure"},
  };
  record_sample();
  const Bytes sound = read_file(output());
  for (const auto& [damage, finding] : cases) {
    write_file(output(), sound);
    Foreign().execute(fmt::format("PRAGMA synchronous = OFF; {}", damage));
    EXPECT_THAT(Recording(output()).verify().problems, Contains(HasSubstr(finding))) << damage;
  }
}

TEST(Verify, AcceptsRemovalsThatTheLedgerAdmits) {
  record_sample();
  Foreign().execute(R"(DROP TABLE "order"; DROP TABLE order_blob; DELETE FROM _reel_streams WHERE name = 'order';
                       UPDATE _reel_runs SET removed = 2)");
  EXPECT_THAT(Recording(output()).verify().problems, IsEmpty());
}

TEST(Verify, NoticesDamageToAnyPage) {
  record_sample();
  const Bytes sound = read_file(output());
  const std::size_t page = std::stoul(Foreign().query("PRAGMA page_size"));
  for (std::size_t offset = 0; offset < sound.size(); offset += page) {
    Bytes damaged = sound;
    std::ranges::fill(std::span(damaged).subspan(offset, page), std::byte{0x55});
    write_file(output(), damaged);
    try {
      EXPECT_THAT(Recording(output()).verify().problems, testing::Not(IsEmpty())) << offset;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), Errc::damaged) << offset << error.what();
    }
  }
}

TEST(Verify, CapsItsFindings) {
  record(output(), store::problems_max + 50);
  Foreign().execute("UPDATE imu SET reel_checksum = 0");
  const std::vector<std::string> problems = Recording(output()).verify().problems;
  ASSERT_EQ(problems.size(), store::problems_max + 1);
  EXPECT_EQ(problems.back(), "and 50 more problems");
}

}  // namespace
}  // namespace reel::test
