#include "formats/lcm_log/lcm_log.hpp"

#include <algorithm>
#include <tuple>

#include <sys/stat.h>

#include "formats/logs.hpp"
#include "msg/samples.hpp"

namespace reel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::ptrdiff_t event_bytes = 38;

Bytes three_events() {
  return lcm_log({{"ab", counted(0), 1'000'000}, {"ab", counted(1), 2'000'000}, {"ab", counted(2), 3'000'000}});
}

std::unique_ptr<formats::Log> opened(ByteView content) { return formats::open_lcm_log(log_file(content), {}); }

auto reading(std::filesystem::path path) {
  return [path = std::move(path)] {
    formats::LcmLogReader log(path);
    while (log.next()) continue;
  };
}

TEST(LcmLog, GivesItsEventsInOrder) {
  formats::LcmLogReader log(log_file(lcm_log({{"/a#p.T", counted(1, 5000), 70}, {"b", {}, -3}})));
  const formats::LcmEvent first = log.next().value();
  const formats::LcmEvent second = log.next().value();
  EXPECT_FALSE(log.next());
  EXPECT_EQ(first.channel, "/a#p.T");
  EXPECT_EQ(first.time_us, 70);
  EXPECT_EQ(log.read(first), counted(1, 5000));
  EXPECT_EQ(second.channel, "b");
  EXPECT_EQ(second.time_us, -3);
  EXPECT_EQ(second.size, 0);
  log.rewind();
  EXPECT_EQ(log.next().value().channel, "/a#p.T");
}

TEST(LcmLog, AnEmptyFileHasNoEvents) { EXPECT_FALSE(formats::LcmLogReader(log_file({})).next()); }

TEST(LcmLog, CountsItsChannels) {
  const auto path =
      log_file(lcm_log({{"/a#p.T", counted(0, 50), 70}, {"b#", counted(1), -3}, {"/a#p.T", counted(2), 9}}));
  EXPECT_TRUE(formats::is_lcm_log(path));
  const auto log = formats::open_lcm_log(path, {});
  const formats::Log::Contents& contents = log->contents();
  ASSERT_EQ(contents.channels.size(), 2);
  const formats::Channel& a = contents.channels[0];
  EXPECT_EQ(std::tie(a.topic, a.type, a.messages, a.bytes, a.largest_bytes, a.first_ns, a.last_ns),
            std::tuple("/a", "p.T", 2U, 58U, 50U, 9000, 70000));
  EXPECT_EQ(contents.channels[1].topic, "b#");
  EXPECT_EQ(std::pair(contents.first_ns, contents.last_ns), std::pair(-3000L, 70000L));
  EXPECT_THAT(counters(*log), ElementsAre(0, 1, 2));
  EXPECT_THAT(damage_of(*log), IsEmpty());
}

TEST(LcmLog, ACutAnywhereKeepsTheWholeEvents) {
  const Bytes whole = three_events();
  for (std::size_t size = 77; size < whole.size(); ++size) {
    const auto log = opened(ByteView(whole).first(size));
    EXPECT_THAT(counters(*log), ElementsAre(0, 1));
    EXPECT_THAT(damage_of(*log), ElementsAre(HasSubstr("cut short: bytes 76 to " + std::to_string(size))));
  }
  EXPECT_THAT([&] { return opened(ByteView(whole).first(37)); }, FailsWith(Errc::damaged, "has no whole event"));
  EXPECT_THAT([] { return opened({}); }, FailsWith(Errc::damaged, "is empty"));
}

TEST(LcmLog, GoesOnAfterDamage) {
  for (const std::size_t place : {0, 20, 24, 27}) {  // The magic number and the two lengths.
    Bytes damaged = three_events();
    damaged[event_bytes + place] = place == 27 ? std::byte{20} : std::byte{0xff};
    const auto log = opened(damaged);
    EXPECT_THAT(counters(*log), ElementsAre(0, 2)) << place;
    ASSERT_THAT(damage_of(*log), ElementsAre(HasSubstr("bytes 38 to 76 of"))) << place;
    EXPECT_EQ(log->contents().damage[0].first_ts, 1);
    EXPECT_EQ(log->contents().damage[0].last_ts, 3);
  }
}

TEST(LcmLog, DropsATornEventAfterWhichTheLoggerWentOn) {
  for (std::ptrdiff_t kept = 1; kept < event_bytes; ++kept) {
    Bytes joined = three_events();
    joined.erase(joined.begin() + event_bytes + kept, joined.begin() + 2 * event_bytes);
    EXPECT_THAT(counters(*opened(joined)), ElementsAre(0, 2)) << kept;
  }
}

TEST(LcmLog, DropsAnEventThatEndsInUnwrittenSectors) {
  Bytes wiped = lcm_log({{"ab", counted(0)}, {"ab", counted(1, 20'000)}, {"ab", counted(2, 900)}, {"ab", counted(3)}});
  std::fill(wiped.begin() + 8192, wiped.begin() + 20'480, std::byte{0});
  EXPECT_THAT(counters(*opened(wiped)), ElementsAre(0, 3));
  Bytes padded = lcm_log({{"ab", counted(0)}});
  padded.resize(4096);
  EXPECT_THAT(counters(*opened(padded)), ElementsAre(0));
}

TEST(LcmLog, NamesOnlySoManyDamagedStretches) {
  Bytes damaged = lcm_log(std::vector<LogEvent>(601, {"ab", counted(7)}));
  for (std::size_t at = event_bytes; at < damaged.size(); at += 2 * event_bytes) damaged[at] = std::byte{1};
  const auto log = opened(damaged);
  EXPECT_THAT(counters(*log), testing::SizeIs(301));
  ASSERT_THAT(damage_of(*log), testing::SizeIs(101));
  EXPECT_THAT(damage_of(*log).back(), HasSubstr("more of"));
}

TEST(LcmLog, RefusesWhatIsNoLog) {
  EXPECT_THAT(reading(log_file(bytes("SQLite format 3"))), FailsWith(Errc::damaged, "not an LCM log"));
  EXPECT_THAT(reading(scratch() / "absent"), FailsWith(Errc::not_found, "absent"));
  EXPECT_THAT(reading(scratch()), FailsWith(Errc::invalid_argument, "not a regular file"));
  ASSERT_EQ(::mkfifo((scratch() / "pipe").c_str(), 0600), 0);
  EXPECT_THAT(reading(scratch() / "pipe"), FailsWith(Errc::invalid_argument, "not a regular file"));
}

TEST(LcmLog, NoticesThatTheFileShrank) {
  const auto path = log_file(lcm_log({{"a", counted(0, 100)}}));
  formats::LcmLogReader log(path);
  const formats::LcmEvent event = log.next().value();
  std::filesystem::resize_file(path, 50);
  EXPECT_THAT([&] { return log.read(event); }, FailsWith(Errc::damaged, "shrank"));
}

}  // namespace
}  // namespace reel::test
