#include "formats/lcm_log/lcm_log.hpp"

#include <sys/stat.h>

#include "msg/samples.hpp"

namespace reel::test {
namespace {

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

TEST(LcmLog, ACutAnywhereSaysHowMuchIsGood) {
  const Bytes log = lcm_log({{"ab", counted(0)}, {"ab", counted(1)}, {"ab", counted(2)}});
  for (std::size_t size = 77; size < log.size(); ++size) {
    EXPECT_THAT(reading(log_file(ByteView(log).first(size))),
                FailsWith(Errc::damaged, "cut short after 2 good events; to keep the good part, copy its first 76"));
  }
}

TEST(LcmLog, DamageSaysHowMuchIsGood) {
  constexpr std::size_t second_event = 38;
  for (const std::size_t place : {0, 20, 24}) {  // The magic number and the two lengths.
    Bytes log = lcm_log({{"ab", counted(0)}, {"ab", counted(1)}});
    log[second_event + place] = std::byte{0xff};
    EXPECT_THAT(reading(log_file(log)), FailsWith(Errc::damaged, "is damaged after 1 good event;")) << place;
  }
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
