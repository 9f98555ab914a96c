// The codec's loops are written once. The compiler makes NEON of them on ARM, and both SSE2 and AVX2 on x86.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <utility>

namespace reel::codec::delta {

#ifdef __x86_64__
template <typename Work>
[[gnu::target("avx2"), gnu::flatten]] void with_avx2(const Work& work) {
  work();
}
#endif

/// Runs `work`, and all that it calls, compiled for the widest vectors that this processor has.
template <typename Work>
void vectorised(const Work& work) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return with_avx2(work);
#endif
  work();
}

template <typename Value>
Value load(const void* from) {
  Value value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename Value>
void store(void* to, Value value) {
  std::memcpy(to, &value, sizeof value);
}

/// Sixteen bytes of numbers, for the loops that no compiler vectorises by itself. AVX2 cannot shuffle wider ones
/// freely.
template <typename Number>
struct Lanes {
  static constexpr std::size_t count = 16 / sizeof(Number);
  using Vector [[gnu::vector_size(16)]] = Number;
  struct Tile {
    Vector rows[count];  // NOLINT(modernize-avoid-c-arrays): a template's argument would lose the attribute.
  };

  /// Lane i is the lane `Choice::of(i)` of `a` followed by `b`.
  template <typename Choice>
  static Vector shuffle(Vector a, Vector b) {
    return shuffle<Choice>(a, b, std::make_index_sequence<count>());
  }

  static void transpose(Tile& tile) {
#pragma GCC unroll 4
    for (std::size_t width = 1; width < count; width *= 2) {
      const Tile before = tile;
      for (std::size_t i = 0; i < count / 2; ++i) {
        tile.rows[2 * i] = shuffle<Zip<0>>(before.rows[i], before.rows[i + count / 2]);
        tile.rows[2 * i + 1] = shuffle<Zip<count / 2>>(before.rows[i], before.rows[i + count / 2]);
      }
    }
  }

 private:
  template <std::size_t From>
  struct Zip {
    static constexpr std::size_t of(std::size_t lane) { return From + lane / 2 + lane % 2 * count; }
  };

  template <typename Choice, std::size_t... Lane>
  static Vector shuffle(Vector a, Vector b, std::index_sequence<Lane...> /*lanes*/) {
    return __builtin_shufflevector(a, b, static_cast<int>(Choice::of(Lane))...);
  }
};

}  // namespace reel::codec::delta
