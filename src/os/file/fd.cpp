#include "os/file/fd.hpp"

#include <algorithm>
#include <limits>

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/file/segment.hpp"

namespace reel::os {
namespace {

std::filesystem::space_info space_of(int fd) {
  struct statvfs status{};
  if (::fstatvfs(fd, &status) != 0) throw system_error("cannot read the free space");
  // A tmpfs mounted with size=0 is unlimited, and reports no blocks at all.
  if (status.f_blocks == 0) return {.available = std::numeric_limits<std::uint64_t>::max()};
  return {.capacity = std::uint64_t{status.f_blocks} * status.f_frsize,
          .available = std::uint64_t{status.f_bavail} * status.f_frsize};
}

}  // namespace

Fd::~Fd() {
  if (fd_ < 0) return;
  const int error = errno;  // A caller may be about to report why something else failed.
  ::close(fd_);
  errno = error;
}

Fd Fd::try_open(const std::filesystem::path& path, int flags, mode_t mode) noexcept {
  return Fd(::open(path.c_str(), flags | O_CLOEXEC, mode));
}

Fd Fd::open(const std::filesystem::path& path, int flags, mode_t mode) {
  Fd fd = try_open(path, flags, mode);
  if (!fd) throw system_error("cannot open " + path.string());
  return fd;
}

std::size_t read_at(int fd, std::span<std::byte> buffer, std::uint64_t offset) {
  std::size_t done = 0;
  while (done < buffer.size()) {
    const ssize_t count = ::pread(fd, buffer.data() + done, buffer.size() - done, static_cast<off_t>(offset + done));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw system_error("cannot read");
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  return done;
}

void write_at(int fd, std::span<const std::byte> bytes, std::uint64_t offset) {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = ::pwrite(fd, bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) throw system_error("cannot write");
    if (count > 0) done += static_cast<std::size_t>(count);
  }
}

std::uint64_t file_size(int fd) {
  struct stat status{};
  if (::fstat(fd, &status) != 0) throw system_error("cannot read a file's size");
  return static_cast<std::uint64_t>(status.st_size);
}

bool is_unlinked(int fd) noexcept {
  struct stat status{};
  return ::fstat(fd, &status) == 0 && status.st_nlink == 0;
}

bool is_at(int fd, const std::filesystem::path& path) noexcept {
  struct stat opened{};
  struct stat named{};
  return ::fstat(fd, &opened) == 0 && ::stat(path.c_str(), &named) == 0 && opened.st_dev == named.st_dev &&
         opened.st_ino == named.st_ino;
}

bool link_unnamed(int fd, const std::filesystem::path& path) {
  const std::string self = "/proc/self/fd/" + std::to_string(fd);
  if (::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0) return true;
  // This form needs no /proc, but privileges before Linux 6.10.
  return errno == ENOENT && ::linkat(fd, "", AT_FDCWD, path.c_str(), AT_EMPTY_PATH) == 0;
}

std::uint64_t free_space(int fd) { return space_of(fd).available; }

std::uint64_t spare_space(int fd) {
  const std::filesystem::space_info space = space_of(fd);
  return space.available - std::min(space.available, kept_free(space.capacity));
}

}  // namespace reel::os
