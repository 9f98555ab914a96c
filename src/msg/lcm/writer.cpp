#include "msg/lcm/writer.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "msg/lcm/wire.hpp"
#include "msg/values/struct.hpp"
#include "os/text.hpp"

namespace reel::msg {
namespace {

/// The fields that give the lengths of arrays, by their slots. An array with one variable dimension sets its length.
/// One with more cannot, and must agree with what they are.
std::map<std::size_t, Member> lengths_of(const Struct& owner) {
  std::map<std::size_t, Member> lengths;
  for (const Member& member : owner.members()) {
    const Field& field = member.field();
    if (field.length_slot) lengths.emplace(*field.length_slot, member);
    const auto varies = [](const Dimension& dimension) { return dimension.length.has_value(); };
    if (std::ranges::count_if(field.dimensions, varies) != 1) continue;
    const std::size_t length = member.size() / std::max<std::size_t>(field.fixed_elements(), 1);
    lengths.at(*std::ranges::find_if(field.dimensions, varies)->length).set_number(0, length);
  }
  for (const Member& member : owner.members()) {
    AnyNumber elements = member.field().fixed_elements();
    for (const Dimension& dimension : member.field().dimensions) {
      if (dimension.length) elements *= std::max(lengths.at(*dimension.length).number(0), 0.0L);
    }
    if (elements == member.size()) continue;
    std::string shape;
    for (const Dimension& dimension : member.field().dimensions) shape += fmt::format("[{}]", dimension.text);
    member.refuse(fmt::format("has {} elements, where its size {} comes to {}; make them agree", member.size(), shape,
                              static_cast<double>(elements)));
  }
  return lengths;
}

void write(const Struct& owner, Bytes& out) {
  const std::map<std::size_t, Member> lengths = lengths_of(owner);
  for (const Member& member : owner.members()) {
    const Field& field = member.field();
    if (field.is_number()) {
      const Member& numbers = field.length_slot ? lengths.at(*field.length_slot) : member;
      append_numbers(out, numbers.numbers(), field.number_bytes(), std::endian::big);
      continue;
    }
    for (std::size_t i = 0; i < member.size(); ++i) {
      if (field.type != nullptr) {
        write(member.structure(i), out);
      } else {
        append_numbers(out, WireWriter().string(member.text(i)).take(), 1, std::endian::big);
      }
    }
  }
}

}  // namespace

Bytes encode_lcm(const Struct& whole) {
  Bytes out = WireWriter().u64(whole.type().fingerprint).take();
  write(whole, out);
  return out;
}

}  // namespace reel::msg
