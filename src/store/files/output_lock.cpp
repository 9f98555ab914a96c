#include "store/files/output_lock.hpp"

#include <chrono>
#include <random>
#include <thread>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "os/error.hpp"
#include "os/file/fd.hpp"
#include "sqlite/database.hpp"
#include "store/files/durable_files.hpp"
#include "store/files/file_system.hpp"

namespace reel::store {
namespace {

namespace fs = std::filesystem;

constexpr int links_max = 40;  // As the kernel's.
constexpr int claim_attempts = 8;
constexpr unsigned pause_us_max = 10'000;

/// 62 bits, so that it is a valid offset.
std::uint64_t lock_byte(const fs::path& file) {
  const std::string name = file.filename();
  return XXH3_64bits(name.data(), name.size()) >> 2U;
}

/// Far from the bytes that SQLite locks.
constexpr off_t inode_byte = off_t{1} << 62U;

bool set_inode_lock(int fd, short type) {
  struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = inode_byte, .l_len = 1};
  return ::fcntl(fd, F_SETLK, &range) == 0;
}

Error written_under_another_name(const fs::path& file) {
  return {Errc::in_use, fmt::format("another recorder is writing {} under another name, such as a hard link; stop it, "
                                    "or choose another output",
                                    os::printable(file.native()))};
}

bool has_inode_claim(const fs::path& file) {
  struct stat status{};
  if (::stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  if (status.st_nlink == 1 && !ignores_case(file.parent_path())) return false;
  try {
    const sqlite::Database database(file, {});  // SQLite closes its descriptor only once that drops no lock.
    const int fd = sqlite::descriptor_of(database.main_file(), file);
    return fd >= 0 && os::is_locked(fd, inode_byte);
  } catch (const sqlite::SqliteError&) {
    return false;  // Who cannot read it cannot add to it either.
  }
}

}  // namespace

fs::path resolve(const fs::path& file) {
  if (file.empty()) throw Error(Errc::invalid_argument, "the recording's path is empty; name a file");
  std::error_code error;
  fs::path path = fs::absolute(file, error);
  // weakly_canonical() stops at a link whose target is missing.
  for (int links = 0; links < links_max && !error; ++links) {
    fs::path canonical = fs::weakly_canonical(path, error);
    // It first asks whether the file exists, and fails if that is renamed before its next step.
    if (error == std::errc::no_such_file_or_directory) canonical = fs::weakly_canonical(path, error);
    path = std::move(canonical);
    std::error_code not_a_link;
    const fs::path target = fs::read_symlink(path, not_a_link);
    if (!error && not_a_link) return path;
    path = path.parent_path() / target;
  }
  fail_to("reach", file, error ? error.value() : ELOOP);
}

os::LockFile claim_output(const fs::path& file) {
  os::LockFile folder = os::LockFile::try_open(file.parent_path(), O_RDONLY | O_DIRECTORY);
  if (!folder) fail_to("open the folder of", file);
  // A folder opens only for reading, which allows only shared locks. So each starter locks and then looks for the
  // other; if both see a rival, both step back for a random time.
  const std::uint64_t byte = lock_byte(file);
  for (int attempt = 0; attempt < claim_attempts; ++attempt) {
    if (folder.try_lock(byte, os::LockKind::shared) && !os::is_locked(folder.get(), byte)) {
      if (has_inode_claim(file)) throw written_under_another_name(file);
      return folder;
    }
    folder.unlock(byte);
    std::this_thread::sleep_for(std::chrono::microseconds(std::random_device()() % pause_us_max));
  }
  throw Error(Errc::in_use, fmt::format("another recorder is writing {}; stop it, or choose another output",
                                        os::printable(file.native())));
}

InodeLock::InodeLock(int fd, const fs::path& file) : fd_(fd) {
  if (!set_inode_lock(fd, F_WRLCK) && (errno == EAGAIN || errno == EACCES)) throw written_under_another_name(file);
}

InodeLock::~InodeLock() { set_inode_lock(fd_, F_UNLCK); }

fs::path follow_folder(const os::LockFile& claim, const fs::path& file) {
  if (os::is_at(claim.get(), file.parent_path())) return file;
  std::error_code ignored;
  const fs::path folder = fs::read_symlink(fmt::format("/proc/self/fd/{}", claim.get()), ignored);
  return os::is_at(claim.get(), folder) ? folder / file.filename() : file;
}

bool is_claimed(const fs::path& file) {
  const os::Fd folder = os::Fd::try_open(file.parent_path(), O_RDONLY | O_DIRECTORY);
  return folder && os::is_locked(folder.get(), lock_byte(file));
}

fs::path temporary_name(const fs::path& file) {
  return file.parent_path() / fmt::format(".reel-{:016x}.new", lock_byte(file));
}

}  // namespace reel::store
