#pragma once

// What a recorder and those who operate it say to each other.

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "os/clock.hpp"
#include "reel/bytes.hpp"
#include "reel/recorder_status.hpp"

namespace reel::record {

/// Each recorder serves `status`, `pause`, `resume`, `mark`, `split`, `snapshot` and `stop` under a name that starts
/// so. A request is a mark's text, or empty. A reply is the file of a split or a snapshot, and otherwise a
/// RemoteStatus.
inline constexpr std::string_view remote_prefix = "reel-recorder-";
/// Each method is also served with this after its name. The request then starts with when the order was given:
/// nanoseconds of the monotonic clock, in the host's eight bytes.
inline constexpr std::string_view timed_suffix = "_at";

/// A new name for a recorder's server. It tells which recorder that is, also while it cannot answer.
[[nodiscard]] std::string remote_name(std::uint64_t pid, const std::filesystem::path& output);
/// Whether `name` is of that form. Release 0.1.0's are not, and it does not serve the timed methods.
[[nodiscard]] bool is_timed(std::string_view name);
/// Whether the recorder of that `name` has `output` as its resolved output, or as the name of that file.
[[nodiscard]] bool records_to(std::string_view name, const std::filesystem::path& output);

struct RemoteOrder {
  std::string action;
  std::string text;
  os::Time given;
};
/// The request of the order's timed method.
[[nodiscard]] std::string to_wire(const RemoteOrder& order);
/// A request without a time is of `now`.
[[nodiscard]] RemoteOrder order_from_wire(std::string_view method, ByteView request, os::Time now);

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
