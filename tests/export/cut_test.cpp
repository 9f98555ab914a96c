// cut() and merge().

#include "replay/scenes.hpp"
#include "store/endings.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

fs::path made(const std::string& name = "out.db") { return scratch() / name; }

fs::path cut_to(const std::string& name, const fs::path& input, const Selection& selection = {}) {
  std::ignore = cut(input, made(name), {.select = selection, .force = true});
  EXPECT_THAT(Recording(made(name)).verify().problems, IsEmpty()) << name;
  return made(name);
}

fs::path merged(const std::vector<fs::path>& inputs) {
  std::ignore = merge(inputs, made("merged.db"), {.force = true});
  EXPECT_THAT(Recording(made("merged.db")).verify().problems, IsEmpty());
  return made("merged.db");
}

/// All that dimos's tables say of each stream, as SQLite alone reads it, with each value's type.
std::map<std::string, std::string> tables_in(const fs::path& file) {
  const Foreign database(file);
  std::map<std::string, std::string> tables{{"_streams", database.query("SELECT * FROM _streams ORDER BY name")}};
  for (const StreamReport& stream : Recording(file).report().streams) {
    // dimos makes no such table for a stream of numbers.
    const bool has_blobs = !database.query(fmt::format("PRAGMA table_info('{}_blob')", stream.name)).empty();
    tables[stream.name] = database.query(
        fmt::format("SELECT id, quote(ts), quote(value), quote(pose_x), quote(pose_y), quote(pose_z), quote(pose_qx), "
                    "quote(pose_qy), quote(pose_qz), quote(pose_qw), quote(tags), quote(data), "
                    "pose_x BETWEEN x_min AND x_max, pose_y BETWEEN y_min AND y_max, pose_z BETWEEN z_min AND z_max "
                    "FROM \"{0}\" LEFT JOIN {1} USING (id) LEFT JOIN \"{0}_rtree\" USING (id) ORDER BY id",
                    stream.name, has_blobs ? stream.name + "_blob" : "(SELECT 0 AS id, NULL AS data)"));
  }
  return tables;
}

std::string ledger_in(const fs::path& file) {
  const Foreign database(file);
  return database.query(
      "SELECT name, cause, l.count, l.first_ts, l.last_ts, publisher, first_sequence FROM _reel_losses l "
      "LEFT JOIN _reel_streams s ON s.id = stream ORDER BY 4; "
      "SELECT arrival, ts, reception_ts, cause, reason, publisher, sequence, checksum, hex(data) FROM _reel_set_aside; "
      "SELECT arrival, ts, kind, value, text FROM _reel_events; SELECT text FROM _reel_schemas GROUP BY stream; "
      "SELECT publisher, last_sequence FROM _reel_publishers ORDER BY 2");
}

/// "stream payload" of each row, with a star for a repeat.
std::vector<std::string> rows_of(const fs::path& file) {
  std::vector<std::string> rows;
  Recording(file).read([&](const Row& row) {
    rows.push_back(fmt::format("{}{} {}", row.repeat ? "*" : "", row.stream, text(row.payload)));
    return true;
  });
  return rows;
}

TEST(Cut, WithoutASelectionKeepsEveryRowAndTheLedger) {
  record_sample();
  const fs::path copy = cut_to("out.db", output());
  EXPECT_EQ(tables_in(copy), tables_in(output()));
  EXPECT_EQ(ledger_in(copy), ledger_in(output()));
  EXPECT_EQ(describe(Recording(copy).report()), describe(Recording(output()).report()));
  EXPECT_THAT(cut(output(), made("again.db")).notices, ElementsAre(HasSubstr("lacks 7 messages")));
}

/// Twenty messages, a second apart from 1000.6 on, with a loss and an event after each fifth.
void record_lossy() {
  store::Writer writer(output(), {});
  Feed feed;
  for (std::uint64_t i = 0; i < 20; ++i) {
    const double ts = feed.add(i % 2 == 0 ? imu : raw).reception_ts + 0.5;
    if (i % 5 != 4) continue;
    feed.lose({.stream = &imu, .cause = "queue_overflow", .count = i, .ts = ts, .first = store::Origin{7, 100 * i}});
    feed.note({.kind = "disk_low", .text = std::to_string(i), .ts = ts, .arrival = i + 1});
  }
  feed.close(writer);
}

TEST(Cut, KeepsTheLossesAndEventsOfItsWindowAndStreams) {
  record_lossy();
  const Report middle = Recording(cut_to("out.db", output(), {.start = 7s, .duration = 5s})).report();
  EXPECT_THAT(middle.causes, ElementsAre(Pair("queue_overflow", 9)));
  ASSERT_EQ(middle.events.size(), 1);
  EXPECT_EQ(middle.events[0].arrival, 3);
  EXPECT_EQ(Recording(cut_to("out.db", output(), {.duration = 3s})).report().lost, 0);
  const Report other = Recording(cut_to("out.db", output(), {.streams = {"order"}})).report();
  EXPECT_EQ(other.lost, 0);
  EXPECT_EQ(other.streams.size(), 1);
}

TEST(Merge, OfTheHalvesOfAnyCutGivesTheWhole) {
  record_lossy();
  for (const auto middle : {1s, 5s, 6s, 19s}) {
    SCOPED_TRACE(middle.count());
    const fs::path whole =
        merged({cut_to("b.db", output(), {.start = middle}), cut_to("a.db", output(), {.duration = middle})});
    EXPECT_EQ(tables_in(whole), tables_in(output()));
    EXPECT_EQ(Recording(whole).report().causes, Recording(output()).report().causes);
    EXPECT_EQ(Recording(whole).report().events.size(), 4);
  }
  EXPECT_EQ(
      rows_of(merged({cut_to("a.db", output(), {.streams = {"imu"}}), cut_to("b.db", output(), {.exclude = {"imu"}})})),
      rows_of(output()));
  EXPECT_EQ(Recording(made("merged.db")).report().duration_s, Recording(output()).report().duration_s);
}

TEST(Cut, CarriesInTheLastTfOfEachEdgeAndEachCameraInfo) {
  const auto edge = [](const char* child, double x) { return msg::Transform{"base", child, 1, {.x = x}}; };
  const std::string info = "/info#sensor_msgs.CameraInfo";
  const fs::path file = recording_of({{tf_channel, tf_message({edge("arm", 1), edge("lidar", 2)}), at(0s)},
                                      {info, camera_info(1, "left"), at(1s)},
                                      {info, camera_info(2, "right"), at(2s)},
                                      {info, camera_info(3, "left"), at(3s)},
                                      {tf_channel, tf_message({edge("arm", 3)}), at(4s)},
                                      {"/a", bytes("early"), at(5s)},
                                      {"/a", bytes("inside"), at(6s)},
                                      {tf_channel, tf_message({edge("arm", 4)}), at(7s)}});
  const std::vector<std::string> all = rows_of(file);
  const fs::path piece = cut_to("piece.db", file, {.start = 6s, .duration = 1s});
  EXPECT_THAT(rows_of(piece), ElementsAre('*' + all[1], '*' + all[3], '*' + all[4], '*' + all[5], "a inside"));
  EXPECT_THAT(rows_of(cut_to("again.db", piece)), rows_of(piece));
  EXPECT_THAT(rows_of(cut_to("out.db", file, {.streams = {"a"}, .start = 6s})), ElementsAre("a inside"));
  EXPECT_EQ(rows_of(merged({cut_to("a.db", file, {.duration = 6s}), cut_to("b.db", file, {.start = 6s})})), all);
}

TEST(Cut, ACrashStaysALossUnlessTheWindowEndsBeforeIt) {
  for (const auto& [name, cause] : {std::pair("crashed", "recorder_died"), {"failed", "run_failed"}}) {
    const fs::path file = ending(name).create();
    const Report whole = Recording(cut_to("out.db", file)).report();
    EXPECT_EQ(whole.state, State::closed);
    EXPECT_THAT(whole.causes, ElementsAre(Pair(cause, 0)));
    const Report start = Recording(cut_to("out.db", file, {.duration = 1s})).report();
    EXPECT_THAT(start.causes, IsEmpty());
    EXPECT_TRUE(start.loss_exact);
  }
}

TEST(Cut, DoesNotMakeDamageLookSound) {
  record(output(), 2);
  Foreign().execute("UPDATE imu_blob SET data = zeroblob(8) WHERE id = 2");
  EXPECT_THAT(cut(output(), made()).notices, ElementsAre(HasSubstr("1 row did not match")));
  EXPECT_THAT(Recording(made()).verify().problems, ElementsAre(HasSubstr("checksum")));
}

TEST(Cut, SaysThatALiveRecordingGoesOn) {
  store::Writer writer(output(), {});
  Feed feed;
  for (int i = 0; i < 3; ++i) feed.add(imu);
  feed.commit(writer);
  EXPECT_THAT(cut(output(), made()).notices, ElementsAre(HasSubstr("still being recorded")));
  EXPECT_THAT(cut(output(), made("start.db"), {.select = {.duration = 1s}}).notices, IsEmpty());
}

TEST(Cut, ARunCanBeAddedToItsOutput) {
  record_lossy();
  const fs::path piece = cut_to("out.db", output(), {.start = 2s, .duration = 2s});
  store::Writer writer(piece, {.on_existing = OnExisting::append});
  Feed feed;
  feed.next_arrival = writer.first_arrival();
  feed.add(imu);
  feed.close(writer);
  EXPECT_THAT(Recording(piece).verify().problems, IsEmpty());
  EXPECT_EQ(rows_in(piece), 3);
}

TEST(Cut, MakesOneFileOfAFolder) {
  record(scratch() / "parts/0.db", 3, false);
  record(scratch() / "parts/1.db", 2);
  const fs::path whole = cut_to("out.db", scratch() / "parts");
  EXPECT_EQ(rows_of(whole), rows_of(scratch() / "parts"));
  EXPECT_THAT(Recording(whole).report().causes, ElementsAre(Pair("recorder_died", 0)));
}

TEST(Merge, InterleavesByArrivalAndKeepsUnlikeStreamsApart) {
  const fs::path first = recording_of({{"/a", bytes("1"), at(1s)}, {"/b#p.T", bytes("4"), at(4s)}}, "first.db");
  const fs::path second = recording_of(
      {{"/b#p.U", bytes("0"), at(0s)}, {"/a", bytes("2"), at(2s)}, {"/B_blob", bytes("3"), at(3s)}}, "second.db");
  const ExportReport report = merge({first, second}, made());
  EXPECT_THAT(Recording(made()).verify().problems, IsEmpty());
  EXPECT_THAT(rows_of(made()), ElementsAre("b_2 0", "a 1", "a 2", testing::EndsWith(" 3"), "b 4"));
  EXPECT_THAT(report.notices, Contains(HasSubstr("is now called b_2")));
}

TEST(Export, RefusesAndLeavesNothing) {
  const fs::path file = ending("closed").create();
  const fs::path folder = file.parent_path();
  write_file(folder / "taken", bytes("mine"));
  fs::create_symlink(file, folder / "link");
  const auto before = fingerprint(file);
  const auto cutting = [&](const fs::path& input, const std::string& name, const ExportOptions& options = {}) {
    return [=] { return cut(input, folder / name, options); };
  };
  EXPECT_THAT(cutting(file, "taken"), FailsWith(Errc::exists, "--force"));
  EXPECT_THAT(cutting(file, "run.db", {.force = true}), FailsWith(Errc::invalid_argument, "is an input"));
  EXPECT_THAT(cutting(file, "link", {.force = true}), FailsWith(Errc::invalid_argument, "is an input"));
  EXPECT_THAT(cutting(file, "run.db-wal"), FailsWith(Errc::invalid_argument, "is an input"));
  EXPECT_THAT(cutting(folder, "new.db"), FailsWith(Errc::invalid_argument, "would become a part"));
  EXPECT_THAT(cutting(file, "taken", {.select = {.start = 1h}, .force = true}), FailsWith(Errc::not_found));
  std::stop_source stop;
  const auto stop_at_once = [&](double) { stop.request_stop(); };
  EXPECT_THAT(cutting(file, "taken", {.force = true, .progress = stop_at_once, .stop = stop.get_token()}),
              FailsWith(Errc::cancelled, "not written"));
  EXPECT_THAT([&] { return merge({file}, folder / "new", {.select = {.start = 1s}}); },
              FailsWith(Errc::invalid_argument, "no window"));
  EXPECT_EQ(fingerprint(file), before);

  const store::Writer recorder(made(), {});
  EXPECT_THAT([&] { return cut(file, made(), {.force = true}); }, FailsWith(Errc::in_use));
}

TEST(Export, ChangesNoInputHoweverItEnded) {
  for (const Ending& ending : endings()) {
    SCOPED_TRACE(ending.name);
    const fs::path file = ending.create();
    const auto before = fingerprint(file);
    EXPECT_EQ(rows_in(cut_to("out.db", file)), ending_rows);
    EXPECT_EQ(convert(file, made("out.mcap"), {.force = true}).messages, ending_rows);
    EXPECT_EQ(write_report(file, made("out.html"), {.force = true}).verdict == Verdict::bad,
              ending.state != State::closed);
    EXPECT_EQ(fingerprint(file), before);
  }
}

TEST(Cut, StampsOfTfThatAreOldOrOnAnotherClockDoNotMoveTheWindow) {
  REEL_NEEDS_DIMOS_FILES();
  const fs::path file = scratch() / "dimos.db";
  for (const char* change :
       {"ts = ts", "ts = ts - 30 WHERE id IN (1, 20, 60, 140)", "ts = ts - 1798175000", "ts = ts + 9000"}) {
    SCOPED_TRACE(change);
    write_file(file, read_file(dimos_file("recordings/recording.db")));
    Foreign(file).execute(fmt::format("UPDATE tf SET {}", change));
    const Foreign piece(cut_to("out.db", file, {.start = 1s, .duration = 500ms}));
    EXPECT_NEAR(std::stod(piece.query("SELECT count(*) FROM imu")), 25, 1);
    EXPECT_NEAR(std::stod(piece.query("SELECT min(ts) FROM imu")), 1798175827, 0.11);
    EXPECT_NEAR(std::stod(piece.query("SELECT count(*) FROM tf")), 45, 5);
  }
}

TEST(Cut, TheRowsThatDimosWroteSurviveCutAndMerge) {
  REEL_NEEDS_DIMOS_FILES();
  const fs::path file = scratch() / "dimos.db";
  write_file(file, read_file(dimos_file("recordings/recording.db")));
  const std::map<std::string, std::string> expected = tables_in(file);
  ASSERT_EQ(expected.size(), 16);
  EXPECT_EQ(tables_in(cut_to("out.db", file)), expected);
  EXPECT_FALSE(Recording(made()).report().loss_exact);
  for (const auto middle : {30ms, 500ms, 1333ms}) {
    const fs::path second = cut_to("b.db", file, {.start = middle});
    EXPECT_THAT(rows_of(second), Contains(testing::StartsWith("*tf")));
    EXPECT_EQ(tables_in(merged({cut_to("a.db", file, {.duration = middle}), second})), expected) << middle.count();
  }
  const fs::path legacy = dimos_file("recordings/legacy_memory2.db");
  EXPECT_EQ(rows_of(cut_to("out.db", legacy)), rows_of(legacy));
}

}  // namespace
}  // namespace reel::test
