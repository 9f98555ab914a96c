#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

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

 private:
  struct Value;
  explicit Json(Value value);

  std::shared_ptr<const Value> value_;
};

}  // namespace reel::cli
