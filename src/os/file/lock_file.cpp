#include "os/file/lock_file.hpp"

#include <atomic>
#include <unordered_set>
#include <utility>

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/wait/mutex.hpp"

namespace reel::os {
namespace {

// Relaxed throughout: it changes only in a new child, which has one thread.
std::atomic<unsigned> fork_generation{0};

/// The lock descriptors of this process. fork() takes the mutex, so none is ever open but unlisted.
struct Registry {
  Mutex mutex;
  std::unordered_set<int> fds REEL_GUARDED_BY(mutex);
};

Registry& registry();

void before_fork() REEL_LOCKING(acquire_capability(registry().mutex)) { registry().mutex.lock(); }
void in_parent() REEL_LOCKING(release_capability(registry().mutex)) { registry().mutex.unlock(); }
void in_child() REEL_LOCKING(release_capability(registry().mutex)) {
  for (const int fd : registry().fds) ::close(fd);
  registry().fds.clear();
  fork_generation.fetch_add(1, std::memory_order_relaxed);
  registry().mutex.unlock();
}

Registry& registry() {
  // Never destroyed: static objects may hold locks until the very end.
  static Registry* const instance = [] {
    ::pthread_atfork(before_fork, in_parent, in_child);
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

void ForkGuard::check(const char* noun) const {
  if (!inherited()) return;
  throw Error(Errc::invalid_argument,
              std::string("this ") + noun + " belongs to the parent process; make a new one after fork()");
}

LockFile::LockFile(LockFile&& other) noexcept : fd_(std::exchange(other.fd_, -1)), fork_(other.fork_) {}

LockFile& LockFile::operator=(LockFile&& other) noexcept {
  std::swap(fd_, other.fd_);
  std::swap(fork_, other.fork_);
  return *this;
}

LockFile::~LockFile() {
  if (get() < 0) return;
  const int error = errno;
  const Lock lock(registry().mutex);
  registry().fds.erase(fd_);
  // A child between fork and exec may still share the description, so closing alone might not release it yet.
  struct flock all = {.l_type = F_UNLCK, .l_whence = SEEK_SET};
  ::fcntl(fd_, F_OFD_SETLK, &all);
  ::close(fd_);
  errno = error;
}

LockFile LockFile::try_open(const std::filesystem::path& path, int flags, mode_t mode) {
  LockFile file;
  const Lock lock(registry().mutex);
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
