// `reel bench`: the profile is the one promised, the comparison sees every kind of damage, and the faults happen.

#include <algorithm>
#include <csignal>
#include <set>

#include <fmt/format.h>

#include "bench/experiment.hpp"
#include "codec/registry.hpp"
#include "reel/recording.hpp"
#include "store/format/checksum.hpp"
#include "store/write/writer.hpp"
#include "tools/program.hpp"

namespace reel::bench {
namespace {

using namespace std::chrono_literals;
using test::field;
using test::number;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
namespace fs = std::filesystem;

constexpr std::chrono::seconds epoch{1'800'000'000};

TEST(Profile, HasThePromisedRatesAndSizes) {
  const Generator generator;
  const std::vector<Sample> samples = schedule(1, 30s);
  double bytes = 0;
  for (const Sample& sample : samples) bytes += static_cast<double>(generator.size(sample.sensor));
  EXPECT_EQ(samples.size(), 22'500);
  EXPECT_TRUE(std::ranges::is_sorted(samples, {}, &Sample::stamp));
  EXPECT_LT(samples.back().stamp, 30s);
  EXPECT_NEAR(bytes / 30 / (1 << 20), 64.85, 0.01);
  EXPECT_EQ(generator.size(Sensor::imu), 329);
  EXPECT_EQ(generator.size(Sensor::odometry), 724);
  EXPECT_EQ(schedule(0.1, 3s).size(), 225);
}

TEST(Profile, ColourCompressesAsPromisedAndNoiseNotAtAll) {
  const Generator generator;
  for (const std::uint32_t index : {0, 45, 899}) {
    const Bytes jpeg = make_codec("jpeg")->encode(generator.make({Sensor::rgb, index}), {});
    EXPECT_NEAR(static_cast<double>(jpeg.size()), 13'500, 700);
    for (const Sensor sensor : {Sensor::grayscale_left, Sensor::depth}) {
      EXPECT_GE(make_codec("lz4+lcm")->encode(generator.make({sensor, index}), {}).size(), generator.size(sensor));
    }
  }
}

TEST(Profile, MessagesAreDistinctAndWellFormed) {
  const Generator generator;
  const std::vector<Sample> samples = schedule(1, 150ms);
  std::set<std::uint64_t> hashes;
  for (Sample sample : samples) {
    sample.stamp += epoch;
    const Bytes message = generator.make(sample);
    hashes.insert(payload_hash(message));
    const msg::Type& type = *msg::Schemas::builtin().find(profile[index_of(sample.sensor)].type);
    EXPECT_NEAR(msg::MessageType(type.name).stamp(message).ts.value_or(0), os::to_seconds(sample.stamp), 5e-7);
    const std::optional<ByteView> fields = msg::Value::of(type, message).bytes();
    ASSERT_TRUE(fields) << type.name;
    EXPECT_EQ(sizeof type.fingerprint + fields->size(), message.size()) << type.name;
  }
  EXPECT_EQ(hashes.size(), samples.size());
}

TEST(Profile, IsTheSameInRos2) {
  const Generator generator;
  for (const ProfileStream& stream : profile) {
    const Bytes lcm = generator.make({stream.sensor, 3, epoch + 250ms});
    const Bytes cdr = as_sent(lcm, stream.sensor, Transport::ros2);
    const msg::MessageType type(ros2_type(stream.sensor).name());
    EXPECT_TRUE(type.is_ros() && type.fields(cdr).bytes()) << type.name();
    EXPECT_EQ(type.stamp(cdr).ts, 1'800'000'000.25) << type.name();
    EXPECT_NEAR(static_cast<double>(cdr.size()), static_cast<double>(lcm.size()), 32) << type.name();
    EXPECT_EQ(cdr.size() % 4, 0) << type.name();
  }
}

TEST(Source, IsValidOnlyIfItKeptItsSchedule) {
  std::vector<Published> manifest(200, {.lateness = 1ms});
  manifest[7].lateness = manifest[8].lateness = 400ms;
  EXPECT_TRUE(punctuality(manifest).valid);
  EXPECT_EQ(punctuality(manifest).lateness_p99, 1ms);
  manifest[9].lateness = 101ms;
  EXPECT_FALSE(punctuality(manifest).valid);
  manifest[9].lateness = 1ms;
  manifest[8].lateness = 501ms;
  EXPECT_FALSE(punctuality(manifest).valid);
}

/// Writes what a faulty recorder might: a file whose own checksums, order and ledger are all sound.
class Compare : public testing::Test {
 protected:
  struct StoredRow {
    Sample sample;
    Bytes payload;
  };

  Compare() {
    const Generator generator;
    for (Sample sample : schedule(1, 60ms)) {
      sample.stamp += epoch;
      const Bytes message = generator.make(sample);
      manifest.push_back({.sample = sample, .size = message.size(), .hash = payload_hash(message)});
      rows.push_back({sample, make_codec(profile[index_of(sample.sensor)].codec)->encode(message, {})});
    }
  }

  std::vector<StoredRow>::iterator row_of(Sensor sensor, std::uint32_t index) {
    return std::ranges::find_if(rows,
                                [&](auto& row) { return row.sample.sensor == sensor && row.sample.index == index; });
  }

  /// Each of `lost` is entered in the ledger as one message.
  void write_file(std::string_view error = "", const std::vector<Sensor>& lost = {}) const {
    std::vector<store::Stream> streams;
    streams.reserve(profile.size());
    for (const ProfileStream& stream : profile) {
      streams.push_back({std::string(stream.name), fmt::format("/{}", stream.name), std::string(stream.type),
                         std::string(stream.codec), codec::python_class(msg::MessageType(stream.type), stream.codec)});
    }
    std::vector<store::NewRow> batch;
    for (const StoredRow& row : rows) {
      const double ts = std::chrono::duration<double>(row.sample.stamp).count();
      batch.push_back({.stream = &streams[index_of(row.sample.sensor)],
                       .arrival = batch.size(),
                       .ts = ts,
                       .reception_ts = ts,
                       .payload = row.payload,
                       .checksum = store::checksum(ts, row.payload)});
    }
    std::vector<store::NewLoss> losses;
    losses.reserve(lost.size());
    for (const Sensor sensor : lost) losses.push_back({&streams[index_of(sensor)], "publisher_died", 1});
    ASSERT_EQ(store::Writer(test::output_file(), {}).close({batch, losses}, error), store::Commit::done);
  }

  /// Names the counts that are not zero.
  std::string differences() const {
    write_file();
    const Comparison found = compare(manifest, test::output_file());
    EXPECT_THAT(found.problems, IsEmpty());
    EXPECT_EQ(found.stored, rows.size());
    std::string text;
    for (const auto& [count, kind] : {std::pair(found.missing, "missing"), std::pair(found.duplicate, "duplicate"),
                                      std::pair(found.corrupt, "corrupt"), std::pair(found.reordered, "reordered")}) {
      if (count > 0) text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, kind);
    }
    const Result result{.source = {.valid = true}, .file = found};
    EXPECT_EQ(result.complaints().empty(), text.empty());
    return text;
  }

  std::vector<Published> manifest;
  std::vector<StoredRow> rows;
};

TEST_F(Compare, FindsNothingInAFaithfulFile) { EXPECT_EQ(differences(), ""); }

TEST_F(Compare, FindsMissingMessagesAlsoAtTheEnd) {
  rows.erase(row_of(Sensor::imu, 3));
  rows.pop_back();
  EXPECT_EQ(differences(), "2 missing");
}

TEST_F(Compare, FindsADuplicate) {
  rows.push_back(*row_of(Sensor::odometry, 2));
  EXPECT_EQ(differences(), "1 duplicate");
}

TEST_F(Compare, ADuplicateDoesNotMakeUpForAMissingMessage) {
  *row_of(Sensor::imu, 5) = *row_of(Sensor::imu, 4);
  EXPECT_EQ(differences(), "1 missing, 1 duplicate");
}

TEST_F(Compare, FindsOneWrongBitUnderEveryCodec) {
  for (const ProfileStream& stream : profile) {
    Bytes& payload = row_of(stream.sensor, 0)->payload;
    payload[payload.size() - 20] ^= std::byte{1};
  }
  EXPECT_EQ(differences(), "8 corrupt");
}

TEST_F(Compare, FindsPayloadsThatAreUndecodableOrOfAnotherMessage) {
  row_of(Sensor::depth, 1)->payload.resize(100);
  std::swap(row_of(Sensor::rgb, 0)->payload, row_of(Sensor::rgb, 1)->payload);
  EXPECT_EQ(differences(), "3 corrupt");
}

TEST_F(Compare, FindsARowWithAWrongTime) {
  row_of(Sensor::imu, 2)->sample.stamp += 1us;
  EXPECT_EQ(differences(), "1 missing, 1 corrupt");
}

TEST_F(Compare, FindsReorderingWithinAStream) {
  // These two are neighbours, so no other stream's order changes.
  std::iter_swap(row_of(Sensor::imu, 1), row_of(Sensor::imu, 2));
  EXPECT_EQ(differences(), "1 reordered");
}

TEST_F(Compare, FindsReorderingAcrossStreams) {
  // The only cloud goes last, so each stream by itself stays in order.
  std::rotate(row_of(Sensor::pointlio, 0), row_of(Sensor::pointlio, 0) + 1, rows.end());
  EXPECT_EQ(differences(), "1 reordered");
}

TEST_F(Compare, TellsReorderingWithinAStreamFromThatAcrossStreams) {
  std::rotate(row_of(Sensor::pointlio, 0), row_of(Sensor::pointlio, 0) + 1, rows.end());
  std::iter_swap(row_of(Sensor::imu, 1), row_of(Sensor::imu, 2));
  write_file();
  EXPECT_EQ(compare(manifest, test::output_file()).reordered_within_streams, 1);
}

TEST_F(Compare, HoldsEachStreamsLedgerToWhatIsMissing) {
  const auto unaccounted = [&](const std::vector<Sensor>& admitted) {
    write_file("", admitted);
    return compare(manifest, test::output_file()).unaccounted;
  };
  Published& lost = manifest[row_of(Sensor::imu, 3) - rows.begin()];
  rows.erase(row_of(Sensor::imu, 3));
  EXPECT_EQ(unaccounted({Sensor::imu}), 0);
  EXPECT_EQ(unaccounted({}), 1);
  EXPECT_EQ(unaccounted({Sensor::tf}), 2);
  lost.owed = false;
  EXPECT_EQ(unaccounted({}), 0);
  EXPECT_EQ(unaccounted({Sensor::imu}), 0);
  EXPECT_EQ(unaccounted({Sensor::imu, Sensor::imu}), 1);
}

TEST_F(Compare, PassesOnWhatVerificationFinds) {
  write_file("the disk fell off");
  test::execute_sql(test::output_file(), "UPDATE imu SET reel_checksum = 1 WHERE id = 2");
  EXPECT_THAT(compare(manifest, test::output_file()).problems,
              ElementsAre(HasSubstr("checksum"), HasSubstr("the disk fell off")));
}

TEST(Bench, ARunWhoseFaultDidNotHappenIsNotClean) {
  const Result result{.experiment = {.fault = Fault::sqlite_lock}, .source = {.valid = true}, .fault_held = 10ms};
  EXPECT_THAT(result.complaints(), ElementsAre(HasSubstr("the fault lasted only 10 ms")));
}

TEST(Bench, TheFailureOrDeathOfAProcessIsAnError) {
  Child failing("source", [](const Parent&) { throw std::runtime_error("no luck"); });
  EXPECT_THAT([&] { failing.receive<Ready>(); }, test::FailsWith(Errc::system, "the source failed: no luck"));
  Child dying("recorder", [](const Parent&) { std::raise(SIGKILL); });
  EXPECT_THAT([&] { dying.receive<Ready>(); }, test::FailsWith(Errc::system, "the recorder died of signal 9"));
}

TEST(Bench, RunsAllThreeExperimentsApartFromOtherTopics) {
  test::RecordProcess bystander({"-o", test::scratch() / "bystander.db"});
  const test::Finished finished = test::run_reel({"bench", "--fault", "all", "--scale", "0.2", "--duration", "500ms",
                                                  "--fault-duration", "300ms", "-o", test::output_file(), "--json"});
  std::vector<std::string> faults;
  bool punctual = true;
  for (int i = 0; i < 3; ++i) {
    const std::string run = field(finished.out, fmt::format("runs[{}]", i));
    SCOPED_TRACE(run);
    faults.push_back(field(run, "fault"));
    EXPECT_EQ(number(run, "published"), 75);
    EXPECT_EQ(number(run, "stored"), 75);
    for (const char* count : {"missing", "duplicate", "corrupt", "reordered"})
      EXPECT_EQ(number(run, count), 0) << count;
    for (const char* figure : {"offered_mib_s", "payload_mib_s", "growth_mib_s", "recorder_cpu_s",
                               "recorder_peak_rss_mib", "commit_latency_p99_ms"}) {
      EXPECT_GT(number(run, figure), 0) << figure;
    }
    EXPECT_EQ(number(run, "fault_held_s") >= 0.3, i > 0);
    // A slow machine may spoil the schedule, and must spoil nothing else.
    EXPECT_EQ(field(run, "clean"), field(run, "source_valid"));
    punctual = punctual && field(run, "source_valid") == "true";
  }
  EXPECT_THAT(faults, ElementsAre("none", "encoder-stall", "sqlite-lock"));
  EXPECT_EQ(finished.status, punctual ? 0 : 1) << finished.err;
  EXPECT_GE(number(finished.out, "runs[1].commit_latency_p99_ms"), 300);
  for (const char* kept : {"run.db", "run.encoder-stall.db", "run.sqlite-lock.db"}) {
    test::expect_success({"verify", test::scratch() / kept});
    for (const StreamReport& stream : Recording(test::scratch() / kept).report().streams) {
      EXPECT_EQ(stream.poses_missing, 0) << stream.name;
    }
  }
  EXPECT_THAT(finished.err, testing::Not(HasSubstr("pose")));
  bystander.interrupt();
  EXPECT_EQ(field(bystander.out(), "streams"), "[]");
}

TEST(Bench, LeavesTheLockOutUnderExclusiveStorage) {
  const test::Finished all = test::run_reel({"bench", "--storage", "exclusive", "--fault", "all", "--scale", "0.2",
                                             "--duration", "200ms", "--fault-duration", "100ms", "--json"});
  EXPECT_THAT(all.err, HasSubstr("sqlite-lock does not apply"));
  EXPECT_EQ(field(all.out, "runs[#-1].fault"), "encoder-stall");
  for (const std::string run : {"runs[0].", "runs[1]."}) {
    EXPECT_EQ(field(all.out, run + "storage"), "exclusive");
    EXPECT_EQ(number(all.out, run + "stored"), 34);
    EXPECT_EQ(field(all.out, run + "clean"), field(all.out, run + "source_valid"));
  }
  const test::Finished alone = test::run_reel({"bench", "--storage", "exclusive", "--fault", "sqlite-lock"});
  EXPECT_EQ(alone.status, 2);
  EXPECT_THAT(alone.err, HasSubstr("use --storage shared"));
}

/// The temporary recording that `bench` has logged.
fs::path logged_file(const std::string& log) {
  const std::size_t start = log.find(", to ") + 5;
  return log.substr(start, log.find('\n', start) - start);
}

TEST(Bench, PrintsATableAndRemovesItsTemporaryFile) {
  ::setenv("REEL_IO", "threads", 1);
  const test::Finished finished = test::run_reel({"bench", "--duration", "40ms"});
  EXPECT_THAT(finished.out, testing::AllOf(HasSubstr("threads"), testing::ContainsRegex("\nstored +34\nmissing +0\n")));
  EXPECT_EQ(logged_file(finished.err).filename(), "profile.db");
  EXPECT_FALSE(fs::exists(logged_file(finished.err).parent_path()));
}

TEST(Bench, ASignalEndsItAndLeavesNoFileBehind) {
  test::Process bench(test::reel_command({"bench", "--scale", "0.01", "--duration", "5min"}));
  ASSERT_TRUE(bench.prints("profile.db\n"));
  const fs::path file = logged_file(bench.err());
  ASSERT_TRUE(test::eventually([&] { return fs::exists(file); }));
  bench.signal(SIGINT);
  EXPECT_EQ(bench.wait(), 1);
  EXPECT_THAT(bench.err(), HasSubstr("stopped by a signal"));
  EXPECT_FALSE(fs::exists(file.parent_path()));
}

TEST(Bench, RefusesARunThatWouldFillTheDisk) {
  const test::Finished finished = test::run_reel({"bench", "--duration", "1000d", "-o", test::output_file()});
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.err, HasSubstr("shorten --duration"));
  EXPECT_FALSE(fs::exists(test::output_file()));
}

}  // namespace
}  // namespace reel::bench
