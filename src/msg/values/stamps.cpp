#include "msg/values/stamps.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "msg/values/numbers.hpp"
#include "os/copy.hpp"

namespace reel::msg {
namespace {

using std::chrono::nanoseconds;
using std::chrono::seconds;

/// What an int32 holds. Sums of a few such times still fit nanoseconds.
constexpr seconds stamp_max(INT32_MAX);

bool is_stamp(const Field& field) {
  return field.type != nullptr && is_time(*field.type) && field.dimensions.empty() &&
         (field.name == "stamp" || field.name == "timestamp" || field.name == "clock");
}

void overwrite(const Value& integer, std::int64_t value, std::span<std::byte> message) {
  const ByteView old = *integer.bytes();
  const std::span<std::byte> place = message.subspan(old.data() - message.data(), old.size());
  os::put_little_endian(place.data(), static_cast<std::uint64_t>(value), place.size());
  if (integer.order() == std::endian::big) std::ranges::reverse(place);
}

void edit_stamp(const Type& type, const Value& time, std::span<std::byte> message, const StampEditor::Change& change) {
  const Value sec = time[type.fields[0].name];
  const Value nsec = time[type.fields[1].name];
  const auto bounded = [](const Value& part) {
    return std::clamp<std::int64_t>(part.integer().value_or(0), -stamp_max.count(), stamp_max.count());
  };
  const nanoseconds stamp = seconds(bounded(sec)) + nanoseconds(bounded(nsec));
  if (stamp.count() == 0) return;
  const nanoseconds changed = std::clamp<nanoseconds>(change(stamp), {}, stamp_max);
  overwrite(sec, changed / seconds(1), message);
  overwrite(nsec, (changed % seconds(1)).count(), message);
}

}  // namespace

StampEditor::StampEditor(const MessageType& type) : type_(&type) {
  const auto leads_to_stamp = [this](const Field& field) { return is_stamp(field) || holders_.contains(field.type); };
  for (const Type* version : type.versions()) {
    const std::vector<const Type*> all = closure_of(*version);
    for (std::size_t known = SIZE_MAX; std::exchange(known, holders_.size()) != holders_.size();) {
      for (const Type* one : all) {
        if (std::ranges::any_of(one->fields, leads_to_stamp)) holders_.insert(one);
      }
    }
  }
}

void StampEditor::edit(std::span<std::byte> message, const Change& change) const {
  // Being whole also bounds its depth.
  if (const Value whole = type_->fields(message); whole.bytes()) edit_struct(whole, message, change);
}

void StampEditor::edit_struct(const Value& owner, std::span<std::byte> message, const Change& change) const {
  owner.each_field([&](const Field& field, const Value& value) {
    if (is_stamp(field)) return edit_stamp(*field.type, value, message, change);
    if (!holders_.contains(field.type)) return;
    if (field.dimensions.empty()) return edit_struct(value, message, change);
    for (Value rest = value; rest.size() > 0;) edit_struct(rest.pop_front(), message, change);
  });
}

}  // namespace reel::msg
