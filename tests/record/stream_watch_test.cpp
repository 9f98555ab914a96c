// When a stream raises its alarm, in simulated time.

#include "record/health/stream_watch.hpp"

#include "support/support.hpp"

namespace reel::test {
namespace {

using Health = record::StreamWatch::Health;

/// A stream, looked at four times a second.
struct Watched {
  explicit Watched(std::optional<double> expected_hz, bool sporadic = false) : watch(expected_hz, sporadic, now) {}

  /// Sends at `hz` for `length`, and returns each change of its health.
  std::vector<Health> run(double hz, os::Duration length) {
    std::vector<Health> changes;
    const auto step = std::chrono::duration_cast<os::Duration>(std::chrono::duration<double>(hz > 0 ? 1 / hz : 1e6));
    os::Time due = now + step;
    for (const os::Time end = now + length; now < end;) {
      for (now += 250ms; due <= now; due += step) pulse.beat(due, latched);
      const Health before = watch.health();
      if (watch.look(now, pulse.read()) != before) changes.push_back(watch.health());
    }
    return changes;
  }

  os::Time now{1h};
  bool latched = false;
  record::Pulse pulse;
  record::StreamWatch watch;
};

using testing::ElementsAre;
using testing::IsEmpty;

TEST(StreamWatch, ASteadyStreamOfAnyRateIsFineAndItsRateIsKnown) {
  for (const double hz : {0.05, 1.0, 7.0, 400.0}) {
    for (const auto expected : {std::optional(hz), std::optional<double>()}) {
      Watched stream(expected);
      EXPECT_THAT(stream.run(hz, 10min), IsEmpty()) << hz;
      EXPECT_NEAR(stream.watch.rate_hz(stream.now, stream.pulse.read()), hz, hz / 9);
    }
  }
}

TEST(StreamWatch, ADeathIsOneAlarmAfterTwoSecondsAndARevivalClearsIt) {
  for (const auto expected : {std::optional(30.0), std::optional<double>()}) {
    for (auto life = 15000ms; life < 19s; life += 250ms) {
      Watched stream(expected);
      stream.run(30, life);
      EXPECT_THAT(stream.run(0, 1750ms), IsEmpty());
      EXPECT_THAT(stream.run(0, 500ms), ElementsAre(Health::silent));
      EXPECT_THAT(stream.run(0, 1min), IsEmpty());
      EXPECT_THAT(stream.run(30, 1min), ElementsAre(Health::fine));
    }
  }
}

TEST(StreamWatch, UnderFourFifthsOfTheExpectedRateIsSlowUntilItIsNineTenths) {
  Watched stream(100);
  EXPECT_THAT(stream.run(85, 1min), IsEmpty());
  EXPECT_THAT(stream.run(70, 5s), ElementsAre(Health::slow));
  EXPECT_THAT(stream.run(85, 1min), IsEmpty());
  EXPECT_THAT(stream.run(100, 5s), ElementsAre(Health::fine));
  EXPECT_THAT(stream.run(1, 1min), ElementsAre(Health::slow));
}

TEST(StreamWatch, AnExpectedStreamMustBegin) {
  Watched stream(10);
  EXPECT_THAT(stream.run(0, 5s), IsEmpty());
  EXPECT_THAT(stream.run(0, 500ms), ElementsAre(Health::silent));
  EXPECT_THAT(stream.run(10, 1min), ElementsAre(Health::fine));
}

TEST(StreamWatch, WhatHasNoRhythmMayFallSilent) {
  Watched few(std::nullopt);
  few.run(1, 9s);
  Watched burst(std::nullopt);
  burst.run(40, 1s);
  EXPECT_THAT(burst.run(0, 61s), ElementsAre(Health::silent, Health::fine));
  Watched commands(std::nullopt, true);
  commands.run(20, 9s);
  Watched latched(std::nullopt);
  latched.latched = true;
  latched.run(20, 9s);
  for (Watched* stream : {&few, &burst, &commands, &latched}) EXPECT_THAT(stream->run(0, 1h), IsEmpty());
}

}  // namespace
}  // namespace reel::test
