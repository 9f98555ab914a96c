#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "os/clock.hpp"
#include "reel/recorder_options.hpp"

// The disk, the shared memory and the network that a benchmark borrows.

namespace reel::bench {

/// A new folder that is removed, with all it holds, on destruction. Throws Error.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const std::filesystem::path& parent);
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// A shared-memory domain that nobody else uses, so that a benchmark neither hears nor disturbs a robot.
class PrivateDomain {
 public:
  PrivateDomain();

  /// Moves this process into it. Call it before starting any thread.
  void enter() const;

 private:
  TemporaryFolder folder_;
};

/// How the profile travels from its source to the recorder.
struct Route {
  Transport transport = Transport::shm;
  std::string_view medium;  ///< For people, such as `LCM`. Empty for shared memory.
  std::string lcm_url;      ///< The bus, on LCM.
};

/// An LCM bus that reaches neither a wire nor a robot.
struct PrivateBus {
  std::string url;
  bool own_network = false;
};

/// Moves this process into a network of its own if it may, and picks a group and a port that nobody uses, with a TTL of
/// 0. Call it while the process has no other thread. Throws Error.
[[nodiscard]] PrivateBus isolate_lcm();

/// Moves this process into a network of its own, and drops the robot's DDS settings from its environment. Call it while
/// the process has no other thread. Throws Error if it may not, or the build has no DDS.
[[nodiscard]] Route isolate_dds();

/// The first of $TMPDIR, /var/tmp, /tmp and the current folder that is writable and not in memory, where the disk
/// would go unmeasured. Throws Error if there is none.
[[nodiscard]] std::filesystem::path folder_on_disk();

/// Throws Error(no_space) unless the profile, at `scale` for `duration`, fits beside `file`.
void require_disk_space(const std::filesystem::path& file, double scale, os::Duration duration);
/// The same for so many bytes in `folder`.
void require_free_space(const std::filesystem::path& folder, std::uint64_t needed);

}  // namespace reel::bench
