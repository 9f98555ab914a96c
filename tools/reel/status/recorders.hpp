#pragma once

// The running recorders of this user, as `status` and `ctl` reach them.

#include <optional>
#include <string>
#include <vector>

#include "os/clock.hpp"
#include "record/control/remote_wire.hpp"

namespace reel::cli {

struct FoundRecorder {
  std::string name;  ///< Of its server.
  std::uint64_t pid = 0;
  std::optional<record::RemoteStatus> answer;
  std::string problem;  ///< Why there is no answer.
};

/// Asks each for its status. `which`, unless empty, is a process id or an output, by its path or its file name.
/// One that does not answer may be the one meant, so it is among them unless another matches. Throws Error.
[[nodiscard]] std::vector<FoundRecorder> find_recorders(const std::string& which, os::Duration timeout);
/// What to say if that finds none.
[[nodiscard]] std::string no_recorder_text(const std::string& which);

/// The one recorder that `which` means. Throws Error if there is none, or more than one.
[[nodiscard]] FoundRecorder choose_recorder(const std::string& which, os::Duration timeout);
/// Returns the reply once the order is carried out. Throws the recorder's own error, or the call's.
[[nodiscard]] Bytes give_order(const FoundRecorder& recorder, const record::RemoteOrder& order, os::Duration timeout);

}  // namespace reel::cli
