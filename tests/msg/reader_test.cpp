#include <limits>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "msg/samples.hpp"

namespace reel::test {
namespace {

using msg::Value;

constexpr std::int32_t huge = std::numeric_limits<std::int32_t>::max();

const msg::Type& own(std::string_view name) {
  static const msg::Schemas schemas = [] {
    msg::Schemas made = msg::Schemas::builtin();
    made.add({"test", R"(
      struct Mixed { int8_t rows; int16_t columns; float grid[rows][columns]; string names[rows]; int64_t big;
                     byte small; double real; std_msgs.Header header; }
      struct Cube { int64_t n; byte cells[n][n][n]; byte last; }
      struct Voids { int32_t n; std_msgs.Empty voids[n]; byte last; }
      struct Tree { int8_t n; Tree children[n]; })"});
    return made;
  }();
  return *schemas.find(name);
}

Bytes mixed() {
  auto out = start(own("Mixed"));
  out.u8(2).i16(1).f32(1.5F).f32(-2).string("a").string("").i64(-(std::int64_t{1} << 40)).u8(200).f64(0.1);
  return out.header(0, 1'700'000'000, 123'456'001, "lidar").take();
}

/// A TFMessage with a transform for each of `secs`.
Bytes tf(const std::vector<std::int32_t>& secs, std::int32_t seq) {
  auto out = start(builtin(msg::tf_type));
  out.i32(static_cast<std::int32_t>(secs.size()));
  for (const std::int32_t sec : secs) {
    out.header(seq, sec, 1, "world").string(std::string(sec, 'c'));
    for (int i = 0; i < 7; ++i) out.u64(0x7ff0'0000'0000'0001 + i);  // NaNs, which arithmetic would change.
  }
  return out.take();
}

TEST(Value, FindsFieldsBehindArraysOfVaryingSize) {
  const Bytes message = mixed();
  const Value value = Value::of(own("Mixed"), message);
  EXPECT_EQ(value["big"].integer(), -(std::int64_t{1} << 40));
  EXPECT_EQ(value["small"].integer(), 200);
  EXPECT_EQ(value["real"].real(), 0.1);
  EXPECT_EQ(value["header"]["frame_id"].string(), "lidar");
  EXPECT_EQ(value.bytes()->size(), message.size() - 8);

  Value grid = value["grid"];
  EXPECT_EQ(grid.size(), 2);
  EXPECT_EQ(grid.pop_front().real(), 1.5);
  EXPECT_EQ(grid.pop_front().real(), -2);
  EXPECT_FALSE(grid.pop_front());
  Value names = value["names"];
  EXPECT_EQ(names.pop_front().string(), "a");
  EXPECT_EQ(names.pop_front().string(), "");
}

TEST(Value, WhatIsAbsentOrOfAnotherKindIsMissing) {
  const Bytes message = mixed();
  const Value value = Value::of(own("Mixed"), message);
  EXPECT_FALSE(value["nothing"]["deeper"].bytes());
  EXPECT_FALSE(value["big"]["deeper"]);
  EXPECT_FALSE(value["real"].integer());
  EXPECT_FALSE(value["big"].real());
  EXPECT_FALSE(value["grid"].real());
  EXPECT_FALSE(value["names"].string());
  EXPECT_FALSE(value["header"].pop_front());
  EXPECT_FALSE(Value::of(own("Cube"), message));
}

TEST(Value, EveryTruncationIsNoticed) {
  const Bytes message = mixed();
  for (std::size_t size = 0; size < message.size(); ++size) {
    const Bytes cut(message.data(), message.data() + size);  // A copy, so that a sanitizer sees an overrun.
    EXPECT_FALSE(Value::of(own("Mixed"), cut).bytes()) << size;
    EXPECT_EQ(typed(own("Mixed")).stamp(cut).frame_id, "") << size;
  }
}

TEST(Value, LyingLengthsAreRefused) {
  const auto last_of_cube = [](std::int64_t n) {
    return Value::of(own("Cube"), start(own("Cube")).i64(n).u8(1).u8(2).take())["last"].integer();
  };
  EXPECT_EQ(last_of_cube(0), 1);
  EXPECT_EQ(last_of_cube(1), 2);
  EXPECT_FALSE(last_of_cube(2));
  EXPECT_FALSE(last_of_cube(-1));
  EXPECT_FALSE(last_of_cube(std::int64_t{1} << 32));  // Its cube wraps to 0.

  const msg::Type& text = builtin("std_msgs.String");
  for (const std::int32_t length : {0, -1, 3, huge}) {
    EXPECT_FALSE(Value::of(text, start(text).i32(length).u8('a').u8(0).take())["data"].string()) << length;
  }
}

TEST(Value, ArraysOfEmptyStructsAreBounded) {
  const auto last = [](std::int32_t n) {
    return Value::of(own("Voids"), start(own("Voids")).i32(n).u8(9).take())["last"].integer();
  };
  EXPECT_EQ(last(msg::empty_elements_max), 9);
  EXPECT_FALSE(last(huge));
}

TEST(Value, RecursionIsBounded) {
  const auto is_whole = [](std::size_t depth) {
    const Bytes message = start(own("Tree")).raw(Bytes(depth - 1, std::byte{1})).u8(0).take();
    return Value::of(own("Tree"), message).bytes().has_value();
  };
  EXPECT_TRUE(is_whole(msg::nesting_max));
  EXPECT_FALSE(is_whole(msg::nesting_max + 1));
  EXPECT_FALSE(is_whole(1'000'000));
}

TEST(Stamp, ComesFromTheHeaderWhereverItIs) {
  const Bytes message = mixed();
  const msg::Stamp stamp = typed(own("Mixed")).stamp(message);
  EXPECT_EQ(stamp.ts, 1700000000.123456);
  EXPECT_EQ(stamp.frame_id, "lidar");
}

TEST(Stamp, ZeroIsNoTime) {
  const msg::Type& imu = builtin("sensor_msgs.Imu");
  const Bytes zero = start(imu).header(1, 0, 0, "imu").take();
  EXPECT_FALSE(typed(imu).stamp(zero).ts);
  EXPECT_EQ(typed(imu).stamp(zero).frame_id, "imu");
  EXPECT_EQ(typed(imu).stamp(start(imu).header(1, 0, 500'000'000, "").take()).ts, 0.5);
}

TEST(Stamp, AnotherTypesMessageHasNone) {
  const Bytes imu = start(builtin("sensor_msgs.Imu")).header(1, 5, 0, "imu").take();
  const msg::Stamp stamp = typed(builtin("nav_msgs.Odometry")).stamp(imu);
  EXPECT_FALSE(stamp.ts);
  EXPECT_EQ(stamp.frame_id, "");
}

TEST(SplitTf, GivesEachTransformAMessageWithItsOwnStamp) {
  const std::vector<Bytes> parts = typed(builtin(msg::tf_type)).split_tf(tf({3, 9, 4}, 77));
  ASSERT_THAT(parts, testing::ElementsAre(tf({3}, 1), tf({9}, 1), tf({4}, 1)));
  EXPECT_EQ(typed(builtin(msg::tf_type)).stamp(parts[1]).ts, 9 + 1 / 1e9);
}

TEST(SplitTf, LeavesWholeWhatItCannotSplitWithoutLoss) {
  Bytes message = tf({3, 9}, 1);
  for (std::size_t size = 0; size < message.size(); ++size) {
    EXPECT_THAT(typed(builtin(msg::tf_type)).split_tf(ByteView(message).first(size)), testing::IsEmpty()) << size;
  }
  message.push_back({});
  EXPECT_THAT(typed(builtin(msg::tf_type)).split_tf(message), testing::IsEmpty());
  EXPECT_THAT(typed(builtin(msg::tf_type)).split_tf(tf({}, 1)), testing::IsEmpty());
  EXPECT_THAT(typed(builtin(msg::tf_type)).split_tf(start(builtin(msg::tf_type)).i32(huge).take()), testing::IsEmpty());
}

RC_GTEST_PROP(Value, DamageNeverLeadsOutsideTheMessage, (std::uint16_t place, std::uint8_t damage)) {
  Bytes message = tf({3, 9, 4}, 1);
  message[place % message.size()] = std::byte{damage};
  const std::string_view frame = typed(builtin(msg::tf_type)).stamp(message).frame_id;
  RC_ASSERT(text(message).find(frame) != std::string::npos);

  constexpr std::size_t envelope = 12;
  std::size_t total = envelope;
  for (const Bytes& part : typed(builtin(msg::tf_type)).split_tf(message)) total += part.size() - envelope;
  RC_ASSERT(total == envelope || total == message.size());
}

TEST(MessageType, WithoutASchemaGivesEmptyAnswers) {
  const Bytes message = tf({3}, 1);
  for (const char* name : {"", "my.Type"}) {
    const msg::MessageType type(name);
    EXPECT_EQ(type.encoding(), *name == '\0' ? "" : "lcm");
    EXPECT_FALSE(type.fields(message) || type.stamp(message).ts || type.pose(message) || type.picture(message));
    EXPECT_THAT(type.split_tf(message), testing::IsEmpty());
    EXPECT_EQ(type.definition() + type.python_class(), "");
  }
}

TEST(MessageType, OwnVersionOfAStandardTypeChangesNoStoredBytesAndHasNoClass) {
  msg::Schemas schemas = msg::Schemas::builtin();
  schemas.add({"", "package tf2_msgs; struct TFMessage { int32_t other; }"});
  const msg::MessageType mine(msg::tf_type, schemas.find(msg::tf_type));
  const msg::MessageType standard(msg::tf_type);
  const Bytes message = tf({3, 9}, 1);
  EXPECT_FALSE(mine.fields(message));
  EXPECT_EQ(mine.split_tf(message), standard.split_tf(message));
  EXPECT_EQ(mine.context_keys(message), standard.context_keys(message));
  EXPECT_EQ(mine.python_class(), "");
  EXPECT_NE(standard.python_class(), "");
}

}  // namespace
}  // namespace reel::test
