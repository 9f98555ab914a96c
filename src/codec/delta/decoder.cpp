#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include "codec/delta/planes.hpp"
#include "codec/delta/samples.hpp"
#include "codec/delta/symbols.hpp"
#include "codec/delta/wavefront.hpp"
#include "codec/registry.hpp"
#include "codec/scratch.hpp"
#include "codec/zstd.hpp"
#include "os/copy.hpp"
#include "os/units.hpp"

namespace reel::codec::delta {
namespace {

/// A sequence of numbers as it is stored.
struct Sequence {
  std::size_t count = 0;
  std::size_t size = 0;
  Model model;
  ByteView symbols;
  std::array<ByteView, sizeof(std::uint64_t)> escapes;

  /// For its numbers in whole rows, were they of `number_size`.
  [[nodiscard]] std::size_t room(std::size_t number_size) const {
    return os::round_up((count + model.columns) * number_size + std::max(wavefront_slack, symbol_slack), 64);
  }
};

struct Plane {
  msg::Grid grid;
  Sequence table;  ///< Of no numbers if there is none.
  Sequence numbers;
};

/// Reads the planes, and checks all that can be checked without decompressing them.
class Parser {
 public:
  explicit Parser(ByteView stored) : size_(planes_size(stored)), rest_(stored) {
    if (size_ == 0) fail_damaged("it states no believable size");
    take(4);
  }

  std::vector<Plane> planes() {
    std::vector<Plane> all;
    for (std::size_t left = size_; left > 0;) {
      Plane plane{.grid = grid(left)};
      left -= plane.grid.samples() * plane.grid.size;
      const std::size_t table_size = number(2);
      if (table_size > plane.grid.samples()) fail_damaged("a table is longer than its plane");
      if (table_size > 0) plane.table = sequence(table_size, plane.grid.size, {});
      plane.numbers = sequence(plane.grid.samples(), table_size > 0 ? rank_size(table_size) : plane.grid.size,
                               all.empty() ? Sequence() : all.back().numbers);
      all.push_back(plane);
    }
    if (!rest_.empty()) fail_damaged("bytes follow its end");
    return all;
  }

 private:
  ByteView take(std::size_t size) {
    if (size > rest_.size()) fail_damaged("it is cut short");
    return std::exchange(rest_, rest_.subspan(size)).first(size);
  }
  std::size_t number(std::size_t size) { return os::get_little_endian(take(size)); }

  msg::Grid grid(std::size_t bytes_max) {
    const msg::Grid grid{.offset = number(4),
                         .size = number(1),
                         .stride = number(4),
                         .count = number(4),
                         .step = number(4),
                         .lines = number(4),
                         .big_endian = number(1) != 0};
    // In this order, nothing overflows.
    const bool fits = std::has_single_bit(grid.size) && grid.size <= sizeof(std::uint64_t) && grid.samples() > 0 &&
                      grid.samples() <= bytes_max / grid.size &&
                      grid.offset + (grid.lines - 1) * grid.step + (grid.count - 1) * grid.stride + grid.size <= size_;
    if (!fits) fail_damaged("a plane does not fit the message");
    return grid;
  }

  Sequence sequence(std::size_t count, std::size_t size, const Sequence& before) {
    Sequence read{
        count, size, {number(2), static_cast<Predictor>(number(1)), number(1) != 0, static_cast<unsigned>(number(1))}};
    const Model& model = read.model;
    if (model.columns == 0 || model.columns > count || static_cast<unsigned>(model.predictor) >= predictor_count ||
        (model.relative && (before.count != count || before.size != size)) ||
        (model.bits != 2 && model.bits != 4 && model.bits != 8)) {
      fail_damaged("a plane's prediction is impossible");
    }
    read.symbols = take(number(4));
    if (zstd_size(read.symbols) != model.packed_bytes(count)) fail_damaged("a plane's data does not fit its size");
    for (std::size_t byte = 0; byte < size; ++byte) read.escapes[byte] = take(number(4));
    return read;
  }

  std::size_t size_;
  ByteView rest_;
};

class Decoder {
 public:
  /// `room` is the largest of its sequences'.
  explicit Decoder(std::size_t room) : room_(room), scratch_(4 * room) {}

  template <typename Number>
  void restore(const Plane& plane, std::byte* message) {
    const std::span samples(reinterpret_cast<Number*>(spare_), plane.grid.samples());
    std::span<const Number> source = samples;
    if (plane.table.count > 0) {
      const std::span<const Number> values = read<Number>(plane.table);
      const std::vector<Number> table(values.begin(), values.end());
      plane.numbers.size == 1 ? look_up(read<std::uint8_t>(plane.numbers), table, samples)
                              : look_up(read<std::uint16_t>(plane.numbers), table, samples);
    } else if (plane.grid.big_endian) {
      std::ranges::transform(read<Number>(plane.numbers), samples.begin(), std::identity());
    } else {
      source = read<Number>(plane.numbers);
    }
    vectorised([&] {
      if (plane.grid.big_endian) swap_bytes(samples);
      scatter(source.data(), plane.grid, message);
    });
    std::swap(numbers_, before_);
  }

 private:
  [[nodiscard]] std::byte* part(std::size_t index) const { return &scratch_.bytes()[index * room_]; }

  template <typename Rank, typename Number>
  static void look_up(std::span<const Rank> ranks, const std::vector<Number>& table, std::span<Number> samples) {
    Rank highest = 0;
    vectorised([&] {
      highest = std::accumulate(ranks.begin(), ranks.end(), Rank{0}, [](Rank a, Rank b) { return higher(a, b); });
    });
    if (highest >= table.size()) fail_damaged("a number is not in its table");
    std::transform(ranks.begin(), ranks.end(), samples.begin(),
                   [values = table.data()](Rank rank) { return values[rank]; });
  }

  template <typename Number>
  std::span<const Number> read(const Sequence& sequence) {
    const std::span numbers(reinterpret_cast<Number*>(numbers_), sequence.count);
    read_errors(sequence, numbers.data());
    std::fill(numbers_ + numbers.size_bytes(), numbers_ + sequence.room(sizeof(Number)), std::byte{0});
    Wavefront<Number>(sequence.model).run(numbers);
    if (!sequence.model.relative) return numbers;
    vectorised([numbers, before = reinterpret_cast<const Number*>(before_)] {
      for (std::size_t i = 0; i < numbers.size(); ++i)
        numbers[i] = static_cast<Number>(numbers[i] + before[i] - middle<Number>);
    });
    return numbers;
  }

  /// Until they are written, the errors' room holds what zstd gives.
  template <typename Number>
  void read_errors(const Sequence& sequence, Number* errors) {
    const std::size_t count = sequence.count;
    const Model model = sequence.model;
    auto* const bytes = reinterpret_cast<std::uint8_t*>(errors);
    std::uint8_t* const symbols = symbols_;
    read_zstd(sequence.symbols, std::as_writable_bytes(std::span(bytes, model.packed_bytes(count))));
    std::size_t escapes = 0;
    vectorised([&escapes, bytes, symbols, count, model] {
      unpack(bytes, model.packed_bytes(count), model.bits, symbols);
      std::fill_n(symbols + count, symbol_slack, 0);
      escapes = count_escapes(symbols, count, model.escape());
    });
    for (std::size_t byte = 0; byte < sizeof(Number); ++byte) {
      if (escapes > 0 || !sequence.escapes[byte].empty())
        read_zstd(sequence.escapes[byte], std::as_writable_bytes(std::span(bytes + byte * escapes, escapes)));
    }
    vectorised([=, large = reinterpret_cast<Number*>(spare_)] {
      for (std::size_t i = 0; i < escapes; ++i) {
        Number code = 0;
        for (std::size_t byte = 0; byte < sizeof(Number); ++byte)
          code |= static_cast<Number>(Number{bytes[byte * escapes + i]} << 8 * byte);
        large[i] = unzigzag(code);
      }
      std::transform(symbols, symbols + count, errors, [](Number code) { return unzigzag(code); });
      const Number* next = large;
      each_escape(symbols, count, model.escape(), [&next, errors](std::size_t i) { errors[i] = *next++; });
    });
  }

  std::size_t room_;
  Scratch scratch_;
  std::byte* numbers_ = part(0);
  std::byte* before_ = part(1);  ///< The numbers of the plane before.
  std::uint8_t* symbols_ = reinterpret_cast<std::uint8_t*>(part(2));
  std::byte* spare_ = part(3);
};

}  // namespace

std::size_t planes_size(ByteView stored) noexcept {
  const std::size_t size = stored.size() >= 4 ? os::get_little_endian(stored.first(4)) : 0;
  return size <= decoded_bytes_max ? size : 0;
}

Bytes decode_planes(ByteView stored) {
  const std::vector<Plane> planes = Parser(stored).planes();
  std::size_t room = 0;
  for (const Plane& plane : planes)
    room = std::max(
        {room, plane.table.room(plane.grid.size), plane.numbers.room(std::max(plane.grid.size, plane.numbers.size))});
  Decoder decoder(room);
  Bytes message(planes_size(stored));
  for (const Plane& plane : planes) {
    with_number(plane.grid.size, [&]<typename Number>() { decoder.restore<Number>(plane, message.data()); });
  }
  return message;
}

}  // namespace reel::codec::delta
