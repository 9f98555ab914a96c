// Marks, and times as people type them.

#include <cstdlib>
#include <ctime>

#include <fmt/format.h>

#include "input/times/window_finder.hpp"
#include "os/clock.hpp"
#include "replay/scenes.hpp"

namespace reel::test {
namespace {

using std::chrono::seconds;

/// The scene starts at 08:00:00 UTC on 15 January 2027, which is 09:00:00 here.
class Windows : public testing::Test {
 protected:
  void SetUp() override { set_zone("CET-1CEST,M3.5.0,M10.5.0/3"); }
  void TearDown() override { set_zone("UTC"); }

  static void set_zone(const char* zone) {
    ::setenv("TZ", zone, 1);
    ::tzset();
  }

  /// With a message every minute of each stretch, which has its first and its last time.
  void record(const std::vector<std::pair<seconds, seconds>>& stretches) {
    std::vector<LogEvent> events;
    for (const auto& [first, last] : stretches) {
      for (seconds time = first; time <= last; time += 1min) events.push_back({"/a", bytes("x"), at(time)});
    }
    std::ignore = convert(log_file(lcm_log(events)), file_, {.force = true});
  }

  void add_event(const char* kind, seconds time, int arrival, std::string_view text, double value = 0) const {
    Foreign(file_).execute(
        fmt::format("INSERT INTO _reel_events (run, arrival, ts, kind, text, value) VALUES (1, {}, {}, '{}', '{}', {})",
                    arrival, at(time) / 1'000'000, kind, text, value));
  }

  /// "START+DURATION", in seconds.
  [[nodiscard]] std::string find(const Window& window) const {
    const Selection found = Recording(file_).select(window);
    return fmt::format("{}+{}", os::to_seconds(found.start),
                       found.duration ? fmt::to_string(os::to_seconds(*found.duration)) : "");
  }
  void expect_refusal(const Window& window, const std::string& part, Errc code = Errc::invalid_argument) const {
    EXPECT_THAT([&] { return find(window); }, FailsWith(code, part));
  }

  std::filesystem::path file_ = scratch() / "run.db";
};

TEST_F(Windows, EveryWayToTypeATimeGivesTheSamePlace) {
  record({{0s, 5min}});
  for (const char* text : {"90",
                           "1.5min",
                           "1m30s",
                           "1 min 30 s",
                           " 1:30 ",
                           "+1:30",
                           "0:01:30",
                           "9:01:30",
                           "09:01:30.000",
                           "9:01:30 AM",
                           "T09:01:30",
                           "08:01:30Z",
                           "8:01:30 UTC",
                           "2027-01-15T09:01:30",
                           "2027-01-15 09:01:30",
                           "2027/01/15 9:01:30",
                           "2027-01-15T08:01:30Z",
                           "2027-01-15T03:01:30-05:00",
                           "2027-01-15 09:01:30,0+0100",
                           "20270115T080130Z",
                           "1800000090",
                           "@1800000090.0",
                           "1800000090000",
                           "1800000090000000000"}) {
    EXPECT_EQ(find({.start = text}), "90+") << text;
  }
  EXPECT_EQ(find({.start = input::format_instant(scene_start_ts + 90.25), .duration = "1:00.5"}), "90.25+60.5");
  for (const char* text :
       {"soon", "-1", "1:60", "1h30", "25:00:00Z", "2027-02-30T09:00", "9:01:30 and on", "1:2:3:4", "1e99"}) {
    expect_refusal({.start = text}, "is not a time; write it like");
  }
  expect_refusal({.duration = "9:01:30Z"}, "--duration: '9:01:30Z' is not a time");
}

TEST_F(Windows, AWindowIsCutDownToTheRecording) {
  record({{20s, 320s}});
  EXPECT_EQ(find({.start = "9:00", .end = "9:02"}), "0+100");
  EXPECT_EQ(find({.start = "2027-01-15T08:59", .duration = "2min"}), "0+40");
  EXPECT_EQ(find({.start = "2027-01-15"}), "0+");
  EXPECT_EQ(find({.end = "1e9"}), "0+1000000000");
  expect_refusal({.end = "08:00:10Z"}, "which came at 2027-01-15 09:00:20.000+01:00", Errc::not_found);
  expect_refusal({.start = "9:03", .end = "9:02"}, "--end must be after --start");
}

TEST_F(Windows, ATimeWithSeveralMeaningsNamesThem) {
  record({{0s, 20min}});
  expect_refusal({.start = "9:10"}, "can mean 550s into the run, or '2027-01-15 09:10:00.000+01:00' (600.000s)");
  EXPECT_EQ(find({.start = "9:10:00", .end = "9:30"}), "600+1200") << "an end goes by the clock if the start does";

  record({{0s, 25h}});
  expect_refusal({.start = "9:30am"}, "'2027-01-15 09:30:00.000+01:00' (1800.000s), or '2027-01-16 09:30");
  EXPECT_EQ(find({.start = "9:30 pm"}), "45000+");

  const seconds summer_ends = 289 * 24h - 7h;  // At 03:00 on 31 October.
  record({{summer_ends - 1h, summer_ends + 1h}});
  expect_refusal({.start = "2027-10-31 02:30"}, "02:30:00.000+02:00' (1800.000s), or '2027-10-31 02:30:00.000+01:00'");
}

TEST_F(Windows, AMarkIsFoundByItsTextOrItsNumber) {
  record({{0s, 5min}});
  expect_refusal({.around = "fell"}, "has no mark 'fell'; it has none", Errc::not_found);
  for (int minute = 0; const char* text : {"Fell over", "lap", "lap", "1"}) {
    ++minute;
    add_event("mark", minute * 1min - 55s, minute, text);
  }
  EXPECT_EQ(find({.around = "fell OVER"}), "0+15");
  EXPECT_EQ(find({.around = "3", .before = "0:30", .after = "0"}), "95+30");
  EXPECT_EQ(find({.around = "#1", .before = "1s"}), "4+11");
  EXPECT_EQ(find({.around = "9:02:00"}), "110+20");
  expect_refusal({.around = "lap"}, "can mean #2 'lap' at 2027-01-15 09:01:05.000+01:00, #3 'lap' at");
  expect_refusal({.around = "1"}, "#4 '1' at");
  expect_refusal({.around = "5"}, "it has #1 'Fell over' at", Errc::not_found);
  expect_refusal({.start = "1", .around = "3"}, "takes the place of --start");
  expect_refusal({.before = "1"}, "add --around");
}

TEST_F(Windows, TimesFollowTheTimeLineOverSilencesAndStepsOfTheClock) {
  record({{0s, 2min}, {5h, 5h + 4min}, {5h + 1min, 5h + 4min}});
  add_event("mark", 5h + 90s, 5, "before the step");
  add_event("mark", 5h + 90s, 9, "after the step");
  EXPECT_EQ(find({.start = "14:00:30"}), "150+");
  EXPECT_EQ(find({.start = "2027-01-15T11:00"}), "120+");
  EXPECT_EQ(find({.around = "1"}), "200+20");
  EXPECT_EQ(find({.around = "2"}), "380+20");
  expect_refusal({.start = "14:01:30"}, "(210.000s), or");
}

TEST_F(Windows, TheLedgerPlacesAMarkWhereTheRowsDoOrNotAtAll) {
  record({{0s, 2min}, {33min, 35min}, {9h, 9h + 1min}});
  add_event("clock_step", 32min, 3, "", 1800);
  add_event("mark", 2050s, 5, "early");
  add_event("mark", 9h + 30s, 7, "late");
  const Report report = Recording(file_).report();
  EXPECT_EQ(find({.around = "early"}), "240+20");
  EXPECT_EQ(input::quick_place_of(report.events.end()[-2], report, scene_start_ts), 250);
  EXPECT_EQ(input::quick_place_of(report.events.back(), report, scene_start_ts), std::nullopt);
}

}  // namespace
}  // namespace reel::test
