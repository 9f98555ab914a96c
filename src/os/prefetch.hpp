// A batch is far larger than the processor's caches, and its items lie apart, so a pass over it mostly waits for
// memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "reel/bytes.hpp"

namespace reel::os {

/// Starts to load the first of `bytes` into the cache. Of more, the processor sees to the rest by itself.
inline void prefetch(ByteView bytes) noexcept {
  constexpr std::size_t line_bytes = 64;
  const std::size_t size = std::min(bytes.size(), 12 * line_bytes);
  for (std::size_t at = 0; at < size; at += line_bytes) __builtin_prefetch(&bytes[at]);
  // Without this, GCC takes a function that only prefetches for one that does nothing, and drops its calls.
  asm volatile("");
}

template <class Value>
void prefetch(const Value& value) noexcept {
  prefetch(ByteView(std::as_bytes(std::span(&value, 1))));
}

/// For a pass that is at `index` of `pointers`.
void prefetch_ahead(const auto& pointers, std::size_t index) noexcept {
  constexpr std::size_t lead = 8;
  if (index + lead < pointers.size()) prefetch(*pointers[index + lead]);
}

}  // namespace reel::os
