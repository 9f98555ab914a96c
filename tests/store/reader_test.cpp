// Recording::read: orders, selections, folders of parts, and following.

#include "store/read/reader.hpp"

#include <future>
#include <random>

#include "store/endings.hpp"
#include "store/files/part_names.hpp"
#include "store/format/repeats.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

std::vector<std::uint64_t> arrivals(const fs::path& file, const ReadOptions& options = {}) {
  std::vector<std::uint64_t> result;
  const auto collect = [&](const Row& row) {
    result.push_back(row.arrival.value());
    return true;
  };
  Recording(file).read(collect, options);
  return result;
}

fs::path folder() { return scratch() / "parts"; }
fs::path part(int number) { return folder() / fmt::format("{:03}.db", number); }

struct Sent {
  std::string stream;
  std::uint64_t arrival = 0;
  double ts = 0;
};

/// Message n arrives n seconds in, with a stamp that is anywhere and often equal to another's.
std::vector<Sent> record_scrambled(std::mt19937& random, int parts) {
  std::vector<Sent> sent;
  for (int number = 0; number < parts; ++number) {
    store::Writer writer(part(number), {.on_existing = OnExisting::overwrite});
    Feed feed;
    for (int i = 0; i < 25; ++i) {
      store::NewRow& row = feed.add(*std::array{&imu, &tf, &raw}[random() % 3]);
      row.reception_ts = 5000 + static_cast<double>(sent.size());
      row.ts = static_cast<double>(random() % 40);
      sent.push_back({row.stream->name, sent.size(), row.ts});
    }
    feed.close(writer);
  }
  return sent;
}

TEST(Read, AnySelectionInEitherOrderMatchesAModel) {
  std::mt19937 random(1);
  for (const int parts : {1, 3}) {
    const std::vector<Sent> sent = record_scrambled(random, parts);
    for (int round = 0; round < 60; ++round) {
      SCOPED_TRACE(fmt::format("{} parts, round {}", parts, round));
      const std::uint64_t start = random() % 2 * (random() % sent.size());
      const std::uint64_t length = 1 + random() % 80;
      const std::string left_out = std::array{"imu", "tf", "none"}[random() % 3];
      const ReadOptions options{.select = {.exclude = {left_out},
                                           .start = std::chrono::seconds(start),
                                           .duration = std::chrono::seconds(length)},
                                .ts_min = static_cast<double>(random() % 15),
                                .ts_max = static_cast<double>(25 + random() % 20),
                                .order = round % 2 == 0 ? Order::time : Order::arrival};
      std::vector<Sent> model = sent;
      if (options.order == Order::time) std::ranges::stable_sort(model, {}, &Sent::ts);
      std::vector<std::uint64_t> expected;
      for (const Sent& one : model) {
        const bool in_window = one.arrival >= start && one.arrival < start + length;
        const bool in_range = one.ts >= options.ts_min && one.ts < options.ts_max;
        if (in_window && in_range && one.stream != left_out) expected.push_back(one.arrival);
      }
      ASSERT_EQ(arrivals(parts == 1 ? part(0) : folder(), options), expected);
    }
  }
}

TEST(Read, StreamsGoByNameTopicOrGlob) {
  record_sample();
  for (const char* pattern : {"imu", "/imu", "i*", "/imu#sensor_msgs.Imu", "*#sensor_msgs.*"}) {
    EXPECT_THAT(arrivals(output(), {.select = {.streams = {pattern}}}), ElementsAre(0, 3, 6, 9)) << pattern;
  }
  EXPECT_THAT(arrivals(output(), {.select = {.streams = {"*"}, .exclude = {"imu", "tf"}}}), ElementsAre(2, 8));
  EXPECT_THAT([] { return arrivals(output(), {.select = {.streams = {"imu", "*Message"}}}); },
              FailsWith(Errc::not_found, "no stream '*Message'; it has imu, tf, order"));
  EXPECT_THAT([] { return arrivals(output(), {.select = {.duration = 0s}}); }, FailsWith(Errc::invalid_argument));
}

TEST(Read, WhatWasSetAsideComesInItsPlaceIfAskedFor) {
  record_sample();
  for (const Order order : {Order::arrival, Order::time}) {
    std::vector<std::string> causes;
    const auto collect = [&](const Row& row) {
      causes.emplace_back(row.set_aside);
      return counter_of(row.payload) == row.arrival;
    };
    Recording(output()).read(collect, {.select = {.streams = {"imu"}}, .order = order, .set_aside = true});
    EXPECT_THAT(causes, ElementsAre("", "", "codec_failed", "drain_timeout", "", ""));
  }
}

TEST(Read, DecodesWithBuiltInCodecsAndOnesOwn) {
  const store::Stream packed{"packed", "/packed", "", "lz4+lcm", ""};
  const store::Stream own{"own", "/own", "", "reversed", ""};
  const Bytes lz4 = make_codec("lz4+lcm")->encode(bytes("hello"), {});
  const Bytes reversed = bytes("dlrow");
  store::Writer writer(output(), {});
  Feed feed;
  feed.add(packed).payload = lz4;
  feed.add(own).payload = reversed;
  feed.close(writer);

  std::string all;
  const auto collect = [&](const Row& row) { return !(all += text(row.message)).empty(); };
  Recording(output()).read(collect, {.decode = true, .codecs = {std::make_shared<Reversed>()}});
  EXPECT_EQ(all, "helloworld");
  EXPECT_THAT([&] { Recording(output()).read(collect, {.decode = true}); },
              testing::ThrowsMessage<Error>(HasSubstr("reversed")));
}

TEST(Read, AStepOfTheClockThatTheLedgerKnowsTakesNoTime) {
  store::Writer writer(output(), {});
  Feed feed;
  for (int i = 0; i < 6; ++i) feed.add(imu).reception_ts = 1000 + i + (i >= 3 ? 600 : 0);
  feed.note({.kind = "clock_step", .ts = 1603, .arrival = 3, .value = 600});
  feed.close(writer);
  EXPECT_THAT(arrivals(output(), {.select = {.start = 2s, .duration = 3s}}), ElementsAre(2, 3, 4));
}

TEST(Parts, AddUpToOneRecording) {
  record(part(1), 2);
  record(part(0), 3);
  write_file(folder() / "notes.txt", bytes("no part"));
  const Verification result = Recording(folder()).verify();
  EXPECT_THAT(result.problems, ElementsAre());
  EXPECT_EQ(result.rows_checked, 5);
  EXPECT_EQ(describe(result.report), describe(Recording(folder()).report()));
  EXPECT_EQ(result.report.streams.at(0).count, 5);
  EXPECT_EQ(result.report.duration_s, 5);
  EXPECT_THAT(arrivals(folder()), ElementsAre(0, 1, 2, 3, 4));

  Foreign(part(1)).execute("UPDATE imu_blob SET data = zeroblob(8) WHERE id = 2");
  EXPECT_THAT(Recording(folder()).verify().problems, ElementsAre(testing::StartsWith("001.db: ")));
  EXPECT_THAT([] { return Recording(scratch()); }, FailsWith(Errc::invalid_argument, "without .db files"));
}

TEST(Parts, AnEarlierCrashIsALossOfTheWhole) {
  record(part(0), 3, false);
  record(part(1), 2);
  const Report report = Recording(folder()).report();
  EXPECT_EQ(report.state, State::closed);
  EXPECT_FALSE(report.loss_exact);
  EXPECT_THAT(report.causes, ElementsAre(Pair("recorder_died", 0)));
}

TEST(Parts, RepeatsCountOnlyInAPartThatIsReadAlone) {
  record(part(0), 2);
  record(part(1), 3);
  store::mark_repeat(sqlite::Database(part(1), {.access = sqlite::Access::create}), 0, {.stream = 1, .bytes = 8});
  for (const Order order : {Order::arrival, Order::time}) {
    EXPECT_THAT(arrivals(folder(), {.order = order}), testing::UnorderedElementsAre(0, 1, 3, 4));
  }
  EXPECT_EQ(Recording(folder()).report().streams.at(0).count, 4);
  std::vector<bool> repeats;
  Recording(part(1)).read([&](const Row& row) { return repeats.push_back(row.repeat), true; });
  EXPECT_THAT(repeats, ElementsAre(true, false, false));
}

/// A run that began as one file and has been split. Gives the name that its first part is about to get.
fs::path record_split_run() {
  record(output(), 2);
  record(store::part_file(output(), 2), 1);
  return store::part_file(output(), 1);
}

std::vector<std::uint64_t> arrivals(store::PartSet& part_set, bool follow) {
  std::vector<std::uint64_t> result;
  for (const auto reader = store::read_parts(part_set, {}, {.follow = follow}); reader->next() != nullptr;) {
    result.push_back(reader->load().arrival.value());
  }
  return result;
}

TEST(Parts, TheFirstIsReadOnceIfItGetsItsNumberAfterTheyWereListed) {
  const fs::path numbered = record_split_run();
  store::PartSet part_set(output());
  fs::rename(output(), numbered);
  for (const bool follow : {false, true}) EXPECT_THAT(arrivals(part_set, follow), ElementsAre(0, 1, 2));
}

TEST(Parts, TheFirstIsNotFollowedAsANewPartUnderItsNumber) {
  record(output(), 2);
  record(scratch() / "run2.db", 1);  // It sorts between the two names.
  store::PartSet by_name(output());
  store::PartSet by_folder(scratch());
  record(store::part_file(output(), 2), 1);
  fs::rename(output(), store::part_file(output(), 1));
  EXPECT_THAT(arrivals(by_name, true), ElementsAre(0, 1, 2));
  EXPECT_THAT(arrivals(by_folder, true), ElementsAre(0, 1, 2, 3));
}

TEST(Parts, TheFirstOnesOldNameLeadsToAllThroughALink) {
  const fs::path numbered = record_split_run();
  const fs::path link = scratch() / "latest";
  fs::create_symlink(output(), link);
  const Recording opened_before(link);
  fs::rename(output(), numbered);
  store::PartSet part_set(link);
  EXPECT_THAT(arrivals(part_set, false), ElementsAre(0, 1, 2));
  EXPECT_EQ(opened_before.verify().rows_checked, 3);
}

TEST(Parts, TheFirstMayGetItsNumberAtAnyMomentOfARead) {
  const fs::path numbered = record_split_run();
  const std::vector<std::function<std::uint64_t()>> counts{
      [] { return store::list_parts(output()).size() + 1; },
      [] { return arrivals(output()).size(); },
      [] { return arrivals(scratch()).size(); },
      [] { return arrivals(output(), {.order = Order::time}).size(); },
      [] { return arrivals(output(), {.follow = true}).size(); },
      [] { return Recording(output()).report().streams.at(0).count; },
      [] { return Recording(output()).verify().rows_checked; }};
  std::mt19937 random(1);
  for (std::size_t round = 0; round < sampled(20) * counts.size(); ++round) {
    const auto& count = counts[round % counts.size()];
    const os::Time start = os::Clock::now();
    ASSERT_EQ(count(), 3);
    const auto delay = (os::Clock::now() - start) * std::uniform_real_distribution<>()(random);
    const std::future<void> renamed = std::async(std::launch::async, [&] {
      std::this_thread::sleep_for(delay);  // It picks the moment, and waits for nothing.
      fs::rename(output(), numbered);
    });
    while (renamed.wait_for(0s) != std::future_status::ready) {
      ASSERT_EQ(count(), 3) << "round " << round;
    }
    fs::rename(numbered, output());
  }
}

/// Follows a recording on a thread of its own.
class Follower {
 public:
  explicit Follower(const fs::path& file, const Selection& selection = {})
      : done_(std::async(std::launch::async, [this, file, selection] {
          std::vector<std::uint64_t> seen;
          const auto collect = [&](const Row& row) {
            seen.push_back(row.arrival.value());
            return ++count_ > 0;
          };
          Recording(file).read(collect, {.select = selection, .follow = true, .stop = stop.get_token()});
          return seen;
        })) {}
  ~Follower() { stop.request_stop(); }

  [[nodiscard]] bool sees(std::size_t rows) const {
    return eventually([&] { return count_ == rows; });
  }
  [[nodiscard]] std::vector<std::uint64_t> end() { return done_.get(); }

  std::stop_source stop;

 private:
  std::atomic<std::size_t> count_ = 0;
  std::future<std::vector<std::uint64_t>> done_;
};

TEST(Follow, SeesEachCommitAndEachNewStreamUntilTheRunEnds) {
  store::Writer writer(output(), {});
  Follower all(output());
  Follower late(output(), {.streams = {"order"}});
  Feed feed;
  for (const store::Stream* stream : {&imu, &imu, &raw, &imu}) {
    feed.add(*stream);
    feed.commit(writer);
    ASSERT_TRUE(all.sees(feed.next_arrival));
  }
  feed.add(raw);
  feed.close(writer);
  EXPECT_THAT(all.end(), ElementsAre(0, 1, 2, 3, 4));
  EXPECT_THAT(late.end(), ElementsAre(2, 4));
}

TEST(Follow, GoesOnIntoTheNextPart) {
  store::Writer first(part(0), {});
  Feed feed;
  feed.add(imu);
  feed.commit(first);
  Follower follower(folder());
  ASSERT_TRUE(follower.sees(1));
  record(part(1), 2);
  feed.add(imu);
  feed.close(first);
  EXPECT_THAT(follower.end(), ElementsAre(0, 1, 2, 3));
}

TEST(Follow, EndsWhenAskedOrWhenTheRecorderVanishes) {
  std::optional<store::Writer> writer(std::in_place, output(), store::WriterOptions{});
  Feed feed;
  feed.add(imu);
  feed.commit(*writer);
  Follower stopped(output());
  Follower left(output());
  ASSERT_TRUE(stopped.sees(1) && left.sees(1));
  stopped.stop.request_stop();
  EXPECT_THAT(stopped.end(), ElementsAre(0));
  writer.reset();
  EXPECT_THAT(left.end(), ElementsAre(0));
  EXPECT_THAT([] { return arrivals(output(), {.order = Order::time, .follow = true}); },
              FailsWith(Errc::invalid_argument, "arrival order"));
}

}  // namespace
}  // namespace reel::test
