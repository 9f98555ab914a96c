#pragma once

#include <memory>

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
  virtual void finish(ExportReport& report) = 0;
};

/// With the standard types as ROS 2 has them, and with what `ledger` and `input` say of the selection, once `playlist`
/// has ended. All arguments must outlive it.
[[nodiscard]] std::unique_ptr<MessageWriter> make_mcap_writer(const store::AtomicOutput& draft, input::Input& input,
                                                              const input::Playlist& playlist, const Report& ledger,
                                                              const ExportOptions& options);

}  // namespace reel::exports
