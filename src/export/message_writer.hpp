#pragma once

#include <memory>
#include <optional>

#include "input/playlist.hpp"
#include "reel/export.hpp"
#include "reel/report.hpp"
#include "store/files/atomic_output.hpp"

namespace reel::replay {

/// Writes messages into a draft, in one format. Use from one thread. Failures throw Error.
class Format {
 public:
  virtual ~Format() = default;

  /// Counts the message in `report`, or says there why not.
  virtual void add(const Track& track, const Cue& cue, ByteView message, ExportReport& report) = 0;
  /// `source` is the report of the recording that the messages are from, if they are from one.
  virtual void finish(const std::optional<Report>& source, ExportReport& report) = 0;
};

/// With the standard types as ROS 2 has them. `draft` must outlive it.
[[nodiscard]] std::unique_ptr<Format> make_mcap_format(const store::AtomicOutput& draft, const ExportOptions& options);

}  // namespace reel::replay
