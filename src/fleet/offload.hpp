#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "reel/recorder_options.hpp"

namespace reel::fleet {

struct OffloadProgress {
  std::string_view step;  ///< Such as "sending". Empty while there is nothing to do.
  std::filesystem::path file;
  double share = 0;              ///< Of that step.
  std::uint64_t bytes_done = 0;  ///< Of all that it has found to do since it last had nothing.
  std::uint64_t bytes = 0;
};

struct OffloadOptions {
  std::filesystem::path path;  ///< A file, a recording's name, or a folder with all that is under it.
  std::string remote;          ///< An rclone remote or a folder.
  bool remove = false;
  bool follow = false;
  std::uint64_t bytes_per_s = 0;  ///< 0 for no limit.
  std::function<void(LogLevel, std::string_view)> log;
  std::function<void(const OffloadProgress&)> progress;
  std::stop_token stop;
};

struct Offloaded {
  /// A closed file that has not gone, or has not been deleted as asked.
  struct Left {
    std::filesystem::path file;
    std::string reason;
  };

  std::string remote;  ///< Without its keys.
  std::uint64_t copied = 0;
  std::uint64_t bytes = 0;    ///< Of those.
  std::uint64_t present = 0;  ///< The files that were there already.
  std::uint64_t deleted = 0;
  std::vector<Left> left;
};

/// What `reel offload` does, on the calling thread. A stop ends it soon, with the rest as left. It throws Error only if
/// it cannot begin.
[[nodiscard]] Offloaded offload(const OffloadOptions& options);

}  // namespace reel::fleet
