#include <algorithm>
#include <cstdint>
#include <utility>

#include "codec/delta/choice.hpp"
#include "codec/delta/planes.hpp"
#include "codec/delta/ranks.hpp"
#include "codec/delta/samples.hpp"
#include "codec/delta/symbols.hpp"
#include "codec/scratch.hpp"
#include "codec/zstd.hpp"
#include "os/copy.hpp"
#include "os/units.hpp"

namespace reel::codec::delta {
namespace {

/// Appends to a row until that is full, and then does nothing.
class Output {
 public:
  explicit Output(std::span<std::byte> room) : rest_(room) {}

  [[nodiscard]] bool is_full() const { return is_full_; }
  [[nodiscard]] std::byte* end() const { return rest_.data(); }

  Output& number(std::uint64_t value, std::size_t size) {
    is_full_ = is_full_ || size > rest_.size();
    if (!is_full_) os::put_little_endian(std::exchange(rest_, rest_.subspan(size)).data(), value, size);
    return *this;
  }

  void frame(std::span<const std::uint8_t> content, Search search) {
    std::byte* const length = end();
    if (number(0, 4).is_full() || content.empty()) return;
    const std::optional<std::size_t> size = write_zstd(std::as_bytes(content), rest_, search);
    is_full_ = !size;
    os::put_little_endian(length, size.value_or(0), 4);
    rest_ = rest_.subspan(size.value_or(0));
  }

 private:
  std::span<std::byte> rest_;
  bool is_full_ = false;
};

template <typename Number>
void find_codes(const Number* __restrict numbers, std::size_t count, Model model, Number* __restrict codes) {
  const std::size_t columns = model.columns;
  const auto code = [](Number number, Number guess) { return zigzag(static_cast<Number>(number - guess)); };
  codes[0] = code(numbers[0], 0);
  for (std::size_t i = 1; i < columns; ++i) codes[i] = code(numbers[i], numbers[i - 1]);
  // In one long loop, which gets the first column wrong.
  with_constant<predictor_count>(model.predictor, [=]<Predictor Kind>() {
    for (std::size_t i = columns + 1; i < count; ++i)
      codes[i] = code(numbers[i], predict<Kind>(numbers[i - 1], numbers[i - columns], numbers[i - columns - 1]));
  });
  for (std::size_t i = columns; i < count; i += columns) codes[i] = code(numbers[i], numbers[i - columns]);
}

class Encoder {
 public:
  /// `plane_bytes` is the size of the largest plane.
  Encoder(ByteView message, std::size_t plane_bytes)
      : message_(message), room_(os::round_up(plane_bytes + symbol_slack, 64)), scratch_(4 * room_ + message.size()) {}

  std::optional<Bytes> encode(ByteView prefix, std::span<const msg::Grid> grids) {
    for (const std::byte byte : prefix) out_.number(std::to_integer<unsigned>(byte), 1);
    out_.number(message_.size(), 4);
    for (const msg::Grid& grid : grids) {
      out_.number(grid.offset, 4).number(grid.size, 1).number(grid.stride, 4).number(grid.count, 4);
      out_.number(grid.step, 4).number(grid.lines, 4).number(grid.big_endian ? 1 : 0, 1);
      with_number(grid.size, [&]<typename Number>() { add_plane<Number>(grid); });
      if (out_.is_full()) return std::nullopt;
    }
    return Bytes(part(4), out_.end());
  }

 private:
  [[nodiscard]] std::byte* part(std::size_t index) const { return &scratch_.bytes()[index * room_]; }

  template <typename Number>
  void add_plane(const msg::Grid& grid) {
    const std::span numbers(reinterpret_cast<Number*>(numbers_), grid.samples());
    vectorised([&] { gather(message_.data(), grid, numbers.data()); });
    const std::size_t columns = grid.lines > 1 && grid.count <= columns_max ? grid.count : 0;
    auto* const keys = reinterpret_cast<std::uint16_t*>(codes_);
    Ranking<Number> ranking;
    if constexpr (sizeof(Number) == 2) {
      ranking = rank(numbers);
      if (!ranking.table.empty()) std::ranges::copy(numbers, keys);
    } else if constexpr (sizeof(Number) > 2) {
      ranking = rank<Number>(numbers, keys);
    }
    out_.number(ranking.table.size(), 2);
    if (ranking.table.empty()) return add_numbers(numbers, columns);

    const auto add_ranks = [&]<typename Rank>(std::span<Rank> ranks) {
      std::transform(keys, keys + ranks.size(), ranks.begin(),
                     [rank_of = ranking.ranks.data()](std::uint16_t key) { return static_cast<Rank>(rank_of[key]); });
      add_sequence<Number>(ranking.table, {.columns = ranking.table.size()});
      add_numbers(ranks, columns);
    };
    if (rank_size(ranking.table.size()) == 1)
      return add_ranks(std::span(reinterpret_cast<std::uint8_t*>(numbers_), numbers.size()));
    add_ranks(std::span(reinterpret_cast<std::uint16_t*>(numbers_), numbers.size()));
  }

  /// `columns` is 0 if the message does not say.
  template <typename Number>
  void add_numbers(std::span<Number> numbers, std::size_t columns) {
    const std::pair shape(numbers.size(), sizeof(Number));
    const std::span before(reinterpret_cast<Number*>(before_), numbers.size());
    const Model model = choose_model<Number>(numbers, shape_before_ == shape ? before.data() : nullptr,
                                             columns > 0 ? columns : choose_columns<Number>(numbers));
    if (model.relative) {
      vectorised([=] {
        for (std::size_t i = 0; i < numbers.size(); ++i)
          before[i] = static_cast<Number>(numbers[i] - before[i] + middle<Number>);
      });
    }
    add_sequence<Number>(model.relative ? before : numbers, model);
    shape_before_ = shape;
    std::swap(numbers_, before_);
  }

  template <typename Number>
  void add_sequence(std::span<const Number> numbers, const Model model) {
    const std::size_t count = numbers.size();
    auto* const codes = reinterpret_cast<Number*>(codes_);
    std::uint8_t* const symbols = symbols_;
    std::size_t escapes = 0;
    vectorised([&] {
      find_codes(numbers.data(), count, model, codes);
      std::transform(codes, codes + count, symbols, [escape = Number{model.escape()}](Number code) {
        return static_cast<std::uint8_t>(lower(code, escape));
      });
      std::fill_n(symbols + count, symbol_slack, 0);
      Number* next = codes;
      each_escape(symbols, count, model.escape(), [&next, codes](std::size_t i) { *next++ = codes[i]; });
      escapes = next - codes;
    });
    // Without a prediction it is no signal, and may repeat itself as text does.
    const Search search = model.predictor == Predictor::none ? Search::usual : Search::narrow;
    out_.number(model.columns, 2).number(static_cast<unsigned>(model.predictor), 1);
    out_.number(model.relative ? 1 : 0, 1).number(model.bits, 1);
    vectorised([=] { pack(symbols, count, model.bits); });
    out_.frame({symbols, model.packed_bytes(count)}, search);
    for (unsigned shift = 0; shift < 8 * sizeof(Number); shift += 8) {
      vectorised([=] {
        std::transform(codes, codes + escapes, symbols,
                       [shift](Number code) { return static_cast<std::uint8_t>(code >> shift); });
      });
      out_.frame({symbols, escapes}, search);
    }
  }

  ByteView message_;
  std::size_t room_;
  Scratch scratch_;
  std::byte* numbers_ = part(0);
  std::byte* before_ = part(1);                       ///< The numbers of the plane before.
  std::pair<std::size_t, std::size_t> shape_before_;  ///< Their count and size.
  std::byte* codes_ = part(2);
  std::uint8_t* symbols_ = reinterpret_cast<std::uint8_t*>(part(3));
  Output out_{{part(4), message_.size()}};
};

}  // namespace

std::optional<Bytes> encode_planes(ByteView prefix, ByteView message, std::span<const msg::Grid> grids) {
  std::size_t plane_bytes = 0;
  for (const msg::Grid& grid : grids) plane_bytes = std::max(plane_bytes, grid.samples() * grid.size);
  return Encoder(message, plane_bytes).encode(prefix, grids);
}

}  // namespace reel::codec::delta
