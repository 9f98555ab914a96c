#pragma once

// What a recorder and those who operate it say to each other.

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "reel/bytes.hpp"
#include "reel/recorder_status.hpp"

namespace reel::record {

/// Each recorder serves `status`, `pause`, `resume`, `mark`, `split`, `snapshot` and `stop` under a name that starts
/// so. A request is a mark's text, or empty. A reply is the file of a split or a snapshot, and otherwise a
/// RemoteStatus.
inline constexpr std::string_view remote_prefix = "reel-recorder-";

struct RemoteStatus {
  RecorderStatus status;  ///< Of the report's events, only the `unmet` that stand.
  std::uint64_t pid = 0;  ///< In the recorder's own namespace.
  std::filesystem::path output;
  std::string wait_path;
  std::uint64_t memory_bytes = 0;
  bool black_box = false;
};

/// As a CBOR map, so that a release passes over the fields of a later one.
[[nodiscard]] Bytes to_wire(RemoteStatus status);
/// Throws Error(damaged).
[[nodiscard]] RemoteStatus status_from_wire(ByteView bytes);

}  // namespace reel::record
