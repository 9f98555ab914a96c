// ROS 2's bags. Reading one takes no lock, and neither creates nor changes a file. Calls throw Error.
#pragma once

#include <filesystem>
#include <memory>
#include <stop_token>

#include "formats/log.hpp"

namespace reel::formats {

/// Whether `path` is a SQLite database with rosbag2's tables. It keeps this process's locks, so it may be asked of
/// what could be a recording.
[[nodiscard]] bool is_db3(const std::filesystem::path& path);
[[nodiscard]] std::unique_ptr<Log> open_db3(const std::filesystem::path& path, const std::stop_token& stop);
[[nodiscard]] std::unique_ptr<Picker> pick_from_db3(const std::filesystem::path& path);

/// Whether `path` is a bag's `metadata.yaml`, or a folder with that or a bag's files. If the folder also has a `.db`,
/// the metadata must list one of those files. It opens only the metadata.
[[nodiscard]] bool is_bag_folder(const std::filesystem::path& path);
/// Its files follow each other in the order of their numbers.
[[nodiscard]] std::unique_ptr<Log> open_bag_folder(const std::filesystem::path& path, const std::stop_token& stop);

/// Whether the file starts as a ROS 1 bag or as zstd does. Do not ask it of what could be a recording.
[[nodiscard]] bool is_unreadable_bag(const std::filesystem::path& path);
/// Always throws: it says what such a file is, and how to convert it.
[[noreturn]] std::unique_ptr<Log> refuse_bag(const std::filesystem::path& path, const std::stop_token& stop);

/// Throws, with the command that converts it, if rosbag2 has compressed each message of `log`, which is at `path`.
void refuse_compressed_messages(Log& log, const std::filesystem::path& path, const std::stop_token& stop);

}  // namespace reel::formats
