#include "reel/fields.hpp"

#include <array>

#include "msg/cdr/definitions.hpp"
#include "msg/poses.hpp"
#include "support/cdr.hpp"

namespace reel::test {
namespace {

TEST(Fields, BuildsWhatIsWrittenByHandInBothEncodings) {
  Fields lcm{Schema("tf2_msgs.TFMessage")};
  lcm.resize("transforms", 1).set("transforms[0].header.stamp", 12.5).set("transforms[0].header.frame_id", "map");
  lcm.set("transforms[0].child_frame_id", "odom").set("transforms[0].transform.translation.y", 3);
  EXPECT_EQ(lcm.encode(), tf_message({{"map", "odom", 12.5, {.y = 3}}}));

  Fields cdr{Schema("sensor_msgs/msg/Image")};
  cdr.set("header.stamp", 7).set("header.frame_id", "eye").set("height", 1).set("width", 2).set("encoding", "rgb8");
  EXPECT_EQ(cdr.set("step", 6).set("data", bytes("abcdef")).encode(),
            cdr_image(7'000'000'000, "eye", 2, 1, "rgb8", 6, bytes("abcdef")));
}

TEST(Fields, ReadsByPath) {
  const Schema schema = Schema::of("tf2_msgs.TFMessage", msg::to_text(builtin("tf2_msgs.TFMessage")));
  const Fields tf(schema, tf_message({{"map", "odom", 1, {}}, {"odom", "base", 2.25, {.x = -4}}}));
  EXPECT_EQ(tf.size("transforms"), 2);
  EXPECT_EQ(tf.text("transforms[1].child_frame_id"), "base");
  EXPECT_EQ(tf.number("transforms[1].header.stamp"), 2.25);
  EXPECT_EQ(tf.integer("transforms[1].header.stamp.nsec"), 250'000'000);
  EXPECT_EQ(tf.number("transforms[1].transform.translation.x"), -4);
}

TEST(Fields, KeepsEveryDigitAndEveryElement) {
  const Schema schema("std_msgs/msg/Int64MultiArray");
  const std::array<std::int64_t, 2> numbers{INT64_MIN, 0};
  Fields written(schema);
  written.set("data", std::as_bytes(std::span(numbers))).set("data[1]", INT64_MAX - 1);
  const Fields read(schema, written.encode());
  EXPECT_EQ(read.integer("data[0]"), INT64_MIN);
  EXPECT_EQ(read.integer("data[1]"), INT64_MAX - 1);
  EXPECT_EQ(read.bytes("data").size(), 16);
}

TEST(Fields, AMistakeNamesTheField) {
  const Schema schema("sensor_msgs.Imu");
  Fields imu(schema);
  const auto refused = [](const char* part) { return FailsWith(Errc::invalid_argument, part); };
  EXPECT_THAT([&] { imu.set("header.frame", "x"); }, refused("no field `frame`; it has seq, stamp, frame_id"));
  EXPECT_THAT([&] { imu.set("header.frame_id", 1); }, refused("`frame_id` (string) holds no number"));
  EXPECT_THAT([&] { imu.set("header.seq", 1e10); }, refused("from -2147483648 to 2147483647"));
  EXPECT_THAT([&] { imu.set("orientation_covariance", 1); }, refused("add an index"));
  EXPECT_THAT([&] { imu.resize("orientation_covariance", 8); }, refused("has 9 elements, not 8"));
  EXPECT_THAT([&] { imu.set("orientation_covariance", Bytes(7)); }, refused("8 for each"));
  for (const char* path : {"orientation_covariance[9]", "orientation_covariance[", "orientation_covariance[-1]"}) {
    EXPECT_THAT([&] { return imu.number(path); }, refused("has no element"));
  }
  EXPECT_THAT([&] { return imu.set("orientation.x", 0.5).integer("orientation.x"); }, refused("use number()"));
  EXPECT_THAT([&] { return Fields(schema, pose_stamped(1, "")); }, FailsWith(Errc::type_mismatch, "does not fit"));
  EXPECT_THAT([] { return Schema("my.Own"); }, refused("give the folder"));
}

TEST(Fields, ASchemaCannotAskForEndlessMemory) {
  const Schema huge = Schema::of("p.A", "package p; struct A { B b[100000]; } struct B { double x[100000]; }");
  EXPECT_THAT([&] { return Fields(huge); }, FailsWith(Errc::too_large, "2 GiB"));
  const char* text = "package p; struct A { B b[1000]; } struct B { C c[1000]; } struct C { D d[1000]; } struct D {}";
  const msg::Schemas empty({}, {.text = text});
  EXPECT_THAT([&] { return Fields(Schema::of("p.A", text), start(*empty.find("p.A")).take()); },
              FailsWith(Errc::limit_exceeded));
}

TEST(Fields, EveryBuiltInTypeStartsAsAWholeMessage) {
  for (const msg::Schemas* types : {&msg::Schemas::builtin(), &msg::ros2_types()}) {
    for (const msg::Type* type : types->all()) {
      const Schema schema(type->name);
      const Bytes blank = Fields(schema).encode();
      EXPECT_EQ(Fields(schema, blank).encode(), blank) << type->name;
    }
  }
}

TEST(Fields, DimosMessagesAreWrittenAgainByteForByte) {
  REEL_NEEDS_DIMOS_FILES();
  int compared = 0;
  for (const auto& file : std::filesystem::directory_iterator(dimos_file("messages"))) {
    const std::string name = file.path().filename();
    const msg::Type* type = msg::Schemas::builtin().find(name.substr(0, name.find('.', name.find('.') + 1)));
    const Bytes message = read_file(file);
    if (type == nullptr || !msg::Value::of(*type, message).bytes()) continue;
    EXPECT_EQ(Fields(Schema(type->name), message).encode(), message) << name;
    ++compared;
  }
  EXPECT_GT(compared, 50);
}

}  // namespace
}  // namespace reel::test
