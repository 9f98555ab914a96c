// `reel convert` to MCAP, as Foxglove's own readers see it. foxglove/check_mcap.cjs says what they check.

#include <random>

#include "replay/scenes.hpp"
#include "tools/program.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;

/// A message of `type` whose every field has a value of its own, and whose arrays have up to three elements.
void fill(const msg::Type& type, std::mt19937_64& random, msg::WireWriter& out) {
  const std::uint64_t length = random() % 4;
  for (const msg::Field& field : type.fields) {
    const bool is_array = !field.dimensions.empty();
    const std::uint64_t count = !is_array ? 1 : field.dimensions[0].length ? length : field.dimensions[0].size;
    for (std::uint64_t i = 0; i < count; ++i) {
      const std::uint64_t value = field.length_slot ? length : random();
      const double real = static_cast<double>(static_cast<std::int32_t>(value)) / 1024;
      switch (field.kind) {
        case msg::Kind::int8:
        case msg::Kind::byte:
          out.u8(static_cast<std::uint8_t>(value));
          break;
        case msg::Kind::boolean:
          out.u8(value % 2);
          break;
        case msg::Kind::int16:
          out.i16(static_cast<std::int16_t>(value));
          break;
        case msg::Kind::int32:
          out.u32(static_cast<std::uint32_t>(value));
          break;
        case msg::Kind::int64:
          out.i64(static_cast<std::int64_t>(value) / 4096);
          break;  // Exact in JSON.
        case msg::Kind::float32:
          out.f32(static_cast<float>(real));
          break;
        case msg::Kind::float64:
          out.f64(real);
          break;
        case msg::Kind::string:
          out.string(std::to_string(value).substr(0, value % 9));
          break;
        default:
          fill(*field.type, random, out);
      }
    }
  }
}

class Mcap : public testing::Test {
 protected:
  void SetUp() override {
    if (Process({"sh", "-c", R"(node -e 'require.resolve("@mcap/core")')"}).wait() != 0) {
      GTEST_SKIP() << "needs Node.js, and Foxglove's readers in NODE_PATH, as .ci/run installs them";
    }
  }

  /// Converts `file`, and returns the readers' summary once they have compared it with what `reel cat` shows.
  std::string check(const fs::path& file) {
    const Finished converted = run_reel({"convert", file, mcap_});
    EXPECT_EQ(converted.status, 0) << converted.err;
    notices_ = converted.err;
    write_file(rows_, bytes(expect_success({"cat", file, "--full"})));
    Process readers({"node", REEL_CHECK_MCAP, mcap_, rows_});
    EXPECT_EQ(readers.wait(), 0) << readers.err();
    return readers.out();
  }

  std::string mcap_ = scratch() / "out.mcap";
  std::string rows_ = scratch() / "rows.jsonl";
  std::string notices_;
};

TEST_F(Mcap, EveryStandardTypeHasTheLayoutAndTheValuesOfRos2) {
  Process list({"node", REEL_CHECK_MCAP, "--types"});
  ASSERT_EQ(list.wait(), 0) << list.err();
  const std::string names = '\n' + list.out();
  std::mt19937_64 random(1);
  std::vector<LogEvent> events;
  int types = 0;
  int known = 0;
  for (const msg::Type* type : msg::Schemas::builtin().all()) {
    const std::string& name = type->name;
    if (name == "nav_msgs.LineSegments3D" || name == "sensor_msgs.ImuInfo" || name == "sensor_msgs.VideoStats")
      continue;
    ++types;
    const bool has_moved = name == "std_msgs.Time" || name == "std_msgs.Duration";
    known += has_moved || names.find('\n' + name + '\n') != std::string::npos ? 1 : 0;
    for (int i = 0; i < 6; ++i) {
      auto out = start(*type);
      fill(*type, random, out);
      events.push_back({fmt::format("/t{}#{}", types, name), out.take(), at(events.size() * 1001us)});
    }
  }
  ASSERT_GT(known, 130);
  const std::string summary = check(recording_of(events));
  EXPECT_EQ(number(summary, "encodings.cdr"), events.size()) << notices_;
  EXPECT_EQ(number(summary, "known_channels"), known);
}

TEST_F(Mcap, ALongRecordingIsIndexedAndOtherStreamsGoOutRaw) {
  std::vector<LogEvent> events;
  for (std::uint64_t i = 0; i < 9; ++i) {
    events.push_back({"/large", counted(i, 900'000), at(i * 1s)});
    events.push_back({"/own#my.Type", counted(i), at(i * 1s)});
    events.push_back({"/some-text#std_msgs.String", i == 0 ? counted(i) : string_message("hello"), at(i * 1s)});
  }
  const std::string summary = check(recording_of(events));
  EXPECT_GE(number(summary, "chunks"), 3);
  EXPECT_EQ(field(summary, "encodings"), R"({"raw":9,"lcm":10,"cdr":8})");
  EXPECT_EQ(field(summary, "ledger.loss_exact"), "true");
  EXPECT_THAT(notices_, AllOf(HasSubstr("large goes out raw"), HasSubstr("no type my.Type"),
                              HasSubstr("raw on /some_text/raw"), HasSubstr("String on /some_text,")));
}

TEST_F(Mcap, WhatDimosRecorded) {
  REEL_NEEDS_DIMOS_FILES();
  const std::string summary = check(dimos_file("recordings/recording.db"));
  EXPECT_EQ(field(summary, "encodings"), R"({"cdr":454,"pickle":8})");
  EXPECT_EQ(field(summary, R"(schemas."/color_image")"), "sensor_msgs/msg/CompressedImage");
  EXPECT_EQ(field(summary, R"(schemas."/depth")"), "sensor_msgs/msg/Image");
}

}  // namespace
}  // namespace reel::test
