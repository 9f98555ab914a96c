#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "cli/json.hpp"
#include "os/clock.hpp"

// What the machine is and what its disk itself does, to set a recorder's figures beside.

namespace reel::bench {

/// What a stranger needs to read a result. It is meant to be shared, so it holds no name of a host, a user, a folder
/// or a volume.
struct Machine {
  cli::Json::Members json;
  std::string text;  ///< The same facts, a line each.
};

/// This machine, with the disk of `folder`. Throws Error.
[[nodiscard]] Machine describe_machine(std::string_view reel_version, const std::filesystem::path& folder);

/// The kinds of core in the text of /proc/cpuinfo.
[[nodiscard]] std::string cpu_model(const std::string& cpuinfo);

/// The bytes a second at which a new file in `folder` takes noise, in direct writes of 8 MiB, with the final sync.
/// It writes `bytes_max`, or for about `time_max` if that is less, and leaves nothing. Throws Error.
[[nodiscard]] double raw_write_speed(const std::filesystem::path& folder, std::uint64_t bytes_max,
                                     os::Duration time_max = os::Duration::max());

/// Counts what reaches the block device under a folder, from any process, with the file system's own records.
class DeviceMeter {
 public:
  explicit DeviceMeter(std::filesystem::path folder) : folder_(std::move(folder)), start_(total()) {}

  /// Since it was made. It syncs the file system first. Empty if the folder is on no one block device.
  [[nodiscard]] std::optional<std::uint64_t> written() const;

 private:
  [[nodiscard]] std::optional<std::uint64_t> total() const;

  std::filesystem::path folder_;
  std::optional<std::uint64_t> start_;
};

}  // namespace reel::bench
