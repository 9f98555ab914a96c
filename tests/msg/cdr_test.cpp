// What no witness writes: wide strings, padding, other forms of CDR, and messages that are wrong.

#include "support/cdr.hpp"

#include <algorithm>
#include <initializer_list>

#include "msg/cdr/encoding.hpp"
#include "msg/message_type.hpp"
#include "support/support.hpp"

namespace reel::test {
namespace {

using msg::Value;
using testing::HasSubstr;

Bytes raw(std::initializer_list<int> values) {
  Bytes all;
  for (const int value : values) all.push_back(static_cast<std::byte>(value));
  return all;
}

class Cdr : public testing::Test {
 protected:
  /// The type of the calls that follow. It may use the standard ones.
  void define(std::string_view text) {
    schemas_ = {msg::cdr_encoding().standard_types(), {.origin = "test", .text = text, .ros2_type = "p/msg/T"}};
  }
  Value read(Bytes message) {
    message_ = std::move(message);
    return Value::of(*schemas_.find("p/msg/T"), message_);
  }
  std::string misfit(Bytes message) {
    const bool whole = read(std::move(message)).bytes().has_value();
    std::string reason = Value::misfit(*schemas_.find("p/msg/T"), message_);
    EXPECT_EQ(whole, reason.empty()) << reason;
    return reason;
  }

 private:
  msg::Schemas schemas_;
  Bytes message_;
};

TEST_F(Cdr, AlignsByItsVersionAndNotForAnEmptySequence) {
  define("uint8 a\nint64 b\nfloat64[] none\nuint8 c");
  for (const Bytes& message : {raw({0, 1, 0, 0, 1, 9, 9, 9, 9, 9, 9, 9, 2, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 3}),
                               raw({0, 0, 0, 0, 1, 9, 9, 9, 9, 9, 9, 9, 0, 0, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 3}),
                               raw({0, 7, 0, 3, 1, 9, 9, 9, 2, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 3, 0, 0, 0}),
                               raw({0, 6, 0, 0, 1, 9, 9, 9, 0, 0, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 3})}) {
    EXPECT_EQ(misfit(message), "");
    const Value value = read(message);
    EXPECT_EQ(value["b"].integer(), 258);
    EXPECT_EQ(value["c"].integer(), 3);
    EXPECT_FALSE(value["none"].pop_front() || value["absent"] || value["b"].real() || value["b"].string());
  }
}

TEST_F(Cdr, ChecksTheSizeBeforeAnArrayOfVersion2) {
  define("string[] names");
  const auto names = [](int size) { return raw({0, 7, 0, 0, size, 0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0, 'a', 0, 0, 0}); };
  EXPECT_EQ(misfit(names(10)), "");
  EXPECT_EQ(read(names(10))["names"].pop_front().string(), "a");
  for (const int size : {9, 11, 200}) EXPECT_THAT(misfit(names(size)), HasSubstr("`names`"));
}

TEST_F(Cdr, TakesPaddingButNoFurtherField) {
  define("uint8 a");
  EXPECT_EQ(misfit(raw({0, 1, 0, 0, 1, 7, 7, 7})), "");
  EXPECT_EQ(misfit(raw({0, 1, 0, 0, 1, 0, 0, 0, 0})), "it has 4 bytes after its last field");
  EXPECT_EQ(misfit(raw({0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0})), "");
  EXPECT_EQ(misfit(raw({0, 1, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0})), "it has 7 bytes after its last field");
  define("float64[] effort");
  EXPECT_EQ(misfit(CdrWriter().u32(0).u32(77).take()), "") << "as rmw_fastrtps serialises it";
  EXPECT_EQ(misfit(CdrWriter().u32(1).f64(1).u32(77).take()), "it has 4 bytes after its last field");
  define("# Nothing.\nint8 K=1");
  EXPECT_EQ(misfit(raw({0, 1, 0, 0, 0, 0, 0, 0})), "");
  EXPECT_EQ(misfit(raw({0, 1, 0, 0})), "it ends after its CDR header");
}

TEST_F(Cdr, NamesTheFormsThatItDoesNotDecode) {
  define("uint32 a");
  for (const auto& [id, name] : {std::pair(0x02, "a parameter list in XCDR1"),
                                 {0x03, "a parameter list in XCDR1"},
                                 {0x09, "delimited XCDR2"},
                                 {0x14, "delimited XCDR2"},
                                 {0x0b, "a parameter list in XCDR2"},
                                 {0x13, "a parameter list in XCDR2"},
                                 {0x04, "CDR header"}}) {
    EXPECT_FALSE(read(raw({0, id, 0, 0, 4, 0, 0, 0})));
    EXPECT_THAT(misfit(raw({0, id, 0, 0, 4, 0, 0, 0})), HasSubstr(name));
  }
  for (const Bytes& message : {Bytes(), raw({0, 1, 0}), raw({1, 1, 0, 0, 4, 0, 0, 0})}) {
    EXPECT_EQ(misfit(message), "it does not start with a CDR header");
  }
}

TEST_F(Cdr, NeverWrapsAnUnsignedNumber) {
  define("uint64 large\nuint64 small\nuint32 word");
  const Value value = read(CdrWriter().number(UINT64_MAX).number(std::uint64_t{5}).u32(UINT32_MAX).take());
  EXPECT_EQ(value["large"].uint64(), UINT64_MAX);
  EXPECT_EQ(value["large"].integer(), std::nullopt);
  EXPECT_EQ(value["small"].integer(), 5);
  EXPECT_EQ(value["word"].integer(), UINT32_MAX);
}

TEST_F(Cdr, GivesWideStringsAsUtf8) {
  define("wstring<=5 w\nuint8 after");
  CdrWriter out;
  for (const std::size_t unit : {6U, 0x61U, 0xe9U, 0x30cfU, 0xd83dU, 0xde00U, 0xd800U}) out.u32(unit);
  const Value value = read(out.u8(7).take());
  EXPECT_EQ(value["w"].wide_string(), "aéハ\U0001f600\ufffd");
  EXPECT_EQ(value["after"].integer(), 7);
  EXPECT_FALSE(value["w"].string() || value["after"].wide_string());
  EXPECT_EQ(read(raw({0, 6, 0, 0, 0, 0, 0, 4, 0, 'a', 0x30, 0xcf, 7}))["w"].wide_string(), "aハ");
  EXPECT_NE(misfit(raw({0, 7, 0, 0, 3, 0, 0, 0, 'a', 0, 'b', 7})), "");
  EXPECT_NE(misfit(raw({0, 1, 0, 0, 1, 0, 0, 0, 'a', 0, 'b', 0, 7})), "") << "two bytes for each unit";
}

TEST_F(Cdr, KeepsToBoundsAndNamesTheFieldThatIsWrong) {
  define("std_msgs/Header header\nstring<=2 s\nuint8[<=2] few");
  const auto message = [](std::string_view text, std::size_t few) {
    return CdrWriter().header(0, "f").string(text).u32(few).raw(Bytes(few)).take();
  };
  EXPECT_EQ(misfit(message("abc", 2)), "") << "ROS checks only the bounds of sequences";
  EXPECT_THAT(misfit(message("ab", 3)), HasSubstr("`few`"));
  EXPECT_EQ(read(message("ab", 3))["header"]["frame_id"].string(), "f");
  EXPECT_THAT(misfit(CdrWriter().u32(0).u32(0).u32(1).u8('x').take()), HasSubstr("`header.frame_id`"));
  EXPECT_EQ(misfit(CdrWriter().header(0, "f").u32(0).u32(0).take()), "") << "an empty string without its NUL";
}

TEST_F(Cdr, ALengthCostsNoMoreThanTheMessageHolds) {
  for (const char* text :
       {"float64[] a", "string a", "wstring a", "string[] a", "std_msgs/Empty[] a", "int64[65535] a"}) {
    define(text);
    EXPECT_THAT(misfit(CdrWriter().u32(UINT32_MAX).raw(Bytes(64)).take()), HasSubstr("`a`")) << text;
    EXPECT_EQ(read(CdrWriter().u32(UINT32_MAX).raw(Bytes(64)).take())["a"].size(), 0);
  }
}

TEST(CdrType, HasTheRolesOfItsTwinAndKeepsTfWhole) {
  using msg::MessageType;
  for (const char* name : {"geometry_msgs/msg/Twist", "geometry_msgs/Twist", "sensor_msgs/msg/Joy",
                           "ackermann_msgs/msg/AckermannDrive", "trajectory_msgs/msg/JointTrajectory"}) {
    EXPECT_TRUE(MessageType(name).is_command()) << name;
  }
  EXPECT_TRUE(MessageType("geometry_msgs/msg/TwistStamped").may_be_command());
  EXPECT_FALSE(MessageType("geometry_msgs/msg/TwistWithCovariance").is_command());
  EXPECT_TRUE(MessageType("nav_msgs/msg/Odometry").is_odometry());
  EXPECT_TRUE(MessageType("sensor_msgs/msg/CameraInfo").is_context());
  const MessageType tf("tf2_msgs/msg/TFMessage");
  EXPECT_TRUE(tf.is_tf());
  EXPECT_TRUE(tf.split_tf(cdr_tf({{1, "a", "b"}, {1, "b", "c"}})).empty());
  EXPECT_EQ(tf.encoding(), "cdr");
  EXPECT_EQ(tf.python_class(), "");
}

TEST(CdrType, WritesAnImageBackInItsOwnByteOrder) {
  const msg::MessageType type("sensor_msgs/msg/Image");
  const Bytes big_endian =
      raw({0, 0, 0, 0, 0, 0, 0, 5,   0,   0,   0,   6,   0,   0, 0, 2, 'f', 0, 0, 0, 0, 0, 0, 1, 0,
           0, 0, 1, 0, 0, 0, 7, 'm', 'o', 'n', 'o', '1', '6', 0, 1, 0, 0,   0, 2, 0, 0, 0, 2, 8, 9});
  for (const Bytes& message : {big_endian, cdr_image(5'000'000'006, "camera", 2, 1, "rgb8", 6, bytes("abcdef"))}) {
    EXPECT_EQ(type.write_image(type.picture(message).value()), message);
    EXPECT_EQ(type.stamp(message).ts, 5 + 6e-9);
  }
}

}  // namespace
}  // namespace reel::test
