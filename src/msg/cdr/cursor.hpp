// CDR, as DDS-XTypes 1.3 defines it. Four bytes name the representation, and alignment counts from their end. A number
// is aligned to its size, in XCDR2 to at most 4. A string or a sequence starts with its length as a uint32.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "msg/schema/schema.hpp"
#include "reel/bytes.hpp"

namespace reel::msg {

struct Column;

inline constexpr std::size_t cdr_header_bytes = 4;

/// What the header of a message says of its layout.
struct CdrForm {
  enum class Layout { plain, parameter_list, delimited, unknown };

  Layout layout = Layout::unknown;
  bool version_2 = false;
  std::endian order = std::endian::little;

  [[nodiscard]] static CdrForm of(ByteView message) noexcept {
    const bool is_usual =
        message.size() >= cdr_header_bytes && message[0] == std::byte{0} && message[1] == std::byte{1};
    return is_usual ? CdrForm{Layout::plain} : of_any(message);
  }

 private:
  [[nodiscard]] static CdrForm of_any(ByteView message) noexcept;
};

/// Reads sizeof(T) bytes, which the caller has checked are there.
template <typename T>
[[nodiscard]] T load_in_order(const std::byte* from, std::endian order) noexcept {
  std::array<std::byte, sizeof(T)> raw{};
  std::memcpy(raw.data(), from, sizeof(T));
  if (order != std::endian::native) std::ranges::reverse(raw);
  return std::bit_cast<T>(raw);
}

/// A position in a plain CDR message. Each call moves it past what it names. If the message does not hold that, the
/// call gives false or nothing, and the position is of no further use.
class CdrCursor {
 public:
  /// `rest` is a tail of the message that starts at `message`.
  CdrCursor(const std::byte* message, ByteView rest) noexcept
      : body_(message + cdr_header_bytes), rest_(rest), form_(CdrForm::of({message, cdr_header_bytes})) {}

  [[nodiscard]] ByteView rest() const noexcept { return rest_; }
  [[nodiscard]] std::endian order() const noexcept { return form_.order; }
  /// Whether the rest is padding, after a walk over the whole message. CDR has no fingerprint, so anything more is the
  /// best sign of another version of the type.
  [[nodiscard]] bool is_at_end() const noexcept;

  /// What comes before the first element of `field`. Gives how many it has, which is 1 unless it is an array.
  [[nodiscard]] std::optional<std::size_t> enter(const Field& field) noexcept;
  /// `count` is at most what enter() gave.
  [[nodiscard]] bool skip_elements(const Field& field, std::size_t count) noexcept;
  [[nodiscard]] bool skip_field(const Field& field) noexcept;
  [[nodiscard]] bool skip_struct(const Type& type) noexcept;
  /// Adds the struct's values to the columns of its type.
  [[nodiscard]] bool add_struct(Column& columns);

  template <typename T>
  [[nodiscard]] std::optional<T> number() noexcept {
    const std::optional<ByteView> raw = align(sizeof(T)) ? take(sizeof(T)) : std::nullopt;
    return raw ? std::optional(load_in_order<T>(raw->data(), form_.order)) : std::nullopt;
  }
  [[nodiscard]] std::optional<std::string_view> string() noexcept;
  /// As UTF-8.
  [[nodiscard]] std::optional<std::string> wide_string();

 private:
  [[nodiscard]] std::optional<ByteView> take(std::size_t size) noexcept {
    if (size > rest_.size()) return std::nullopt;
    const ByteView taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }
  [[nodiscard]] bool align(std::size_t size) noexcept {
    const std::size_t boundary = form_.version_2 ? std::min<std::size_t>(size, 4) : size;
    return take((0 - static_cast<std::size_t>(rest_.data() - body_)) & (boundary - 1)).has_value();
  }
  [[nodiscard]] bool is_delimited(const Field& field) const noexcept;
  [[nodiscard]] bool add_element(Column& column);

  /// The units of a wstring, as they are encoded.
  [[nodiscard]] std::optional<ByteView> wide_units() noexcept;
  /// In XCDR1, Fast DDS and ROS's Cyclone give each UTF-16 unit a uint32.
  [[nodiscard]] std::size_t unit_bytes() const noexcept { return form_.version_2 ? 2 : 4; }
  [[nodiscard]] std::uint32_t unit_at(ByteView units, std::size_t offset) const noexcept;

  const std::byte* body_;
  ByteView rest_;
  CdrForm form_;
  std::size_t depth_ = 0;
  std::size_t overestimated_ = 0;  ///< The values so far for which a writer may have added to the padding.
};

}  // namespace reel::msg
