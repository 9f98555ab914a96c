#include <fmt/format.h>
#include <linux/magic.h>
#include <sqlite3.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "bench/disk.hpp"
#include "doctor/checks.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "record/health/host_monitor.hpp"
#include "store/files/file_system.hpp"

namespace reel::cli::doctor {
namespace {

/// What the production profile stores.
constexpr double profile_bytes_per_s = 39 * os::mib;
/// The bytes that reach the disk for each one stored, under shared storage.
constexpr double shared_wear = 2.2;

store::DiskUse disk_at(const std::filesystem::path& folder) { return record::disk_of(folder / "run.db"); }

}  // namespace

Finding check_free_space(const std::filesystem::path& folder) {
  const std::string name = os::printable(folder.native());
  if (::access(folder.c_str(), W_OK | X_OK) != 0) {
    return {Level::problem, fmt::format("this user cannot write to {}", name),
            "name the folder that you will record to, and make it writable"};
  }
  const store::DiskUse disk = disk_at(folder);
  const record::SpaceWatch space({}, Storage::shared, {}, {});
  if (disk.free_bytes < space.needed_to_start(disk)) {
    return {Level::problem, fmt::format("{} has {} free, too little to start", name, os::format_size(disk.free_bytes)),
            "free some space there, or record to another disk"};
  }
  const std::chrono::duration<double> lasts(static_cast<double>(disk.free_bytes - space.min_free(disk)) /
                                            profile_bytes_per_s);
  const std::string text =
      fmt::format("{} has {} free: {} of four cameras and a lidar", name, os::format_size(disk.free_bytes),
                  os::format_duration(std::chrono::duration_cast<os::Duration>(lasts)));
  struct statfs system{};
  if (::statfs(folder.c_str(), &system) == 0 && (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC)) {
    return {Level::warning, text + ", but the folder is in memory, so a power cut takes all of the recording",
            "record to a disk"};
  }
  if (lasts >= std::chrono::minutes(10)) return {.text = text};
  return {Level::warning, text, "free some space there, or record with --split-size and --keep"};
}

Finding check_file_system(const std::filesystem::path& folder) {
  const std::string name = os::printable(folder.native());
  if (!store::file_bytes_max(folder)) return {.text = fmt::format("{} takes files of more than 4 GiB", name)};
  return {Level::note,
          fmt::format("{} is on FAT32, which takes no file of 4 GiB: a run goes on in a new part before that, a larger "
                      "snapshot saves only its newest part, and a larger cut or export fails. FAT32 has no journal, so "
                      "a power cut can damage the file system",
                      name),
          "format the disk as ext4, if no other system needs to read it"};
}

Finding check_disk_speed(const std::filesystem::path& folder) {
  constexpr std::uint64_t block_bytes = 8 * os::mib;
  // Never so much that a recorder on the same disk would stop.
  const std::uint64_t bytes = std::min(disk_at(folder).free_bytes / 8, 256 * os::mib) / block_bytes * block_bytes;
  if (bytes == 0 || ::access(folder.c_str(), W_OK | X_OK) != 0) {
    return {Level::note, "not measured", "give `reel doctor` a writable folder with 64 MiB free"};
  }
  const double speed = bench::raw_write_speed(folder, bytes, std::chrono::seconds(1));
  const std::string text = fmt::format("the disk writes {}/s", os::format_size(static_cast<std::uint64_t>(speed)));
  if (speed >= 1.25 * shared_wear * profile_bytes_per_s) return {.text = text};
  return {Level::warning,
          fmt::format("{}, where four cameras and a lidar need {}/s", text,
                      os::format_size(static_cast<std::uint64_t>(shared_wear * profile_bytes_per_s))),
          "record with --storage exclusive, which halves the writes, or to a faster disk; `reel bench --capacity` "
          "finds the limit"};
}

Finding check_sqlite() {
  const int version = sqlite3_libversion_number();
  const std::string text = fmt::format("SQLite {}", sqlite3_libversion());
  if (version < 3'037'000) return {Level::problem, text + " is too old", "install SQLite 3.37 or later"};
  if (version >= 3'051'003) return {.text = text};
  return {Level::note, text + " may corrupt a file that two programs write at once; reading a live recording is safe",
          "let no other program write to a live recording, or use SQLite 3.51.3 or later in both programs"};
}

}  // namespace reel::cli::doctor
