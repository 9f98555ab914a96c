#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

namespace reel::store {

/// A row's tags as JSON text, made without allocating. The time reads back exactly.
class TagsText {
 public:
  explicit TagsText(double reception_ts);
  [[nodiscard]] std::string_view view() const { return {text_.data(), size_}; }

 private:
  std::array<char, 48> text_{};
  std::size_t size_ = 0;
};

/// The number under the top-level key `reception_ts` of `tags`, which are JSON text or SQLite's JSONB (which SQLite
/// cannot read before 3.45). Empty if there is none. Any bytes are safe.
[[nodiscard]] std::optional<double> reception_ts_of(std::string_view tags);

}  // namespace reel::store
