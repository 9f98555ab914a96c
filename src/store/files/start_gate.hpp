#pragma once

// Keeps a recorder that is starting and `reel offload` from each other's files, and lets the recorder go first. Each
// locks a byte of the folder, and then looks for the other's. Failures throw Error.

#include <filesystem>

#include "os/file/lock_file.hpp"

namespace reel::store {

/// Hold the result from before the receipts are read until the file that will be written is claimed. It waits for an
/// offload that is deleting or repairing a file, but not for ever.
[[nodiscard]] os::LockFile enter_gate_as_recorder(const std::filesystem::path& folder);

/// Empty while a recorder is starting. A recorder waits for as long as the result lives, so keep it briefly.
[[nodiscard]] os::LockFile try_gate_as_offload(const std::filesystem::path& folder);

}  // namespace reel::store
