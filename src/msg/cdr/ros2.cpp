#include "msg/cdr/ros2.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <vector>

#include <fmt/format.h>

#include "msg/lcm/wire.hpp"
#include "msg/schema/value.hpp"

namespace reel::msg {

namespace {

using Layout = Ros2Type::Layout;

/// Built-in types of dimos's own.
const std::set<std::string_view> not_in_ros{"nav_msgs.LineSegments3D", "sensor_msgs.ImuInfo", "sensor_msgs.VideoStats"};

/// The signed integers that stand for unsigned ones, between spaces.
const std::map<std::string_view, std::string_view> unsigned_fields{
    {"builtin_interfaces.Duration", " nanosec "},
    {"builtin_interfaces.Time", " nanosec "},
    {"foxglove_msgs.CameraCalibration", " width height "},
    {"foxglove_msgs.Grid", " column_count row_stride cell_stride "},
    {"foxglove_msgs.LinePrimitive", " indices "},
    {"foxglove_msgs.Log", " line "},
    {"foxglove_msgs.PackedElementField", " offset "},
    {"foxglove_msgs.PointCloud", " point_stride "},
    {"foxglove_msgs.RawAudio", " sample_rate number_of_channels "},
    {"foxglove_msgs.RawImage", " width height step "},
    {"foxglove_msgs.TriangleListPrimitive", " indices "},
    {"nav_msgs.MapMetaData", " width height "},
    {"sensor_msgs.CameraInfo", " height width binning_x binning_y "},
    {"sensor_msgs.Image", " height width step "},
    {"sensor_msgs.NavSatStatus", " service "},
    {"sensor_msgs.PointCloud2", " height width point_step row_step "},
    {"sensor_msgs.PointField", " offset count "},
    {"sensor_msgs.RegionOfInterest", " x_offset y_offset height width "},
    {"shape_msgs.MeshTriangle", " vertex_indices "},
    {"std_msgs.MultiArrayDimension", " size stride "},
    {"std_msgs.MultiArrayLayout", " data_offset "},
    {"std_msgs.UInt16", " data "},
    {"std_msgs.UInt16MultiArray", " data "},
    {"std_msgs.UInt32", " data "},
    {"std_msgs.UInt32MultiArray", " data "},
    {"std_msgs.UInt64", " data "},
    {"std_msgs.UInt64MultiArray", " data "},
    {"vision_msgs.VisionClass", " class_id "},
    {"visualization_msgs.InteractiveMarkerFeedback", " menu_entry_id "},
    {"visualization_msgs.InteractiveMarkerInit", " seq_num "},
    {"visualization_msgs.InteractiveMarkerUpdate", " seq_num "},
    {"visualization_msgs.MenuEntry", " id parent_id "},
};

/// The fields that ROS 2 has gained, as of Jazzy. `added.T__f` has those that follow the field `f` of `T`.
constexpr std::string_view additions = R"lcm(
package visualization_msgs;
struct MeshFile { int32_t n; string filename; byte data[n]; }
struct UVCoordinate { float u, v; }

package added;
struct Marker__colors { int32_t n; string texture_resource; sensor_msgs.CompressedImage texture;
  visualization_msgs.UVCoordinate uv_coordinates[n]; }
struct Marker__mesh_resource { visualization_msgs.MeshFile mesh_file; }
struct Range__range { float variance; }
struct SolidPrimitive__dimensions { geometry_msgs.Polygon polygon; }
)lcm";

const Schemas& schemas() {
  static const Schemas all(Schemas::builtin(), {.origin = "ROS 2's additions", .text = additions});
  return all;
}

std::string_view package_of(const Type& type) { return std::string_view(type.name).substr(0, type.name.find('.')); }
std::string_view short_name(const Type& type) { return std::string_view(type.name).substr(type.name.find('.') + 1); }

std::unique_ptr<Layout> lay_out(const Type& given);

void add_members(Layout& layout, const Type& type, bool in_lcm) {
  for (const Field& field : type.fields) {
    const bool dropped = field.length_slot || (type.name == "std_msgs.Header" && field.name == "seq");
    layout.members.push_back({&field, in_lcm, !dropped, field.type != nullptr ? lay_out(*field.type) : nullptr});
    if (const Type* added = schemas().find(fmt::format("added.{}__{}", short_name(type), field.name))) {
      add_members(layout, *added, false);
    }
  }
}

std::unique_ptr<Layout> lay_out(const Type& given) {
  auto layout = std::make_unique<Layout>();
  // These two moved to another package, with the same bytes.
  const bool moved = given.name == "std_msgs.Time" || given.name == "std_msgs.Duration";
  layout->type = moved ? schemas().find(fmt::format("builtin_interfaces.{}", short_name(given))) : &given;
  add_members(*layout, *layout->type, true);
  return layout;
}

std::string element_name(const Type& owner, const Layout::Member& member) {
  const Field& field = *member.field;
  if (member.layout) return fmt::format("{}/{}", package_of(*member.layout->type), short_name(*member.layout->type));
  if (owner.name == "std_msgs.Char") return "char";
  const bool has_octets = owner.name.starts_with("std_msgs.Byte") || owner.name == "diagnostic_msgs.DiagnosticStatus";
  if (has_octets && field.kind == Kind::int8) return "byte";
  constexpr std::array names{"int8", "int16", "int32", "int64", "float32", "float64", "bool", "uint8", "string"};
  const auto listed = unsigned_fields.find(owner.name);
  const bool is_unsigned =
      listed != unsigned_fields.end() && listed->second.find(' ' + field.name + ' ') != std::string_view::npos;
  return fmt::format("{}{}", is_unsigned ? "u" : "", names.at(static_cast<std::size_t>(field.kind)));
}

std::string fields_text(const Layout& layout) {
  std::string text;
  for (const Layout::Member& member : layout.members) {
    if (!member.in_ros) continue;
    text += element_name(*layout.type, member);
    for (const Dimension& dimension : member.field->dimensions) {
      text += dimension.length ? "[]" : fmt::format("[{}]", dimension.size);
    }
    text += ' ';
    for (const char c : member.field->name) text += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    text += '\n';
  }
  return text;
}

void add_dependencies(const Layout& layout, std::set<const Type*>& seen, std::string& text) {
  for (const Layout::Member& member : layout.members) {
    if (!member.layout || !seen.insert(member.layout->type).second) continue;
    text += fmt::format("{:=<80}\nMSG: {}\n{}", "", element_name(*layout.type, member), fields_text(*member.layout));
    add_dependencies(*member.layout, seen, text);
  }
}

/// Rewrites a message that is known to be whole. No built-in type has an array of two dimensions.
class Transcoder {
 public:
  Transcoder(ByteView body, Bytes& out) : in_(body.data()), out_(out), origin_(out.size()) {}

  /// Unless `present`, the LCM message has no such struct, and it is written as empty.
  void write(const Layout& layout, bool present) {
    if (layout.members.empty()) out_.push_back({});  // ROS 2 gives such a struct one byte.
    std::array<std::uint32_t, lengths_max> lengths;  // Set before the arrays that use them.
    for (const Layout::Member& member : layout.members) {
      const Field& field = *member.field;
      const bool there = present && member.in_lcm;
      if (!member.in_ros) {
        if (there && field.length_slot) lengths[*field.length_slot] = load_big_endian<std::uint32_t>(in_);
        if (there) in_ += sizeof(std::int32_t);
        continue;
      }
      std::size_t count = field.dimensions.empty() ? 1 : field.dimensions[0].size;
      if (!field.dimensions.empty() && field.dimensions[0].length) {
        count = there ? lengths[*field.dimensions[0].length] : 0;
        write_length(count);
      }
      write_elements(member, count, there);
    }
  }

 private:
  void write_elements(const Layout::Member& member, std::size_t count, bool present) {
    if (count == 0) return;
    if (member.layout) {
      for (; count > 0; --count) write(*member.layout, present);
    } else if (member.field->kind == Kind::string) {
      for (; count > 0; --count) write_string(present);
    } else {
      write_numbers(*element_size(*member.field), count, present);
      // A ROS 2 reader may refuse any truth but 1.
      if (member.field->kind != Kind::boolean) return;
      for (std::byte& value : std::span(out_).last(count)) value = std::byte{value != std::byte{0}};
    }
  }

  void write_numbers(std::size_t size, std::size_t count, bool present) {
    align(size);
    if (!present) return out_.resize(out_.size() + size * count);
    out_.insert(out_.end(), in_, in_ + size * count);
    in_ += size * count;
    if (size == 1) return;
    std::byte* const end = out_.data() + out_.size();
    for (std::byte* number = end - size * count; number != end; number += size) std::reverse(number, number + size);
  }

  /// Both count the NUL.
  void write_string(bool present) {
    const std::uint32_t length = present ? load_big_endian<std::uint32_t>(in_) : 1;
    if (present) in_ += sizeof length;
    write_length(length);
    write_numbers(1, length, present);
    out_.back() = {};
  }

  void write_length(std::size_t length) {
    align(sizeof(std::uint32_t));
    for (const unsigned shift : {0U, 8U, 16U, 24U}) out_.push_back(static_cast<std::byte>(length >> shift));
  }

  void align(std::size_t size) {
    while ((out_.size() - origin_) % size != 0) out_.push_back({});
  }

  const std::byte* in_;
  Bytes& out_;
  std::size_t origin_;
};

}  // namespace

Ros2Type::Ros2Type(const Type& source) : source_(source), layout_(lay_out(source)) {}

std::unique_ptr<Ros2Type> Ros2Type::of(std::string_view type) {
  const Type* builtin = Schemas::builtin().find(type);
  if (builtin == nullptr || not_in_ros.contains(type)) return nullptr;
  return std::make_unique<Ros2Type>(*builtin);
}

std::string Ros2Type::name() const {
  return fmt::format("{}/msg/{}", package_of(*layout_->type), short_name(*layout_->type));
}

std::string Ros2Type::definition() const {
  std::string text = fields_text(*layout_);
  std::set<const Type*> seen;
  add_dependencies(*layout_, seen, text);
  return text;
}

bool Ros2Type::fits(ByteView message) const { return Value::of(source_, message).bytes().has_value(); }

void Ros2Type::append_cdr(ByteView message, Bytes& out) const {
  for (const int byte : {0, 1, 0, 0}) out.push_back(static_cast<std::byte>(byte));  // CDR_LE, without options.
  Transcoder(message.subspan(sizeof(Type::fingerprint)), out).write(*layout_, true);
}

Bytes to_compressed_image(const Image& image) {
  static const Type& type = *Schemas::builtin().find("sensor_msgs.CompressedImage");
  WireWriter out(image.header.size() + image.data.size() + 32);
  out.u64(type.fingerprint).i32(static_cast<std::int32_t>(image.data.size())).raw(image.header);
  return out.string(jpeg_encoding).raw(image.data).take();
}

}  // namespace reel::msg
