#include "store/files/files.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <ctime>
#include <map>
#include <vector>

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/file/fd.hpp"
#include "sqlite/database.hpp"
#include "store/files/output_lock.hpp"

namespace reel::store {
namespace {

namespace fs = std::filesystem;

constexpr const char* stamp_format = ".%Y%m%d%H%M%S";
constexpr const char* parts_extension = ".parts";
constexpr std::int64_t exfat_magic = 0x2011BAB0;  // Older kernel headers lack it.

[[noreturn]] void fail(std::string_view verb, const fs::path& path, int error = errno) {
  throw os::system_error(fmt::format("cannot {} {}", verb, os::printable(path.native())), error);
}

void sync_path(const fs::path& path) {
  const os::Fd fd = os::Fd::open(path, O_RDONLY);
  // EINVAL: this file system cannot sync a folder.
  if (::fsync(fd.get()) != 0 && errno != EINVAL) fail("sync", path);
}

void make_folder(const fs::path& folder) {
  if (sqlite::is_present(folder)) return;
  make_folder(folder.parent_path());
  std::error_code error;
  fs::create_directory(folder, error);
  if (error) fail("create the folder", folder, error.value());
  sync_path(folder.parent_path());
}

std::int64_t file_system_of(const fs::path& folder) {
  struct statfs disk{};
  return ::statfs(folder.c_str(), &disk) == 0 ? disk.f_type : 0;
}

fs::path backup_name(const fs::path& file, const std::tm& time, const fs::path& extension) {
  std::array<char, 32> stamp{};
  std::strftime(stamp.data(), stamp.size(), stamp_format, &time);
  return file.parent_path() / (file.stem().native() + stamp.data() + extension.native());
}

/// The backups of `file` that have `extension`, by their stamps, which count seconds as if local time were UTC.
std::map<std::time_t, fs::path> backups_of(const fs::path& file, const fs::path& extension, fs::file_type type) {
  std::map<std::time_t, fs::path> backups;
  const std::string stem = file.stem();
  std::error_code error;
  for (fs::directory_iterator entry(file.parent_path(), error), end; !error && entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    std::tm time{};
    std::error_code gone;
    if (name.starts_with(stem) && ::strptime(name.c_str() + stem.size(), stamp_format, &time) != nullptr &&
        entry->path() == backup_name(file, time, extension) && entry->symlink_status(gone).type() == type) {
      backups[::timegm(&time)] = entry->path();
    }
  }
  if (error) fail("list the backups in", file.parent_path(), error.value());
  return backups;
}

/// Later than every other backup's, so that the names keep their order after a reset of the clock.
fs::path free_backup_name(const fs::path& file, const fs::path& extension, fs::file_type type) {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  ::localtime_r(&now, &local);
  const auto others = backups_of(file, extension, type);
  for (std::time_t time = std::max(::timegm(&local), others.empty() ? 0 : others.rbegin()->first + 1);; ++time) {
    ::gmtime_r(&time, &local);
    fs::path name = backup_name(file, local, extension);
    bool taken = sqlite::is_present(name);
    for (const std::string_view suffix : sqlite::sidecar_suffixes)
      taken = taken || sqlite::is_present(sqlite::sidecar(name, suffix));
    if (!taken) return name;
  }
}

/// Puts the sidecars of `file` beside `backup` too.
void duplicate_sidecars(const fs::path& file, const fs::path& backup) {
  for (const std::string_view suffix : sqlite::sidecar_suffixes) {
    const fs::path from = sqlite::sidecar(file, suffix);
    const fs::path to = sqlite::sidecar(backup, suffix);
    if (!sqlite::is_present(from) || ::link(from.c_str(), to.c_str()) == 0) continue;
    // FAT has no hard links. SQLite rebuilds the index, and reading that one would drop this process's locks on it.
    if (suffix == "-shm") continue;
    std::error_code error;
    fs::copy_file(from, to, error);
    if (error) fail("back up", from, error.value());
    sync_path(to);
  }
  sync_path(file.parent_path());
}

}  // namespace

void sync_folder_of(const fs::path& file) { sync_path(file.parent_path()); }

// FAT keeps a file's size and place in its folder's entry. A rename makes an empty one, and only a sync of the file
// itself fills that in, so a sync of the folder alone would put an empty file on the device.
void sync_renamed(const fs::path& file) {
  std::optional<sqlite::Database>
      opened;  // Closing a descriptor of our own would drop the process's locks on the file.
  try {
    opened.emplace(file, sqlite::OpenOptions{});
  } catch (const sqlite::SqliteError&) {  // NOLINT(bugprone-empty-catch): a file can be renamed without the right to
                                          // read it.
  }
  const int fd = opened ? sqlite::descriptor_of(opened->main_file(), file) : -1;
  if ((fd >= 0 ? ::fsync(fd) : ::syncfs(os::Fd::open(file.parent_path(), O_RDONLY).get())) != 0) fail("sync", file);
  sync_folder_of(file);
}

std::optional<std::uint64_t> file_bytes_max(const fs::path& folder) {
  return file_system_of(folder) == MSDOS_SUPER_MAGIC ? std::optional<std::uint64_t>(UINT32_MAX) : std::nullopt;
}

bool ignores_case(const fs::path& folder) {
  const std::int64_t type = file_system_of(folder);
  return type == MSDOS_SUPER_MAGIC || type == exfat_magic;
}

void prepare_output(const fs::path& file) {
  std::error_code ignored;
  if (!file.has_filename() || (sqlite::is_present(file) && !fs::is_regular_file(file, ignored))) {
    throw Error(Errc::invalid_argument, fmt::format("{} is a folder or a special file; name a file, such as run.db",
                                                    os::printable(file.native())));
  }
  make_folder(file.parent_path());
}

std::optional<fs::path> back_up(const fs::path& file) {
  std::optional<fs::path> result;
  if (sqlite::is_present(file) || sqlite::has_pending_sidecar(file)) {
    const fs::path backup = free_backup_name(file, file.extension(), fs::file_type::regular);
    try {
      duplicate_sidecars(file, backup);
      if (sqlite::is_present(file)) {
        rename_database(file, backup);
        result = backup;
      }
    } catch (const Error&) {
      if (!sqlite::is_present(backup)) remove_sidecars(backup);
      throw;
    }
  }
  remove_sidecars(file);
  return result;
}

fs::path back_up_parts(const fs::path& file, std::span<const fs::path> parts) {
  const fs::path name = free_backup_name(file, parts_extension, fs::file_type::directory);
  make_folder(name);
  for (const fs::path& part : parts) {
    duplicate_sidecars(part, name / part.filename());
    sync_path(name);
    rename_database(part, name / part.filename());
    remove_sidecars(part);
  }
  return name;
}

std::vector<fs::path> backed_up_parts(const fs::path& file) {
  std::vector<fs::path> folders;
  for (const auto& [stamp, path] : backups_of(file, parts_extension, fs::file_type::directory)) folders.push_back(path);
  return folders;
}

std::uint64_t bytes_held_by(const fs::path& file) {
  constexpr std::uint64_t block_bytes = 512;
  std::uint64_t bytes = 0;
  for (const char* suffix : {"", "-wal", "-shm", "-journal"}) {
    struct stat status{};
    if (::lstat(sqlite::sidecar(file, suffix).c_str(), &status) != 0 || status.st_nlink != 1) continue;
    bytes += static_cast<std::uint64_t>(status.st_blocks) * block_bytes;
  }
  return bytes;
}

void prune_backups(const fs::path& file, const fs::path& newest, std::size_t keep) {
  std::vector<fs::path> older;
  for (const auto& [stamp, path] : backups_of(file, file.extension(), fs::file_type::regular)) {
    if (path != newest) older.push_back(path);
  }
  std::ranges::sort(older, std::greater());
  for (std::size_t i = std::max<std::size_t>(keep, 1) - 1; i < older.size(); ++i) {
    if (!is_claimed(older[i])) remove_database(older[i]);
  }
}

void remove_sidecars(const fs::path& file) {
  bool removed = false;
  for (const std::string_view suffix : sqlite::sidecar_suffixes)
    removed |= sqlite::remove_if_present(sqlite::sidecar(file, suffix));
  if (removed) sync_path(file.parent_path());
}

void remove_database(const fs::path& file) {
  // The database goes first: left without its WAL, it would pass for a shorter recording.
  if (sqlite::remove_if_present(file)) sync_path(file.parent_path());
  remove_sidecars(file);
}

void rename_database(const fs::path& from, const fs::path& to) {
  int result = ::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE);
  if (result != 0 && (errno == EINVAL || errno == ENOSYS)) {  // NFS and some FUSE file systems lack the flag.
    if (sqlite::is_present(to)) fail("create", to, EEXIST);
    result = std::rename(from.c_str(), to.c_str());
  }
  if (result != 0) fail("create", to);
  sync_renamed(to);
  // On FAT, two entries for one file would make a repair of the disk cut one of them short.
  if (from.parent_path() != to.parent_path()) sync_folder_of(from);
}

}  // namespace reel::store
