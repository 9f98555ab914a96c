#include "msg/lcm/encoding.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "msg/lcm/wire.hpp"
#include "msg/lcm/writer.hpp"
#include "msg/schema/value.hpp"
#include "msg/sensors/image.hpp"
#include "msg/values/columns.hpp"
#include "os/copy.hpp"
#include "os/text.hpp"

namespace reel::msg {
namespace {

constexpr std::array<std::pair<std::string_view, Role>, 25> roles{{
    {tf_type, Role::tf},
    {image_type, Role::image},
    {"sensor_msgs.CameraInfo", Role::camera_info},
    {"foxglove_msgs.CameraCalibration", Role::camera_info},
    {"sensor_msgs.CompressedImage", Role::other_picture},
    {"foxglove_msgs.CompressedImage", Role::other_picture},
    {"foxglove_msgs.RawImage", Role::other_picture},
    {"sensor_msgs.PointCloud2", Role::cloud},
    {"nav_msgs.Odometry", Role::odometry},
    {"sensor_msgs.JointState", Role::joint_state},
    {"geometry_msgs.Twist", Role::command},
    {"sensor_msgs.Joy", Role::command},
    {"actuator_msgs.Actuators", Role::command},
    {"autoware_control_msgs.Control", Role::command},
    {"control_msgs.JointJog", Role::command},
    {"mavros_msgs.ActuatorControl", Role::command},
    {"mavros_msgs.AttitudeTarget", Role::command},
    {"mavros_msgs.GlobalPositionTarget", Role::command},
    {"mavros_msgs.ManualControl", Role::command},
    {"mavros_msgs.OverrideRCIn", Role::command},
    {"mavros_msgs.PositionTarget", Role::command},
    {"mavros_msgs.Thrust", Role::command},
    {"geometry_msgs.TwistStamped", Role::command_or_measurement},
    {"vision_msgs.Detection2D", Role::frameless},
    {"vision_msgs.Detection2DArray", Role::frameless},
}};

/// The types with a class of dimos's own under dimos.msgs. Header, PoseArray, BoundingBox2DArray and
/// BoundingBox3DArray have one too, but it cannot decode them.
constexpr auto own_classes = std::to_array<std::string_view>({
    "foxglove_msgs.CompressedVideo",
    "geometry_msgs.Point",
    "geometry_msgs.PointStamped",
    "geometry_msgs.Pose",
    "geometry_msgs.PoseStamped",
    "geometry_msgs.PoseWithCovariance",
    "geometry_msgs.PoseWithCovarianceStamped",
    "geometry_msgs.Quaternion",
    "geometry_msgs.Twist",
    "geometry_msgs.TwistStamped",
    "geometry_msgs.TwistWithCovariance",
    "geometry_msgs.TwistWithCovarianceStamped",
    "geometry_msgs.Vector3",
    "geometry_msgs.Wrench",
    "geometry_msgs.WrenchStamped",
    "nav_msgs.OccupancyGrid",
    "nav_msgs.Odometry",
    "nav_msgs.Path",
    "sensor_msgs.CameraInfo",
    "sensor_msgs.CompressedImage",
    "sensor_msgs.Image",
    "sensor_msgs.Imu",
    "sensor_msgs.ImuInfo",
    "sensor_msgs.JointCommand",
    "sensor_msgs.JointState",
    "sensor_msgs.Joy",
    "sensor_msgs.MotorCommandArray",
    "sensor_msgs.PointCloud2",
    "sensor_msgs.RobotState",
    "std_msgs.Bool",
    "std_msgs.Float32",
    "std_msgs.Int32",
    "std_msgs.Int8",
    "std_msgs.String",
    "std_msgs.UInt32",
    "tf2_msgs.TFMessage",
    "trajectory_msgs.JointTrajectory",
    "trajectory_msgs.TrajectoryPoint",
    "trajectory_msgs.TrajectoryStatus",
    "vision_msgs.Detection2D",
    "vision_msgs.Detection2DArray",
    "vision_msgs.Detection3D",
    "vision_msgs.Detection3DArray",
    "visualization_msgs.EntityMarkers",
});

constexpr std::size_t fingerprint_bytes = sizeof(Type::fingerprint);

// Each skip_ function moves `rest` past something, or returns false if the message does not hold it.

bool skip_bytes(ByteView& rest, std::size_t size) {
  if (size > rest.size()) return false;
  rest = rest.subspan(size);
  return true;
}

bool skip_string(ByteView& rest) {
  if (rest.size() < sizeof(std::int32_t)) return false;
  const auto length = load_big_endian<std::int32_t>(rest.data());
  return length > 0 && skip_bytes(rest, sizeof length + static_cast<std::size_t>(length));
}

std::optional<std::int64_t> load_integer(const Field& field, ByteView from) {
  const std::optional<std::size_t> size = element_size(field);
  if (!size || *size > from.size()) return std::nullopt;
  switch (field.kind) {
    case Kind::byte:
    case Kind::boolean:
      return load_big_endian<std::uint8_t>(from.data());
    case Kind::int8:
      return load_big_endian<std::int8_t>(from.data());
    case Kind::int16:
      return load_big_endian<std::int16_t>(from.data());
    case Kind::int32:
      return load_big_endian<std::int32_t>(from.data());
    case Kind::int64:
      return load_big_endian<std::int64_t>(from.data());
    default:
      return std::nullopt;
  }
}

bool skip_elements(ByteView& rest, const Field& field, std::size_t count, std::size_t depth);

/// Walks the fields of one struct in order, remembering the array lengths that it passes.
class StructWalk {
 public:
  StructWalk(ByteView& rest, std::size_t depth) : rest_(rest), depth_(depth) {}

  bool skip_fields(std::span<const Field> fields) {
    return depth_ <= nesting_max && std::ranges::all_of(fields, [this](const Field& field) { return skip(field); });
  }

  /// Adds their values to the columns of the struct's type.
  bool add_fields(Column& columns) {
    return std::ranges::all_of(columns.children,
                               [this](Column& column) { return column.is_wanted ? add(column) : skip(*column.field); });
  }

  /// The elements of the field that comes next. Nothing if the rest of the message cannot hold so many.
  [[nodiscard]] std::optional<std::size_t> count(const Field& field) const {
    if (field.dimensions.empty()) return 1;
    std::size_t count = 1;
    for (const Dimension& dimension : field.dimensions) {
      const std::int64_t size = dimension.length ? lengths_[*dimension.length] : dimension.size;
      if (size < 0 || __builtin_mul_overflow(count, size, &count)) return std::nullopt;
    }
    // An element of varying size holds a string or a length, so at least one byte.
    const std::size_t least = element_size(field).value_or(1);
    if (count > (least == 0 ? empty_elements_max : rest_.size() / least)) return std::nullopt;
    return count;
  }

 private:
  /// The count() of the field that comes next, whose value is remembered if it is an array's length.
  [[nodiscard]] std::optional<std::size_t> enter(const Field& field) {
    if (field.length_slot) lengths_[*field.length_slot] = load_integer(field, rest_).value_or(-1);
    return count(field);
  }

  bool skip(const Field& field) {
    const std::optional<std::size_t> elements = enter(field);
    return elements && skip_elements(rest_, field, *elements, depth_);
  }

  bool add(Column& column) {
    const Field& field = *column.field;
    const std::optional<std::size_t> elements = enter(field);
    if (!elements) return false;
    column.count_elements(*elements);
    if (const std::size_t size = field.number_bytes(); size > 0) {
      const std::byte* first = rest_.data();
      if (!skip_bytes(rest_, *elements * size)) return false;
      column.add_numbers({first, rest_.data()}, size, std::endian::big);
      return true;
    }
    if (element_size(field) == 0U) return true;  // Structs without fields can be nested without end.
    for (std::size_t i = 0; i < *elements; ++i) {
      const std::byte* first = rest_.data();
      if (!(field.type != nullptr ? StructWalk(rest_, depth_ + 1).add_fields(column) : skip_string(rest_)))
        return false;
      if (field.type == nullptr) column.add_text(os::text_of({first + sizeof(std::int32_t), rest_.data() - 1}));
    }
    return true;
  }

  ByteView& rest_;
  std::size_t depth_;
  // Not cleared, for speed: the parser lets an array refer only to an earlier field.
  std::array<std::int64_t, lengths_max> lengths_;
};

/// `count` is 1 or comes from StructWalk::count(), so the product cannot overflow.
bool skip_elements(ByteView& rest, const Field& field, std::size_t count, std::size_t depth) {
  if (const auto size = element_size(field)) return skip_bytes(rest, count * *size);
  for (; count > 0; --count) {
    const bool whole =
        field.type != nullptr ? StructWalk(rest, depth + 1).skip_fields(field.type->fields) : skip_string(rest);
    if (!whole) return false;
  }
  return true;
}

class Lcm final : public Encoding {
 public:
  std::string_view name() const noexcept override { return "lcm"; }
  bool spells(std::string_view type) const noexcept override { return !type.empty(); }
  const Schemas& standard_types() const override { return Schemas::builtin(); }
  std::string definition(const Type& type) const override { return to_text(type); }

  std::string python_class(std::string_view type) const override {
    if (type == "nav_msgs.LineSegments3D") return "dimos.msgs.nav_msgs.LineSegments3D.LineSegments3D";
    if (type == "sensor_msgs.VideoStats") return "dimos.teleop.utils.video_stats.VideoStats";
    const std::string_view name = type.substr(type.rfind('.') + 1);
    if (std::ranges::count(own_classes, type) != 0) return fmt::format("dimos.msgs.{}.{}", type, name);
    if (Schemas::builtin().find(type) != nullptr) return fmt::format("dimos_lcm.{}.{}", type, name);
    return "";
  }

  Role role_of(std::string_view type) const noexcept override {
    if (type.starts_with("ackermann_msgs.") || (type.starts_with("trajectory_msgs.") && !type.ends_with("Status")))
      return Role::command;
    const auto* found = std::ranges::find(roles, type, &std::pair<std::string_view, Role>::first);
    return found != roles.end() ? found->second : Role::none;
  }

  Place open(const Type& type, ByteView message) const noexcept override {
    if (message.size() < fingerprint_bytes || load_big_endian<std::uint64_t>(message.data()) != type.fingerprint)
      return {};
    return {this, &type, nullptr, message.subspan(fingerprint_bytes)};
  }

  Place field(const Place& owner, std::string_view wanted) const noexcept override {
    const std::vector<Field>& fields = owner.type->fields;
    const auto found = std::ranges::find(fields, wanted, &Field::name);
    ByteView rest = owner.rest;
    StructWalk walk(rest, 1);
    if (found == fields.end() || !walk.skip_fields({fields.begin(), found})) return {};
    const std::optional<std::size_t> count = walk.count(*found);
    return count ? Place{this, found->type, &*found, rest, found->dimensions.empty() ? std::nullopt : count} : Place();
  }

  void each_field(const Place& owner, const std::function<void(const Place&)>& visit) const override {
    ByteView rest = owner.rest;
    StructWalk walk(rest, 1);
    for (const Field& next : owner.type->fields) {
      const Place place{this, next.type, &next, rest, next.dimensions.empty() ? std::nullopt : walk.count(next)};
      if (!walk.skip_fields({&next, 1})) return;
      visit(place);
    }
  }

  Place pop_front(Place& array) const noexcept override {
    const Place front{this, array.type, array.field, array.rest};
    if (!skip_elements(array.rest, *array.field, 1, 1)) return array = {};
    --*array.elements;
    return front;
  }

  std::optional<std::int64_t> integer(const Place& scalar) const noexcept override {
    return load_integer(*scalar.field, scalar.rest);
  }

  std::optional<double> real(const Place& scalar) const noexcept override {
    if (!bytes(scalar)) return std::nullopt;
    if (scalar.field->kind == Kind::float32) return load_big_endian<float>(scalar.rest.data());
    if (scalar.field->kind == Kind::float64) return load_big_endian<double>(scalar.rest.data());
    return std::nullopt;
  }

  std::optional<std::string_view> string(const Place& scalar) const noexcept override {
    const std::optional<ByteView> encoded = bytes(scalar);
    if (!encoded) return std::nullopt;
    return os::text_of(encoded->first(encoded->size() - 1).subspan(sizeof(std::int32_t)));
  }

  std::optional<ByteView> bytes(const Place& place) const noexcept override {
    ByteView after = place.rest;
    const bool whole = place.field != nullptr ? skip_elements(after, *place.field, place.elements.value_or(1), 1)
                                              : StructWalk(after, 1).skip_fields(place.type->fields);
    return whole ? std::optional(place.rest.first(place.rest.size() - after.size())) : std::nullopt;
  }

  std::endian order(const Place& /*place*/) const noexcept override { return std::endian::big; }

  bool add_to_columns(const Place& whole, Column& columns) const override {
    ByteView rest = whole.rest;
    return StructWalk(rest, 1).add_fields(columns);
  }

  Bytes encode(const Struct& whole) const override { return encode_lcm(whole); }

  Bytes write_image(const Type& type, const Image& image) const override {
    constexpr std::size_t other_bytes = 30;  // The fingerprint, five int32s, the NUL and is_bigendian.
    WireWriter out(other_bytes + image.header.size() + image.encoding.size() + image.data.size());
    out.u64(type.fingerprint).i32(static_cast<std::int32_t>(image.data.size())).raw(image.header);
    return out.i32(image.height).i32(image.width).string(image.encoding).u8(0).i32(image.step).raw(image.data).take();
  }

  /// One message for each transform, which is how dimos stores tf. As there, each header's `seq` becomes 1; every other
  /// byte of a transform is kept.
  std::vector<Bytes> split_tf(const Type& type, ByteView message) const override {
    constexpr std::int32_t count = 1;
    constexpr std::int32_t seq = 1;
    // Bytes after the last transform would be in no part, so such a message is better kept whole.
    const Value whole = Value::of(type, message);
    const std::optional<ByteView> body = whole.bytes();
    if (!body || fingerprint_bytes + body->size() != message.size()) return {};

    Value transforms = whole["transforms"];
    std::vector<Bytes> parts;
    parts.reserve(transforms.size());
    while (const std::optional<ByteView> transform = transforms.pop_front().bytes()) {
      WireWriter part(fingerprint_bytes + sizeof count + transform->size());
      parts.push_back(part.u64(type.fingerprint).i32(count).i32(seq).raw(transform->subspan(sizeof seq)).take());
    }
    return parts;
  }

  void join_tf(Bytes& message, ByteView part) const override {
    constexpr std::size_t transforms_at = fingerprint_bytes + sizeof(std::uint32_t);
    if (message.size() < transforms_at || part.size() < transforms_at) return;
    const Bytes count = WireWriter().u32(load_big_endian<std::uint32_t>(&message[fingerprint_bytes]) + 1).take();
    os::copy(count, &message[fingerprint_bytes]);
    message.insert(message.end(), part.begin() + transforms_at, part.end());
  }
};

constexpr Lcm lcm;

}  // namespace

const Encoding& lcm_encoding() noexcept { return lcm; }

}  // namespace reel::msg
