#include "msg/cdr/ros2.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include <fmt/format.h>

#include "msg/cdr/definitions.hpp"
#include "msg/lcm/wire.hpp"
#include "msg/message_type.hpp"
#include "msg/schema/value.hpp"
#include "os/text.hpp"

namespace reel::msg {

namespace {

using Layout = Ros2Type::Layout;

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

/// These two went to another package, with the same bytes.
const Type& as_moved(const Type& type) {
  const bool moved = type.name == "std_msgs.Time" || type.name == "std_msgs.Duration";
  return moved ? *schemas().find(fmt::format("builtin_interfaces.{}", short_name(type))) : type;
}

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
  add_members(*layout, as_moved(given), true);
  return layout;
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

Ros2Type::Ros2Type(const Type& source, const Type& target)
    : source_(source), target_(target), layout_(lay_out(source)) {}

std::unique_ptr<Ros2Type> Ros2Type::of(std::string_view type) {
  const Type* builtin = Schemas::builtin().find(type);
  if (builtin == nullptr) return nullptr;
  const Type& moved = as_moved(*builtin);
  const Type* target = ros2_types().find(fmt::format("{}/msg/{}", package_of(moved), short_name(moved)));
  return target != nullptr ? std::make_unique<Ros2Type>(*builtin, *target) : nullptr;
}

Description Ros2Type::description() const { return MessageType(target_.name, &target_).describe(); }

bool Ros2Type::fits(ByteView message) const { return Value::of(source_, message).bytes().has_value(); }

void Ros2Type::append_cdr(ByteView message, Bytes& out) const {
  for (const int byte : {0, 1, 0, 0}) out.push_back(static_cast<std::byte>(byte));  // CDR_LE, without options.
  Transcoder(message.subspan(sizeof(Type::fingerprint)), out).write(*layout_, true);
}

const Ros2Type& Ros2Type::compressed_image() {
  static const std::unique_ptr<Ros2Type> type = of("sensor_msgs.CompressedImage");
  return *type;
}

void append_compressed_image(const MessageType& type, const Image& image, Bytes& out) {
  if (!type.is_ros()) {
    static const Type& compressed = *Schemas::builtin().find("sensor_msgs.CompressedImage");
    WireWriter lcm(image.header.size() + image.data.size() + 32);
    lcm.u64(compressed.fingerprint).i32(static_cast<std::int32_t>(image.data.size())).raw(image.header);
    return Ros2Type::compressed_image().append_cdr(lcm.string(jpeg_encoding).raw(image.data).take(), out);
  }
  // The header stays as it is, and so does the byte order.
  const std::size_t start = out.size();
  const bool is_little_endian = (image.message[1] & std::byte{1}) != std::byte{0};
  const auto append = [&](ByteView bytes) { out.insert(out.end(), bytes.begin(), bytes.end()); };
  const auto append_length = [&](std::size_t length) {
    out.resize(start + (out.size() - start + 3) / 4 * 4);
    for (const unsigned shift : {0U, 8U, 16U, 24U}) {
      out.push_back(static_cast<std::byte>(length >> (is_little_endian ? shift : 24 - shift)));
    }
  };
  append(std::array{image.message[0], image.message[1], std::byte{0}, std::byte{0}});
  append(image.header);
  append_length(jpeg_encoding.size() + 1);
  append(os::bytes_of(jpeg_encoding));
  out.push_back({});
  append_length(image.data.size());
  append(image.data);
}

}  // namespace reel::msg
