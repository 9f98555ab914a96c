#include "msg/values/struct.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "os/error.hpp"
#include "os/units.hpp"

namespace reel::msg {
namespace {

/// A few lines of a schema can ask for any amount of memory.
constexpr double member_bytes_max = 2 * os::gib;
constexpr double empty_bytes_max = 64 * os::kib;

/// The memory that a new element of `field` takes.
double weight_of(const Field& field, std::map<const Type*, double>& known) {
  if (field.is_number()) return static_cast<double>(field.number_bytes());
  if (field.type == nullptr) return sizeof(std::string);
  if (const auto found = known.find(field.type); found != known.end()) return found->second;
  known[field.type] = INFINITY;  // For a type that must hold itself.
  double weight = sizeof(Struct);
  for (const Field& inner : field.type->fields) {
    weight += sizeof(Member);
    if (inner.is_fixed()) weight += static_cast<double>(inner.fixed_elements()) * weight_of(inner, known);
  }
  return known[field.type] = weight;
}

}  // namespace

std::size_t place_of_field(const Type& type, std::string_view name) {
  const auto found = std::ranges::find(type.fields, name, &Field::name);
  if (found != type.fields.end()) return found - type.fields.begin();
  throw Error(Errc::invalid_argument, fmt::format("{} has no field `{}`; it has {}{}", type.name, os::printable(name),
                                                  fmt::join(type.fields | std::views::transform(&Field::name), ", "),
                                                  type.fields.empty() ? "none" : ""));
}

Member::Member(const Field& field) : field_(&field) { resize(field.is_fixed() ? field.fixed_elements() : 0); }

Member::Member(const Field& field, Value value) : field_(&field) {
  const auto add = [&](const Value& element) {
    if (field.type != nullptr) {
      structs_.emplace_back(*field.type, element);
    } else {
      texts_.push_back(field.kind == Kind::wstring ? *element.wide_string() : std::string(*element.string()));
    }
  };
  if (element_size(field) == 0U) {
    // They take no bytes of the message, so nothing else bounds them.
    std::map<const Type*, double> known;
    if (static_cast<double>(std::max<std::size_t>(value.size(), 1)) * weight_of(field, known) > empty_bytes_max) {
      throw Error(Errc::limit_exceeded,
                  fmt::format("`{}` holds too many structs without fields; read the message's bytes", field.name));
    }
  }
  if (field.is_number()) {
    append_numbers(numbers_, *value.bytes(), field.number_bytes(), value.order());
  } else if (field.dimensions.empty()) {
    add(value);
  } else {
    while (const Value element = value.pop_front()) add(element);
  }
}

std::size_t Member::size() const {
  return field_->is_number() ? numbers_.size() / field_->number_bytes() : texts_.size() + structs_.size();
}

void Member::check_size(std::size_t size) const {
  const std::size_t fixed = field_->fixed_elements();
  if (field_->is_fixed() && size != fixed)
    refuse(fmt::format("has {}, not {}", os::format_count(fixed, "element"), size));
  for (const Dimension& dimension : field_->dimensions) {
    if (dimension.is_sequence && dimension.size > 0 && std::cmp_greater(size, dimension.size)) {
      refuse(fmt::format("holds at most {} elements, not {}", dimension.size, size));
    }
  }
  std::map<const Type*, double> known;
  if (size > 0 && static_cast<double>(size) * weight_of(*field_, known) > member_bytes_max) {
    throw Error(Errc::too_large,
                fmt::format("`{}` would take more than 2 GiB; send less in one message", field_->name));
  }
}

void Member::resize(std::size_t size) {
  check_size(size);
  if (field_->is_number()) numbers_.resize(size * field_->number_bytes());
  if (field_->is_text()) texts_.resize(size);
  if (size < structs_.size()) structs_.erase(structs_.begin() + static_cast<std::ptrdiff_t>(size), structs_.end());
  while (field_->type != nullptr && structs_.size() < size) structs_.emplace_back(*field_->type);
}

AnyNumber Member::number(std::size_t index) const {
  if (field_->type != nullptr && is_time(*field_->type)) {
    const std::vector<Member>& parts = structs_[index].members();
    return parts[0].number(0) + parts[1].number(0) / 1e9L;
  }
  const ByteView all = numbers();
  return with_number_type(field_->kind, [&](auto value) {
    std::memcpy(&value, &all[index * sizeof value], sizeof value);
    return static_cast<AnyNumber>(value);
  });
}

void Member::set_number(std::size_t index, AnyNumber value) {
  if (field_->type != nullptr && is_time(*field_->type)) {
    const AnyNumber ns = std::round(value * 1e9L);
    const AnyNumber sec = std::floor(ns / 1e9L);
    std::vector<Member>& parts = structs_[index].members();
    parts[0].set_number(0, sec);
    return parts[1].set_number(0, ns - sec * 1e9L);
  }
  require(field_->is_number(), "number");
  with_number_type(field_->kind, [&]<class Number>(Number number) {
    using Limits = std::numeric_limits<Number>;
    const Number most = field_->kind == Kind::boolean ? 1 : Limits::max();
    const bool is_within = value >= Limits::lowest() && value <= most;
    if (Limits::is_integer ? !is_within || value != std::trunc(value) : !is_within && std::isfinite(value)) {
      refuse(fmt::format("cannot hold {}; give it a {}number from {} to {}", static_cast<double>(value),
                         Limits::is_integer ? "whole " : "", +Limits::lowest(), +most));
    }
    number = static_cast<Number>(value);
    std::memcpy(&numbers_[index * sizeof number], &number, sizeof number);
  });
}

ByteView Member::numbers() const {
  require(field_->is_number(), "number");
  return numbers_;
}

void Member::set_numbers(ByteView packed, std::endian order) {
  require(field_->is_number(), "number");
  const std::size_t size = field_->number_bytes();
  if (packed.size() % size != 0) refuse(fmt::format("cannot be {} bytes; give it {} for each", packed.size(), size));
  check_size(packed.size() / size);
  Bytes numbers;  // `packed` may be our own.
  append_numbers(numbers, packed, size, order);
  numbers_ = std::move(numbers);
}

const std::string& Member::text(std::size_t index) const {
  require(field_->is_text(), "text");
  return texts_[index];
}

void Member::set_text(std::size_t index, std::string_view text) {
  require(field_->is_text(), "text");
  if (text.find('\0') != std::string_view::npos) refuse("would end at the NUL in its text; leave that out");
  const auto starts_character = [&](char c) { return field_->kind == Kind::string || (c & 0xc0) != 0x80; };
  if (field_->string_bound > 0 &&
      std::cmp_greater(std::ranges::count_if(text, starts_character), field_->string_bound)) {
    refuse(fmt::format("holds at most {} characters; shorten its text", field_->string_bound));
  }
  texts_[index] = text;
}

const Struct& Member::structure(std::size_t index) const {
  require(field_->type != nullptr, "struct");
  return structs_[index];
}

Struct& Member::structure(std::size_t index) {
  require(field_->type != nullptr, "struct");
  return structs_[index];
}

void Member::refuse(std::string_view problem) const {
  throw Error(Errc::invalid_argument, fmt::format("the field `{}` ({}{}) {}", field_->name, field_->type_name,
                                                  field_->dimensions.empty() ? "" : "[]", problem));
}

void Member::require(bool fits, const char* what) const {
  if (fits) return;
  refuse(fmt::format("holds no {}; use {}", what,
                     field_->is_number() ? "a number"
                     : field_->is_text() ? "a text"
                                         : "its fields"));
}

Struct::Struct(const Type& type) : type_(&type), members_(type.fields.begin(), type.fields.end()) {
  // As in ROS 2. With all zeros it would be no rotation at all.
  if (type.name.starts_with("geometry_msgs") && type.name.ends_with("Quaternion") && !members_.empty() &&
      type.fields.back().is_real() && members_.back().size() == 1) {
    members_.back().set_number(0, 1);
  }
}

Struct::Struct(const Type& type, const Value& value) : type_(&type) {
  members_.reserve(type.fields.size());
  value.each_field([&](const Field& field, const Value& member) { members_.push_back(Member(field, member)); });
}

}  // namespace reel::msg
