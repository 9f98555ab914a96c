#pragma once

#include <map>
#include <optional>

#include "store/read/file_view.hpp"

namespace reel::store {

/// What stands in for the arrival of rows that have none. dimos notes none for tf, whose stamps may be on another clock
/// than the recorder's.
struct Estimates {
  /// How long after its stamp a stream's row is taken to have arrived.
  std::map<const StoredStream*, double> delays;
  /// No row arrived before this. Nothing if no stream has arrivals, so that the stamps are all there is.
  std::optional<double> earliest;
};

/// Reads three rows of each stream. Throws Error.
[[nodiscard]] Estimates estimate_arrivals(const FileView& view);

}  // namespace reel::store
