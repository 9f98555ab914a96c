#pragma once

#include <memory>
#include <optional>

#include "input/playlist.hpp"
#include "reel/export.hpp"
#include "reel/report.hpp"
#include "store/files/atomic_output.hpp"

namespace reel::exports {

/// Writes messages into a draft, in one format. Use from one thread. Failures throw Error.
class MessageWriter {
 public:
  virtual ~MessageWriter() = default;

  /// Counts the message in `report`, or says there why not.
  virtual void add(const input::Track& track, const input::Cue& cue, ByteView message, ExportReport& report) = 0;
  /// `source` is the input's report, if it has a ledger.
  virtual void finish(const std::optional<Report>& source, ExportReport& report) = 0;
};

/// With the standard types as ROS 2 has them. `draft` must outlive it.
[[nodiscard]] std::unique_ptr<MessageWriter> make_mcap_writer(const store::AtomicOutput& draft,
                                                              const ExportOptions& options);

}  // namespace reel::exports
