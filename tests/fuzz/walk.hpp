#pragma once

#include <algorithm>
#include <map>

#include "fuzz.hpp"
#include "msg/message_type.hpp"
#include "msg/values/columns.hpp"
#include "msg/values/struct.hpp"
#include "reel/error.hpp"

namespace reel::fuzz {

/// Reads `value` and what it holds in every way, for at most `steps` values. `type` is its struct, if it has one.
inline void walk(msg::Value value, const msg::Type* type, ByteView payload, int& steps) {
  if (!value || --steps < 0) return;
  const std::optional<ByteView> encoding = value.bytes();
  require(lies_in(encoding.value_or(ByteView()), payload), "a value lies in its message");
  require(lies_in(std::as_bytes(std::span(value.string().value_or(""))), payload), "a string lies in its message");
  require(!value.wide_string() || encoding, "a wide string is whole");
  require(!value.integer() || !value.real(), "a number has one kind");
  while (value.size() > 0 && steps > 0) {
    const msg::Value element = value.pop_front();
    require(element || !encoding, "a sound array has all its elements");
    if (!element) return;
    walk(element, type, payload, steps);
  }
  if (type == nullptr) return;
  for (const msg::Field& field : type->fields) walk(value[field.name], field.type, payload, steps);
}

/// The bytes of all numbers and texts, by their columns.
inline void gather(const msg::Struct& owner, const msg::Column& columns, std::map<const msg::Column*, Bytes>& found) {
  for (std::size_t i = 0; i < owner.members().size(); ++i) {
    const msg::Member& member = owner.members()[i];
    Bytes& data = found[&columns.children[i]];
    const auto add = [&](ByteView more) { data.insert(data.end(), more.begin(), more.end()); };
    if (member.field().is_number()) add(member.numbers());
    for (std::size_t k = 0; !member.field().is_number() && k < member.size(); ++k) {
      member.field().is_text() ? add(os::bytes_of(member.text(k)))
                               : gather(member.structure(k), columns.children[i], found);
    }
  }
}

/// The tree, the columns and the quick way to a stamp each agree with what is read field by field.
inline void compare_readers(const msg::MessageType& type, ByteView payload) {
  const msg::Value value = type.fields(payload);
  const msg::Value time = value["header"]["stamp"];
  const auto sec = time["sec"].integer();
  if (const auto nsec = time[type.is_ros() ? "nanosec" : "nsec"].integer(); sec && nsec && !type.is_tf()) {
    require(type.stamp(payload).ts.value_or(0) == static_cast<double>(*sec) + static_cast<double>(*nsec) / 1e9,
            "a stamp is the header's");
  }
  if (!value.bytes()) return;
  try {
    const msg::Struct tree(*type.schema(), value);
    const Bytes again = tree.encode();
    require(type.fields(again).bytes() && msg::Struct(*type.schema(), type.fields(again)).encode() == again,
            "a tree is read as it was written");
    msg::Columns columns(type, {}, 1);
    columns.add(payload);
    const msg::Column whole = columns.take();
    std::map<const msg::Column*, Bytes> found;
    gather(tree, whole, found);
    require(std::ranges::all_of(found, [](const auto& one) { return one.first->data == one.second; }),
            "columns hold what the tree does");
  } catch (const Error& error) {
    require(error.code() == Errc::limit_exceeded, "only a limit refuses a whole message");
  }
}

inline void read_message(const msg::Type& type, ByteView payload) {
  const msg::MessageType typed(type.name, &type);
  require(lies_in(std::as_bytes(std::span(typed.stamp(payload).frame_id)), payload), "a frame lies in its message");
  compare_readers(typed, payload);
  int steps = 200;
  walk(msg::Value::of(type, payload), &type, payload, steps);
}

inline void read_cdr_message(const msg::Type& type, ByteView payload) {
  read_message(type, payload);
  const msg::Value value = msg::Value::of(type, payload);
  const bool whole = value.bytes().has_value();
  require(whole == msg::Value::misfit(type, payload).empty(), "a message is whole, or has a reason why not");
  std::size_t fields = 0;
  value.each_field([&](const msg::Field& field, const msg::Value& member) {
    ++fields;
    const bool is_read =
        member.integer() || member.uint64() || member.real() || member.string() || member.wide_string();
    require(member.bytes() && is_read == (field.type == nullptr && field.dimensions.empty()), "a field can be read");
  });
  require(!whole || fields == type.fields.size(), "a whole message has all its fields");
}

}  // namespace reel::fuzz
