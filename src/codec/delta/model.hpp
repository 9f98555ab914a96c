// The arithmetic that the encoder and the decoder share. All of it wraps around.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace reel::codec::delta {

static_assert(std::endian::native == std::endian::little, "numbers are loaded as they lie");

enum class Predictor : std::uint8_t { none, left, up, median, mean, blend, gradient };
inline constexpr unsigned predictor_count = 7;

/// How a sequence of numbers is coded.
struct Model {
  std::size_t columns = 1;
  Predictor predictor = Predictor::left;
  bool relative = false;  ///< It holds differences to the plane before, as one colour's to another are smooth.
  /// Of a symbol: 2, 4 or 8. zstd codes whole bytes, so several symbols in one let it learn which go together.
  unsigned bits = 8;

  /// The symbol of a code that is too large for one.
  [[nodiscard]] std::uint8_t escape() const { return static_cast<std::uint8_t>((1U << bits) - 1); }
  [[nodiscard]] std::size_t packed_bytes(std::size_t symbols) const { return (symbols * bits + 7) / 8; }
};

inline constexpr std::size_t columns_max = 0xffff;
/// What is added to such a difference, so that those around zero do not wrap.
template <typename Number>
inline constexpr Number middle = Number{1} << (8 * sizeof(Number) - 1);

/// The size of a place in a table.
constexpr std::size_t rank_size(std::size_t table_size) { return table_size <= 256 ? 1 : 2; }

// `Value` is an unsigned number, or a vector of them.

template <typename Value>
Value lower(Value a, Value b) {
  return a < b ? a : b;
}

template <typename Value>
Value higher(Value a, Value b) {
  return a < b ? b : a;
}

/// Rounded up.
template <typename Value>
Value mean(Value a, Value b) {
  if constexpr (sizeof(Value) <= 2) {
    return static_cast<Value>((a + b + 1) >> 1);  // The form that compilers know an instruction for.
  } else {
    return (a | b) - ((a ^ b) >> 1);
  }
}

template <Predictor Kind, typename Value>
Value predict(Value left, Value up, Value corner) {
  if constexpr (Kind == Predictor::none) return Value{};
  if constexpr (Kind == Predictor::left) return left;
  if constexpr (Kind == Predictor::up) return up;
  if constexpr (Kind == Predictor::mean) return mean(left, up);
  if constexpr (Kind == Predictor::blend) return mean(predict<Predictor::median>(left, up, corner), mean(left, up));
  if constexpr (Kind == Predictor::median) corner = lower(higher(corner, lower(left, up)), higher(left, up));
  return static_cast<Value>(left + up - corner);
}

/// 0, -1, 1, -2 and so on become 0, 1, 2, 3.
template <typename Number>
Number zigzag(Number error) {
  const auto twice = static_cast<Number>(error + error);
  return static_cast<std::make_signed_t<Number>>(error) < 0 ? static_cast<Number>(~twice) : twice;
}

template <typename Number>
Number unzigzag(Number code) {
  return static_cast<Number>((code >> 1U) ^ (0 - (code & 1U)));
}

/// Calls `work.operator()<value>()`, so that a loop inside it is compiled for each value below `Count`.
template <unsigned Count, typename Enum, typename Work>
void with_constant(Enum value, const Work& work) {
  if (static_cast<unsigned>(value) == Count - 1) return work.template operator()<static_cast<Enum>(Count - 1)>();
  if constexpr (Count > 1) with_constant<Count - 1>(value, work);
}

/// The same for the unsigned type of `size` bytes, which is 1, 2, 4 or 8.
template <typename Work>
void with_number(std::size_t size, const Work& work) {
  if (size == 1) return work.template operator()<std::uint8_t>();
  if (size == 2) return work.template operator()<std::uint16_t>();
  if (size == 4) return work.template operator()<std::uint32_t>();
  work.template operator()<std::uint64_t>();
}

}  // namespace reel::codec::delta
