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

  virtual int read(std::span<std::byte> buffer, sqlite3_int64 offset);
  virtual int write(ByteView bytes, sqlite3_int64 offset);
  virtual int truncate(sqlite3_int64 size);
  virtual int sync(int flags);
  virtual int size(sqlite3_int64* bytes);
  virtual int control(int operation, void* argument);
  virtual int unlock(int level);
  virtual int lock_shared_memory(int offset, int count, int flags);

 protected:
  [[nodiscard]] sqlite3_file* real() const noexcept { return real_; }

 private:
  sqlite3_file* real_;
};

/// A VFS that opens files through another, which also does all locking. It is registered for as long as it lives, and
/// must outlive its connections.
class ShimVfs {
 public:
  /// Gives the shim for a file that was opened with these SQLITE_OPEN flags.
  using Wrap = std::function<std::unique_ptr<ShimFile>(sqlite3_file* real, int flags)>;

  /// An empty `base` is the default VFS. Throws Error.
  ShimVfs(const std::string& base, Wrap wrap);
  ~ShimVfs();

  [[nodiscard]] const std::string& name() const noexcept;
  /// The file at the bottom of any number of shims.
  [[nodiscard]] static sqlite3_file* innermost(sqlite3_file* file) noexcept;

  struct Vfs;

 private:
  std::unique_ptr<Vfs> vfs_;
};

}  // namespace reel::sqlite
