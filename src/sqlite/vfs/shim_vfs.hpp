#pragma once

#include <functional>
#include <memory>
#include <string>

#include <sqlite3.h>

#include "reel/bytes.hpp"

namespace reel::sqlite {

/// A file of another VFS, with the calls that a shim may change. Each returns a SQLite result code and must not throw.
class ShimFile {
 public:
  explicit ShimFile(sqlite3_file* real) noexcept : real_(real) {}
  virtual ~ShimFile() = default;

  virtual int read(std::span<std::byte> buffer, sqlite3_int64 offset) {
    return real_->pMethods->xRead(real_, buffer.data(), static_cast<int>(buffer.size()), offset);
  }
  virtual int write(ByteView bytes, sqlite3_int64 offset) {
    return real_->pMethods->xWrite(real_, bytes.data(), static_cast<int>(bytes.size()), offset);
  }
  virtual int truncate(sqlite3_int64 size) { return real_->pMethods->xTruncate(real_, size); }
  virtual int sync(int flags) { return real_->pMethods->xSync(real_, flags); }
  virtual int size(sqlite3_int64* bytes) { return real_->pMethods->xFileSize(real_, bytes); }
  virtual int control(int operation, void* argument) {
    return real_->pMethods->xFileControl(real_, operation, argument);
  }
  virtual int unlock(int level) { return real_->pMethods->xUnlock(real_, level); }
  virtual int lock_shared_memory(int offset, int count, int flags) {
    return real_->pMethods->xShmLock(real_, offset, count, flags);
  }

 protected:
  [[nodiscard]] sqlite3_file* real() const noexcept { return real_; }

 private:
  sqlite3_file* real_;
};

/// A VFS that opens files through another, which also does all locking. It is registered for as long as it lives, and
/// must outlive its connections.
class ShimVfs : private sqlite3_vfs {
 public:
  /// Gives the shim for a file that was opened with these SQLITE_OPEN flags.
  using Wrap = std::function<std::unique_ptr<ShimFile>(sqlite3_file* real, int flags)>;

  /// An empty `base` is the default VFS. Throws Error.
  ShimVfs(const std::string& base, Wrap wrap);
  ShimVfs(const ShimVfs&) = delete;
  ShimVfs& operator=(const ShimVfs&) = delete;
  ~ShimVfs() { sqlite3_vfs_unregister(this); }

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  /// The file at the bottom of any number of shims.
  [[nodiscard]] static sqlite3_file* innermost(sqlite3_file* file) noexcept;

 private:
  static int open_file(sqlite3_vfs* self, const char* name, sqlite3_file* memory, int flags, int* granted);

  sqlite3_vfs* base_;
  std::string name_;
  Wrap wrap_;
};

}  // namespace reel::sqlite
