#include "msg/cdr/encoding.hpp"

#include <algorithm>
#include <cstdint>

#include <fmt/format.h>

#include "msg/cdr/cursor.hpp"
#include "msg/cdr/definitions.hpp"
#include "msg/cdr/writer.hpp"
#include "msg/lcm/encoding.hpp"
#include "msg/sensors/image.hpp"
#include "os/copy.hpp"
#include "os/error.hpp"
#include "os/text.hpp"

namespace reel::msg {
namespace {

CdrCursor cursor_at(const Place& place) { return {place.message, place.rest}; }

template <typename T>
std::optional<std::int64_t> widened(CdrCursor cursor) {
  const std::optional<T> number = cursor.number<T>();
  return number ? std::optional(static_cast<std::int64_t>(*number)) : std::nullopt;
}

/// The first field of `type` that the message does not hold, such as `header.frame_id`. Empty for a struct without any.
std::string first_unsound_field(const Type& type, CdrCursor cursor, std::size_t depth = 1) {
  for (const Field& field : type.fields) {
    const CdrCursor start = cursor;
    if (cursor.skip_field(field)) continue;
    const bool descends = field.type != nullptr && field.dimensions.empty() && depth < nesting_max;
    const std::string inner = descends ? first_unsound_field(*field.type, start, depth + 1) : "";
    return inner.empty() ? field.name : field.name + '.' + inner;
  }
  return {};
}

class Cdr final : public Encoding {
 public:
  std::string_view name() const noexcept override { return "cdr"; }
  bool spells(std::string_view type) const noexcept override { return type.find('/') != std::string_view::npos; }
  const Schemas& standard_types() const override { return ros2_types(); }
  std::string definition(const Type& type) const override { return ros2_definition(type); }
  std::string python_class(std::string_view /*type*/) const override { return ""; }

  /// That of its twin in LCM, so that no type is a command in one spelling only.
  Role role_of(std::string_view type) const noexcept override {
    const std::size_t slash = type.find('/');
    std::string twin(type);
    if (slash != std::string_view::npos) twin.replace(slash, type.substr(slash).starts_with("/msg/") ? 5 : 1, ".");
    const Role role = lcm_encoding().role_of(twin);
    return role == Role::frameless ? Role::none : role;  // That one comes of dimos's classes, which are LCM's.
  }

  Place open(const Type& type, ByteView message) const noexcept override {
    if (CdrForm::of(message).layout != CdrForm::Layout::plain) return {};
    return {this, &type, nullptr, message.subspan(cdr_header_bytes), std::nullopt, message.data()};
  }

  std::string misfit(const Type& type, ByteView message) const override {
    const CdrForm form = CdrForm::of(message);
    if (form.layout == CdrForm::Layout::unknown) return "it does not start with a CDR header";
    if (form.layout != CdrForm::Layout::plain) {
      return fmt::format("it is {} XCDR{}, and reel decodes only plain CDR",
                         form.layout == CdrForm::Layout::delimited ? "delimited" : "a parameter list in",
                         form.version_2 ? 2 : 1);
    }
    const CdrCursor start = cursor_at(open(type, message));
    CdrCursor end = start;
    if (end.skip_struct(type)) {
      return end.is_at_end() ? "" : fmt::format("it has {} bytes after its last field", end.rest().size());
    }
    const std::string field = first_unsound_field(type, start);
    if (field.empty()) return "it ends after its CDR header";
    return fmt::format("its field `{}` is cut short, malformed or over its bound", os::printable(field));
  }

  Place field(const Place& owner, std::string_view wanted) const noexcept override {
    const std::vector<Field>& fields = owner.type->fields;
    const auto found = std::ranges::find(fields, wanted, &Field::name);
    CdrCursor cursor = cursor_at(owner);
    const auto skip = [&cursor](const Field& earlier) { return cursor.skip_field(earlier); };
    return found != fields.end() && std::all_of(fields.begin(), found, skip) ? enter(owner, *found, cursor) : Place();
  }

  void each_field(const Place& owner, const std::function<void(const Place&)>& visit) const override {
    CdrCursor cursor = cursor_at(owner);
    for (const Field& next : owner.type->fields) {
      const Place place = enter(owner, next, cursor);
      if (!cursor.skip_field(next)) return;
      visit(place);
    }
  }

  Place pop_front(Place& array) const noexcept override {
    const Place front{this, array.type, array.field, array.rest, std::nullopt, array.message};
    CdrCursor cursor = cursor_at(array);
    if (!cursor.skip_elements(*array.field, 1)) return array = {};
    array.rest = cursor.rest();
    --*array.elements;
    return front;
  }

  std::optional<std::int64_t> integer(const Place& scalar) const noexcept override {
    const CdrCursor cursor = cursor_at(scalar);
    switch (scalar.field->kind) {
      case Kind::byte:
      case Kind::boolean:
        return widened<std::uint8_t>(cursor);
      case Kind::int8:
        return widened<std::int8_t>(cursor);
      case Kind::int16:
        return widened<std::int16_t>(cursor);
      case Kind::uint16:
        return widened<std::uint16_t>(cursor);
      case Kind::int32:
        return widened<std::int32_t>(cursor);
      case Kind::uint32:
        return widened<std::uint32_t>(cursor);
      case Kind::int64:
      case Kind::uint64:
        return widened<std::int64_t>(cursor);
      default:
        return std::nullopt;
    }
  }

  std::optional<double> real(const Place& scalar) const noexcept override {
    if (scalar.field->kind == Kind::float32) return cursor_at(scalar).number<float>();
    if (scalar.field->kind == Kind::float64) return cursor_at(scalar).number<double>();
    return std::nullopt;
  }

  std::optional<std::string_view> string(const Place& scalar) const noexcept override {
    return cursor_at(scalar).string();
  }

  std::optional<std::string> wide_string(const Place& scalar) const override { return cursor_at(scalar).wide_string(); }

  std::optional<ByteView> bytes(const Place& place) const noexcept override {
    CdrCursor cursor = cursor_at(place);
    const bool whole = place.field != nullptr ? cursor.skip_elements(*place.field, place.elements.value_or(1))
                                              : cursor.skip_struct(*place.type) && cursor.is_at_end();
    return whole ? std::optional(place.rest.first(place.rest.size() - cursor.rest().size())) : std::nullopt;
  }

  std::endian order(const Place& place) const noexcept override { return cursor_at(place).order(); }

  bool add_to_columns(const Place& whole, Column& columns) const override {
    CdrCursor cursor = cursor_at(whole);
    return cursor.add_struct(columns) && cursor.is_at_end();
  }

  Bytes encode(const Struct& whole) const override { return encode_cdr(whole); }

  /// In XCDR1, from which XCDR2 does not differ for an image, and in the byte order that its header has.
  Bytes write_image(const Type& /*type*/, const Image& image) const override {
    constexpr std::size_t other_bytes = 36;  // The CDR header, five uint32s, the NUL, is_bigendian and padding.
    const std::endian order = CdrForm::of(image.message).order;
    Bytes out(cdr_header_bytes);
    out.reserve(other_bytes + image.header.size() + image.encoding.size() + image.data.size());
    out[1] = order == std::endian::little ? std::byte{1} : std::byte{0};
    const auto append = [&out](ByteView bytes) { out.insert(out.end(), bytes.begin(), bytes.end()); };
    const auto append_uint32 = [&](auto value) {
      out.resize((out.size() + 3) / 4 * 4 + 4);
      os::put_little_endian(&out[out.size() - 4], static_cast<std::uint32_t>(value), 4);
      if (order == std::endian::big) std::reverse(out.end() - 4, out.end());
    };
    append(image.header);
    append_uint32(image.height);
    append_uint32(image.width);
    append_uint32(image.encoding.size() + 1);
    append(os::bytes_of(image.encoding));
    out.push_back(std::byte{0});
    out.push_back(image.big_endian ? std::byte{1} : std::byte{0});
    append_uint32(image.step);
    append_uint32(image.data.size());
    append(image.data);
    return out;
  }

  /// Splitting is for dimos, which reads no CDR. A message that stays whole comes back byte for byte.
  std::vector<Bytes> split_tf(const Type& /*type*/, ByteView /*message*/) const override { return {}; }
  /// No message has a second part.
  void join_tf(Bytes& /*message*/, ByteView /*part*/) const override {}

 private:
  /// The place of `field`, which comes next in `owner`.
  Place enter(const Place& owner, const Field& field, CdrCursor cursor) const noexcept {
    const std::optional<std::size_t> count = cursor.enter(field);
    if (!count) return {};
    return {this, field.type, &field, cursor.rest(), field.dimensions.empty() ? std::nullopt : count, owner.message};
  }
};

constexpr Cdr cdr;

}  // namespace

const Encoding& cdr_encoding() noexcept { return cdr; }

}  // namespace reel::msg
