#pragma once

#include <cstdint>
#include <filesystem>

#include <sys/types.h>

namespace reel::os {

/// Remembers the process that made it, so that a forked child leaves its parent's shared state alone.
class ForkGuard {
 public:
  ForkGuard() noexcept;
  /// True in a child forked since construction. No system call.
  [[nodiscard]] bool inherited() const noexcept;
  /// Throws Error in such a child, saying that this `noun` is the parent's.
  void check(const char* noun) const;

 private:
  unsigned generation_;
};

enum class LockKind { shared, exclusive };

/// A descriptor for open-file-description locks on single bytes, which show that their holder lives. The kernel drops
/// them when the process dies, whatever its PID namespace, and keeps them under SIGSTOP. So that nothing else keeps
/// them alive, the descriptor is close-on-exec, is closed in a forked child, and must never be mapped.
class LockFile {
 public:
  LockFile() = default;
  LockFile(LockFile&& other) noexcept;
  LockFile& operator=(LockFile&& other) noexcept;
  ~LockFile();

  /// Empty on failure, with errno set.
  static LockFile try_open(const std::filesystem::path& path, int flags, mode_t mode = 0);

  /// False if another description holds a conflicting lock. Never waits.
  [[nodiscard]] bool try_lock(std::uint64_t byte, LockKind kind) const;
  void unlock(std::uint64_t byte) const noexcept;

  /// -1 in a forked child.
  [[nodiscard]] int get() const noexcept { return fork_.inherited() ? -1 : fd_; }
  explicit operator bool() const noexcept { return get() >= 0; }

 private:
  int fd_ = -1;
  ForkGuard fork_;
};

/// Whether a description other than `fd` locks `byte`. True when in doubt: nobody is declared dead by mistake.
[[nodiscard]] bool is_locked(int fd, std::uint64_t byte) noexcept;

}  // namespace reel::os
