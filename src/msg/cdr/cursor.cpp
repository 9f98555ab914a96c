#include "msg/cdr/cursor.hpp"

#include "msg/values/columns.hpp"
#include "os/text.hpp"

namespace reel::msg {
namespace {

/// DDS pads a payload to a multiple of 4 bytes, with any content. Some writers pad with zeros to a multiple of 8.
constexpr std::size_t padding_max = 3;
constexpr std::size_t zero_padding_max = 7;
/// rmw_fastrtps sizes its buffer by an estimate, which aligns an empty sequence and gives a wstring a NUL. Each of
/// those can leave so many unused bytes at the end.
constexpr std::size_t overestimate_max = 8;

constexpr std::uint32_t code_point_max = 0x10ffff;
constexpr std::uint32_t replacement_character = 0xfffd;

bool is_high_surrogate(std::uint32_t unit) { return unit >> 10U == 0xd800 >> 10U; }
bool is_low_surrogate(std::uint32_t unit) { return unit >> 10U == 0xdc00 >> 10U; }

void append_utf8(std::uint32_t point, std::string& out) {
  constexpr std::array<std::uint32_t, 4> leads{0, 0xc0, 0xe0, 0xf0};
  unsigned following = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  out += static_cast<char>(leads[following] | point >> (6 * following));
  while (following-- > 0) out += static_cast<char>(0x80U | (point >> (6 * following) & 0x3fU));
}

}  // namespace

CdrForm CdrForm::of_any(ByteView message) noexcept {
  if (message.size() < cdr_header_bytes) return {};
  const auto id = load_in_order<std::uint16_t>(message.data(), std::endian::big);
  const std::endian order = id % 2 == 1 ? std::endian::little : std::endian::big;
  // XTypes numbers the forms of XCDR2 in two ways. DDS sends the lower numbers, and Foxglove also writes the higher.
  switch (id - id % 2) {
    case 0x00:
      return {Layout::plain, false, order};
    case 0x02:
      return {Layout::parameter_list, false, order};
    case 0x06:
    case 0x10:
      return {Layout::plain, true, order};
    case 0x08:
    case 0x14:
      return {Layout::delimited, true, order};
    case 0x0a:
    case 0x12:
      return {Layout::parameter_list, true, order};
    default:
      return {};
  }
}

bool CdrCursor::is_at_end() const noexcept {
  if (rest_.size() <= padding_max + overestimated_ * overestimate_max) return true;
  const auto end = static_cast<std::size_t>(rest_.data() - body_) + rest_.size();
  const auto is_zero = [](std::byte byte) { return byte == std::byte{0}; };
  return rest_.size() <= zero_padding_max && end % 4 == 0 && std::ranges::all_of(rest_, is_zero);
}

/// XCDR2 puts the size in bytes before an array of anything but numbers, also in a plain message.
bool CdrCursor::is_delimited(const Field& field) const noexcept {
  return form_.version_2 && !field.dimensions.empty() && !field.is_number();
}

std::optional<std::size_t> CdrCursor::enter(const Field& field) noexcept {
  if (is_delimited(field)) {
    const std::optional<std::uint32_t> size = number<std::uint32_t>();
    if (!size || *size > rest_.size()) return std::nullopt;
  }
  std::size_t count = 1;
  if (!field.dimensions.empty()) {
    const Dimension& dimension = field.dimensions.front();
    count = static_cast<std::size_t>(dimension.size);
    if (dimension.is_sequence) {
      const std::optional<std::uint32_t> length = number<std::uint32_t>();
      if (!length || (count != 0 && *length > count)) return std::nullopt;
      count = *length;
      if (count == 0 && field.number_bytes() == 8) ++overestimated_;
    }
    // An empty sequence has no padding. A fixed array cannot be empty, so every field takes a byte, and that bounds
    // the work for a message.
    if (count == 0) return dimension.is_sequence ? std::optional(count) : std::nullopt;
  }
  const std::size_t least = field.is_number() ? field.number_bytes() : 1;
  // A count has 32 bits, so this cannot overflow.
  return align(least) && count * least <= rest_.size() ? std::optional(count) : std::nullopt;
}

bool CdrCursor::skip_elements(const Field& field, std::size_t count) noexcept {
  if (field.is_number()) return take(count * field.number_bytes()).has_value();
  for (; count > 0; --count) {
    const bool whole = field.kind == Kind::structure ? skip_struct(*field.type)
                       : field.kind == Kind::string  ? string().has_value()
                                                     : wide_units().has_value();
    if (!whole) return false;
  }
  return true;
}

bool CdrCursor::skip_field(const Field& field) noexcept {
  if (const std::size_t size = field.number_bytes(); size > 0 && field.dimensions.empty())
    return align(size) && take(size);
  CdrCursor start = *this;
  const std::optional<std::size_t> count = enter(field);
  if (!count || !skip_elements(field, *count)) return false;
  if (!is_delimited(field)) return true;
  const std::optional<std::uint32_t> size = start.number<std::uint32_t>();
  return size == start.rest_.size() - rest_.size();
}

bool CdrCursor::skip_struct(const Type& type) noexcept {
  if (type.fields.empty()) return take(1).has_value();  // IDL has no empty structs, so ROS adds a uint8.
  if (++depth_ > nesting_max) return false;
  const bool whole = std::ranges::all_of(type.fields, [this](const Field& field) { return skip_field(field); });
  --depth_;
  return whole;
}

bool CdrCursor::add_struct(Column& columns) {
  if (columns.children.empty()) return take(1).has_value();
  for (Column& column : columns.children) {
    const Field& field = *column.field;
    const std::size_t size = field.number_bytes();
    std::size_t count = column.fixed_elements;
    // Most fields have nothing but padding before them.
    if (count == 0 || form_.version_2) {
      const std::optional<std::size_t> entered = enter(field);
      if (!entered) return false;
      column.count_elements(count = *entered);
    } else if (size > 0 && !align(size)) {
      return false;
    }
    if (size > 0) {
      const std::optional<ByteView> numbers = take(count * size);
      if (!numbers) return false;
      if (column.is_wanted) column.add_numbers(*numbers, size, form_.order);
      continue;
    }
    if (!column.is_wanted && !skip_elements(field, count)) return false;
    for (; column.is_wanted && count > 0; --count) {
      if (!add_element(column)) return false;
    }
  }
  return true;
}

bool CdrCursor::add_element(Column& column) {
  const auto add = [&column](const auto& text) {
    if (text) column.add_text(*text);
    return text.has_value();
  };
  if (column.field->kind == Kind::structure) return add_struct(column);
  return column.field->kind == Kind::string ? add(string()) : add(wide_string());
}

/// A string may exceed its bound, since ROS's C++ nodes send and take such strings.
std::optional<std::string_view> CdrCursor::string() noexcept {
  const std::optional<std::uint32_t> length = number<std::uint32_t>();
  const std::optional<ByteView> content = length ? take(*length) : std::nullopt;
  if (!content) return std::nullopt;
  std::string_view text = os::text_of(*content);
  if (text.empty()) return text;  // The length should count a NUL, but Fast DDS takes this too.
  if (text.back() != '\0') return std::nullopt;
  text.remove_suffix(1);
  return text;
}

std::uint32_t CdrCursor::unit_at(ByteView units, std::size_t offset) const noexcept {
  return form_.version_2 ? load_in_order<std::uint16_t>(&units[offset], form_.order)
                         : load_in_order<std::uint32_t>(&units[offset], form_.order);
}

std::optional<ByteView> CdrCursor::wide_units() noexcept {
  // The length counts units in XCDR1, and bytes in XCDR2. Neither has a NUL.
  const std::optional<std::uint32_t> length = number<std::uint32_t>();
  if (!length) return std::nullopt;
  const std::optional<ByteView> units = take(*length * (form_.version_2 ? 1 : unit_bytes()));
  if (!units || units->size() % unit_bytes() != 0) return std::nullopt;
  for (std::size_t offset = 0; offset < units->size(); offset += unit_bytes()) {
    if (unit_at(*units, offset) > code_point_max) return std::nullopt;  // As when XCDR1 has two bytes for each unit.
  }
  ++overestimated_;
  return units;
}

std::optional<std::string> CdrCursor::wide_string() {
  const std::optional<ByteView> units = wide_units();
  if (!units) return std::nullopt;
  std::string text;
  for (std::size_t offset = 0; offset < units->size();) {
    std::uint32_t point = unit_at(*units, offset);
    offset += unit_bytes();
    const std::uint32_t next = offset < units->size() ? unit_at(*units, offset) : 0;
    if (is_high_surrogate(point) && is_low_surrogate(next)) {
      point = 0x10000 + ((point & 0x3ffU) << 10U | (next & 0x3ffU));
      offset += unit_bytes();
    }
    append_utf8(is_high_surrogate(point) || is_low_surrogate(point) ? replacement_character : point, text);
  }
  return text;
}

}  // namespace reel::msg
