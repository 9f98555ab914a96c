#pragma once

#include "fuzz.hpp"
#include "msg/message_type.hpp"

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

inline void read_message(const msg::Type& type, ByteView payload) {
  require(lies_in(std::as_bytes(std::span(msg::MessageType(type.name, &type).stamp(payload).frame_id)), payload),
          "a frame lies in its message");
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
