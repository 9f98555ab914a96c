#include "msg/lcm/value.hpp"

#include <algorithm>
#include <array>

#include "msg/lcm/wire.hpp"

namespace reel::msg {
namespace {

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
  bool skip(const Field& field) {
    if (field.length_slot) lengths_[*field.length_slot] = load_integer(field, rest_).value_or(-1);
    const std::optional<std::size_t> elements = count(field);
    return elements && skip_elements(rest_, field, *elements, depth_);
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

}  // namespace

Value Value::of(const Type& type, ByteView payload) noexcept {
  constexpr std::size_t size = sizeof type.fingerprint;
  if (payload.size() < size || load_big_endian<std::uint64_t>(payload.data()) != type.fingerprint) return {};
  return {&type, nullptr, payload.subspan(size), std::nullopt};
}

Value Value::operator[](std::string_view name) const noexcept {
  if (type_ == nullptr || elements_) return {};
  const auto field = std::ranges::find(type_->fields, name, &Field::name);
  if (field == type_->fields.end()) return {};

  ByteView rest = rest_;
  StructWalk walk(rest, 1);
  if (!walk.skip_fields({type_->fields.begin(), field})) return {};
  const std::optional<std::size_t> count = walk.count(*field);
  if (!count) return {};
  return {field->type, &*field, rest, field->dimensions.empty() ? std::nullopt : count};
}

void Value::each_field(const std::function<void(const Field&, const Value&)>& visit) const {
  if (type_ == nullptr || elements_) return;
  ByteView rest = rest_;
  StructWalk walk(rest, 1);
  for (const Field& field : type_->fields) {
    const Value value(field.type, &field, rest, field.dimensions.empty() ? std::nullopt : walk.count(field));
    if (!walk.skip_fields({&field, 1})) return;
    visit(field, value);
  }
}

std::optional<std::int64_t> Value::integer() const noexcept {
  if (field_ == nullptr || elements_) return std::nullopt;
  return load_integer(*field_, rest_);
}

std::optional<double> Value::real() const noexcept {
  if (field_ == nullptr || elements_ || !bytes()) return std::nullopt;
  if (field_->kind == Kind::float32) return load_big_endian<float>(rest_.data());
  if (field_->kind == Kind::float64) return load_big_endian<double>(rest_.data());
  return std::nullopt;
}

std::optional<std::string_view> Value::string() const noexcept {
  if (field_ == nullptr || elements_ || field_->kind != Kind::string) return std::nullopt;
  const std::optional<ByteView> encoded = bytes();
  if (!encoded) return std::nullopt;
  const ByteView terminated = encoded->subspan(sizeof(std::int32_t));
  return std::string_view(reinterpret_cast<const char*>(terminated.data()), terminated.size() - 1);
}

std::optional<ByteView> Value::bytes() const noexcept {
  if (!*this) return std::nullopt;
  ByteView after = rest_;
  const bool whole = field_ != nullptr ? skip_elements(after, *field_, elements_.value_or(1), 1)
                                       : StructWalk(after, 1).skip_fields(type_->fields);
  if (!whole) return std::nullopt;
  return rest_.first(rest_.size() - after.size());
}

Value Value::pop_front() noexcept {
  if (size() == 0) return {};
  const Value front(type_, field_, rest_, std::nullopt);
  if (!skip_elements(rest_, *field_, 1, 1)) return *this = {};
  --*elements_;
  return front;
}

}  // namespace reel::msg
