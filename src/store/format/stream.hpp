#pragma once

#include <optional>
#include <string>

namespace reel::store {

/// A stream as the file describes it. The writer creates its tables the first time a batch mentions it.
struct Stream {
  std::string name;   ///< From StreamNames.
  std::string topic;  ///< Empty for a stream that only dimos has written.
  std::string type;
  std::string codec;
  std::string python_class;  ///< Empty if dimos could not decode it, which keeps it out of `_streams`.
  std::string schema;        ///< In LCM's type language; empty if unknown.
  std::optional<double> expected_rate_hz;
};

}  // namespace reel::store
