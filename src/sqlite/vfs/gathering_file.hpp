#pragma once

#include <filesystem>
#include <optional>

#include "sqlite/vfs/shim_vfs.hpp"
#include "sqlite/vfs/write_behind.hpp"

namespace reel::sqlite {

/// A file whose writes can be held back, to be joined and to finish later. Every call that could observe one waits for
/// it first, and a failure is returned by the next call. What may be held, and until when, is for a subclass to say.
class GatheringFile : public ShimFile {
 public:
  using MakeQueue = std::unique_ptr<os::WriteQueue> (*)(int fd);

  GatheringFile(sqlite3_file* real, std::filesystem::path path, WriteBehind::Shape shape, MakeQueue make_queue)
      : ShimFile(real), path_(std::move(path)), shape_(shape), make_queue_(make_queue) {}

  int read(std::span<std::byte> buffer, sqlite3_int64 offset) override {
    const int result = settle(offset, buffer.size());
    return result != SQLITE_OK ? result : ShimFile::read(buffer, offset);
  }
  int truncate(sqlite3_int64 size) override {
    const int result = flush();
    return result != SQLITE_OK ? result : ShimFile::truncate(size);
  }
  int sync(int flags) override;
  int size(sqlite3_int64* bytes) override {
    const int result = flush();
    return result != SQLITE_OK ? result : ShimFile::size(bytes);
  }
  /// Gives up what is held. Once it returns, no write is under way.
  void discard() noexcept {
    if (behind_) behind_->discard();
  }

 protected:
  [[nodiscard]] int hold(ByteView bytes, sqlite3_int64 offset) noexcept;
  [[nodiscard]] int settle(sqlite3_int64 offset, std::size_t size) noexcept {
    return behind_ ? behind_->settle(offset, size) : SQLITE_OK;
  }
  [[nodiscard]] int flush() noexcept { return behind_ ? behind_->flush() : SQLITE_OK; }
  /// Also after one that failed.
  virtual void after_sync() noexcept = 0;
  /// Writes through the VFS below, which is the one that names a failure.
  [[nodiscard]] virtual int write_now(ByteView bytes, sqlite3_int64 offset) noexcept;
  /// SQLite's own descriptor, which must never be closed. -1 if another VFS lies between this one and the stock one:
  /// that must not be bypassed.
  [[nodiscard]] int descriptor() noexcept;
  /// After a sync: drops from the page cache what the file has grown by since the last call, from `begin` on. That
  /// spares the robot's other programs' share, and lets later writes reuse the same memory, which is much cheaper than
  /// fresh pages. Each part is dropped only once, because the pages that each table's next row goes into are read
  /// again.
  void uncache_new_pages(sqlite3_int64 begin) noexcept;

 private:
  std::filesystem::path path_;
  WriteBehind::Shape shape_;
  MakeQueue make_queue_;
  sqlite3_int64 uncached_until_ = 0;
  std::optional<int> descriptor_;
  std::optional<WriteBehind> behind_;  ///< Made for the first write.
};

}  // namespace reel::sqlite
