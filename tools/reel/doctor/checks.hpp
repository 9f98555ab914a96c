#pragma once

// What `reel doctor` looks at. No check changes anything. Each may throw Error.

#include <filesystem>
#include <string>

namespace reel::cli::doctor {

enum class Level {
  ok,
  note,     ///< It matters only for some uses.
  warning,  ///< A run may lose messages.
  problem,  ///< A run cannot work.
};

struct Finding {
  Level level = Level::ok;
  std::string text;
  std::string fix;  ///< Empty only if it is ok.
};

[[nodiscard]] Finding check_shared_memory();
[[nodiscard]] Finding check_remove_ipc();
[[nodiscard]] Finding check_io_uring();
[[nodiscard]] Finding check_clock();

[[nodiscard]] Finding check_socket_buffer();
/// One limit for all transports, so that following one piece of advice does not undo another.
[[nodiscard]] std::string socket_buffer_fix();
/// It sends nothing.
[[nodiscard]] Finding check_multicast_route(const std::string& lcm_url);

/// Names those that this build has, and those that it lacks.
[[nodiscard]] Finding check_transports();

/// For ROS 2. None sends anything, or finds a problem: other transports may still work.
[[nodiscard]] Finding check_ros_variables();
[[nodiscard]] Finding check_dds_buffer();
[[nodiscard]] Finding check_dds_multicast();
[[nodiscard]] Finding check_dds_server();

/// `folder` exists.
[[nodiscard]] Finding check_free_space(const std::filesystem::path& folder);
[[nodiscard]] Finding check_file_system(const std::filesystem::path& folder);
/// It writes, for about a second, to a file without a name.
[[nodiscard]] Finding check_disk_speed(const std::filesystem::path& folder);
[[nodiscard]] Finding check_sqlite();

/// `path`, or the nearest folder above it that exists.
[[nodiscard]] inline std::filesystem::path existing_folder(const std::filesystem::path& path) {
  std::filesystem::path folder = std::filesystem::absolute(path).lexically_normal();
  for (std::error_code ignored; !std::filesystem::is_directory(folder, ignored) && folder.has_relative_path();) {
    folder = folder.parent_path();
  }
  return folder;
}

}  // namespace reel::cli::doctor
