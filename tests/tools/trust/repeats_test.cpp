// The context that parts, snapshots, cuts and windows carry, and its times.

#include <filesystem>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "input/playlist.hpp"
#include "reel/publisher.hpp"
#include "replay/scenes.hpp"
#include "tools/operate/operating.hpp"
#include "tools/trust/pieces.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const store::Stream map{"map", "/map", "", "raw", ""};

/// "stream counter@ts" of each row of a sound recording, with a star for a repeat.
std::vector<std::string> rows_of(const fs::path& file) {
  EXPECT_THAT(Recording(file).verify().problems, IsEmpty()) << file;
  std::vector<std::string> rows;
  Recording(file).read([&](const Row& row) {
    rows.push_back(fmt::format("{}{} {}@{}", row.repeat ? "*" : "", row.stream, counter_of(row.payload), row.ts));
    return true;
  });
  return rows;
}

/// "counter@milliseconds" of each message that is played.
std::vector<std::string> cues_of(const fs::path& file, const Selection& selection = {}) {
  const auto source = input::open(file);
  input::Playlist playlist(*source, {.select = selection});
  std::vector<std::string> messages;
  while (const auto cue = playlist.next()) {
    messages.push_back(fmt::format("{}@{}", counter_of(playlist.read()), cue->time.count() / 1000));
  }
  return messages;
}

/// Six messages, a second apart from 1000.5 on, of which the first two are latched.
void record_map() {
  store::Writer writer(output(), {});
  Feed feed;
  for (int i = 0; i < 2; ++i) feed.add(map).latched = true;
  for (int i = 0; i < 4; ++i) feed.add(imu);
  feed.close(writer);
}

TEST(Repeats, ACutCarriesTheLastLatchedMessageAtItsOwnStart) {
  record_map();
  const fs::path piece = cut_to("piece.db", output(), {.start = 3s});
  EXPECT_THAT(rows_of(piece), ElementsAre("*map 1@1003.5", "imu 3@1003.5", "imu 4@1004.5", "imu 5@1005.5"));
  const fs::path again = cut_to("again.db", piece, {.start = 2s});
  EXPECT_THAT(rows_of(again), ElementsAre("*map 1@1005.5", "imu 5@1005.5"));
  EXPECT_EQ(Foreign(again).query("SELECT ts, checksum FROM _reel_repeats"),
            Foreign().query("SELECT ts, reel_checksum FROM map WHERE id = 2"));
  EXPECT_THAT(rows_of(cut_to("imu.db", output(), {.streams = {"imu"}, .start = 5s})), ElementsAre("imu 5@1005.5"));
}

TEST(Repeats, PiecesMergeBackAndARepeatWithoutItsOriginalStaysOnce) {
  record_map();
  const fs::path first = cut_to("a.db", output(), {.duration = 3s});
  const fs::path rest = cut_to("rest.db", output(), {.start = 3s});
  const fs::path second = cut_to("b.db", rest, {.duration = 2s});
  const fs::path third = cut_to("c.db", rest, {.start = 2s});
  EXPECT_EQ(rows_of(merged({third, first, second})), rows_of(output()));
  EXPECT_EQ(rows_of(merged({third, second})), rows_of(rest));
  EXPECT_THAT(rows_of(merged({cut_to("start.db", output(), {.duration = 1s}), third})),
              ElementsAre("map 0@1000.5", "*map 1@1005.5", "imu 5@1005.5"));
}

TEST(Repeats, AWindowThatIsPlayedOrConvertedStartsWithTheLatchedMessage) {
  record_map();
  const Selection window{.start = 5s};
  std::ignore = convert(output(), scratch() / "window.lcm", {.select = window});
  EXPECT_THAT(cues_of(output(), window), ElementsAre("1@1005600", "5@1005600"));
  EXPECT_EQ(cues_of(scratch() / "window.lcm"), cues_of(output(), window));
}

TEST(Repeats, InTheMiddleOfAMergeDoNotTakeAnExportsTimeBack) {
  record_map();
  const fs::path both =
      merged({cut_to("a.db", output(), {.streams = {"imu"}, .duration = 4s}), cut_to("b.db", output(), {.start = 5s})});
  EXPECT_THAT(cues_of(both), ElementsAre("2@1002600", "3@1003600", "1@1003600", "5@1005600"));
}

TEST(Repeats, WaitForTheFirstOrdinaryRowAlsoOverARestart) {
  for (const bool restarts : {false, true}) {
    SCOPED_TRACE(restarts);
    std::optional<store::Writer> writer(std::in_place, output(),
                                        store::WriterOptions{.on_existing = OnExisting::overwrite});
    Feed feed;
    feed.add(map).repeat = true;
    feed.add(imu).set_aside_cause = "codec_failed";
    feed.commit(*writer);
    EXPECT_THAT(rows_of(output()), ElementsAre("*map 0@1000.5"));
    if (restarts) writer.emplace(output(), store::WriterOptions{.on_existing = OnExisting::append});
    feed.add(imu);
    feed.commit(*writer);
    feed.add(imu);
    feed.close(*writer);
    writer.emplace(output(), store::WriterOptions{.on_existing = OnExisting::append});
    feed.add(imu);
    feed.close(*writer);
    EXPECT_THAT(rows_of(output()), ElementsAre("*map 0@1002.5", "imu 2@1002.5", "imu 3@1003.5", "imu 4@1004.5"));
  }
}

TEST(Repeats, DoNotMakeDamageLookSoundAndTheirOriginalsAreVerified) {
  record_map();
  const fs::path piece = cut_to("piece.db", output(), {.start = 3s});
  Foreign(piece).execute("UPDATE _reel_repeats SET ts = ts + 1");
  EXPECT_THAT(Recording(piece).verify().problems, ElementsAre(HasSubstr("the checksum of its original")));
  Foreign().execute("UPDATE map_blob SET data = zeroblob(8) WHERE id = 2");
  EXPECT_THAT(Recording(cut_to("piece.db", output(), {.start = 3s})).verify().problems,
              ElementsAre("map: row 1 does not match its checksum"));
}

TEST(Repeats, ACutTakesThemFromALaterPartIfTheOriginalIsGone) {
  fs::create_directory(scratch() / "parts");
  record_map();
  std::ignore = cut_to("parts/1.db", output(), {.duration = 1s});
  std::ignore = cut_to("parts/3.db", output(), {.start = 4s});
  EXPECT_THAT(rows_of(cut_to("piece.db", scratch() / "parts", {.start = 5s})),
              ElementsAre("*map 1@1005.5", "imu 5@1005.5"));
}

TEST(Repeats, AfterAHoleStandInForTheirOriginalsOnce) {
  const fs::path parts = scratch() / "parts";
  fs::create_directory(parts);
  record_map();
  std::ignore = cut_to("parts/1.db", output(), {.duration = 1s});
  std::ignore = cut_to("parts/3.db", output(), {.start = 4s, .duration = 1s});
  std::ignore = cut_to("parts/4.db", output(), {.start = 5s});
  EXPECT_THAT(rows_of(cut_to("all.db", parts)),
              ElementsAre("map 0@1000.5", "*map 1@1004.5", "imu 4@1004.5", "imu 5@1005.5"));
  EXPECT_THAT(cues_of(parts), ElementsAre("0@1000600", "1@1001600", "4@1004600", "5@1005600"));
  EXPECT_THAT(cues_of(parts, {.duration = 500ms}), ElementsAre("0@1000600"));
  EXPECT_THAT(cues_of(parts, {.start = 3s}), ElementsAre("1@1004600", "4@1004600", "5@1005600"));
  std::ignore = cut_to("parts/2.db", output(), {.start = 1s, .duration = 3s});
  EXPECT_EQ(cues_of(parts), cues_of(output()));
}

TEST(Repeats, OfALaterPartDoNotStretchTheTimesOfAStreamOnAnotherClock) {
  {
    store::Writer writer(output(), {});
    Feed feed;
    for (const double ts : {1.0, 2.0}) {
      store::NewRow& row = feed.add(map);
      row.latched = true;
      row.checksum = store::checksum(row.ts = ts, row.payload);
      if (ts == 1) feed.add(imu);
    }
    feed.close(writer);
  }
  fs::create_directory(scratch() / "parts");
  std::ignore = cut_to("parts/1.db", output(), {.duration = 1s});
  EXPECT_THAT(rows_of(cut_to("parts/2.db", output(), {.start = 1s})),
              ElementsAre("*map 0@1001.5", "imu 1@1001.5", "map 2@2"));
  const StreamReport whole = Recording(scratch() / "parts").report().streams.at(0);
  EXPECT_EQ(std::tuple(whole.name, whole.count, whole.first_ts, whole.last_ts), std::tuple("map", 2, 1, 2));
}

/// Has the recorder write a part for each of `stamps`. The very first also gets a camera's info that is stamped 100.
void record_parts(const Arguments& settings, const std::string& order, const std::vector<double>& stamps) {
  double accepted = fs::exists(part(1)) ? 0 : 1;
  RecordProcess recorder(settings);
  Publisher info("/info#sensor_msgs.CameraInfo");
  Publisher points("/point#geometry_msgs.PointStamped");
  if (accepted > 0) info.publish(camera_info(100, "left"));
  for (const double ts : stamps) {
    points.publish(point_stamped(ts, "left"));
    ++accepted;
    ASSERT_TRUE(status_reaches("accepted", accepted));
    if (ts != stamps.back() || order == "snapshot") expect_success({"ctl", order});
  }
  ASSERT_EQ(recorder.interrupt(), 0) << recorder.err();
}

/// The time of the camera's info in a part, and that of its original.
std::string info_times(std::uint64_t number) {
  EXPECT_THAT(Recording(part(number)).verify().problems, IsEmpty());
  return Foreign(part(number)).query("SELECT info.ts, r.ts FROM info JOIN _reel_repeats r ON arrival = reel_arrival");
}

TEST(Repeats, OfPartsHaveThePartsTimeAndTheRunKeepsItsOwn) {
  const Arguments settings{"--split-time", "1h", "--on-existing", "append"};
  record_parts(settings, "split", {1000, 2000});
  record_parts(settings, "split", {3000, 4000});
  EXPECT_EQ(info_times(2), "2000.0|100.0");
  EXPECT_EQ(info_times(3), "4000.0|100.0");
  const StreamReport whole = Recording(output()).report().streams.at(0);
  EXPECT_EQ(std::tuple(whole.name, whole.count, whole.first_ts, whole.last_ts), std::tuple("info", 1, 100, 100));
  const fs::path all = merged({part(3), part(2), part(1)});
  EXPECT_EQ(Foreign(all).query("SELECT ts FROM info"), "100.0");
}

TEST(Repeats, OfSnapshotsHaveTheSnapshotsTime) {
  record_parts({"--snapshot", "1h"}, "snapshot", {1000, 2000});
  EXPECT_EQ(info_times(2), "2000.0|100.0");
}

}  // namespace
}  // namespace reel::test
