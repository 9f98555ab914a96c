#pragma once

#include <functional>
#include <limits>

#include "reel/recording.hpp"
#include "store/read/part_set.hpp"

namespace reel::store {

/// A stamp may be infinite, and the default range has no end.
[[nodiscard]] inline bool is_before_end(const ReadOptions& options, double ts) {
  return ts < options.ts_max || options.ts_max == std::numeric_limits<double>::infinity();
}
[[nodiscard]] inline bool is_in_range(const ReadOptions& options, double ts) {
  return ts >= options.ts_min && is_before_end(options, ts);
}

/// Calls `visit` with the rows that `options` ask for, by `ts` and then by arrival, until it returns false. A part is
/// open only while its rows are due. Throws Error.
void read_by_time(PartSet& part_set, const ReadOptions& options, const std::function<bool(Row&)>& visit);

}  // namespace reel::store
