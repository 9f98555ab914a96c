#include "store/format/timeline.hpp"

#include <cmath>

#include "support/support.hpp"

namespace reel::test {
namespace {

using std::chrono::microseconds;
using testing::ElementsAre;

std::vector<os::Duration> places(const std::vector<microseconds>& times) {
  store::Timeline timeline;
  std::vector<os::Duration> result;
  result.reserve(times.size());
  for (const auto time : times) result.push_back(timeline.advance(time));
  return result;
}

TEST(Timeline, CountsFromTheFirstMessage) {
  constexpr auto now = 1'800'000'000s;
  EXPECT_THAT(places({now, now + 1us, now + 90s}), ElementsAre(0s, 1us, 90s));
}

TEST(Timeline, DisorderDoesNotStretchIt) {
  EXPECT_THAT(places({10ms, 30ms, 20ms, 40ms}), ElementsAre(0ms, 20ms, 20ms, 30ms));
}

TEST(Timeline, StepsOfTheClockTakeNoTime) {
  EXPECT_THAT(places({100s, 101s, 5s, 7s}), ElementsAre(0s, 1s, 1s, 3s));
  EXPECT_THAT(places({5s, 6s, 1'800'000'000s, 1'800'000'002s}), ElementsAre(0s, 1s, 1s, 3s));
}

TEST(Timeline, ExtremesDoNotOverflow) {
  EXPECT_THAT(places({microseconds::min(), microseconds::max(), microseconds::min()}), ElementsAre(0s, 0s, 0s));
  EXPECT_EQ(store::to_microseconds(NAN), 0us);
  EXPECT_EQ(store::to_microseconds(INFINITY), -store::to_microseconds(-1e300));
}

TEST(Timeline, EveryMicrosecondSurvivesADouble) {
  for (microseconds time = 1'800'000'000s; time < 1'800'000'001s; time += 37us) {
    ASSERT_EQ(store::to_microseconds(std::chrono::duration<double>(time).count()), time);
  }
}

}  // namespace
}  // namespace reel::test
