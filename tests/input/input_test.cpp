// What every input has in common, whatever its format.

#include "input/input.hpp"

#include <algorithm>
#include <array>
#include <random>
#include <set>
#include <tuple>
#include <utility>

#include <unistd.h>

#include "formats/mcap_builder.hpp"
#include "formats/rosbag2/qos.hpp"
#include "input/playlist.hpp"
#include "input/recording_input.hpp"
#include "input/reorder.hpp"
#include "msg/samples.hpp"
#include "os/file/fd.hpp"
#include "store/fixtures.hpp"
#include "support/cdr.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

std::vector<std::string> streams_of_rows(input::Reader& reader) {
  std::vector<std::string> streams;
  while (reader.next() != nullptr) streams.emplace_back(reader.load().stream);
  return streams;
}

/// An MCAP file without chunks, of any channels.
class PlainMcap {
 public:
  /// It is number `id`, and so is its schema.
  PlainMcap& channel(std::uint16_t id, const std::string& topic, const std::string& type,
                     const std::string& definition = "", const std::string& qos = "",
                     const std::string& encoding = "cdr") {
    using namespace mcap;
    records_ +=
        record(3, number(id, 2) + sized(type) + sized(encoding == "cdr" ? "ros2msg" : encoding) + sized(definition));
    records_ += record(4, number(id, 2) + number(id, 2) + sized(topic) + sized(encoding) +
                              sized(sized("offered_qos_profiles") + sized(qos)));
    return *this;
  }
  PlainMcap& message(std::uint16_t id, std::int64_t ns, ByteView payload) {
    records_ += mcap::message({id, ns, text(payload)});
    return *this;
  }
  [[nodiscard]] fs::path save(const std::string& name = "bag.mcap") const {
    const std::string magic = "\x89MCAP0\r\n";
    const auto zeros = [](int opcode, std::size_t size) { return mcap::record(opcode, std::string(size, '\0')); };
    write_file(scratch() / name, bytes(magic + zeros(1, 8) + records_ + zeros(15, 4) + zeros(2, 20) + magic));
    return scratch() / name;
  }

 private:
  std::string records_;
};

constexpr std::int64_t second = 1'000'000'000;
constexpr std::int64_t start_ns = 1'800'000'000 * second + 1;
constexpr const char* imu_type = "sensor_msgs/msg/Imu";

TEST(Input, IsRecognisedByItsFirstBytesWhateverItsName) {
  record_sample();
  fs::rename(output(), scratch() / "run.lcm");
  EXPECT_TRUE(input::is_recording(scratch() / "run.lcm"));
  for (const std::string name : {"run", "run.db", "run.mcap", "run.db3"}) {
    const fs::path file = PlainMcap().channel(1, "/a", imu_type).message(1, start_ns, cdr_imu(0, "")).save(name);
    EXPECT_TRUE(input::open(file)->is_ros()) << name;
    write_file(file, lcm_log({{"imu", counted(0)}}));
    EXPECT_FALSE(input::open(file)->is_ros()) << name;
    EXPECT_EQ(Recording(file).report().streams.at(0).name, "imu") << name;
    write_file(file, bytes("#ROSBAG V2.0\n and so on"));
    EXPECT_THAT([&] { Recording{file}; }, testing::ThrowsMessage<Error>(HasSubstr("ROS 1"))) << name;
  }
}

TEST(Input, LeavesAFileWithoutContentToSqlite) {
  // Any other reader would open it, and drop the locks of a recorder that starts just then.
  EXPECT_TRUE(input::is_recording(scratch() / "tmp.Xq3"));
  write_file(scratch() / "tmp.Xq3", {});
  EXPECT_TRUE(input::is_recording(scratch() / "tmp.Xq3"));
}

TEST(Input, NamesAPipe) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe(ends.data()), 0);
  const os::Fd reading(ends[0]);
  const os::Fd writing(ends[1]);
  EXPECT_THAT([&] { return input::open("/proc/self/fd/" + std::to_string(reading.get())); },
              FailsWith(Errc::invalid_argument, "not a regular file"));
}

TEST(Input, ChannelsOfOneTopicTypeAndDefinitionAreOneStream) {
  const std::string latched = formats::latched_qos();
  const Bytes one = CdrWriter().u32(1).take();
  PlainMcap bag;
  bag.channel(1, "/a", "p/msg/T", "int32 x", latched).channel(2, "/a", "p/msg/T", "int32 x", latched);
  bag.channel(3, "/a", "p/msg/T", "int32 y").channel(4, "a", "p.Proto", "\x01", "", "protobuf");
  for (std::uint16_t id = 1; id <= 4; ++id) bag.message(id, start_ns + id * second, one);
  const auto file = input::open(bag.channel(5, "/silent", imu_type).save());

  const Report report = file->report();
  ASSERT_EQ(report.streams.size(), 4);
  std::set<std::string> names;
  for (const StreamReport& stream : report.streams) names.insert(stream.name);
  EXPECT_EQ(names.size(), 4);
  EXPECT_EQ(report.streams[0].name, "a");
  EXPECT_EQ(report.streams[0].count, 2);
  EXPECT_EQ(report.streams[0].rate_hz, 1);
  EXPECT_EQ(report.streams[2].encoding, "protobuf");
  EXPECT_EQ(report.streams[3].count, 0);
  EXPECT_EQ(report.duration_s, 3);
  EXPECT_TRUE(report.causes.empty());
  EXPECT_FALSE(report.loss_exact);
  EXPECT_EQ(file->type_of(0).fields(one)["x"].integer(), 1);
  EXPECT_EQ(file->type_of(1).fields(one)["y"].integer(), 1);

  // Each writer's last message is context.
  input::Playlist playlist(*file, {.select = {.start = 3s}});
  EXPECT_TRUE(playlist.tracks()[0].latched);
  EXPECT_FALSE(playlist.tracks()[1].latched);
  std::vector<std::tuple<std::size_t, std::uint64_t, bool>> cues;
  while (const auto cue = playlist.next()) cues.emplace_back(cue->track, cue->writer, cue->repeat);
  EXPECT_THAT(cues, ElementsAre(FieldsAre(0, 1, true), FieldsAre(0, 2, true), FieldsAre(2, 0, false)));
}

TEST(Input, ABagsRowsHaveStampsAndEnvelopes) {
  const std::string late = "uint8[] data\nbuiltin_interfaces/Time stamp\n" + std::string(80, '=') +
                           "\nMSG: builtin_interfaces/Time\nint32 sec\nuint32 nanosec\n";
  PlainMcap bag;
  bag.channel(1, "/imu", imu_type).channel(2, "/late", "p/msg/Late", late).channel(3, "/cam", "sensor_msgs/msg/Image");
  const std::vector<Bytes> messages{
      cdr_imu(5 * second + second / 2, "imu"), CdrWriter().u32(9000).raw(Bytes(9000)).u32(6).u32(0).take(),
      cdr_image(7 * second, "cam", 100, 100, "mono8", 100, counted(1, 10'000)), cdr_imu(0, "imu")};
  for (int i = 0; i < 4; ++i) bag.message(static_cast<std::uint16_t>(1 + i % 3), start_ns + i, messages[i]);
  const Recording recording(bag.save());
  std::vector<double> stamps;
  recording.read(
      [&](const Row& row) {
        const auto i = static_cast<std::uint32_t>(stamps.size());
        EXPECT_EQ(row.arrival, i);
        EXPECT_EQ(row.envelope, (Envelope{start_ns + i, start_ns + i - 7, i + 1}));
        EXPECT_EQ(text(row.message), text(messages[i]));
        stamps.push_back(row.ts);
        return true;
      },
      {.decode = true});
  EXPECT_THAT(stamps, ElementsAre(5.5, 6, 7, 1'800'000'000));
  EXPECT_EQ(recording.schema("late"), late);
  EXPECT_THAT([&] { recording.read([](const Row&) { return true; }, {.follow = true}); },
              FailsWith(Errc::invalid_argument, "only a recording can be followed"));
}

TEST(Input, ALogIsReadByStampAndThenByArrival) {
  struct Shape {
    int rows;
    std::size_t bytes;
    int spread_s;
  };
  // Ties; more rows than the first pass has blocks; and more bytes held back than fit in memory.
  for (const Shape shape :
       {Shape{300, 8, 20}, Shape{70'000, 8, 2}, Shape{24, input::reorder_memory_bytes / 16, 1000}}) {
    std::mt19937 random(1);
    std::vector<std::pair<std::int64_t, std::uint64_t>> expected;
    std::vector<LogEvent> events;
    for (int i = 0; i < shape.rows; ++i) {
      // Without a stamp, a row has the time of its arrival.
      const auto ts =
          static_cast<std::int64_t>(i == shape.rows - 1 && i < 1000 ? 1 : 1 + i / 10 + random() % shape.spread_s);
      events.push_back({i % 2 == 0 ? "even" : "odd", counted(i), ts * 1'000'000});
      events.back().payload.resize(shape.bytes);
      if (ts != 2) expected.emplace_back(ts, i);
    }
    std::ranges::sort(expected);
    std::vector<std::pair<std::int64_t, std::uint64_t>> got;
    const auto visit = [&](const Row& row) {
      EXPECT_EQ(row.stream, counter_of(row.payload) % 2 == 0 ? "even" : "odd");
      EXPECT_EQ(row.payload.size(), shape.bytes);
      got.emplace_back(static_cast<std::int64_t>(row.ts), counter_of(row.payload));
      return true;
    };
    const Recording log(log_file(lcm_log(events)));
    log.read(visit, {.ts_max = 2, .order = Order::time});
    log.read(visit, {.ts_min = 3, .order = Order::time});
    EXPECT_TRUE(got == expected) << shape.rows;
  }
}

TEST(Input, DamageIsALossOfUnknownSize) {
  Bytes log = lcm_log({{"a", counted(0), 1'000'000}, {"a", counted(1), 2'000'000}, {"a", counted(2), 3'000'000}});
  log[log.size() / 3] ^= std::byte{0xff};
  const auto file = input::open(log_file(log));
  const Verification result = file->verify({});
  EXPECT_TRUE(file->is_damaged());
  EXPECT_EQ(result.problems.size(), 1);
  EXPECT_EQ(result.report.streams.at(0).count, 2);
  EXPECT_EQ(result.report.lost, 0);
  EXPECT_THAT(result.report.causes, ElementsAre(testing::Pair("input_damaged", 0)));
  EXPECT_THAT(file->notices(), ElementsAre(HasSubstr(result.problems.at(0))));
  EXPECT_EQ(file->shortfall_notice(file->ledger()), std::nullopt);
  std::vector<input::Loss> losses;
  file->each_loss([&](const input::Loss& loss) { losses.push_back(loss); });
  EXPECT_THAT(losses, ElementsAre(FieldsAre(std::nullopt, "input_damaged", std::nullopt, 1, 3)));
}

TEST(Input, AReportGoesByTheIndexUntilAReaderKnowsBetter) {
  std::vector<McapMessage> messages;
  messages.reserve(30);
  for (int i = 0; i < 30; ++i) messages.push_back({.time = start_ns + i * second, .data = "12345"});
  McapFile bag = build_mcap(messages);
  bag.bytes[bag.chunks[1] + 100] ^= 1;
  write_file(scratch() / "bag", bytes(bag.bytes));
  const auto file = input::open(scratch() / "bag");
  EXPECT_EQ(file->report().streams.at(0).count, 30);
  EXPECT_EQ(file->report().duration_s, 29);
  EXPECT_FALSE(file->is_damaged());
  EXPECT_EQ(streams_of_rows(*file->read({}, {})).size(), 20);
  EXPECT_EQ(file->report().streams.at(0).count, 20);
  EXPECT_EQ(file->report().streams.at(0).bytes, 100);
  EXPECT_TRUE(file->ledger().causes.contains("input_damaged"));

  const Recording recording(file->path());
  EXPECT_TRUE(recording.report().causes.empty());
  recording.read([](const Row&) { return true; });
  EXPECT_TRUE(recording.report().causes.contains("input_damaged"));
}

TEST(Input, AReportOfAnIndexedBagReadsNoMessage) {
  // What rosbag2 makes of a message with `--compression-mode message`, which any reader refuses.
  const std::string packed = mcap::compress("zstd", "12345");
  const fs::path folder = scratch() / "bag";
  fs::create_directory(folder);
  write_file(folder / "bag_0.mcap", bytes(build_mcap({{.time = start_ns, .data = packed}}).bytes));
  for (const fs::path& path : {folder, folder / "bag_0.mcap"}) {
    const auto file = input::open(path);
    EXPECT_EQ(file->report().streams.at(0).count, 1);
    for (int attempt = 0; attempt < 2; ++attempt) {
      EXPECT_THAT([&] { return file->read({}, {}); },
                  FailsWith(Errc::invalid_argument, "`rosbags-convert --src " + folder.string() + " --dst"));
    }
  }
}

TEST(Input, NamesItsDamageWhereThatMayHideWhatWasAskedFor) {
  Bytes torn = lcm_log({{"a", counted(0), 1'000'000}, {"b", counted(1), 9'000'000}});
  torn.pop_back();
  const auto log = input::open(log_file(torn));
  EXPECT_THAT([&] { log->require_matches(store::SelectionFilter({.streams = {"b"}})); },
              FailsWith(Errc::not_found, "(which is damaged) has no stream 'b'"));
  input::Playlist late(*log, {.select = {.start = 5s}});
  EXPECT_FALSE(late.next());
  EXPECT_THAT(late.nothing_selected().what(), HasSubstr("(which is damaged) ends after"));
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
  EXPECT_FALSE(playlist.next());
  EXPECT_TRUE(log->is_damaged());
}

}  // namespace
}  // namespace reel::test
