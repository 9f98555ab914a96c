#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "os/clock.hpp"

namespace reel::record {

/// Quantiles of any number of durations in fixed memory: sixteen buckets to each doubling.
class LatencyHistogram {
 public:
  void add(os::Duration latency) noexcept {
    const auto ns = static_cast<std::uint64_t>(std::max<std::int64_t>(latency.count(), 0));
    const unsigned shift = std::max(static_cast<unsigned>(std::bit_width(ns)), 5U) - 5;
    ++buckets_[shift * 16 + (ns >> shift)];
    ++count_;
  }

  /// The upper edge of the bucket that holds the quantile; zero if nothing was added.
  [[nodiscard]] os::Duration quantile(double fraction) const noexcept {
    const auto rank = static_cast<std::uint64_t>(std::ceil(fraction * static_cast<double>(count_)));
    std::size_t bucket = 0;
    for (std::uint64_t seen = buckets_[0]; seen < rank;) seen += buckets_[++bucket];
    const std::size_t shift = std::max<std::size_t>(bucket / 16, 1) - 1;
    return os::Duration(((bucket - shift * 16 + 1) << shift) - 1);
  }

 private:
  std::array<std::uint64_t, 60 * 16> buckets_{};
  std::uint64_t count_ = 0;
};

}  // namespace reel::record
