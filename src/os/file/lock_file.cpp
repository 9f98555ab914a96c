#include "os/file/lock_file.hpp"

#include <atomic>
#include <mutex>
#include <unordered_set>
#include <utility>

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "os/error.hpp"

namespace reel::os {
namespace {

// Relaxed throughout: it changes only in a new child, which has one thread.
std::atomic<unsigned> fork_generation{0};

/// The lock descriptors of this process. fork() takes the mutex, so none is ever open but unlisted.
struct Registry {
  std::mutex mutex;
  std::unordered_set<int> fds;
};

Registry& registry() {
  // Never destroyed: static objects may hold locks until the very end.
  static Registry* const instance = [] {
    ::pthread_atfork([] { registry().mutex.lock(); }, [] { registry().mutex.unlock(); },
                     [] {
                       for (const int fd : registry().fds) ::close(fd);
                       registry().fds.clear();
                       fork_generation.fetch_add(1, std::memory_order_relaxed);
                       registry().mutex.unlock();
                     });
    return new Registry;
  }();
  return *instance;
}

struct flock one_byte(int type, std::uint64_t byte) {
  return {.l_type = static_cast<short>(type), .l_whence = SEEK_SET, .l_start = static_cast<off_t>(byte), .l_len = 1};
}

}  // namespace

ForkGuard::ForkGuard() noexcept : generation_(fork_generation.load(std::memory_order_relaxed)) { registry(); }

bool ForkGuard::inherited() const noexcept { return generation_ != fork_generation.load(std::memory_order_relaxed); }

LockFile::LockFile(LockFile&& other) noexcept : fd_(std::exchange(other.fd_, -1)), fork_(other.fork_) {}

LockFile& LockFile::operator=(LockFile&& other) noexcept {
  std::swap(fd_, other.fd_);
  std::swap(fork_, other.fork_);
  return *this;
}

LockFile::~LockFile() {
  if (get() < 0) return;
  const int error = errno;
  const std::lock_guard lock(registry().mutex);
  registry().fds.erase(fd_);
  // A child between fork and exec may still share the description, so closing alone might not release it yet.
  struct flock all = {.l_type = F_UNLCK, .l_whence = SEEK_SET};
  ::fcntl(fd_, F_OFD_SETLK, &all);
  ::close(fd_);
  errno = error;
}

LockFile LockFile::try_open(const std::filesystem::path& path, int flags, mode_t mode) {
  LockFile file;
  const std::lock_guard lock(registry().mutex);
  file.fd_ = ::open(path.c_str(), flags | O_CLOEXEC, mode);
  if (file.fd_ >= 0) registry().fds.insert(file.fd_);
  return file;
}

bool LockFile::try_lock(std::uint64_t byte, LockKind kind) const {
  struct flock range = one_byte(kind == LockKind::shared ? F_RDLCK : F_WRLCK, byte);
  if (::fcntl(get(), F_OFD_SETLK, &range) == 0) return true;
  if (errno == EAGAIN || errno == EACCES) return false;
  throw system_error("cannot lock a file (the file system must support locks)");
}

void LockFile::unlock(std::uint64_t byte) const noexcept {
  struct flock range = one_byte(F_UNLCK, byte);
  ::fcntl(get(), F_OFD_SETLK, &range);
}

bool is_locked(int fd, std::uint64_t byte) noexcept {
  struct flock range = one_byte(F_WRLCK, byte);
  return ::fcntl(fd, F_OFD_GETLK, &range) != 0 || range.l_type != F_UNLCK;
}

}  // namespace reel::os
