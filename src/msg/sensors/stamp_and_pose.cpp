// A pose is a struct with a `position` or `translation` (x, y, z) and an `orientation` or `rotation` (x, y, z, w). A
// message's own is the least deeply nested one outside any array; among those a field called `pose` wins, and then the
// first. A tf message holds one if it has a single transform.

#include <algorithm>
#include <array>
#include <cstdint>
#include <set>

#include "msg/message_type.hpp"
#include "msg/values/numbers.hpp"
#include "os/copy.hpp"

namespace reel::msg {
namespace {

using Names = std::array<std::string_view, 2>;
constexpr Names position_names{"position", "translation"};
constexpr Names orientation_names{"orientation", "rotation"};
constexpr std::array<std::string_view, 4> axes{"x", "y", "z", "w"};

/// ROS 1, ROS 2 and Foxglove name the same fields differently.
Value either(const Value& parent, std::string_view name, std::string_view other_name) {
  const Value field = parent[name];
  return field ? field : parent[other_name];
}

std::optional<double> to_seconds(const Value& time) {
  const auto sec = time["sec"].integer();
  const auto nsec = either(time, "nsec", "nanosec").integer();
  if (!sec || !nsec) return std::nullopt;
  return static_cast<double>(*sec) + static_cast<double>(*nsec) / 1e9;
}

/// Reads `stamp` (or `timestamp`) and `frame_id` from the struct's `header`, or else from the struct itself.
/// Does not allocate, and does not look at what follows those fields.
Stamp read_stamp(Value holder) noexcept {
  if (const Value header = holder["header"]) holder = header;
  const std::optional<double> ts = to_seconds(either(holder, "stamp", "timestamp"));
  return {ts != 0.0 ? ts : std::nullopt, holder["frame_id"].string().value_or("")};
}

const Field* scalar(const Type& type, std::string_view name) {
  const auto field = std::ranges::find(type.fields, name, &Field::name);
  return field != type.fields.end() && field->dimensions.empty() ? &*field : nullptr;
}

bool has_vector(const Type& type, const Names& names, std::size_t size) {
  const Field* vector = scalar(type, names[0]);
  if (vector == nullptr) vector = scalar(type, names[1]);
  if (vector == nullptr || vector->type == nullptr) return false;
  return std::ranges::all_of(std::span(axes).first(size), [&](std::string_view axis) {
    const Field* number = scalar(*vector->type, axis);
    return number != nullptr && number->is_real();
  });
}

bool read_vector(const Value& pose, const Names& names, std::span<double> into) {
  Value vector = pose[names[0]];
  if (!vector || vector.size() > 0) vector = pose[names[1]];
  for (std::size_t i = 0; i < into.size(); ++i) {
    const std::optional<double> number = vector[axes[i]].real();
    if (!number) return false;
    into[i] = *number;
  }
  return true;
}

std::optional<Pose> read_pose(const Value& pose) {
  std::array<double, 3> p{};
  std::array<double, 4> q{};
  if (!read_vector(pose, position_names, p) || !read_vector(pose, orientation_names, q)) return std::nullopt;
  return Pose{p[0], p[1], p[2], q[0], q[1], q[2], q[3]};
}

}  // namespace

std::optional<MessageType::FixedHeader> MessageType::find_fixed_header() const {
  if (versions_.size() != 1 || is_tf() || role_ == Role::frameless) return std::nullopt;
  // Neither encoding pads after these.
  const auto is_word = [](const Field& field) { return field.number_bytes() == 4 && field.dimensions.empty(); };
  std::size_t words = 0;
  std::span<const Field> rest = schema_->fields;
  for (const std::string_view name : {"header", "stamp"}) {
    const auto found = std::ranges::find_if_not(rest, is_word);
    if (found == rest.end() || found->name != name || found->type == nullptr || !found->dimensions.empty())
      return std::nullopt;
    words += found - rest.begin();
    rest = name == "header" ? std::span(found->type->fields) : rest.subspan(found - rest.begin());
  }
  const std::vector<Field>& time = rest[0].type->fields;
  if (!is_time(*rest[0].type) || time[0].kind != Kind::int32 || !is_word(time[1]) || rest.size() < 2 ||
      rest[1].name != "frame_id" || rest[1].kind != Kind::string || !rest[1].dimensions.empty()) {
    return std::nullopt;
  }
  return FixedHeader{4 * words, time[1].kind == Kind::int32, &rest[1]};
}

Stamp MessageType::stamp(ByteView message) const noexcept {
  // Looking the fields up by name would take most of the time that a bag's row does.
  Place at = fixed_header_ ? encoding_->open(*schema_, message) : Place();
  if (std::array<std::int32_t, 2> time{}; fixed_header_ && at.rest.size() >= fixed_header_->stamp_at + sizeof time) {
    const std::span<std::byte> bytes = std::as_writable_bytes(std::span(time));
    os::copy(at.rest.subspan(fixed_header_->stamp_at, sizeof time), bytes.data());
    reorder(bytes, sizeof time[0], encoding_->order(at));
    const double nsec =
        fixed_header_->has_signed_fraction ? static_cast<double>(time[1]) : static_cast<std::uint32_t>(time[1]);
    const double ts = time[0] + nsec / 1e9;
    at = {encoding_,    nullptr,   fixed_header_->frame_id, at.rest.subspan(fixed_header_->stamp_at + sizeof time),
          std::nullopt, at.message};
    return {ts != 0 ? std::optional(ts) : std::nullopt, encoding_->string(at).value_or("")};
  }
  const Stamp found = read_stamp(is_tf() ? fields(message)["transforms"].pop_front() : fields(message));
  return role_ == Role::frameless ? Stamp{.ts = found.ts} : found;
}

std::string context_key_of(std::string_view frame, std::string_view child) {
  std::string key(frame.substr(0, frame_bytes_max));
  return key.append(1, '\0').append(child.substr(0, frame_bytes_max));
}

std::string_view MessageType::tf_frame(std::string_view frame_id) const noexcept {
  return frame_id.starts_with('/') && encoding() == "cdr" ? frame_id.substr(1) : frame_id;
}

std::vector<std::string> MessageType::context_keys(ByteView message) const {
  std::vector<std::string> keys;
  const auto add = [&](const Value& holder) {
    keys.push_back(context_key_of(tf_frame(read_stamp(holder).frame_id),
                                  tf_frame(holder["child_frame_id"].string().value_or(""))));
  };
  Value transforms = is_tf() ? open(standard_, message)["transforms"] : Value();
  while (const Value transform = transforms.pop_front()) {
    add(transform);
    if (keys.size() == context_keys_max) break;
  }
  if (keys.empty()) add(is_tf() ? Value() : open(standard_, message));
  return keys;
}

std::optional<MessageType::Path> MessageType::find_pose() const {
  if (schema_ == nullptr) return std::nullopt;
  if (is_tf()) return Path{"transforms", "transform"};
  std::vector<std::pair<const Type*, Path>> queue{{schema_, {}}};
  std::set<const Type*> seen{schema_};
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const auto [holder, path] = queue[next];
    if (has_vector(*holder, position_names, 3) && has_vector(*holder, orientation_names, 4)) return path;
    for (const bool preferred : {true, false}) {
      for (const Field& field : holder->fields) {
        if (field.type == nullptr || !field.dimensions.empty() || (field.name == "pose") != preferred) continue;
        if (seen.insert(field.type).second) queue.emplace_back(field.type, path).second.emplace_back(field.name);
      }
    }
  }
  return std::nullopt;
}

std::optional<Pose> MessageType::pose(ByteView message) const noexcept {
  if (!pose_path_) return std::nullopt;
  Value value = fields(message);
  for (const std::string_view name : *pose_path_) {
    value = value[name];
    if (value.size() == 1) value = value.pop_front();
  }
  return read_pose(value);
}

void MessageType::each_transform(ByteView message, const std::function<void(const Transform&)>& visit) const {
  Value transforms = fields(message)["transforms"];
  while (const Value transform = transforms.pop_front()) {
    const Value header = transform["header"];
    const auto ts = to_seconds(header["stamp"]);
    const auto parent = header["frame_id"].string();
    const auto child = transform["child_frame_id"].string();
    const auto where = read_pose(transform["transform"]);
    if (!ts || !parent || !child || !where) return;
    visit({tf_frame(*parent), tf_frame(*child), *ts, *where});
  }
}

}  // namespace reel::msg
