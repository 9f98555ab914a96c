#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "os/clock.hpp"

// What the disk itself does, to set a recorder's figures beside.

namespace reel::bench {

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
