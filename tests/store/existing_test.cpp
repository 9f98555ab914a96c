// Runs that find a file at their output: one of ours, or one that dimos wrote.

#include "store/fixtures.hpp"
#include "store/write/existing_file.hpp"
#include "support/fault_vfs.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using store::Writer;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

const store::WriterOptions append{.on_existing = OnExisting::append};
const store::WriterOptions replace{.on_existing = OnExisting::replace_streams};

/// One run with a posed message for each of `streams`. That of tf has two rows.
void add_run(const store::WriterOptions& options, const std::vector<store::Stream>& streams) {
  Writer writer(output(), options);
  Feed feed;
  feed.next_arrival = writer.first_arrival();
  for (const store::Stream& stream : streams) {
    feed.add(stream).pose = Pose{.x = 1};
    if (stream.name == tf.name) feed.split();
  }
  feed.close(writer);
}

Report sound_report() {
  const Verification verification = Recording(output()).verify();
  EXPECT_THAT(verification.problems, IsEmpty());
  return verification.report;
}

std::string counts() {
  std::string text;
  for (const StreamReport& stream : sound_report().streams) text += fmt::format("{}={} ", stream.name, stream.count);
  return text;
}

/// The tables of a stream as dimos makes them, with one row at time 5 that has JSONB tags.
std::string dimos_stream(const char* name, const char* python_class, const char* codec, const char* ts_and_value) {
  return fmt::format(R"(
      CREATE TABLE IF NOT EXISTS _streams (name TEXT PRIMARY KEY, config TEXT NOT NULL);
      INSERT INTO _streams VALUES ('{0}', json_object('payload_module', '{1}', 'codec_id', '{2}'));
      CREATE TABLE {0} (id INTEGER PRIMARY KEY AUTOINCREMENT, {3}, pose_x REAL, pose_y REAL, pose_z REAL, pose_qx REAL,
                        pose_qy REAL, pose_qz REAL, pose_qw REAL, tags BLOB DEFAULT (jsonb('{{}}')));
      CREATE TABLE {0}_blob (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
      INSERT INTO {0} (ts, pose_x, pose_y, pose_z, pose_qx, pose_qy, pose_qz, pose_qw, tags)
        VALUES (5, 1, 2, 3, 0, 0, 0, 1, x'0c');
      INSERT INTO {0}_blob VALUES (1, x'4142');)",
                     name, python_class, codec, ts_and_value);
}

constexpr const char* usual_columns = "ts REAL NOT NULL, value NUMERIC";

TEST(Append, ContinuesTheArrivalsAndTheStreamsAndReportsItsOwnRun) {
  record_sample();
  Writer writer(output(), append);
  EXPECT_EQ(writer.first_arrival(), 10);
  ASSERT_TRUE(writer.existing().continued.contains("imu"));
  EXPECT_EQ(writer.existing().continued.at("imu").python_class, imu.python_class);
  EXPECT_FALSE(writer.existing().continued.contains("gps"));
  EXPECT_EQ(Recording(output()).report().state, State::recording);

  Feed feed;
  feed.next_arrival = 10;
  const store::Stream other_codec{"imu", "/imu", imu.type, "lz4+lcm"};
  feed.add(other_codec);
  EXPECT_THAT([&] { (void)writer.commit(feed.batch()); }, FailsWith(Errc::invalid_argument, "keep its codec"));
  feed.clear();
  feed.next_arrival = 10;
  const store::Stream gps{"gps", "/gps", "", "raw"};
  feed.add(gps);
  feed.add(imu);
  feed.lose({.stream = &imu, .cause = "queue_overflow", .count = 1});
  feed.close(writer);

  EXPECT_THAT(describe(writer.report()), ContainsRegex("^closed '' lost 1 .*\ngps .*\nimu .*: 1 rows"));
  EXPECT_THAT(
      describe(sound_report()),
      StartsWith("closed '' lost 8 (2 unattributed) aside 2 exact true in 5 s\n"
                 "imu /imu sensor_msgs.Imu lcm: 5 rows 5 messages 50324 B aside 2 lost 6 from 1000.5 to 1011.5"));
  EXPECT_EQ(counts(), "imu=5 tf=4 order=2 gps=1 ");
  EXPECT_THAT(files_in(), ElementsAre("run.db"));
}

TEST(Append, CreatesAMissingOrEmptyFile) {
  add_run(append, {imu});
  EXPECT_EQ(counts(), "imu=1 ");
  write_file(output(), {});
  add_run(replace, {tf});
  EXPECT_EQ(counts(), "tf=2 ");
  EXPECT_THAT(files_in(), ElementsAre("run.db"));
}

TEST(Append, KeepsACrashedRunsRowsAndItsMark) {
  record(output(), 3, false);
  add_run(append, {});
  add_run(append, {imu});
  EXPECT_EQ(counts(), "imu=4 ");
  EXPECT_FALSE(sound_report().loss_exact);
  EXPECT_THAT(sound_report().causes, ElementsAre(testing::Key("recorder_died")));
  EXPECT_EQ(Foreign().query("SELECT state, end_arrival FROM _reel_runs"), "unclean|3;closed|3;closed|4");
}

TEST(Append, KeepsAFailedRunsMark) {
  {
    Writer writer(output(), {});
    ASSERT_EQ(writer.close({}, "the disk broke"), store::Commit::done);
  }
  add_run(append, {imu});
  add_run(append, {imu});
  EXPECT_THAT(sound_report().causes, ElementsAre(testing::Key("run_failed")));
}

TEST(Append, RefusesWhatIsNoSoundRecordingAndLeavesItAsItWas) {
  const auto expect_refusal = [](Errc code, const char* reason) {
    const Bytes before = read_file(output());
    for (const auto& options : {append, replace})
      EXPECT_THAT([&] { Writer(output(), options); }, FailsWith(code, reason));
    EXPECT_TRUE(read_file(output()) == before) << reason;
    EXPECT_THAT(files_in(), ElementsAre("run.db"));
  };
  Foreign().execute("PRAGMA journal_mode = WAL; CREATE TABLE cats (name)");
  expect_refusal(Errc::damaged, "not a recording made by reel or dimos");
  write_file(output(), counted(1, 5000));
  expect_refusal(Errc::damaged, "Nothing was added");
  record_sample();
  const Bytes sound = read_file(output());
  const std::size_t page = std::stoul(Foreign().query("PRAGMA page_size"));
  const std::size_t root = std::stoul(Foreign().query("SELECT rootpage FROM sqlite_master WHERE name = 'tf'"));
  Bytes damaged = sound;
  std::ranges::fill(std::span(damaged).subspan((root - 1) * page, page), std::byte{0x55});
  write_file(output(), damaged);
  expect_refusal(Errc::damaged, "damaged");
  // A header may count more pages than a tree uses. This makes the file large enough for the shorter check.
  const std::uint64_t pages = store::full_check_bytes_max / page + 1;
  for (const Bytes& content : {damaged, sound}) {
    Bytes large = content;
    for (int i = 0; i < 4; ++i) large[31 - i] = static_cast<std::byte>(pages >> (8 * i));
    write_file(output(), large);
    fs::resize_file(output(), pages * page);
    const auto read = [] { (void)store::read_existing(output(), false); };
    EXPECT_EQ(testing::Value(read, FailsWith(Errc::damaged)), content != sound);
  }
  for (const auto& [change, code, reason] :
       {std::tuple("DROP TABLE tf", Errc::damaged, "tf has no table"),
        std::tuple("DELETE FROM _reel_runs", Errc::damaged, "no run"),
        std::tuple("UPDATE _reel_meta SET value = 2", Errc::version_mismatch, "upgrade")}) {
    write_file(output(), sound);
    Foreign().execute(change);
    expect_refusal(code, reason);
  }
}

TEST(Existing, KeepsWhatItHadWhicheverOperationFails) {
  record(output(), 3);
  const Bytes before = read_file(output());
  for (store::WriterOptions options : {append, replace}) {
    int operations = 1;
    for (int faulty = 0; faulty <= operations; ++faulty) {
      for (const std::string& name : files_in()) fs::remove(scratch() / name);
      write_file(output(), before);
      FaultVfs vfs;
      operations = 0;
      vfs.set_hook(
          [&](const FileOperation& op) { return operations++ >= faulty ? FaultVfs::io_error(op) : SQLITE_OK; });
      options.vfs = vfs.name();
      bool failed = false;
      try {
        add_run(options, {imu});
      } catch (const Error&) {
        failed = true;
      }
      const std::string after = options.on_existing == OnExisting::append ? "imu=4 " : "imu=1 ";
      EXPECT_THAT(counts(), testing::AnyOf(after, failed ? "imu=3 " : after)) << faulty;
    }
    EXPECT_GT(operations, 8);
  }
}

TEST(Replace, DropsAStreamAndItsLedgerOnlyWhenItIsWrittenAnew) {
  record_sample();
  {
    Writer writer(output(), replace);
    EXPECT_FALSE(writer.existing().continued.contains("imu"));
    EXPECT_EQ(store::StreamNames(writer.existing().names).assign("/imu", imu.type), "imu");
    EXPECT_EQ(counts(), "imu=4 tf=4 order=2 ");
    store::Stream anew = imu;
    anew.codec = "lz4+lcm";
    Feed feed;
    feed.next_arrival = writer.first_arrival();
    feed.add(anew);
    feed.commit(writer);
    feed.add(anew);
    feed.close(writer);
  }
  EXPECT_EQ(counts(), "tf=4 order=2 imu=2 ");
  EXPECT_THAT(describe(sound_report()), StartsWith("closed '' lost 2 (2 unattributed) aside 0 exact true"));
  EXPECT_EQ(Foreign().query("SELECT json_extract(config, '$.codec_id') FROM _streams WHERE name = 'imu'"), "lz4+lcm");
  add_run(replace, {tf, imu});
  EXPECT_EQ(counts(), "order=2 tf=2 imu=1 ");
  Foreign().execute(R"(DELETE FROM "order" WHERE id = 1)");
  EXPECT_THAT(Recording(output()).verify().problems, testing::Contains(HasSubstr("says that 10 were removed")));
}

TEST(Replace, DropsTheEmbeddingsOfAStream) {
  Foreign().execute(dimos_stream("imu", imu.python_class.c_str(), "lcm", usual_columns) + R"(
      CREATE TABLE imu_vec_rowids (id); PRAGMA writable_schema = ON; INSERT INTO sqlite_master
      VALUES ('table', 'imu_vec', 'imu_vec', 0, 'CREATE VIRTUAL TABLE imu_vec USING vec0(embedding float[2])'))");
  add_run(replace, {imu});
  EXPECT_EQ(counts(), "imu=1 ");
  EXPECT_TRUE(sound_report().loss_exact);
  EXPECT_EQ(Foreign().query("SELECT name FROM sqlite_master WHERE name LIKE '%vec%'"), "");
}

TEST(Existing, GivesAStreamsNameOnlyToTheSameStream) {
  add_run({}, {imu, {"front", "/cam/0", "a.B", "lcm"}});
  Foreign().execute(dimos_stream("odom", "dimos.msgs.nav_msgs.Odometry.Odometry", "lcm", usual_columns) +
                    dimos_stream("keys", "dimos.teleop.Buttons", "lcm", usual_columns) +
                    dimos_stream("status", "builtins.dict", "pickle", usual_columns) +
                    dimos_stream("packed", "builtins.dict", "lz4+pickle", usual_columns) + "CREATE TABLE notes (x)");
  const Writer writer(output(), append);
  const auto name = [&](const char* topic, const char* type, const char* wanted = "") {
    return store::StreamNames(writer.existing().names).assign(topic, type, wanted);
  };
  EXPECT_EQ(name("/imu", "sensor_msgs.Imu"), "imu");
  EXPECT_EQ(name("/cam/0", "a.B"), "front");
  EXPECT_EQ(name("/odom", "nav_msgs.Odometry"), "odom");
  EXPECT_EQ(name("/status", ""), "status");
  EXPECT_EQ(name("/pad", "std_msgs.UInt32", "keys"), "keys");
  EXPECT_EQ(name("/cam/0", "a.B", "rear"), "rear");
  EXPECT_THAT(name("/imu", "a.B"), StartsWith("imu_"));
  EXPECT_THAT(name("/x", "a.B", "imu"), StartsWith("imu_"));
  EXPECT_THAT(name("/front", "a.B"), StartsWith("front_"));
  EXPECT_THAT(name("/odom", "a.B"), StartsWith("odom_"));
  EXPECT_THAT(name("/keys", "std_msgs.UInt32"), StartsWith("keys_"));
  EXPECT_THAT(name("/status", "a.B"), StartsWith("status_"));
  EXPECT_THAT(name("/packed", ""), StartsWith("packed_"));
  EXPECT_THAT(name("/Notes", ""), StartsWith("Notes_"));
  EXPECT_THAT([&] { store::StreamNames(writer.existing().names).reserve("IMU"); },
              FailsWith(Errc::invalid_argument, "collide"));
}

TEST(Existing, KeepsAChosenNameForTheTopicThatAsksForIt) {
  store::StreamNames names;
  names.reserve("cam");
  for (const char* name : {"", "1a", "a b", "_streams", "sqlite_x", "_reel_runs", "CAM", "cam_blob", "cam_tag_x"}) {
    EXPECT_THAT([&] { names.reserve(name); }, FailsWith(Errc::invalid_argument, "choose another name")) << name;
  }
  EXPECT_THAT(names.assign("/cam", "a.B"), StartsWith("cam_"));
  EXPECT_EQ(names.assign("/left", "a.B", "cam"), "cam");
  EXPECT_THAT(names.assign("/left", "a.C", "cam"), StartsWith("cam_"));
}

TEST(Dimos, RowsStayAsTheyAreInItsRealFiles) {
  REEL_NEEDS_DIMOS_FILES();
  for (const char* name : {"recording.db", "legacy_memory2.db"}) {
    write_file(output(), read_file(dimos_file("recordings") / name));
    const Report before = sound_report();
    std::string old_rows = "SELECT * FROM _streams;";
    std::vector<store::Stream> streams;
    {
      const Writer writer(output(), append);
      for (const StreamReport& stream : before.streams) {
        ASSERT_EQ(store::StreamNames(writer.existing().names).assign("/" + stream.name, stream.type), stream.name);
        streams.emplace_back(writer.existing().continued.at(stream.name)).topic = "/" + stream.name;
        old_rows += fmt::format("SELECT id, ts, value, pose_x, pose_qw, hex(tags) FROM {} WHERE id <= {};", stream.name,
                                stream.count);
      }
    }
    write_file(scratch() / name, read_file(dimos_file("recordings") / name));
    add_run(append, streams);
    EXPECT_EQ(Foreign().query(old_rows), Foreign(scratch() / name).query(old_rows));
    const Report after = sound_report();
    ASSERT_EQ(after.streams.size(), before.streams.size());
    for (std::size_t i = 0; i < after.streams.size(); ++i) {
      EXPECT_EQ(after.streams[i].messages, before.streams[i].messages + 1);
      EXPECT_EQ(after.streams[i].bytes, before.streams[i].bytes + (after.streams[i].name == "tf" ? 16 : 8));
    }
    add_run(replace, {imu});
    EXPECT_THAT(counts(), testing::EndsWith(" imu=1 "));
  }
}

TEST(Dimos, OldestTablesTakeEqualTimesAndScalarsStayReadable) {
  Foreign().execute(dimos_stream("tf", tf.python_class.c_str(), "lcm", "ts REAL NOT NULL UNIQUE, note DEFAULT 'kept'") +
                    dimos_stream("imu", imu.python_class.c_str(), "lcm", "ts REAL NOT NULL") +
                    dimos_stream("volts", "builtins.float", "pickle", usual_columns) + "DROP TABLE volts_blob");
  add_run(append, {tf, imu, {"volts", "/volts", "", "pickle", "builtins.float"}});
  EXPECT_EQ(counts(), "tf=3 imu=2 volts=2 ");
  EXPECT_FALSE(sound_report().loss_exact);
  EXPECT_EQ(Foreign().query("SELECT id, ts, value, pose_z, hex(tags), note FROM tf WHERE id = 1"),
            "1|5.0|NULL|3.0|0C|kept");
  EXPECT_EQ(Foreign().query("SELECT count(*), count(value) FROM imu JOIN imu_rtree USING (id)"), "2|0");
}

TEST(Dimos, MayAddRowsToOurStreamsBetweenAndDuringRuns) {
  const auto dimos_adds = [] {
    Foreign().execute(
        "PRAGMA journal_mode = WAL; INSERT INTO imu (ts, tags) VALUES (7, x'0c');"
        "INSERT INTO imu_blob VALUES (last_insert_rowid(), x'41')");
  };
  record(output(), 2);
  dimos_adds();
  EXPECT_THAT(describe(sound_report()), ContainsRegex("^closed .* exact false.*: 3 rows 3 messages 17 B .* from 7 to"));
  Writer writer(output(), append);
  Feed feed;
  feed.next_arrival = writer.first_arrival();
  for (int i = 0; i < 2; ++i) {
    feed.add(imu);
    feed.commit(writer);
    dimos_adds();
  }
  feed.close(writer);
  EXPECT_EQ(counts(), "imu=7 ");
  add_run(replace, {imu});
  EXPECT_EQ(counts(), "imu=1 ");
}

TEST(Dimos, MayDropOurStreamsAndMakeThemAnew) {
  record_sample();
  for (const char* name : {"imu", "tf"}) {
    Foreign().execute(fmt::format(
        "DROP TABLE {0}; DROP TABLE {0}_blob; DROP TABLE {0}_rtree; DELETE FROM _streams WHERE name = '{0}'", name));
  }
  Foreign().execute(dimos_stream("imu", imu.python_class.c_str(), "lcm", usual_columns));
  EXPECT_EQ(counts(), "order=2 imu=1 ");
  EXPECT_EQ(sound_report().lost, 2);
  add_run(append, {imu, tf});
  EXPECT_EQ(counts(), "order=2 imu=2 tf=2 ");
}

TEST(Backups, ArePrunedOnlyOnRequestAndNeverTheNewOne) {
  const std::set<std::string> strangers{"run.1.db",
                                        "run.20200101000000.txt",
                                        "run.20209901000000.db",
                                        "run.202001010000001.db",
                                        "run2.20200101000000.db",
                                        "run.x.20200101000000.db"};
  // These lie in the future, as after a reset of the clock.
  for (const char* name : {"run.29990101000000.db", "run.29990101000000.db-wal", "run.29990102000000.db"}) {
    write_file(scratch() / name, bytes("old"));
  }
  for (const std::string& name : strangers) write_file(scratch() / name, bytes("other"));
  const auto backups = [&] {
    std::set<std::string> names = files_in();
    for (const std::string& name : strangers) EXPECT_EQ(names.erase(name), 1) << name;
    std::erase_if(names, [](const std::string& name) { return name.starts_with("run.db"); });
    return names;
  };
  record(output(), 1);
  record(output(), 2);
  EXPECT_EQ(backups().size(), 4);
  {
    Writer writer(output(), {.keep_backups = 2});
    Feed().close(writer);
    EXPECT_THAT(backups(), ElementsAre("run.29990102000001.db", "run.29990102000002.db")) << "the latest two runs";
    EXPECT_EQ(rows_in(*writer.backup()), 2);
  }
  const Writer writer(output(), {.keep_backups = 0});
  EXPECT_THAT(backups(), ElementsAre(writer.backup()->filename().native()));
}

}  // namespace
}  // namespace reel::test
