// What every input has in common, whatever its format.

#include "input/input.hpp"

#include "input/playlist.hpp"
#include "msg/samples.hpp"
#include "store/fixtures.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

std::vector<std::string> streams_of_rows(input::Reader& reader) {
  std::vector<std::string> streams;
  while (reader.next() != nullptr) streams.emplace_back(reader.load().stream);
  return streams;
}

TEST(Input, IsRecognisedByItsFirstBytesAndOnlyARecordingHasALedger) {
  record_sample();
  fs::rename(output(), scratch() / "run.lcm");
  EXPECT_TRUE(input::open(scratch() / "run.lcm")->ledger());
  write_file(scratch() / "run", lcm_log({{"imu", counted(0)}}));
  EXPECT_FALSE(input::open(scratch() / "run")->ledger());
}

TEST(Input, ALogGivesTheRowsOfAWindowToEachReader) {
  const auto log = input::open(log_file(lcm_log({{"a", counted(0), 0},
                                                 {"b", counted(1), 1'000'000},
                                                 {"c", counted(2), 2'000'000},
                                                 {"a", counted(3), 3'000'000}})));
  const Selection window{.exclude = {"c"}, .start = std::chrono::seconds(1)};
  const store::ReaderOptions options = log->with_context(window, {});
  EXPECT_THAT(streams_of_rows(*log->read(window, options)), ElementsAre("b", "a"));
  fs::remove(log->path());
  EXPECT_THAT(streams_of_rows(*log->read(window, options)), ElementsAre("b", "a"));
}

TEST(Playlist, GivesALogsLastTfBeforeTheDamageAndWithItsExactTime) {
  constexpr std::int64_t time_us = (std::int64_t{1} << 60) + 1;  // No double holds it.
  Bytes torn = lcm_log({{"/tf#tf2_msgs.TFMessage", counted(7), time_us}, {"imu", counted(8), time_us}});
  torn.pop_back();
  const auto log = input::open(log_file(torn));
  input::Playlist playlist(*log, {});
  EXPECT_EQ(playlist.next().value().time.count(), time_us);
  EXPECT_EQ(counter_of(playlist.read()), 7);
  EXPECT_THAT([&] { return playlist.next(); }, FailsWith(Errc::damaged, "cut short"));
}

}  // namespace
}  // namespace reel::test
