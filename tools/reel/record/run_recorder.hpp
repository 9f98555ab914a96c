#pragma once

#include <functional>
#include <optional>

#include "reel/error.hpp"
#include "reel/recorder_options.hpp"
#include "reel/recorder_status.hpp"

namespace reel::cli {

/// How the caller follows a run. The functions are called on its own thread, and may be empty.
struct RunHooks {
  int stop_descriptor = -1;                            ///< The recorder stops once this is readable.
  std::function<void()> on_ready;                      ///< It is subscribed, and the file exists.
  std::function<void()> on_stop;                       ///< `stop_descriptor` has begun the shutdown.
  std::function<void(const RecorderStatus&)> on_tick;  ///< Every os::tick, also during shutdown.
};

struct RunOutcome {
  RecorderStatus status;
  std::optional<Error> error;  ///< Why the recording is not complete.
  /// The drain timed out, so the recorder was left running and not joined. Leave the process with _exit().
  bool abandoned = false;
};

/// Each commit frees megabytes of frames at once. By default malloc would return them to the kernel, and fault them in
/// again for the next. run_recorder() calls this.
void keep_freed_memory();

/// Runs a Recorder until it ends, so that no other file needs Asio. Throws Error if it cannot start.
[[nodiscard]] RunOutcome run_recorder(RecorderOptions options, const RunHooks& hooks);

}  // namespace reel::cli
