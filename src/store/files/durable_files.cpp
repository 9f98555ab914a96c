#include "store/files/durable_files.hpp"

#include <cstdio>
#include <optional>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/file/fd.hpp"
#include "sqlite/database.hpp"

namespace reel::store {

namespace fs = std::filesystem;

void fail_to(std::string_view verb, const fs::path& path, int error) {
  throw os::system_error(fmt::format("cannot {} {}", verb, os::printable(path.native())), error);
}

void sync_path(const fs::path& path) {
  const os::Fd fd = os::Fd::open(path, O_RDONLY);
  // EINVAL: this file system cannot sync a folder.
  if (::fsync(fd.get()) != 0 && errno != EINVAL) fail_to("sync", path);
}

void make_folder(const fs::path& folder) {
  if (sqlite::is_present(folder)) return;
  make_folder(folder.parent_path());
  std::error_code error;
  fs::create_directory(folder, error);
  if (error) fail_to("create the folder", folder, error.value());
  sync_path(folder.parent_path());
}

// FAT keeps a file's size and place in its folder's entry. A rename makes an empty one, and only a sync of the file
// itself fills that in, so a sync of the folder alone would put an empty file on the device.
void sync_renamed(const fs::path& file) {
  // Closing a descriptor of our own would drop the process's locks on the file.
  std::optional<sqlite::Database> opened;
  try {
    opened.emplace(file, sqlite::OpenOptions{});
  } catch (const sqlite::SqliteError&) {  // NOLINT(bugprone-empty-catch): a rename needs no right to read.
  }
  const int fd = opened ? sqlite::descriptor_of(opened->main_file(), file) : -1;
  if ((fd >= 0 ? ::fsync(fd) : ::syncfs(os::Fd::open(file.parent_path(), O_RDONLY).get())) != 0) fail_to("sync", file);
  sync_folder_of(file);
}

void prepare_output(const fs::path& file) {
  std::error_code ignored;
  const fs::file_status status = fs::status(file, ignored);  // One look, since a rival recorder may be replacing it.
  if (!file.has_filename() || (fs::exists(status) ? !fs::is_regular_file(status) : fs::is_symlink(file, ignored))) {
    throw Error(Errc::invalid_argument, fmt::format("{} is a folder or a special file; name a file, such as run.db",
                                                    os::printable(file.native())));
  }
  make_folder(file.parent_path());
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
    if (sqlite::is_present(to)) fail_to("create", to, EEXIST);
    result = std::rename(from.c_str(), to.c_str());
  }
  if (result != 0) fail_to("create", to);
  sync_renamed(to);
  // On FAT, two entries for one file would make a repair of the disk cut one of them short.
  if (from.parent_path() != to.parent_path()) sync_folder_of(from);
}

}  // namespace reel::store
