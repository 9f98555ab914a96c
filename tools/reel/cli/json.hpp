#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "os/clock.hpp"

namespace reel::cli {

/// An immutable JSON value, which keeps nlohmann-json, slow to compile, in one file.
/// Objects keep their order. Text passes through os::printable.
class Json {
 public:
  using Members = std::vector<std::pair<std::string, Json>>;

  Json(bool value);
  Json(std::uint64_t value);
  Json(double value);
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  /// In seconds.
  Json(os::Duration duration) : Json(os::to_seconds(duration)) {}
  template <typename Item>
  Json(const std::vector<Item>& items) : Json(array(items, std::identity())) {}
  template <typename Item>
  Json(const std::map<std::string, Item>& members) : Json(object({members.begin(), members.end()})) {}
  /// Only for a member of an object, which leaves it out if there is no value.
  template <typename Item>
  Json(const std::optional<Item>& value) : value_(value ? Json(*value).value_ : nullptr) {}
  [[nodiscard]] static Json null();
  [[nodiscard]] static Json array(const std::vector<Json>& items);
  /// Of what `to_json` makes of each item.
  template <typename Items, typename ToJson>
  [[nodiscard]] static Json array(const Items& items, ToJson to_json) {
    std::vector<Json> values;
    std::ranges::transform(items, std::back_inserter(values), to_json);
    return array(values);
  }
  [[nodiscard]] static Json object(const Members& members);

  /// One line, with its newline.
  [[nodiscard]] std::string line() const;
  [[nodiscard]] static std::string line_of(const Members& members) { return object(members).line(); }

 private:
  struct Value;
  explicit Json(Value value);

  std::shared_ptr<const Value> value_;
};

}  // namespace reel::cli
