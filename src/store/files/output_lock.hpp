#pragma once

// A recorder claims its output with a lock on the *folder*, on a byte derived from the file's name. A lock on the file
// itself would need a descriptor, and closing any descriptor of a database drops the locks that SQLite holds on it.

#include <filesystem>

#include "os/file/lock_file.hpp"

namespace reel::store {

/// The absolute path that `file` leads to through any symbolic links, even if nothing is there yet. Throws Error.
[[nodiscard]] std::filesystem::path resolve(const std::filesystem::path& file);

/// Claims the resolved path `file` for as long as the result lives. Throws Error(in_use) if another recorder has,
/// or is writing that file under another name.
[[nodiscard]] os::LockFile claim_output(const std::filesystem::path& file);

/// Shows under every name of a file, such as a hard link, that a recorder is writing it. It is a process's lock on
/// SQLite's own descriptor, so no forked child keeps it, and it lasts only while SQLite holds a lock there too.
class InodeLock {
 public:
  /// `fd` must outlive it; -1 claims nothing. Throws Error(in_use) if another process has claimed the file.
  InodeLock(int fd, const std::filesystem::path& file);
  InodeLock(const InodeLock&) = delete;
  InodeLock& operator=(const InodeLock&) = delete;
  ~InodeLock();

 private:
  int fd_;
};

/// Where `file` is now, given its `claim`: elsewhere if a folder above it has been renamed since.
[[nodiscard]] std::filesystem::path follow_folder(const os::LockFile& claim, const std::filesystem::path& file);

/// Whether a living recorder, in this process or another, claims the resolved path `file`.
[[nodiscard]] bool is_claimed(const std::filesystem::path& file);

/// A hidden name beside `file` that only the holder of its claim may use.
[[nodiscard]] std::filesystem::path temporary_name(const std::filesystem::path& file);

}  // namespace reel::store
