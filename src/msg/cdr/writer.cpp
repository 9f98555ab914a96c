#include "msg/cdr/writer.hpp"

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "msg/cdr/cursor.hpp"
#include "msg/values/struct.hpp"
#include "os/text.hpp"
#include "os/units.hpp"

namespace reel::msg {
namespace {

/// Of text that is UTF-8. The standard library's converter is deprecated, and the C library's goes by the locale.
std::u16string utf16_of(std::string_view text) {
  std::u16string units;
  for (std::size_t at = 0; at < text.size();) {
    const auto lead = static_cast<std::uint8_t>(text[at++]);
    const int length = std::countl_one(lead);
    std::uint32_t point = lead & (0x7fU >> length);
    for (int i = 1; i < length && at < text.size(); ++i) point = point << 6U | (text[at++] & 0x3fU);
    if (point > 0xffff) units += static_cast<char16_t>(0xd7c0 + (point >> 10U));
    units += static_cast<char16_t>(point > 0xffff ? 0xdc00 | (point & 0x3ffU) : point);
  }
  return units;
}

class Writer {
 public:
  Bytes run(const Struct& whole) && {
    write(whole);
    return std::move(out_);
  }

 private:
  void write(const Struct& owner) {
    if (owner.members().empty()) out_.emplace_back();  // IDL has no empty structs, so ROS adds a uint8.
    for (const Member& member : owner.members()) {
      const Field& field = member.field();
      if (!field.is_fixed()) write_uint32(member.size());
      if (field.is_number()) write_numbers(member.numbers(), field.number_bytes());
      for (std::size_t i = 0; !field.is_number() && i < member.size(); ++i) {
        field.type != nullptr ? write(member.structure(i)) : write_text(member.text(i), field.kind);
      }
    }
  }

  void write_text(const std::string& text, Kind kind) {
    if (kind == Kind::string) {
      write_uint32(text.size() + 1);
      return write_numbers(os::bytes_of({text.c_str(), text.size() + 1}), 1);
    }
    const std::u16string units = utf16_of(text);
    write_uint32(units.size());
    for (const char16_t unit : units) write_uint32(unit);
  }

  void write_uint32(std::size_t value) {
    const auto number = static_cast<std::uint32_t>(value);
    write_numbers(std::as_bytes(std::span(&number, 1)), sizeof number);
  }

  void write_numbers(ByteView numbers, std::size_t size) {
    if (numbers.empty()) return;  // An empty sequence has no padding.
    out_.resize(cdr_header_bytes + os::round_up(out_.size() - cdr_header_bytes, size));
    append_numbers(out_, numbers, size, std::endian::little);
  }

  Bytes out_{std::byte{0}, std::byte{1}, std::byte{0}, std::byte{0}};
};

}  // namespace

Bytes encode_cdr(const Struct& whole) { return Writer().run(whole); }

}  // namespace reel::msg
